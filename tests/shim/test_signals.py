"""Signals, and the rest of libc's state, show and do what they would without us."""

import pytest

from harness import program
from unharmed import compare, in_namespaces

USE = program("signal_use")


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
