"""Every process is seen, starts from zero, leaves its parent's counters alone and is silent."""

import os
import shutil
import sys

import pytest

from conftest import OS_ONLY
from harness import THREADSTAT, execute, measure, program
from unharmed import build_guest, compare, once

CHILDREN = program("children")
PARENT = ("parent:2000", "live:800")
SCRIPT = ["sh", "-c", f"{CHILDREN} by_posix_spawn; sleep 0; true"]


def check_family(run, others):
    first, *rest = run.record.of_type("process")
    assert first["first"] and not any(line["first"] for line in rest)
    assert {line["run"] for line in rest} == {first["run"]}
    assert len({line["key"] for line in rest}) == others
    assert f"holds {others} other process" in run.table and "threadstat report" in run.table


@pytest.mark.parametrize("scenario", [
    "by_fork", "by_fork_in_a_thread", "by_fork_without_handlers",
    "with_handlers_that_wait_for_threads"])
def test_a_forked_child(tmp_path, engine, scenario):
    run = compare(tmp_path, engine, [CHILDREN, scenario])
    assert run.workers() == once(*PARENT, "child:600", "helper:300")
    assert run.endings() == ["exit 7", "exit 0"]
    check_family(run, 1)


@pytest.mark.parametrize("scenario, others", [
    ("by_vfork", 1), ("by_posix_spawn", 1), ("by_system", 2), ("by_popen", 2),
    ("by_raw_fork_and_exec", 1), ("with_only_the_preload_passed_on", 1), ("that_is_killed", 1)])
def test_a_child(tmp_path, engine, scenario, others):
    run = compare(tmp_path, engine, [CHILDREN, scenario])
    assert run.workers() == once(*PARENT, "child:600")
    check_family(run, others)


def test_children_of_vfork_that_exit_do_not_end_the_parents_record(tmp_path, engine):
    run = compare(tmp_path, engine, [CHILDREN, "by_vforks_that_give_up"])
    assert run.workers() == once(*PARENT) and run.endings() == ["exit 0"]


@pytest.mark.parametrize("choice, programs", [
    ({"include": "child*"}, {"children"}), ({"exclude": "sh, sleep"}, {"children"}),
    ({"exclude": "children"}, {"sh", "sleep"})])
def test_include_and_exclude_choose_programs(tmp_path, engine, choice, programs):
    run = compare(tmp_path, engine, SCRIPT, **choice)
    assert set(run.programs()) == programs and "other process" in run.table
    assert run.workers() == (once(*PARENT, "child:600") if "children" in programs else {})


def test_a_cleared_environment_ends_the_measurement_and_says_so(tmp_path, engine):
    run = compare(tmp_path, engine, ["env", "-i", CHILDREN, "by_fork"])
    assert run.endings() == ["exec"] and "became a program that is not measured" in run.table


def test_a_static_program_is_not_reached_but_its_children_are(tmp_path):
    static = build_guest(tmp_path / "static", "../programs/without_perf_events.c", "-static")
    run = compare(tmp_path, OS_ONLY, ["env", static, "deny", "true"])
    assert run.programs() == once("env", "true")
    (place := tmp_path / "alone").mkdir()
    static = build_guest(place / "static", "openmp_team.c", "-static")
    run = compare(place, OS_ONLY, ["env", static])
    assert run.endings() == ["exec"] and not run.table
    report = execute([THREADSTAT, "report", place / "record"])
    assert "is statically linked" in " ".join((report.stdout + report.stderr).split())


def test_a_setuid_program_runs_unmeasured(unprivileged):
    if os.geteuid() != 0:
        pytest.skip("only root can make a setuid program")
    setuid = unprivileged.directory / "id"
    shutil.copy(shutil.which("id"), setuid)
    setuid.chmod(0o4755)
    if unprivileged.execute([setuid, "-u"]).stdout != "0\n":
        pytest.skip("setuid has no effect here")
    run = unprivileged.measure([setuid, "-u"])
    assert (run.status, run.stdout, run.stderr, run.record.lines) == (0, "0\n", "", [])


def test_a_program_that_gives_up_root_is_recorded_to_its_end(tmp_path, engine):
    if os.geteuid() != 0:
        pytest.skip("the tests are not running as root")
    script = "$< = $> = 65534; exit(fork ? wait && 3 : 4)"
    run = measure(tmp_path, ["perl", "-e", script], **engine.settings)
    assert [line["status"] for line in run.record.of_type("exit")] == [4, 3]


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests are not running as root")
@pytest.mark.parametrize("retreat", ["os.setuid(65534)", "os.chroot('.')"])
def test_an_exec_that_must_fail_ends_nothing_where_the_record_is_out_of_reach(tmp_path, retreat):
    script = (f"import os\n{retreat}\n"
              "for _ in range(30):\n"
              "    try: os.execv('/', ['x'])\n"
              "    except OSError: pass\n"
              "os._exit(0)")
    run = measure(tmp_path, [sys.executable, "-c", script])
    (end,) = run.record.of_type("exit")
    assert len(run.record.threads()) == 1
    assert (end["how"], end["lost_lines"]) == ("exit", 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests are not running as root")
def test_a_program_that_gave_up_root_cannot_read_the_record(tmp_path):
    script = ("import os; os.setuid(65534)\n"
              "for fd in range(3, 2048):\n"
              "    try: print(os.pread(fd, 100, 0))\n"
              "    except OSError: pass")
    run = measure(tmp_path, [sys.executable, "-c", script])
    assert "type" not in run.stdout and run.record.of_type("exit", status=0)


@pytest.mark.parametrize("spawn", ["posix_spawn", "posix_spawnp"])
def test_a_spawned_child_that_keeps_only_the_shim_joins_the_run(tmp_path, spawn):
    script = (f"import os; os.{spawn}('/bin/true', ['true'], "
              "{'LD_PRELOAD': os.environ['LD_PRELOAD']}); os.wait()")
    run = measure(tmp_path, [sys.executable, "-c", script])
    first, child = run.record.of_type("process")
    assert first["run"] == child["run"] and run.stderr.count("(pid ") == 1
