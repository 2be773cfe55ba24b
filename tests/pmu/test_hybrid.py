"""An emulated Alder Lake, whose CPU 0 is a P-core and CPU 1 an E-core.

There a cycle passes for each instruction that runs, and an event of no special kind counts once
in 16 cycles.
"""

import pytest

import machine
from harness import THREADSTAT, program

pytestmark = pytest.mark.uses_papi

SIZE = 100_000_000
P_CORE, E_CORE = 0, 1
# Such codes fit any general counter.
NATIVES = [f"r01{code:02x}" for code in range(0xa0, 0xa8)]
GENERIC = ["branches", "branch-misses", "cache-references", "cache-misses", "LLC-loads",
           "dTLB-load-misses"]

both_engines = pytest.mark.parametrize("engine_name", ["papi", "kernel"])


@pytest.fixture
def hybrid(boot):
    return boot("adl")


def work(guest, cpu, **settings):
    """The line of a thread that runs on one CPU, or, with None, half of the time on each."""
    job = "moves" if cpu is None else "run"
    command = [program("instructions"), f"{job}={SIZE}"]
    result = guest.measure(command, **settings) if cpu is None else guest.execute(
        ["taskset", "-c", cpu, THREADSTAT, "run", *(f"--{key}={value}" for key, value in
                                                    settings.items()), "--", *command])
    assert result.status == 0, result.stderr
    return result.record.thread(f"{job}1")


def assert_count(thread, event, expected, exact=True):
    assert thread["counts"][event] == pytest.approx(expected, rel=0.05), thread
    assert (event not in thread.get("estimated", {})) == exact, thread


def coverage(thread, event):
    estimate = thread["estimated"][event]
    return estimate["running_ns"] / estimate["enabled_ns"]


@both_engines
@pytest.mark.parametrize("cpu", [P_CORE, E_CORE, None])
def test_generic_events_are_exact_on_any_mix_of_cores(hybrid, cpu, engine_name):
    thread = work(hybrid, cpu, engine=engine_name, events="PAPI_TOT_CYC,instructions,branches")
    assert_count(thread, "PAPI_TOT_CYC", SIZE)
    assert_count(thread, "instructions", 2 * SIZE)
    assert_count(thread, "branches", SIZE / 4)


@both_engines
def test_an_event_that_e_cores_lack_costs_only_itself(hybrid, engine_name):
    lacking = "L1-dcache-load-misses"
    settings = {"engine": engine_name,
                "events": f"{{instructions,{lacking},L1-dcache-loads}},perf::TASK-CLOCK"}
    thread = work(hybrid, E_CORE, **settings)
    assert_count(thread, "instructions", 2 * SIZE)
    assert_count(thread, "L1-dcache-loads", SIZE / 16)
    assert_count(thread, "perf::TASK-CLOCK", SIZE)
    assert "kind of core" in thread["missing"][lacking]
    thread = work(hybrid, None, **settings)
    assert_count(thread, lacking, SIZE / 16, exact=False)
    assert coverage(thread, lacking) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("job, events", [
    ("p_core", ["r003c", *NATIVES]), ("e_core", ["cycles", *GENERIC])], ids=["p-core", "e-core"])
@pytest.mark.parametrize("planned_on", [P_CORE, E_CORE])
def test_every_group_runs_beside_the_watchdog(hybrid, job, events, planned_on):
    command = ["taskset", "-c", planned_on, THREADSTAT, "run", "--events", ",".join(events), "--",
               program("instructions"), f"{job}={SIZE}"]
    thread = hybrid.execute(command).record.thread(f"{job}1")
    assert "missing" not in thread
    assert all(coverage(thread, event) > 0.3 for event in events)
    assert thread["counts"][events[0]] == pytest.approx(SIZE, rel=0.05)
    assert thread["counts"][events[-1]] == pytest.approx(SIZE / 16, rel=0.05)


def names_of_kinds():
    """Cycles on each kind of core, by perf's names and, if libpfm4 knows the CPU, by its own."""
    names = [("cpu_core/event=0x3c/", "cpu_atom/event=0x3c/")]
    if machine.papi()["version"] >= "7.2":
        names.append(("adl_glc::CPU_CLK_UNHALTED:THREAD_P", "adl_grt::CPU_CLK_UNHALTED:CORE_P"))
    return names


@both_engines
def test_an_event_of_one_kind_is_not_scaled_over_the_other(hybrid, engine_name):
    for on_p, on_e in names_of_kinds():
        thread = work(hybrid, None, engine=engine_name, events=f"{on_p} {on_e}")
        assert_count(thread, on_p, SIZE / 2)
        assert_count(thread, on_e, SIZE / 2)
        thread = work(hybrid, E_CORE, engine=engine_name, events=f"{on_p} perf::TASK-CLOCK")
        assert_count(thread, on_p, 0)
        assert_count(thread, "perf::TASK-CLOCK", SIZE)


def test_a_thread_in_a_region_survives_moves_between_kinds(boot):
    result = boot("adl", exact=False).measure([program("bounce"), 500], events="r0400")
    assert result.status == 0, result.stderr
    assert result.record.thread("bounced")["counts"]["r0400"] > 0


def test_list_says_what_only_one_kind_counts(hybrid):
    listed = hybrid.execute([THREADSTAT, "list", "L1-dcache-load*"]).stdout
    lacking, = (line for line in listed.splitlines() if "L1-dcache-load-misses" in line)
    assert listed.count("only on cpu_core") == 1 and "only on cpu_core" in lacking
