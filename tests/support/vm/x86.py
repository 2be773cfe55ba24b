"""The x86 guest: Linux's real Intel and AMD perf drivers, on the registers of registers.c.

It shows what the driver, libpfm4 and PAPI decide: names, encodings, refusals, the scheduling of
groups and kinds of core, and permissions. It cannot show real counts, sampling, or whether silicon
has an event, since any code counts. It runs the host's own programs and the build's PAPI.
"""

import os
import platform
import re
import tempfile
import zlib
from pathlib import Path

import machine
from harness import SHIM, execute
from vm import x86_kernel
from vm.board import Board, locked

INTEL = "vendor=GenuineIntel,family=6,level=32"
AMD = "vendor=AuthenticAMD"
CPUS = {
    "skx": f"{INTEL},model=85,stepping=4",
    "icx": f"{INTEL},model=106",
    "spr": f"{INTEL},model=143",
    "emr": f"{INTEL},model=207",
    "gnr": f"{INTEL},model=173",
    "adl": f"{INTEL},model=151",
    "rpl": f"{INTEL},model=183",
    "zen2": f"{AMD},family=23,model=49",
    "zen3": f"{AMD},family=25,model=1",
    "zen4": f"{AMD},family=25,model=17",
    "zen5": f"{AMD},family=26,model=2",
}
# CPU 0 is a P-core and CPU 1 an E-core. The others have one CPU.
HYBRID = ("adl", "rpl")

# The patch needs nokaslr and lsm=capability. The rest saves time or suits an emulated CPU.
KERNEL_OPTIONS = ("console=ttyS0 nokaslr lsm=capability mitigations=off tsc=reliable "
                  "tsc_early_khz=1000000 no_timer_check dis_ucode_ldr mce=off")
# The loader's index, the loader where dlmopen looks for it, and what libc opens for pthread_exit.
LOADER_FILES = [Path("/etc/ld.so.cache"), Path("/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"),
                Path("/lib/x86_64-linux-gnu/libgcc_s.so.1")]


def needed_libraries(path):
    """ldd fails on what is not a dynamic program, and that needs nothing."""
    listing = execute(["ldd", path]).stdout
    return [Path(name) for name in re.findall(r"(?:^\s*|=> )(/.*) \(0x", listing, re.MULTILINE)]


class X86(Board):
    name = "x86"
    commands = ("qemu-system-x86_64", "gcc", "objcopy", "lz4", "xz", "zstd")

    def __init__(self, cpu, watchdog=True, exact=True):
        """The NMI watchdog holds a counter. With `exact`, the host's load changes no count."""
        self.cpu, self.watchdog, self.exact = cpu, watchdog, exact
        self.kernel = None

    @classmethod
    def obstacle(cls):
        if platform.machine() != "x86_64":
            return "the emulated x86 guest runs the host's programs, so it needs an x86-64 host"
        return super().obstacle()

    def prepare(self, run_script):
        """Patches the kernel, once for each version of the model."""
        directory = self.directory()
        recipe = x86_kernel.MODEL.read_bytes() + Path(x86_kernel.__file__).read_bytes()
        patched = directory / f"vmlinux-{zlib.crc32(recipe)}"
        with locked(directory / "lock"):
            if not patched.exists():
                with tempfile.TemporaryDirectory(dir=directory) as name:
                    os.replace(self.patch(Path(name), run_script), patched)
        self.kernel = patched

    def patch(self, scratch, run_script):
        self.kernel = scratch / "vmlinux"
        self.kernel.write_bytes(
            x86_kernel.unpack_vmlinuz((self.directory() / "kernel").read_bytes()))
        # Debian's image is stripped, but the running kernel knows its symbols.
        symbols = run_script("cat /proc/kallsyms")
        self.kernel.write_bytes(x86_kernel.patch_kernel(self.kernel, symbols, scratch))
        return self.kernel

    def qemu_command(self):
        options = f"{KERNEL_OPTIONS} nmi_watchdog={int(self.watchdog)}"
        return ["qemu-system-x86_64", *(["-icount", "shift=0"] if self.exact else []),
                "-cpu", f"Westmere,{CPUS[self.cpu]},-hypervisor",
                "-smp", "2" if self.cpu in HYBRID else "1",
                *self.qemu_options(self.kernel, options)]

    def files(self, path):
        """The file itself, and the libraries that it needs or loads."""
        libraries = needed_libraries(path)
        if path.name == SHIM.name:
            release = ".".join(machine.papi()["version"].split(".")[:2])
            papi = Path(machine.papi()["libdir"], f"libpapi.so.{release}")
            libraries += [papi, *needed_libraries(papi), *filter(Path.exists, LOADER_FILES)]
        return path, libraries
