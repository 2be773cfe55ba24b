"""Threads, multiprocessing and subprocess, ended by Ctrl-C."""

import ctypes
import mmap
import multiprocessing
import os
import signal
import subprocess
import threading
import time


def work(name):
    ctypes.CDLL(None).prctl(15, name.encode())  # PR_SET_NAME
    memory = mmap.mmap(-1, 3000 * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    for page in range(3000):
        memory[page * mmap.PAGESIZE] = 1


if __name__ == "__main__":
    for worker in [threading.Thread(target=work, args=["thread:3000"]),
                   multiprocessing.get_context("fork").Process(target=work, args=["fork:3000"]),
                   multiprocessing.get_context("spawn").Process(target=print, args=["spawned"])]:
        worker.start()
        worker.join()
    print(subprocess.run(["sh", "-c", "echo out; exit 3"], capture_output=True))
    print([signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)], flush=True)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(60)
