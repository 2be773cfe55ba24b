"""An emulated arm64 machine with a working PMU, which runs this project's cross-built programs.

    result = guest.measure([program("instructions"), 1000], events="PAPI_TOT_INS")

A path in the build tree stands for its arm64 twin, which is built and sent when first named.
"""

import fcntl
import functools
import io
import os
import select
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harness import BUILD, ROOT, THREADSTAT, Measured, Record, execute
from harness import SHIM as HOST_SHIM

HERE = Path(__file__).resolve().parent
CROSS_BUILD = BUILD / "guest"
SHIM = BUILD / "lib/libthreadstat.so"
TARGETS = {HOST_SHIM.name: "threadstat_shim", THREADSTAT.name: "threadstat_command"}
READY = b"guest-is-ready"
TIMEOUT_SECONDS = 300


def guest_obstacle():
    for command in ("qemu-system-aarch64", "aarch64-linux-gnu-gcc"):
        if not shutil.which(command):
            return f"the emulated guest needs {command}"
    found = execute([HERE / "pmu-vm", "sysroot"])
    return found.stderr.strip() if found.returncode else None


def succeed(command):
    done = execute(command, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@functools.cache
def cross_build(target):
    CROSS_BUILD.mkdir(exist_ok=True)
    with open(BUILD / "guest.lock", "w") as lock:
        # CTest runs several test files at once.
        fcntl.flock(lock, fcntl.LOCK_EX)
        sysroot = succeed([HERE / "pmu-vm", "sysroot"])
        configured = CROSS_BUILD / "sysroot.txt"
        if not configured.exists() or configured.read_text() != sysroot:
            shutil.rmtree(CROSS_BUILD)
            succeed(["cmake", "-S", ROOT, "-B", CROSS_BUILD, "-GNinja",
                     "-DCMAKE_INSTALL_LIBDIR=lib",
                     f"-DCMAKE_TOOLCHAIN_FILE={HERE / 'toolchain.cmake'}"])
            configured.write_text(sysroot)
        succeed(["cmake", "--build", CROSS_BUILD, "--target", target])


class Guest:
    def __init__(self, directory, cpu, cycles_per_instruction=1):
        self.directory = directory
        self.disk = directory / "disk"
        self.sent = set()
        self.outbox = {}
        with open(self.disk, "wb") as disk:
            disk.truncate(1 << 30)
        shift = cycles_per_instruction.bit_length() - 1
        self.qemu = subprocess.Popen([HERE / "pmu-vm", "boot", self.disk, cpu, str(shift)],
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                     stderr=subprocess.STDOUT, bufsize=0)

    def __enter__(self):
        self.wait_until_ready()
        return self

    def __exit__(self, *_):
        self.qemu.kill()
        self.qemu.wait()

    def wait_until_ready(self):
        console = b""
        while READY not in console:
            ready, _, _ = select.select([self.qemu.stdout], [], [], TIMEOUT_SECONDS)
            more = os.read(self.qemu.stdout.fileno(), 4096) if ready else b""
            if not more:
                self.qemu.kill()
                raise RuntimeError(f"the guest hung or died: {console.decode(errors='replace')}")
            console += more

    def translate(self, word):
        """The word as the guest needs it. A path's file is sent with the next job."""
        if not isinstance(word, Path):
            return str(word)
        if not word.is_relative_to(BUILD):
            self.outbox[str(word)] = word.read_bytes()
            return str(word)
        relative = word.relative_to(BUILD)
        if word not in self.sent:
            cross_build(TARGETS.get(word.name, word.name))
            self.outbox[f"/build/{relative}"] = (CROSS_BUILD / relative).read_bytes()
            self.sent.add(word)
        return f"/build/{relative}"

    def run_script(self, script):
        """Runs shell code as root in an empty directory."""
        with open(self.disk, "r+b") as disk, tarfile.open(fileobj=disk, mode="w") as job:
            for name, content in (self.outbox | {"/job": script.encode()}).items():
                member = tarfile.TarInfo(name.lstrip("/"))
                member.size, member.mode = len(content), 0o755
                job.addfile(member, io.BytesIO(content))
            size = disk.tell() + 2 * tarfile.BLOCKSIZE
        self.outbox.clear()
        self.qemu.stdin.write(b"%d\n" % size)
        self.wait_until_ready()

        result = Path(tempfile.mkdtemp(dir=self.directory))
        succeed(["tar", "-C", result, "-xmf", self.disk, "--no-same-owner"])
        status, stdout, stderr = ((result / name).read_text(errors="surrogateescape")
                                  for name in ("status", "stdout", "stderr"))
        return Measured(int(status), stdout, stderr, Record.read(result))

    def execute(self, command, env=None, root=True, paranoid=2):
        """Debian's own `paranoid` is 3, at which PAPI disables itself even for root."""
        self.translate(SHIM)
        variables = [f"{name}={self.translate(value)}" for name, value in (env or {}).items()]
        line = shlex.join(["exec", "env", *variables, *map(self.translate, command)])
        if not root:
            line = shlex.join(["exec", "su", "-p", "nobody", "-c", line])
        return self.run_script(f"echo {paranoid} >/proc/sys/kernel/perf_event_paranoid\n{line}")

    def measure(self, command, env=None, root=True, paranoid=2, **settings):
        """As harness.measure."""
        variables = {f"THREADSTAT_{key.upper()}": value for key, value in settings.items()}
        return self.execute(command, {"LD_PRELOAD": SHIM} | variables | (env or {}), root, paranoid)
