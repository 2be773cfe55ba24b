"""The forms of events that need no PMU. tests/pmu/test_event_syntax.py has the others."""

import pytest

from harness import THREADSTAT, execute, measure, program

PAGES = 1000
WORK = [program("crew"), f"w,pages={PAGES},cpu=5"]


def measure_with_file(directory, text):
    (directory / "my.ini").write_text(text)
    return measure(directory, WORK, groups="my.ini")


def test_perfs_times_are_the_os_columns(tmp_path):
    run = measure(tmp_path, WORK, events="duration_time,user_time,system_time")
    counts = run.record.thread("w")["counts"]
    assert counts["duration_time"] == counts["wall_ns"] > 0
    assert (counts["user_time"], counts["system_time"]) == (counts["user_ns"], counts["system_ns"])


@pytest.mark.needs_perf_events
@pytest.mark.parametrize("name", [
    "page-faults:upp", "software/config=2/u", "page-faults/period=1/u",
    pytest.param("PAGE-FAULTS:u=1", marks=pytest.mark.uses_papi),
    pytest.param("perf_event:::perf::PAGE-FAULTS:u", marks=pytest.mark.uses_papi)])
def test_other_spellings_count_the_same(tmp_path, name):
    run = measure(tmp_path, WORK, events=name)
    assert run.record.thread("w")["counts"][name] == pytest.approx(PAGES, abs=50), run.stderr


@pytest.mark.needs_perf_events
@pytest.mark.uses_papi
def test_the_first_definition_that_can_be_counted_holds(tmp_path):
    run = measure_with_file(tmp_path, """
        [events no_such_cpu]
        twice = 5 * "page-faults:u"
        [events]
        twice = NO_SUCH_EVENT
        twice = 2 * "minor-faults:u" + 2 * "major-faults:u"
        twice = 7 * "page-faults:u"
        again = twice / 2 + twice
        """)
    counts = run.record.thread("w")["counts"]
    assert counts["twice"] == pytest.approx(2 * PAGES, abs=100)
    assert counts["again"] == 3 * counts["twice"] // 2


@pytest.mark.uses_papi
@pytest.mark.parametrize("definitions, reason", [
    ('x = "page-fautls"', "page-fautls: no such event; did you mean page-faults?"),
    ("x = 3", "names no event"),
    ("x = 2 * duration_time", "use it in a metric"),
    ("x = y\ny = x", "no such event"),
    ("x = n0\n" + "".join(f"n{n} = n{n + 1}\n" for n in range(20)), "nest at most 8 deep"),
])
def test_a_definition_that_cannot_be_counted_says_why(tmp_path, definitions, reason):
    run = measure_with_file(tmp_path, f"[events]\n{definitions}")
    assert run.record.thread("w")["counts"]["x"] is None
    assert reason in run.record.event("x")["missing"]


@pytest.mark.parametrize("option, name, advice", [
    ("-e", "TIME:PAPI_TOT_INS:PAPI_L1_DCM", "TAU_METRICS; put commas"),
    ("-e", "PAPI_TOT_INS:PAPI_NATIVE_INST_RETIRED", "TAU_METRICS; put commas"),
    ("-e", "L1D_REPLACEMENT:PMC0", "LIKWID's EVENT:COUNTER"),
    ("-e", "L2-load-misses", "write LLC"),
    ("-e", "cycles:x", "its modifiers are wrong"),
    ("-e", "mem:0x10/8:q", "a breakpoint is mem:ADDRESS"),
    ("--profile", "cylces", "did you mean cycles?"),
])
def test_run_refuses_another_notation_in_one_line(tmp_path, option, name, advice):
    done = execute([THREADSTAT, "run", option, name, "--", "echo", "ran"], cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    (message,) = done.stderr.splitlines()
    assert advice in message
