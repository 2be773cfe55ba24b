"""However a program ends, it ends as it would bare, and each thread is recorded once."""

import os
import resource
import signal
from pathlib import Path

import pytest

from harness import execute, measure, program
from unharmed import compare, once

ENDINGS = program("endings")
USUAL = ("done:600", "live:800", "main:1000")
NOT_FATAL = {signal.Signals[f"SIG{name}"]
             for name in "CHLD CONT URG WINCH STOP TSTP TTIN TTOU KILL".split()}
FATAL = [number for number in range(1, 32) if number not in NOT_FATAL] + [34, 50, 64]


@pytest.fixture(autouse=True)
def no_core_files():
    limit = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, limit[1]))
    yield
    resource.setrlimit(resource.RLIMIT_CORE, limit)


def default_signals():
    for number in FATAL:
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("scenario, ending", [
    ("by_return", "exit 0"), ("by_exit", "exit 3"), ("by__exit", "exit 3"), ("by__Exit", "exit 3"),
    ("by_quick_exit", "exit 3"), ("by_exit_group", "exit 3"), ("with_two_streams", "exit 0"),
    ("in_the_last_flush", "signal 13"), ("by_bad_pointer", "signal 11"), ("by_abort", "signal 6"),
    ("by_abort_with_a_handler", "signal 6"), ("by_abort_although_ignored", "signal 6"),
    ("by_stack_overflow", "signal 11"), ("by_kill_from_a_thread", "signal 15")])
def test_an_ending_records_finished_and_live_threads(tmp_path, engine, scenario, ending):
    run = compare(tmp_path, engine, [ENDINGS, scenario])
    assert run.endings() == [ending] and run.workers() == once(*USUAL)
    assert run.record.thread("live:800")["alive"] and "alive" not in run.record.thread("done:600")
    assert "live:800" in run.table


@pytest.mark.parametrize("scenario", ["with_exit_handlers", "with_quick_exit_handlers"])
def test_work_in_exit_handlers_counts(tmp_path, engine, scenario):
    assert compare(tmp_path, engine, [ENDINGS, scenario]).workers()["main:500"] == 1


def test_an_overflow_of_the_main_stack_is_recorded(tmp_path, engine):
    assert compare(tmp_path, engine, [ENDINGS, "by_main_stack_overflow"]).endings() == ["signal 11"]


@pytest.mark.parametrize("way", ["exit", "_exit", "quick_exit"])
def test_threads_that_exit_at_once(tmp_path, engine, way):
    for attempt in range(5):
        (place := tmp_path / str(attempt)).mkdir()
        run = compare(place, engine, [ENDINGS, "all_at_once", way])
        assert run.endings() == ["exit 3"] and len(run.record.threads()) == 3 + 24


def test_kill_never_returns_from_a_fatal_signal(tmp_path):
    script = 'for i in $(seq 500); do "$0" by_kill_from_a_thread; done 2>&-'
    run = measure(tmp_path, ["sh", "-c", script, ENDINGS])
    assert run.stdout == "" and len(run.record.of_type("exit", how="signal")) == 500


def test_exit_handlers_after_pthread_exit_are_counted(tmp_path, engine):
    run = compare(tmp_path, engine, [ENDINGS, "by_pthread_exit_with_handlers"])
    assert run.workers() == once("done:600", "handler:3000")


def test_exit_handlers_are_counted_when_the_last_threads_end_together(tmp_path):
    script = 'for i in $(seq 30); do "$0" by_pthread_exit_in_a_race_with_handlers; done'
    threads = measure(tmp_path, ["sh", "-c", script, ENDINGS]).record.threads(name="handler:3000")
    assert len(threads) == 30 and all(t["counts"]["minor_faults"] >= 3000 for t in threads)


def test_main_leaves_by_pthread_exit(tmp_path, engine):
    run = compare(tmp_path, engine, [ENDINGS, "by_pthread_exit"])
    assert run.workers() == once("done:600", "main:1000", "last:700")
    assert run.endings() == ["exit 0"] and "last:700" in run.table


def test_a_daemon_and_its_parent(tmp_path, engine):
    run = compare(tmp_path, engine, [ENDINGS, "by_daemon"], orphans=True)
    assert run.workers() == once(*USUAL, "daemon:700") and run.endings() == ["exit 0"] * 2


@pytest.mark.parametrize("scenario, way", [("by_exec_in_a_thread", "execv")] + [
    ("by_exec", way) for way in
    "execve execv execvp execvpe execl execle execlp fexecve execveat".split()])
def test_every_exec(tmp_path, engine, scenario, way):
    run = compare(tmp_path, engine, [ENDINGS, scenario, way],
                  env={"PATH": f"/absent:{ENDINGS.parent}"})
    assert run.workers() == once(*USUAL, "next:900") and run.endings() == ["exec", "exit 0"]
    first, second = run.record.of_type("process")
    assert (first["key"], first["image"], second["image"]) == (second["key"], 0, 1)
    assert "1 earlier program" in run.table


def test_a_failed_exec_is_retracted_in_place(tmp_path, engine):
    run = compare(tmp_path, engine, [ENDINGS, "after_failed_execs"])
    assert run.workers() == once("done:600", "live:800", "later:300", "main:1500")
    assert run.endings() == ["exit 0"] and len(run.record.of_type("undo")) == 2
    assert len(run.record.of_type("sample", name="live:800")) == 2


def test_a_failed_exec_is_retracted_with_no_descriptor_free(tmp_path, engine):
    run = compare(tmp_path, engine, [ENDINGS, "after_a_failed_exec_with_no_descriptors"])
    assert run.workers() == once(*USUAL) and len(run.record.of_type("undo")) == 1


def test_threads_that_start_amid_failed_execs_are_counted(tmp_path, engine):
    assert compare(tmp_path, engine, [ENDINGS, "amid_failed_execs"]).workers()["amid:10"] == 100


@pytest.mark.parametrize("number", FATAL)
def test_every_fatal_signal(tmp_path, engine, number):
    run = compare(tmp_path, engine, [ENDINGS, "by_signal", number],
                  options={"preexec_fn": default_signals})
    assert run.status == -number and run.endings() == [f"signal {number}"]
    assert run.workers() == once(*USUAL) and f"killed by signal {number}" in run.table


@pytest.mark.parametrize("scenario", ["by_alarm_in_malloc", "by_alarm_amid_threads"])
def test_a_signal_may_land_anywhere(tmp_path, engine, scenario):
    for microseconds in range(100, 5000, 490):
        (place := tmp_path / str(microseconds)).mkdir()
        assert compare(place, engine, [ENDINGS, scenario, microseconds]).endings() == ["signal 14"]


@pytest.mark.parametrize("scenario", ["by_alarm_during_exec", "by_alarm_before_exec"])
def test_an_exec_does_not_swallow_another_threads_fatal_signal(tmp_path, engine, scenario):
    for microseconds in (50, 100, 200, 500, 1000, 2000):
        # The exec wins if the other thread loses its core just as it enters our handler.
        for attempt in range(3):
            run = measure(tmp_path / f"{microseconds}-{attempt}",
                          [ENDINGS, scenario, microseconds], **engine.settings)
            if run.status or run.record.of_type("exit", how="signal"):
                break
        assert run.status == -signal.SIGALRM
        assert sum(thread["name"] == "idle:0" for thread in run.record.threads()) == 50


def test_after_sigkill_finished_threads_are_on_disk(tmp_path, engine):
    run = compare(tmp_path, engine, [ENDINGS, "by_signal", 9], unfinished=1)
    assert run.workers() == once("done:600") and run.endings() == []


@pytest.mark.needs_commands("gdb")
def test_the_core_dump_shows_the_programs_own_fault(tmp_path, engine):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if not pattern.startswith("core") or resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        pytest.skip("this machine puts no core dump in the working directory")
    run = measure(tmp_path, [ENDINGS, "with_core_dump"], **engine.settings)
    assert run.stdout == "core dumped\n" and run.record.of_type("exit", signal=11)
    core = next(tmp_path.glob("core*"))
    shown = execute(["gdb", "-nx", "-batch", "-ex", "bt 1", "-ex", "p $_siginfo.si_code",
                     ENDINGS, core]).stdout
    os.unlink(core)
    assert "by_bad_pointer" in shown and "$1 = 2" in shown  # SEGV_ACCERR, as the kernel sent it
