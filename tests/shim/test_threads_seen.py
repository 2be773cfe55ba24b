"""Every thread is seen, however it starts and ends."""

import pytest

from harness import measure, program
from unharmed import build, build_guest, compare, once

KINDS = program("thread_kinds")


@pytest.mark.parametrize("scenario", [
    "c11", "detached", "exits_with_a_value", "cancelled", "key_destructors", "small_stack",
    "exit_on_a_small_stack", "own_stack", "after_a_failed_create", "old_symbol_version"])
def test_a_kind_of_thread(tmp_path, engine, scenario):
    run = compare(tmp_path, engine, [KINDS, scenario])
    assert run.workers() == once("seen:700") and len(run.record.threads()) == 2


@pytest.mark.parametrize("scenario", ["raw_clone_that_stays", "timer_thread"])
def test_a_thread_started_behind_our_back_gets_os_columns(tmp_path, engine, scenario):
    run = compare(tmp_path, engine, [KINDS, scenario], may_miss="pthread_create")
    assert run.workers() == once("raw:700") and run.record.thread("raw:700")["foreign"]


def test_one_that_has_ended_is_unattributed(tmp_path, engine):
    run = compare(tmp_path, engine, [KINDS, "raw_clone_that_ends"])
    assert not run.workers()
    assert 700 <= run.record.of_type("exit")[0]["unattributed"]["minor_faults"] < 800


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return tmp_path_factory.mktemp("built")


def test_threads_of_an_earlier_constructor(tmp_path, engine, built):
    library = build_guest(built / "early.so", "early_library.c", "-shared", "-fPIC")
    run = compare(tmp_path, engine, [KINDS, "c11"], after=library)
    assert run.workers() == once("early:600", "stays:800", "seen:700")


@pytest.mark.needs_commands("g++")
def test_std_thread_and_its_tls_destructors(tmp_path, engine, built):
    guest = build_guest(built / "std_thread", "std_thread.cpp", compiler="g++")
    assert compare(tmp_path, engine, [guest]).workers() == once("seen:800")


def test_an_openmp_team(tmp_path, engine, built):
    guest = build_guest(built / "team", "openmp_team.c", "-fopenmp")
    assert compare(tmp_path, engine, [guest]).workers() == {"team:1000": 4}


def test_a_thread_that_has_not_begun_by_the_end_makes_nothing_missing(tmp_path, engine):
    (source := tmp_path / "late.c").write_text(
        "#include <pthread.h>\n#include <unistd.h>\n"
        "static void *wait(void *unused) { pause(); return unused; }\n"
        "int main(void) { pthread_t thread; return pthread_create(&thread, 0, wait, 0); }\n")
    late = build(tmp_path / "late", "cc", "-pthread", source)
    run = measure(tmp_path, ["sh", "-c", 'for i in $(seq 100); do "$0"; done', late],
                  **engine.settings)
    # One may be caught, off its core, in libc's few instructions before ours.
    assert len(run.record.threads(foreign=True)) <= 3
