"""Looking at a running process: `attach` and `top --pid`, beside the tools that users have.

Usage: python3 tests/bench/attaching.py. The process's threads each wake once a second.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import THREADSTAT  # noqa: E402
from interfaces import peak_megabytes  # noqa: E402
from terminals import on_terminal, read_until  # noqa: E402
from watcher import EVENTS, WAITERS, core_share, cpu_seconds, start  # noqa: E402

SIZES = (100, 1000, 10_000)


def one_second(pid):
    attach = [THREADSTAT, "attach", "--for", "1s", pid]
    return {
        "attach": attach,
        "attach, four counters": [*attach, "-e", EVENTS],
        "attach -g waits": [*attach, "-g", "waits"],
        "attach --profile cpu": [*attach, "--profile", "cpu"],
        "perf stat --per-thread": ["perf", "stat", "--per-thread", "-e", EVENTS, "-p", pid,
                                   "--timeout", 1000],
        "pidstat -t": ["pidstat", "-t", "-u", "-r", "-w", "-p", pid, 1, 1],
    }


def print_one_second(pid, directory):
    for name, command in one_second(pid).items():
        if not shutil.which(command[0]):
            continue
        began = time.perf_counter()
        used = cpu_seconds(command, directory)
        seconds = time.perf_counter() - began
        result = f"{seconds:5.2f} s to the answer, {used * 1000:5.0f} ms of CPU time"
        print(f"  {name:<26}{result if seconds >= 1 else ' gave up early'}")


def print_top(pid, directory):
    began = time.perf_counter()
    with on_terminal("top", "--pid", pid, XDG_STATE_HOME=directory) as (top, terminal):
        read_until(terminal, b"ticker")
        seconds = time.perf_counter() - began
        reader = start(["cat"], directory, stdin=terminal)
        share = core_share(top.pid, 5)
        print(f"  {'top --pid':<26}{seconds:5.2f} s to the first rows, {share:.1f}% of a core, "
              f"{peak_megabytes(top.pid):.0f} MB")
        terminal.write(b"q")
        reader.wait()
    if shutil.which("top"):
        theirs = start(["top", "-b", "-H", "-d", 0.25, "-p", pid], directory)
        print(f"  {'procps top -H, as often':<26}{core_share(theirs.pid, 5):31.1f}% of a core")
        theirs.kill()
        theirs.wait()


def main():
    for count in SIZES:
        print(f"{count} threads", flush=True)
        with tempfile.TemporaryDirectory() as directory:
            app = start([WAITERS, "tickers", 600_000, 900_000, count], directory)
            try:
                time.sleep(1.5)
                print_one_second(app.pid, directory)
                print_top(app.pid, directory)
            finally:
                app.kill()
                app.wait()


if __name__ == "__main__":
    main()
