"""What the arm64 and the x86 guest have in common: a kernel, an initrd and QEMU's devices."""

import contextlib
import fcntl
import shutil
from pathlib import Path

from harness import execute

HERE = Path(__file__).resolve().parent


def succeed(command):
    done = execute(command, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def locked(path):
    """CTest runs several test files at once."""
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Board:
    """A kind of machine. A subclass sets these, and adds `qemu_command` and `files`."""
    name = None
    commands = ()

    @classmethod
    def obstacle(cls):
        """Why such a guest cannot run here, or None."""
        for command in cls.commands:
            if not shutil.which(command):
                return f"the emulated {cls.name} guest needs {command}"
        found = execute([HERE / "pmu-vm", "path", cls.name])
        return found.stderr.strip() if found.returncode else None

    @classmethod
    def directory(cls):
        return Path(succeed([HERE / "pmu-vm", "path", cls.name]).strip())

    def prepare(self, run_script):
        """Called before the boot. `run_script` boots it as it is, and gives a script's output."""

    def qemu_options(self, kernel, kernel_options):
        """Software emulation only, with no network device."""
        # With a thread for each CPU, one can run stale code while Linux patches itself, and crash.
        return ["-accel", "tcg,thread=single", "-m", "1024", "-nodefaults", "-nic", "none",
                "-display", "none", "-no-reboot", "-kernel", kernel,
                "-initrd", self.directory() / "initrd",
                "-append", f"quiet panic=-1 cryptomgr.notests {kernel_options}"]
