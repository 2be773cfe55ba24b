"""A seccomp filter is asked about the arguments of our calls, as well as their numbers."""

import resource

import pytest

from harness import program
from unharmed import compare

PR_SET_PDEATHSIG, PR_SET_NAME, PERF_EVENT_IOC_ID = 1, 15, 0x80082407


@pytest.mark.parametrize("call, index, value", [
    ("prctl", 0, PR_SET_NAME), ("prctl", 0, PR_SET_PDEATHSIG), ("ioctl", 1, PERF_EVENT_IOC_ID),
    ("prlimit64", 1, resource.RLIMIT_FSIZE), ("prlimit64", 1, resource.RLIMIT_AS)])
def test_a_filter_that_kills_for_one_argument_ends_the_record(tmp_path, engine, call, index, value):
    command = [program("sandboxed"), "kills_for_argument", call, index, value]
    run = compare(tmp_path, engine, command, interval="1s")
    assert run.status == 0 and run.endings() == ["sandbox"]


def test_samples_go_on_under_a_filter_that_allows_them(tmp_path, engine):
    run = compare(tmp_path, engine, [program("sandboxed"), "forbids_something_else"], interval="1s")
    assert run.endings() == ["exit 0"] and "warnings" not in run.record.of_type("exit")[0]
