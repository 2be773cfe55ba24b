"""Signals, and the rest of libc's state, show and do what they would without us."""

import os
import signal
import subprocess

import pytest

from harness import Record, measure, program, shim_environment
from unharmed import GUESTS, compare, in_namespaces

USE = program("signal_use")
HANDLERS = program("signal_handlers")


@pytest.mark.parametrize("scenario, endings", [
    ("queries", ["exit 0"]), ("queries_after_exec", ["exec", "exit 0"]), ("ignored", ["exit 0"]),
    ("blocked_and_awaited", ["exit 0"]), ("alternate_stack", ["exit 0"]),
    ("reset_by_the_kernel", ["signal 15"]), ("raised_again", ["signal 15"]),
    ("saved_and_restored", ["signal 15"]), ("pending_until_suspend", ["signal 15"]),
    ("libc_state", ["exit 0", "exit 0"])])
def test_the_program_sees_only_its_own_settings(tmp_path, engine, scenario, endings):
    run = compare(tmp_path, engine, [USE, scenario])
    assert run.endings() == endings
    pid = run.record.of_type("process")[0]["pid"]
    assert all(1000 <= main["counts"][engine.faults] < 1200 for main in run.record.threads(tid=pid))


@pytest.mark.parametrize("flags, scenario", [
    (["--pid", "--fork"], "as_init"), ([], "forked_as_init")])
def test_the_first_process_of_a_container_stays_immune(tmp_path, engine, flags, scenario):
    run = compare(tmp_path, engine, [*in_namespaces(*flags), USE, scenario],
                  may_miss="gave up the right")
    assert run.stdout == "alive\n" and run.record.of_type("exit", pid=1, status=0)
    assert run.record.of_type("exit", pid=2, signal=15)


def test_a_handler_keeps_the_stack_that_it_would_have_had(tmp_path, engine):
    run = compare(tmp_path, engine, [HANDLERS, "large_frames"])
    assert run.endings() == ["exit 0"] and run.stdout.count(f"{signal.SIGWINCH:d} 1 2\n") == 6


def test_the_lent_stack_ends_in_a_guard_page(tmp_path):
    run = measure(tmp_path, [HANDLERS, "guard_page"], output=".")
    assert run.stdout == "nothing\n" and run.record.threads()


def test_fork_answers_a_collector_that_stops_threads(tmp_path):
    run = measure(tmp_path, [HANDLERS, "fork_while_threads_are_stopped"], output=".")
    assert run.status == 0 and len(run.record.of_type("exit", status=0)) == 201


@pytest.fixture(scope="module")
def go_without_cgo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("go")
    subprocess.run(["go", "build", "-buildmode=pie", "-o", directory, GUESTS / "talker.go"],
                   check=True, env={"HOME": str(directory)} | os.environ | {"CGO_ENABLED": "0"})
    return directory / "talker"


@pytest.mark.needs_commands("go")
@pytest.mark.parametrize("name", ["SIGPIPE", "SIGTERM", "SIGINT", "SIGHUP"])
def test_a_go_program_without_cgo_dies_of_the_right_signal(tmp_path, go_without_cgo, name):
    number = signal.Signals[name]
    with subprocess.Popen([go_without_cgo], env=shim_environment(output=tmp_path),
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
                          stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        if number == signal.SIGPIPE:
            child.stdout.close()
        else:
            child.send_signal(number)
        assert child.wait() == -number
    assert Record.read(tmp_path).of_type("process")
