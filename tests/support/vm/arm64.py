"""The arm64 guest. QEMU's own PMU counts its cycles and instructions exactly."""

import functools
import shutil

from harness import BUILD, ROOT, SHIM, THREADSTAT
from vm.board import HERE, Board, locked, succeed

CROSS_BUILD = BUILD / "guest"
TARGETS = {SHIM.name: "threadstat_shim", THREADSTAT.name: "threadstat_command"}


@functools.cache
def cross_build(target):
    CROSS_BUILD.mkdir(exist_ok=True)
    with locked(BUILD / "guest.lock"):
        sysroot = succeed([HERE / "pmu-vm", "sysroot"])
        configured = CROSS_BUILD / "sysroot.txt"
        if not configured.exists() or configured.read_text() != sysroot:
            shutil.rmtree(CROSS_BUILD)
            succeed(["cmake", "-S", ROOT, "-B", CROSS_BUILD, "-GNinja",
                     "-DCMAKE_INSTALL_LIBDIR=lib",
                     f"-DCMAKE_TOOLCHAIN_FILE={HERE / 'toolchain.cmake'}"])
            configured.write_text(sysroot)
        succeed(["cmake", "--build", CROSS_BUILD, "--target", target])


class Arm64(Board):
    name = "arm64"
    commands = ("qemu-system-aarch64", "aarch64-linux-gnu-gcc")

    def __init__(self, cpu, cycles_per_instruction=1):
        self.cpu = cpu
        self.shift = cycles_per_instruction.bit_length() - 1

    def qemu_command(self):
        """A cycle takes a nanosecond. Counts are exact only with one CPU."""
        return ["qemu-system-aarch64", "-M", "virt", "-icount", f"shift={self.shift}",
                "-cpu", self.cpu, "-smp", "1",
                *self.qemu_options(self.directory() / "kernel", "console=ttyAMA0")]

    def files(self, path):
        """The file that stands for this one of the host's, and no libraries: the guest has them."""
        if not path.is_relative_to(BUILD):
            return path, []
        cross_build(TARGETS.get(path.name, path.name))
        return CROSS_BUILD / path.relative_to(BUILD), []
