"""Patches Debian's x86-64 kernel so that its PMU registers are those of registers.c."""

import struct
import subprocess
from pathlib import Path

MODEL = Path(__file__).resolve().with_name("registers.c")

# The entries of pv_ops that go from the kernel's native_NAME to the model's hook_NAME.
HOOKS = ("cpuid", "read_msr", "write_msr", "read_msr_safe", "write_msr_safe", "read_pmc")
# The model's state lives in this table of a security module that the guest leaves off.
SPARE_MEMORY = "tomoyo_name_list"
CODE_BYTES = 8192
CFLAGS = """-Os -Wall -Wextra -ffreestanding -nostdlib -static -fno-pic -no-pie -mcmodel=kernel
    -mno-red-zone -mgeneral-regs-only -fno-stack-protector -fcf-protection=none
    -fno-asynchronous-unwind-tables -Wl,--build-id=none""".split()


class UnexpectedKernel(Exception):
    """The kernel does not have the shape that the patch needs."""


def call(*command: str | Path, cwd: Path | None = None, stdin: bytes | None = None) -> bytes:
    return subprocess.run(command, cwd=cwd, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def unpack_vmlinuz(image: bytes) -> bytes:
    """The ELF file in a bzImage. The header's layout is that of the x86 boot protocol."""
    header = struct.Struct("<497xB16x4s66xII")
    setup_sectors, magic, offset, length = header.unpack_from(image.ljust(header.size))
    if magic != b"HdrS":
        raise UnexpectedKernel("it is not a bzImage")
    start = (setup_sectors + 1) * 512 + offset
    payload = image[start:start + length - 4]  # the last four bytes are the unpacked size
    tools = {b"\x28\xb5\x2f\xfd": "zstd", b"\x02\x21\x4c\x18": "lz4", b"\xfd7zX": "xz"}
    if payload[:4] not in tools:
        raise UnexpectedKernel("it is not packed with zstd, lz4 or xz")
    return call(tools[payload[:4]], "-dc", stdin=payload)


class Symbols:
    """A listing in the format of nm and /proc/kallsyms."""

    def __init__(self, listing: str) -> None:
        rows = (line.split() for line in listing.splitlines())
        self.rows = [(int(row[0], 16), row[2]) for row in rows if len(row) == 3]

    def addresses(self, name: str) -> set[int]:
        return {address for address, other in self.rows if other == name}

    def address(self, name: str) -> int:
        found = self.addresses(name)
        if len(found) != 1:
            raise UnexpectedKernel(f"{len(found)} symbols are named {name}")
        return found.pop()

    def room_after(self, start: int) -> int:
        """The distance to the next symbol."""
        return min((address for address, _ in self.rows if address > start), default=start) - start


class Image:
    """An x86-64 ELF file, read and written by virtual address."""

    def __init__(self, path: Path) -> None:
        self.data = bytearray(path.read_bytes())
        if not self.data.startswith(b"\x7fELF\x02"):
            raise UnexpectedKernel("it is not a 64-bit ELF file")
        table, entry_size, count = struct.unpack_from("<32xQ14xHH", self.data)
        headers = (
            struct.unpack_from("<I4xQQ8xQ", self.data, table + i * entry_size) for i in range(count)
        )
        pt_load = 1
        self.segments = [header[1:] for header in headers if header[0] == pt_load]

    def span(self, address: int, size: int) -> slice:
        for offset, start, length in self.segments:
            if start <= address and address + size <= start + length:
                return slice(offset + address - start, offset + address - start + size)
        raise UnexpectedKernel(f"no segment holds the address {address:#x}")

    def read(self, address: int, size: int) -> bytes:
        return bytes(self.data[self.span(address, size)])

    def write(self, address: int, data: bytes) -> None:
        self.data[self.span(address, len(data))] = data


def find_padding(image: Image, kernel: Symbols) -> int:
    """The address of CODE_BYTES of unused, executable memory: filler between functions."""
    start, end = kernel.address("_stext"), kernel.address("_etext")
    int3, margin = b"\xcc", 256
    found = image.read(start, end - start).find(int3 * (CODE_BYTES + 2 * margin))
    address = (start + found + 2 * margin) // margin * margin
    if found < 0 or kernel.room_after(address) < CODE_BYTES:
        raise UnexpectedKernel(f"its code has no gap of {CODE_BYTES} bytes")
    return address


def compile_model(address: int, kernel: Symbols, scratch: Path) -> tuple[bytes, Symbols]:
    state = kernel.address(SPARE_MEMORY)
    (scratch / "model.ld").write_text(f"""
        pmus = {state:#x};
        force_sig = {kernel.address("force_sig"):#x};
        SECTIONS {{
            .text {address:#x} : {{ *(.text*) *(.rodata*) }}
            /DISCARD/ : {{ *(.data*) *(.bss*) }}
        }}
        ASSERT(SIZEOF(.text) <= {CODE_BYTES}, "the model outgrew CODE_BYTES")
    """)
    spare = f"-DSPARE_BYTES={kernel.room_after(state)}"
    call("gcc", *CFLAGS, spare, "-Tmodel.ld", MODEL, "-o", "model.elf", cwd=scratch)
    call("objcopy", "-O", "binary", "-j", ".text", "model.elf", "model.bin", cwd=scratch)
    return (scratch / "model.bin").read_bytes(), Symbols(call("nm", scratch / "model.elf").decode())


def redirect_hooks(image: Image, kernel: Symbols, model: Symbols) -> None:
    table = kernel.address("pv_ops")
    slots = range(table, table + kernel.room_after(table), 8)
    for name in HOOKS:
        native = {struct.pack("<Q", address) for address in kernel.addresses(f"native_{name}")}
        found = [slot for slot in slots if image.read(slot, 8) in native]
        if len(found) != 1:
            raise UnexpectedKernel(f"{len(found)} entries of pv_ops point at native_{name}")
        image.write(found[0], struct.pack("<Q", model.address(f"hook_{name}")))


def redirect_function(image: Image, function: int, target: int) -> None:
    """Plant a jump just past the instructions that the kernel rewrites as it boots."""
    endbr64, call_opcode, jump = b"\xf3\x0f\x1e\xfa", b"\xe8", struct.Struct("<ci")
    if image.read(function, len(endbr64)) == endbr64:
        function += len(endbr64)
    if image.read(function, 1) != call_opcode:
        raise UnexpectedKernel(f"the function at {function:#x} does not start with ftrace's call")
    site = function + jump.size  # a call is as long as a jump
    image.write(site, jump.pack(b"\xe9", target - (site + jump.size)))


def patch_kernel(vmlinux: Path, kallsyms: str, scratch: Path) -> bytes:
    image = Image(vmlinux)
    kernel = Symbols(kallsyms)
    address = find_padding(image, kernel)
    code, model = compile_model(address, kernel, scratch)
    image.write(address, code)
    redirect_hooks(image, kernel, model)
    redirect_function(image, kernel.address("fixup_vdso_exception"),
                      model.address("hook_user_trap"))
    return image.data
