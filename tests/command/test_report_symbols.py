"""Names of start routines and OpenMP regions, and that an address never gets a wrong one."""

import os
import socket
import sys
import tempfile
import time
from pathlib import Path

import pytest

from harness import SHIM, clean_environment, execute, measure
from records import MS, SECOND, Run, as_json

pytestmark = pytest.mark.needs_commands("gcc", "nm", "strip", "objcopy")

THREADS = """
static void *crunch(void *argument) { return argument; }
void *(*routine)(void *) = crunch;
int main(void) { return 0; }
"""

STARTS_A_THREAD = """#include <pthread.h>
static void *crunch(void *argument) { return argument; }
__attribute__((constructor)) static void start(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, crunch, 0);
    pthread_join(thread, 0);
}
int main(void) { return 0; }
"""

OPENMP = """int total;
void solve(int steps)
{
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < steps; i++)
        total += i;
#pragma omp parallel
    __atomic_add_fetch(&total, steps, __ATOMIC_RELAXED);
}
int main(int count, char **words) { (void)words; solve(count); return 0; }
"""


def tool(*command):
    done = execute(command)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build(directory, source, *flags, compiler="gcc", name="app.c"):
    directory.mkdir(exist_ok=True)
    (directory / name).write_text(source)
    tool(compiler, "-O2", *flags, directory / name, "-o", directory / "app")
    return directory / "app"


def addresses(module, part):
    return [int(line.split()[0], 16) for line in tool("nm", module).splitlines() if part in line]


def run_now():
    return Run(host=socket.gethostname(), origin=time.time_ns() + SECOND)


def routine_name(module, offset, run=None, **options):
    run = run or run_now()
    run.process().thread("app", {"cpu_ns": MS}, module=str(module), offset=offset).exit()
    return as_json("report", run.write(module.parent / "record"), **options)["rows"][0]["name"]


@pytest.mark.parametrize("flags", [["-pie", "-fPIE"], ["-no-pie"], ["-shared", "-fPIC"]])
def test_a_static_function(tmp_path, flags):
    module = build(tmp_path, THREADS, *flags)
    assert routine_name(module, *addresses(module, "crunch")) == "crunch"


@pytest.mark.parametrize("symbol, name", [
    ("_ZN4pool6Worker3runEPv", "pool::Worker::run(void*)"),
    ("_ZN3std6thread5spawn28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
     "std::thread::spawn::{{closure}}"),
    ("_RNvNtCs1234_7mycrate4pool6worker", "mycrate::pool::worker"),
    ("_RINvNtCs1234_3std6thread5spawnmE", "std::thread::spawn::<u32>"),
])
def test_names_are_demangled(tmp_path, symbol, name):
    module = build(tmp_path, THREADS.replace("crunch", symbol))
    assert routine_name(module, *addresses(module, symbol)) == name


@pytest.mark.parametrize("change", ["gone", "stripped", "rebuilt", "backdated", "junk", "fifo"])
def test_a_module_that_cannot_be_trusted(tmp_path, change):
    module = build(tmp_path, THREADS, "-rdynamic")
    offset, = addresses(module, "crunch")
    run = run_now()
    if change in ("rebuilt", "backdated"):
        run.origin -= 60 * SECOND
    if change == "backdated":
        os.utime(module, (1, 1))
    elif change == "stripped":
        tool("strip", module)
    elif change == "junk":
        module.write_text("junk")
    elif change != "rebuilt":
        module.unlink()
    if change == "fifo":
        os.mkfifo(module)
    assert routine_name(module, offset, run) == f"app+{offset:#x}"


@pytest.mark.needs_commands("readelf")
@pytest.mark.parametrize("flags", [["-pie", "-fPIE"], ["-no-pie"], ["-shared", "-fPIC"],
                                   ["-Wl,-z,max-page-size=0x200000"]])
def test_another_build_at_the_same_path_gives_no_name(tmp_path, flags):
    module = build(tmp_path, STARTS_A_THREAD, "-pthread", "-Wl,--build-id", *flags)
    command = ["env", f"LD_PRELOAD={module} {SHIM}", "true"] if "-shared" in flags else [module]
    thread, = (line for line in measure(tmp_path / "real", command).record.threads()
               if "module" in line)
    assert f"Build ID: {thread['build_id']}\n" in tool("readelf", "-n", module)

    def name_elsewhere():
        run = Run(host="elsewhere", origin=time.time_ns() + SECOND)
        run.process().thread("app", {"cpu_ns": MS}, module=str(module), offset=thread["offset"],
                             build_id=thread["build_id"]).exit()
        return as_json("report", run.write(Path(tempfile.mkdtemp(dir=tmp_path))))["rows"][0]["name"]

    assert name_elsewhere() == "crunch"
    build(tmp_path, STARTS_A_THREAD.replace("crunch", "grind"), "-pthread",
          "-Wl,--build-id=0x" + "5a" * 20, *flags)
    assert addresses(module, "grind") == [thread["offset"]]
    assert name_elsewhere() == f"app+{thread['offset']:#x}"


def test_a_reloaded_library_has_its_new_build_id(tmp_path):
    for name in "01", "02":
        build(tmp_path / name, STARTS_A_THREAD, "-pthread", "-shared", "-fPIC",
              f"-Wl,--build-id=0x{name * 20}")
    script = ("import _ctypes, os\n"
              "for name in '01', '02':\n"
              "    os.replace(name + '/app', 'plugin.so')\n"
              "    _ctypes.dlclose(_ctypes.dlopen('./plugin.so', os.RTLD_NOW))")
    threads = measure(tmp_path, [sys.executable, "-c", script]).record.threads()
    assert [line["build_id"] for line in threads if "module" in line] == ["01" * 20, "02" * 20]


@pytest.mark.parametrize("name, shown", [
    ("librocksdbjni8123456789012345678.so", "librocksdbjni*.so"),
    ("sqlite-3.4.0-0b6e5d1c-93a2-4f07-8c55-2f1d0e9a7b34-libsqlitejdbc.so",
     "sqlite-3.4.*libsqlitejdbc.so"),
    ("libgfortran-040039e1.so.5.0.0", "libgfortran-040039e1.so.5.0.0")])
def test_a_file_with_a_random_name_gives_the_same_label_in_every_run(tmp_path, name, shown):
    assert routine_name(tmp_path / name, 0x1C40) == f"{shown}+0x1c40"


@pytest.mark.needs_commands("readelf")
@pytest.mark.parametrize("flags", [["-pie", "-fPIE"], ["-no-pie"]])
def test_a_program_that_is_started_through_its_loader(tmp_path, flags):
    module = build(tmp_path, STARTS_A_THREAD, "-pthread", *flags)
    loader = tool("readelf", "-l", module).split("interpreter: ")[1].split("]")[0]
    measure(tmp_path, [loader, "./app"], output="record")
    assert "crunch" in [row["name"] for row in as_json("report", tmp_path / "record")["rows"]]


def test_the_middle_of_a_function_is_no_start_routine(tmp_path):
    module = build(tmp_path, THREADS)
    offset = addresses(module, "crunch")[0] + 1
    assert routine_name(module, offset) == f"app+{offset:#x}"


def test_debug_files_are_found_here_and_never_fetched(tmp_path):
    module = build(tmp_path, THREADS, "-g", "-Wl,--build-id")
    offset, = addresses(module, "crunch")
    debug = tmp_path / "app.debug"
    tool("objcopy", "--only-keep-debug", module, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", module)
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = clean_environment(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.getsockname()[1]}",
                                DEBUGINFOD_CACHE_PATH=tmp_path / "cache", DEBUGINFOD_TIMEOUT=1,
                                no_proxy="*")
        assert routine_name(module, offset, env=env) == "crunch"
        debug.write_text("junk")
        assert routine_name(module, offset, env=env) == f"app+{offset:#x}"
        debug.unlink()
        assert routine_name(module, offset, env=env) == f"app+{offset:#x}"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def record_regions(module, offsets):
    run = run_now()
    process = run.process()
    for number, offset in enumerate(offsets):
        process.region("", 10, {"cpu_ns": (9 - number) * MS}, kind="openmp", module=str(module),
                       offset=offset)
    process.main({"cpu_ns": 20 * MS}).exit()
    return run.write(module.parent / "record")


def region_names(record):
    return [row["name"] for row in as_json("report", record)["regions"]]


def record_gcc_regions(directory, source, *flags, **options):
    module = build(directory, source, "-fopenmp", *flags, **options)
    return record_regions(module, addresses(module, "_omp_fn"))


@pytest.mark.parametrize("flags, options, names", [
    (["-g"], {}, ["solve (app.c:4)", "solve (app.c:7)"]),
    (["-g", "-O0"], {}, ["solve (app.c:4)", "solve (app.c:7)"]),
    ([], {}, ["solve._omp_fn.0", "solve._omp_fn.1"]),
    pytest.param(["-g"], {"compiler": "g++", "name": "app.cc"},
                 ["solve(int) (app.cc:4)", "solve(int) (app.cc:7)"],
                 marks=pytest.mark.needs_commands("g++")),
])
def test_gccs_regions_have_a_function_and_a_line(tmp_path, flags, options, names):
    assert region_names(record_gcc_regions(tmp_path, OPENMP, *flags, **options)) == names


@pytest.mark.needs_commands("clang", "objdump")
def test_llvms_regions_are_found_by_their_return_address(tmp_path):
    module = build(tmp_path, OPENMP, "-g", "-O0", "-fopenmp", compiler="clang")
    code = tool("objdump", "--disassemble=solve", "--no-show-raw-insn", module).splitlines()
    returns = [int(after.split(":")[0], 16) for line, after in zip(code, code[1:])
               if "<__kmpc_fork_call@plt>" in line]
    assert region_names(record_regions(module, returns)) == ["solve (app.c:4)", "solve (app.c:7)"]


def test_diff_follows_regions_whose_lines_moved(tmp_path):
    old = record_gcc_regions(tmp_path / "old", OPENMP, "-g")
    new = record_gcc_regions(tmp_path / "new", "\n\n\n" + OPENMP, "-g")
    changes = as_json("diff", old, new, "-c", "cpu")["changes"]
    assert [(c["name"], c["change"]) for c in changes if c["kind"] == "region"] == [
        ("solve (app.c:7)", 0), ("solve (app.c:10)", 0)]
