"""The shim starts before the program's libraries do, and takes nothing that they need."""

import pytest

from harness import SHIM, measure
from unharmed import build, build_guest, compare, in_namespaces, once

CONSTRUCTOR_PAGES = 3000


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_guest(tmp_path_factory.mktemp("library") / "libbusy.so", "busy_constructor.c",
                       "-shared", "-fPIC")


def link(tmp_path, *flags):
    (source := tmp_path / "empty.c").write_text("int main(void) { return 0; }\n")
    return build(tmp_path / "empty", "cc", source, "-Wl,--no-as-needed", *flags)


def test_a_librarys_constructor_is_the_main_threads_work(tmp_path, engine, library):
    record = compare(tmp_path, engine, [link(tmp_path, library)]).record
    [main], [end] = record.threads(), record.of_type("exit")
    assert CONSTRUCTOR_PAGES <= main["counts"][engine.faults] < CONSTRUCTOR_PAGES + 200
    assert end["startup"]["minor_faults"] < 300


def test_beside_another_preloaded_library_it_is_in_the_startup(tmp_path, engine, library):
    record = compare(tmp_path, engine, [link(tmp_path)], after=library).record
    [main], [end] = record.threads(), record.of_type("exit")
    assert main["counts"][engine.faults] < 200
    assert end["startup"]["minor_faults"] >= CONSTRUCTOR_PAGES


def test_a_program_built_for_gprof_still_writes_its_profile(tmp_path, library):
    run = measure(tmp_path, [link(tmp_path, "-pg", library)], env={"LD_PRELOAD": SHIM})
    assert run.status == 0 and (tmp_path / "gmon.out").stat().st_size > 0
    assert len(run.record.threads()) == 1


@pytest.mark.parametrize("keys", [1, 31, 32])
def test_the_keys_of_another_namespace_are_its_own(tmp_path, engine, keys):
    guest = build_guest(tmp_path / "guest", "other_keys.c", "-ldl")
    if keys < 32:
        run = compare(tmp_path, engine, [guest, keys])
        assert run.workers() == once("keys:500")
    else:
        # The 32nd key wipes ours, so the thread's end goes unseen, but the program is unharmed.
        run = measure(tmp_path, [guest, keys], **engine.settings)
        assert run.status == 0 and len(run.record.threads()) == 2


def test_a_reused_tid_hides_no_thread(tmp_path, engine):
    guest = build_guest(tmp_path / "guest", "reused_tid.c", "-lrt")
    run = measure(tmp_path, [*in_namespaces("--pid", "--fork", "--mount-proc"), guest],
                  **engine.settings)
    if run.status == 77:
        pytest.skip("this kernel does not let a pid namespace choose its next pid")
    first, second = run.record.thread("first:400"), run.record.thread("second:900")
    assert first["tid"] == second["tid"] and second["foreign"]
    assert 900 <= second["counts"]["minor_faults"] < 1100
