"""The descriptor table is the program's: ours are out of its way, and outlast its housekeeping."""

import resource

import pytest

from harness import program
from unharmed import compare

USE = program("descriptor_use")


def limited(count):
    if count > resource.getrlimit(resource.RLIMIT_NOFILE)[1]:
        pytest.skip(f"the hard limit on descriptors is below {count}")
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))}


@pytest.mark.parametrize("limit", [1200, 4096])
@pytest.mark.parametrize("scenario", [
    "first_numbers", "lowest_number_while_threads_start", "probing", "close_loop", "by_closefrom",
    "by_close_range", "none_survives_exec", "limit_lowered_past_ours", "standard_streams_replaced"])
def test_housekeeping_costs_no_count(tmp_path, engine, scenario, limit):
    run = compare(tmp_path, engine, [USE, scenario], options=limited(limit))
    assert run.workers()["main:2000"] == 1 and run.table


@pytest.mark.parametrize("scenario", ["dup2_onto_ours", "dup2_while_threads_start"])
def test_ours_move_aside_for_dup2(tmp_path, engine, scenario):
    run = compare(tmp_path, engine, [USE, scenario], options=limited(4096))
    assert run.workers()["main:2000"] == 1 and run.table


def test_a_number_taken_by_a_raw_call_is_never_used_again(tmp_path, engine):
    run = compare(tmp_path, engine, [USE, "taken_by_raw_calls"], options=limited(4096),
                  may_miss="raw system call")
    assert run.record.thread("after:300")["counts"][engine.faults] >= 300 and run.table


@pytest.mark.parametrize("scenario", [
    "open_all", "open_all_as_streams", "open_all_as_temporary_files", "open_all_through_syscall",
    "receive_all_singly", "receive_all_in_bulk", "libc_opens_near_the_limit"])
def test_a_program_opens_exactly_as_many_files_as_bare(tmp_path, engine, scenario):
    run = compare(tmp_path, engine, [USE, scenario], options=limited(256), may_miss="ulimit -n")
    assert run.workers()["main:2000"] == run.workers()["live:800"] == 1 and run.table


def test_later_threads_keep_their_os_columns_near_the_limit(tmp_path, engine):
    run = compare(tmp_path, engine, [USE, "more_threads_than_descriptors"], options=limited(256),
                  may_miss="ulimit -n", stray=1000)
    counted = [t["counts"][engine.faults] is not None for t in run.record.threads(name="idle:0")]
    assert len(counted) == 200 and 50 < sum(counted) and all(counted) == (engine.name == "os")
