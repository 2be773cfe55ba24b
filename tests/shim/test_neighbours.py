"""The program's own PAPI, inih, allocator and sanitizer work as they do bare, and so do we."""

import shutil
import sys
import time
from pathlib import Path

import pytest

import machine
from conftest import OS_ONLY
from harness import SHIM, Record, execute, measure, program
from unharmed import build_guest, compare, once, system_library

ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"]


def installed_library(name):
    return system_library(name) or pytest.skip(f"not installed: {name}")


@pytest.mark.uses_papi
@pytest.mark.parametrize("linked", [True, False], ids=["linked", "loaded"])
@pytest.mark.parametrize("whose", ["ours", "the_systems"])
def test_a_program_with_its_own_papi(tmp_path, engine, papi_works, whose, linked):
    ours = Path(machine.papi()["libdir"], "libpapi.so").resolve()
    library = ours if whose == "ours" else installed_library("libpapi.so")
    if whose != "ours" and library == ours:
        pytest.skip("the shim uses the system's PAPI")
    major, minor = map(int, library.name.split(".")[2:4])
    flags = ["-Wl,--no-as-needed", library, f"-Wl,-rpath,{library.parent}"] if linked else []
    guest = build_guest(tmp_path / "guest", "own_papi.c", *flags, "-ldl")
    run = compare(tmp_path, engine, [guest, library, major << 24 | minor << 16])
    assert run.workers() == once("counts:1000", "after:500")
    if whose == "ours" and papi_works:
        assert run.stdout == "0 1000\n"


def test_a_program_with_its_own_inih_options(tmp_path, engine):
    if "ini_max_line" not in execute(["nm", "-D", installed_library("libinih.so")]).stdout:
        pytest.skip("this inih has no options at run time")
    guest = build_guest(tmp_path / "guest", "own_inih.c", "-linih")
    settings = tmp_path / "events.ini"
    settings.write_text(f"[metrics]\nrather_long = {' + '.join(['minor_faults'] * 50)}\n")
    run = compare(tmp_path, engine, [guest], config=settings)
    assert run.stdout.startswith("20 ") and not run.messages
    assert run.record.of_type("process")[0]["metrics"]["rather_long"].count("+") == 49


@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("command, workers", [
    (["children", "by_fork"], 4), (["endings", "by_alarm_in_malloc", 3000], 3)])
def test_an_allocator_in_either_order(tmp_path, engine, allocator, order, command, workers):
    run = compare(tmp_path, engine, [program(command[0]), *command[1:]], stray=1000,
                  **{order: installed_library(allocator)})
    assert list(run.workers().values()) == [1] * workers


@pytest.mark.parametrize("order", ["before", "after"])
def test_jemallocs_background_threads(tmp_path, engine, order):
    run = compare(tmp_path, engine, [program("children"), "by_fork"], stray=1000,
                  env={"MALLOC_CONF": "background_thread:true"},
                  **{order: installed_library(ALLOCATORS[0])})
    assert len(run.workers()) == 4 and run.record.threads(name="jemalloc_bg_thd")


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_an_allocator_that_locks_for_fork_while_threads_start(tmp_path, engine, allocator):
    run = compare(tmp_path, engine, [program("load"), "forks_amid_threads", 100], stray=1000,
                  after=installed_library(allocator))
    assert run.workers() == {"child:10": 100}


@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_another_interposer_still_gets_its_calls(tmp_path, engine, hash_style, order):
    library = build_guest(tmp_path / "neighbour.so", "neighbour.c", "-shared", "-fPIC", "-ldl",
                          f"-Wl,--hash-style={hash_style}")
    run = compare(tmp_path, engine, ["bash", "-c", "true | true"], **{order: library})
    assert run.stdout.startswith("pipe\n")


def test_a_program_that_loads_the_shim_late(tmp_path):
    script = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1]); os.kill(os.getpid(), 15)"
    done = execute([sys.executable, "-c", script, SHIM], cwd=tmp_path)
    assert done.returncode == -15 and Record.read(tmp_path).of_type("exit", signal=15)


def test_a_programs_own_malloc(tmp_path, engine):
    guest = build_guest(tmp_path / "guest", "own_malloc.c", "-fno-builtin")
    assert compare(tmp_path, engine, [guest]).workers()["seen:700"] == 1


@pytest.mark.parametrize("compiler, sanitizer", [
    pytest.param(compiler, sanitizer, marks=pytest.mark.needs_commands(compiler))
    for compiler in ("gcc", "clang") for sanitizer in ("address", "thread")])
def test_a_sanitized_build(tmp_path, engine, compiler, sanitizer):
    guest = build_guest(tmp_path / "guest", "sanitized.c", f"-fsanitize={sanitizer}",
                        compiler=compiler)
    if execute([guest]).returncode != 0:
        pytest.skip("this sanitizer does not run on this kernel")
    run = compare(tmp_path, engine, [guest], stray=3000)
    assert run.status == 0
    if sanitizer == "thread":
        assert not run.record.lines and "built with TSan" in run.table
    else:
        assert run.workers() == once("seen:700")
        found = measure(tmp_path / "bug", [guest, "bug"], **engine.settings)
        assert found.status == 1 and "heap-buffer-overflow" in found.stderr


def test_a_program_that_stops_its_own_counters_leaves_ours(tmp_path, engine):
    script = ("import ctypes, mmap; ctypes.CDLL(None).prctl(31, 0, 0, 0, 0)\n"
              "pages = mmap.mmap(-1, 20000 * mmap.PAGESIZE)\n"
              "for at in range(0, len(pages), mmap.PAGESIZE): pages[at] = 1")
    run = measure(tmp_path, [sys.executable, "-c", script], **engine.settings)
    (thread,) = run.record.threads()
    assert thread["counts"][engine.faults] > 20000


def test_a_linked_copy_of_the_shim_counts_nothing_twice(tmp_path):
    shutil.copy(SHIM, tmp_path)
    guest = build_guest(tmp_path / "guest", "../programs/crew.c", "-Wl,--no-as-needed",
                        f"-L{tmp_path}", f"-Wl,-rpath,{tmp_path}", "-lthreadstat")
    assert len(measure(tmp_path, [guest, "w"]).record.threads()) == 2


@pytest.mark.parametrize("settings", [{"interval": "10ms"}, {"signal": "USR2"}], ids=str)
def test_the_sampler_takes_no_lock_of_the_allocators_in_a_forked_child(tmp_path, settings):
    """A new pthread would allocate room for the thread-local variables of the plugins."""
    (tmp_path / "plugin.c").write_text("__thread int variable;")
    plugin = build_guest(tmp_path / "plugin.so", tmp_path / "plugin.c", "-shared", "-fPIC")
    plugins = [shutil.copy(plugin, tmp_path / f"plugin{i}.so") for i in range(20)]
    script = ("import ctypes, os, sys\n"
              "for plugin in sys.argv[1:]: ctypes.CDLL(plugin)\n"
              "print(os.wait()[1]) if os.fork() else os._exit(0)")
    run = compare(tmp_path, OS_ONLY, [sys.executable, "-c", script, *plugins],
                  after=installed_library(ALLOCATORS[0]), options={"timeout": 30}, **settings)
    assert run.endings() == ["exit 0", "exit 0"]


@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize("fake", ["-10d", "+0 x1000"])
def test_faked_clocks_do_not_reach_our_times(tmp_path, order, fake):
    library = installed_library("faketime/libfaketimeMT.so.1")
    start = time.time()
    run = compare(tmp_path, OS_ONLY, [program("crew"), "w,cpu=20,nap=100", "main,exit"],
                  env={"FAKETIME": fake}, interval="10ms", **{order: library})
    elapsed_ns = (time.time() - start) * 1e9
    assert 0 < run.record.thread("w")["counts"]["wall_ns"] < elapsed_ns
    assert run.record.of_type("exit", status=0)[0]["time_ns"] < elapsed_ns
    assert 0 < run.record.of_type("process")[0]["origin_unix_ns"] - start * 1e9 < elapsed_ns
