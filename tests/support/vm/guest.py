"""An emulated machine with a working PMU, which runs this project's programs.

    result = guest.measure([program("instructions"), 1000], events="PAPI_TOT_INS")

A `Path` among the words is sent to the guest. One in the build tree lands under /build, and for an
arm64 guest it stands for its twin, which is cross-built when first named.
"""

import io
import os
import select
import shlex
import subprocess
import tarfile
import tempfile
import warnings
from pathlib import Path

from harness import BUILD, Measured, Record
from vm import x86
from vm.arm64 import Arm64
from vm.board import succeed

SHIM = BUILD / "lib/libthreadstat.so"
READY = b"guest-is-ready"
TIMEOUT_SECONDS = 300
BOOT_TIMEOUT_SECONDS = 120


def board_of(cpu):
    return x86.X86 if cpu in x86.CPUS else Arm64


def guest_obstacle(cpu="cortex-a57"):
    return board_of(cpu).obstacle()


class Guest:
    def __init__(self, directory, cpu, **options):
        """`cpu` is one of x86.CPUS, or QEMU's name of an Arm core. See their boards' options."""
        self.board = board_of(cpu)(cpu, **options)
        self.directory = directory
        self.disk = directory / "disk"
        self.sent = set()
        self.outbox = {}
        self.qemu = None
        with open(self.disk, "wb") as disk:
            disk.truncate(1 << 30)

    def __enter__(self):
        self.board.prepare(self.boot_for_one_script)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """On a very busy host a boot with two CPUs can stall, before any program of ours runs."""
        try:
            self.boot()
        except RuntimeError as error:
            warnings.warn(f"booting again, since {error}")
            self.boot()

    def boot(self):
        self.qemu = subprocess.Popen(
            [*self.board.qemu_command(), "-serial", "stdio",
             "-drive", "file=disk,format=raw,if=none,id=jobs",
             "-device", "nvme,drive=jobs,serial=jobs"],
            cwd=self.directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, bufsize=0)
        self.wait_until_ready(BOOT_TIMEOUT_SECONDS)

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()

    def boot_for_one_script(self, script):
        self.start()
        try:
            return self.run_script(script).stdout
        finally:
            self.stop()

    def wait_until_ready(self, seconds):
        console = b""
        while READY not in console:
            ready, _, _ = select.select([self.qemu.stdout], [], [], seconds)
            more = os.read(self.qemu.stdout.fileno(), 4096) if ready else b""
            if not more:
                self.stop()
                raise RuntimeError(f"the guest hung or died: {console.decode(errors='replace')}")
            console += more

    def translate(self, word):
        """The word as the guest needs it. A path's file is sent with the next job."""
        if not isinstance(word, Path):
            return str(word)
        is_built = word.is_relative_to(BUILD)
        name = f"/build/{word.relative_to(BUILD)}" if is_built else str(word)
        # A test may change a file of its own between two jobs.
        if word not in self.sent or not is_built:
            file, libraries = self.board.files(word)
            self.outbox[name] = file.read_bytes()
            self.outbox |= {os.path.normpath(library): library.read_bytes()
                            for library in libraries if library not in self.sent}
            self.sent |= {word, *libraries}
        return name

    def run_script(self, script):
        """Runs shell code as root in an empty directory, which also gets the records."""
        script = f"export XDG_STATE_HOME=$PWD/state\n{script}"
        with open(self.disk, "r+b") as disk, tarfile.open(fileobj=disk, mode="w") as job:
            for name, content in (self.outbox | {"/job": script.encode()}).items():
                member = tarfile.TarInfo(name.lstrip("/"))
                member.size, member.mode = len(content), 0o755
                job.addfile(member, io.BytesIO(content))
            size = disk.tell() + 2 * tarfile.BLOCKSIZE
        self.outbox.clear()
        self.qemu.stdin.write(b"%d\n" % size)
        self.wait_until_ready(TIMEOUT_SECONDS)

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
