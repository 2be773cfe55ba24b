"""A child that cannot load the shim runs as it would without us, and is reported as lost."""

import os
import shutil
import struct
import sys
from pathlib import Path

import pytest

from conftest import OS_ONLY
from harness import SHIM, THREADSTAT, Record, execute, shim_environment
from unharmed import build_guest, compare

STARTS = {
    "exec": "os.execv(path, [path])",
    "exec by name": "os.environ['PATH'] += ':' + os.path.dirname(path); "
                    "os.execvp('env', ['env', os.path.basename(path)])",
    "fexecve": "os.execve(os.open(path, os.O_RDONLY), [path], os.environ)",
    "vfork": "subprocess.run([path])",
    "posix_spawn": "os.waitpid(os.posix_spawn(path, [path], os.environ), 0)",
    "system": "os.system(path)",
    "popen": "libc = ctypes.CDLL(None); libc.popen.restype = ctypes.c_void_p; "
             "libc.pclose(ctypes.c_void_p(libc.popen(path.encode(), b'w')))",
}


def starting(path, how):
    return [sys.executable, "-c", f"import ctypes, os, subprocess; path = '{path}'; {STARTS[how]}"]


def loader_of(path):
    return Path(execute(["readelf", "-l", path]).stdout.split("interpreter: ")[1].split("]")[0])


@pytest.fixture(scope="module")
def musl(tmp_path_factory):
    if not shutil.which("musl-gcc"):
        pytest.skip("not installed: musl-gcc")
    return build_guest(tmp_path_factory.mktemp("musl") / "hello", "hello.c", compiler="musl-gcc")


def with_own_loader(directory, version):
    """A program with a copy of this machine's loader, changed to state another version."""
    loader = bytearray(loader_of("/bin/sh").read_bytes())
    at = loader.find(b"release version 2.")
    if at < 0:
        pytest.skip("this glibc's loader does not state its version")
    loader[at + 18:at + 20] = version
    loader[15] = 1  # padding, so that it is not the very same loader
    (directory / "ld-own.so").write_bytes(loader)
    (directory / "ld-own.so").chmod(0o755)
    return build_guest(directory / "hello", "hello.c", f"-Wl,-I,{directory}/ld-own.so")


def check_lost(run, reason):
    assert run.stdout.startswith("hello") and "hello" not in run.programs()
    lines = run.record.of_type("unmeasured")
    assert lines and all(reason in line["reason"] for line in lines)


@pytest.mark.parametrize("how", STARTS)
def test_a_musl_program(tmp_path, musl, how):
    check_lost(compare(tmp_path, OS_ONLY, starting(musl, how)), "musl")


@pytest.mark.parametrize("how", ["exec", "vfork", "posix_spawn"])
def test_the_report_names_the_program_that_was_lost(tmp_path, musl, how):
    compare(tmp_path, OS_ONLY, starting(musl, how))
    report = " ".join(execute([THREADSTAT, "report", tmp_path / "record"]).stdout.split())
    assert "hello" in report and "uses the musl C library" in report


def test_a_musl_program_as_an_interpreter_and_through_its_loader(tmp_path, musl):
    (tmp_path / "script").write_text(f"#!{musl}\n")
    (tmp_path / "script").chmod(0o755)
    run = compare(tmp_path, OS_ONLY, ["sh", "-c", f"{tmp_path}/script; {loader_of(musl)} {musl}"])
    check_lost(run, "musl")
    assert run.stdout.count("hello") == 2


@pytest.mark.parametrize("how", ["exec", "posix_spawn"])
def test_a_program_with_an_older_glibc_keeps_its_other_preloads(tmp_path, how):
    other = build_guest(tmp_path / "other.so", "early_library.c", "-shared", "-fPIC")
    done = execute(starting(with_own_loader(tmp_path, b"17"), how),
                   shim_environment(output=tmp_path) | {"LD_PRELOAD": f"{SHIM} {other}"})
    assert done.stdout == f"hello, with {other}\n"
    assert len(Record.read(tmp_path).of_type("process")) == 1


def test_a_program_with_a_newer_glibc_is_measured(tmp_path):
    execute(starting(with_own_loader(tmp_path, b"99"), "exec"), shim_environment(output=tmp_path))
    assert Record.read(tmp_path).of_type("process", program="hello")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the program is for x86")
def test_a_32_bit_program_is_started_without_the_shim(tmp_path):
    """Its loader would complain. This program exits with the number of its variables."""
    code = bytes.fromhex("31db" "837c9c0c00" "7403" "43" "ebf6" "b801000000" "cd80")
    start, size = 0x8048000, 84 + len(code)
    header = struct.pack("<16sHHIIIIIHHHHHH", b"\x7fELF\1\1\1", 2, 3, 1, start + 84, 52, 0, 0, 52,
                         32, 1, 0, 0, 0)
    segment = struct.pack("<8I", 1, 0, start, start, size, size, 5, 4096)
    (tmp_path / "old").write_bytes(header + segment + code)
    (tmp_path / "old").chmod(0o755)
    if execute(["env", "-i", "A=1", tmp_path / "old"]).returncode != 1:
        pytest.skip("this kernel runs no 32-bit programs")
    done = execute(["env", "-i", "A=1", f"LD_PRELOAD={SHIM}", tmp_path / "old"],
                   shim_environment(output=tmp_path))
    assert done.returncode == 1 and Record.read(tmp_path).of_type("exit", how="exec")


def test_a_shim_that_the_child_cannot_reach_draws_no_complaint(tmp_path):
    shutil.copy(SHIM, tmp_path)
    done = execute(["sh", "-c", "cd /; /bin/echo hello"], cwd=tmp_path,
                   env=shim_environment(summary="none") | {"LD_PRELOAD": f"./{SHIM.name}"})
    assert (done.stdout, done.stderr) == ("hello\n", "") and Record.read(tmp_path).lines


@pytest.mark.parametrize("how", ["system", "popen"])
def test_a_shell_that_cannot_reach_the_shim_draws_no_complaint(tmp_path, how):
    shutil.copy(SHIM, tmp_path)
    command = starting("echo hello", how)
    command[-1] = "import os; os.chdir('/'); " + command[-1]
    done = execute(command, shim_environment(summary="none") | {"LD_PRELOAD": f"./{SHIM.name}"},
                   cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("hello\n", "")
    assert Record.read(tmp_path).of_type("unmeasured", program="/bin/sh")


@pytest.mark.parametrize("then, programs", [("same.so", 2), ("threadstat-not.so", 1)])
def test_the_shim_is_known_by_its_file_and_not_by_its_name(tmp_path, then, programs):
    shutil.copy(SHIM, tmp_path / "counter.so")
    (tmp_path / "same.so").symlink_to("counter.so")
    build_guest(tmp_path / "threadstat-not.so", "hello.c", "-shared", "-fPIC")
    done = execute(["env", f"LD_PRELOAD={tmp_path / then}", "true"],
                   shim_environment(output=tmp_path) | {"LD_PRELOAD": str(tmp_path / "counter.so")})
    lines = Record.read(tmp_path).of_type("process")
    assert (len(lines), len({line["key"] for line in lines})) == (programs, 1)
    assert done.stderr.count("(pid ") == 1
