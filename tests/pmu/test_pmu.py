"""Hardware counts of work of a known size: emulated, and natively if there is a PMU."""

import functools
import re

import pytest

import machine
from harness import BUILD, THREADSTAT, measure, program

INS, CYC = "PAPI_TOT_INS", "PAPI_TOT_CYC"
MILLION = 1_000_000
TOLERANCE = 1250
# With cycles and instructions, twelve events. Emulated, these take a counter each and read 0.
OTHERS = ["BRANCH_MISPRED", "BRANCH_PRED", "L1I_CACHE_REFILL", "L1D_CACHE_REFILL",
          "L1D_CACHE_ACCESS", "L1I_TLB_REFILL", "L1D_TLB_REFILL", "EXCEPTION_TAKEN",
          "L2D_CACHE_ACCESS", "L2D_CACHE_REFILL"]

both_engines = pytest.mark.parametrize("source", ["papi", "kernel"])


def jobs(*words):
    return [program("instructions"), *words]


def assert_exact(thread, event, expected, tolerance=TOLERANCE):
    assert event not in thread.get("estimated", {})
    assert thread["counts"][event] is not None, thread.get("missing")
    assert expected <= thread["counts"][event] <= expected + tolerance


def sources(result):
    assert result.status == 0, result.stderr
    return {event["source"] for event in result.record.of_type("process")[0]["events"]}


@pytest.fixture(params=["emulated", pytest.param("native", marks=[
    pytest.mark.needs_pmu, pytest.mark.uses_papi])])
def count(request, source, tmp_path):
    """Measures instructions through `source`, on a machine that has a PMU."""
    if request.param == "emulated":
        run = request.getfixturevalue("guest").measure
    elif source == "papi" and machine.papi_obstacle():
        pytest.skip(machine.papi_obstacle())
    else:
        run = functools.partial(measure, tmp_path)
    return functools.partial(run, engine=source, events=INS)


@both_engines
def test_each_thread_gets_its_own_instructions(count, source):
    sizes = [MILLION, 10 * MILLION, 100 * MILLION]
    result = count(jobs(*(f"run={size}" for size in sizes)))
    assert sources(result) == {source}
    for place, size in enumerate(sizes, 1):
        assert_exact(result.record.thread(f"run{place}"), INS, size)


@both_engines
def test_a_thread_alive_at_exit_gets_its_own_instructions(count, source):
    result = count(jobs(f"live={10 * MILLION}", f"run={MILLION}"))
    assert sources(result) == {source}
    assert result.record.thread("live1")["alive"]
    assert_exact(result.record.thread("live1"), INS, 10 * MILLION)


@both_engines
def test_children_start_from_zero(count, source):
    result = count(jobs(f"run={10 * MILLION}", f"forks={2 * MILLION}", f"execs={3 * MILLION}"))
    first = result.record.of_type("process")[0]["pid"]
    [executed] = [thread for thread in result.record.threads(name="run1") if thread["pid"] != first]
    assert_exact(executed, INS, 3 * MILLION)
    assert_exact(result.record.thread("forked"), INS, 2 * MILLION)


@both_engines
def test_domain_chooses_whether_the_kernel_counts(guest, source):
    pages = 1000
    counts = {}
    for domain in ("user", "all"):
        result = guest.measure(jobs(f"faults={pages}"), events=INS, engine=source, domain=domain)
        assert sources(result) == {source}
        counts[domain] = result.record.thread("faults1")["counts"][INS]
    assert pages < counts["user"] < 20 * pages
    assert counts["all"] > 500 * pages


@both_engines
def test_modifiers_split_a_native_event(guest, source):
    user, kernel, both = "INST_RETIRED:u=1", "INST_RETIRED:k=1", "INST_RETIRED:u=1:k=1"
    result = guest.measure(jobs("faults=1000"), engine=source, events=f"{user} {kernel} {both}")
    assert sources(result) == {source}
    counts = result.record.thread("faults1")["counts"]
    assert 1000 < counts[user] < 20_000 < counts[kernel]
    assert counts[user] + counts[kernel] == pytest.approx(counts[both], rel=0.005)


def test_a_child_inherits_the_plan_and_counts_without_papi(guest):
    result = guest.measure(jobs(f"execs={MILLION}"), events="INST_RETIRED",
                           env={"LD_DEBUG": "files"})
    first, *_, executed = result.record.of_type("process")
    assert [first["events"][0]["source"], executed["events"][0]["source"]] == ["papi", "kernel"]
    assert_exact(result.record.thread("run1"), "INST_RETIRED", MILLION)
    assert set(re.findall(r"(\d+):\s+calling init: \S*libpapi", result.stderr)) == {
        str(first["pid"])}


@pytest.mark.parametrize("engine_name", ["auto", "papi", "kernel"])
@pytest.mark.parametrize("cpu", ["cortex-a57", "cortex-a72", "neoverse-n1"])
def test_cycles_and_instructions_on_any_cpu(boot, cpu, engine_name):
    """An instruction takes two cycles here, so that a swap shows."""
    result = boot(cpu, cycles_per_instruction=2).measure(jobs(f"run={MILLION}"), engine=engine_name)
    assert sources(result) == {"kernel" if engine_name == "kernel" else "papi"}
    assert_exact(result.record.thread("run1"), INS, MILLION)
    assert_exact(result.record.thread("run1"), CYC, 2 * MILLION, 2 * TOLERANCE)
    assert re.search(r"run1 .* 0\.500", result.stderr)


def test_perfs_names_are_not_swapped(boot):
    result = boot("cortex-a72", cycles_per_instruction=2).measure(
        jobs(f"run={MILLION}"), events="cycles instructions r08")
    assert_exact(result.record.thread("run1"), "cycles", 2 * MILLION, 2 * TOLERANCE)
    assert_exact(result.record.thread("run1"), "instructions", MILLION)
    assert_exact(result.record.thread("run1"), "r08", MILLION)


def test_an_unknown_cpu_is_named_as_the_cause(boot):
    result = boot("cortex-a72", cycles_per_instruction=2).measure(
        jobs(f"run={MILLION}"), events=f"{INS} PAPI_L2_DCM")
    assert_exact(result.record.thread("run1"), INS, MILLION)
    assert result.record.thread("run1")["counts"]["PAPI_L2_DCM"] is None
    assert "does not know this CPU" in result.record.event("PAPI_L2_DCM")["missing"]


@both_engines
def test_derived_presets(boot, source, tmp_path):
    """Real presets derive from events that read 0 here, so these are defined anew."""
    presets = tmp_path / "presets.csv"
    presets.write_text("CPU,arm_ac57\n"
                       "PRESET,PAPI_FP_OPS,DERIVED_ADD,CPU_CYCLES,INST_RETIRED\n"
                       "PRESET,PAPI_SP_OPS,DERIVED_SUB,CPU_CYCLES,INST_RETIRED\n"
                       "PRESET,PAPI_DP_OPS,DERIVED_POSTFIX,N0|4|*|N1|+|,CPU_CYCLES,INST_RETIRED\n"
                       "PRESET,PAPI_VEC_DP,DERIVED_INFIX,N0+(N1*8),INST_RETIRED,CPU_CYCLES\n")
    factors = {"PAPI_FP_OPS": 3, "PAPI_SP_OPS": 1, "PAPI_DP_OPS": 9, "PAPI_VEC_DP": 17}
    result = boot("cortex-a57", cycles_per_instruction=2).measure(
        jobs(f"run={MILLION}"), {"PAPI_CSV_EVENT_FILE": presets}, engine=source,
        events=" ".join(factors))
    assert sources(result) == {source}
    for preset, factor in factors.items():
        assert_exact(result.record.thread("run1"), preset, factor * MILLION, factor * TOLERANCE)


@pytest.mark.parametrize("engine_name", ["auto", "papi", "kernel"])
def test_without_a_pmu_the_rest_is_counted(boot, engine_name):
    result = boot("cortex-a57,pmu=off").measure(
        jobs("faults=1000"), events=f"{INS} cycles PAPI_L1_DCM page-faults", engine=engine_name)
    thread = result.record.thread("faults1")
    for event in (INS, "cycles", "PAPI_L1_DCM"):
        assert thread["counts"][event] is None
        assert "no PMU" in result.record.event(event)["missing"]
    assert "no PMU" in result.stderr
    assert_exact(thread, "page-faults", 1000, 10)
    assert_exact(thread, "minor_faults", 1000, 10)


@both_engines
@pytest.mark.parametrize("root", [True, False], ids=["root", "unprivileged"])
@pytest.mark.parametrize("paranoid", [1, 2, 3])
def test_what_paranoia_allows_is_counted_and_the_rest_explained(guest, paranoid, root, source):
    in_kernel = "instructions:k"
    result = guest.measure(jobs(f"run={MILLION}", "faults=1000", "live=2"), root=root,
                           paranoid=paranoid, engine=source,
                           events=f"{INS} {in_kernel} page-faults context-switches")
    record = result.record
    assert_exact(record.thread("faults2"), "page-faults", 1000, 10)
    assert record.thread("faults2")["counts"]["context-switches"] is not None
    assert record.thread("live3")["counts"]["context-switches"] >= 1
    if root or paranoid <= 2:
        assert_exact(record.thread("run1"), INS, MILLION)
    else:
        assert record.thread("run1")["counts"][INS] is None
        assert "perf_event_paranoid is 3" in record.event(INS)["missing"]
    if root or paranoid <= 1:
        assert record.thread("faults2")["counts"][in_kernel] > 500_000
    else:
        assert record.thread("faults2")["counts"][in_kernel] is None
        assert f"perf_event_paranoid is {paranoid}" in record.event(in_kernel)["missing"]
        assert "perf_event_paranoid" in result.stderr


@pytest.mark.parametrize("engine_name", ["auto", "papi", "kernel"])
@pytest.mark.parametrize("paranoid", [2, 3])
def test_a_drop_of_privilege_costs_only_what_that_user_may_not_count(guest, paranoid, engine_name):
    result = guest.measure(jobs("drops=1000"), paranoid=paranoid, engine=engine_name,
                           events=f"{INS} perf::PAGE-FAULTS context-switches perf::TASK-CLOCK "
                                  "cpu-migrations")
    thread = result.record.thread("dropped")
    assert_exact(thread, "perf::PAGE-FAULTS", 1000, 10)
    assert_exact(thread, "context-switches", 10, 10)
    assert thread["counts"]["perf::TASK-CLOCK"] > MILLION
    assert "gave up the right" in thread["missing"]["cpu-migrations"]
    if paranoid == 2:
        assert_exact(thread, INS, MILLION, 20 * TOLERANCE)
    else:
        assert "gave up the right" in thread["missing"][INS]


@both_engines
def test_a_pinned_rival_makes_an_estimate(guest, source):
    size = 40 * MILLION
    result = guest.measure(jobs(f"robbed={size}"), engine=source, events=INS)
    assert sources(result) == {source}
    thread = result.record.thread("robbed1")
    estimate = thread["estimated"][INS]
    assert estimate["running_ns"] / estimate["enabled_ns"] == pytest.approx(0.5, abs=0.15)
    assert thread["counts"][INS] == pytest.approx(size, rel=0.01)
    assert re.search(r"robbed1 .*~", result.stderr)


@pytest.mark.parametrize("engine_name, events", [
    ("auto", [INS, CYC, *OTHERS]), ("papi", [*OTHERS, CYC, INS]),
    ("kernel", [INS, *OTHERS, CYC])], ids=["auto", "papi", "kernel"])
def test_twelve_events_are_scaled_to_half_a_percent(guest, engine_name, events):
    size = 100 * MILLION
    result = guest.measure(jobs(f"run={size}"), engine=engine_name, events=" ".join(events))
    assert sources(result) == {"kernel"}
    thread = result.record.thread("run1")
    assert thread["estimated"].keys() == set(events)
    for event, estimate in thread["estimated"].items():
        assert 0 < estimate["running_ns"] < estimate["enabled_ns"]
        assert thread["counts"][event] == (
            estimate["raw"] * estimate["enabled_ns"] // estimate["running_ns"])
    for event in (INS, CYC):
        assert thread["counts"][event] == pytest.approx(size, rel=0.005)
    assert re.search(r"run1 .*~", result.stderr)


def test_an_event_that_never_ran_is_missing(guest):
    events = [INS, CYC, *OTHERS]
    result = guest.measure(jobs(*["run=1000"] * 8), events=" ".join(events))
    short = [thread for thread in result.record.threads() if thread["name"].startswith("run")]
    assert len(short) == 8 and any("missing" in thread for thread in short)
    for thread in short:
        unknown = {event for event in events if thread["counts"][event] is None}
        assert unknown == thread.get("missing", {}).keys()
        assert all("never had a counter" in thread["missing"][event] for event in unknown)
        assert unknown or thread["estimated"]
        assert thread["counts"][INS] != 0


def test_the_events_of_a_metric_run_together(guest, tmp_path):
    settings = tmp_path / "events.ini"
    settings.write_text(f"[threadstat]\nevents = {INS} {' '.join(OTHERS)} {CYC}\n"
                        f"[metrics]\nipc = {INS} / {CYC}\n")
    result = guest.measure(jobs(f"run={30 * MILLION}"), config=settings)
    estimated = result.record.thread("run1")["estimated"]
    assert estimated[INS]["running_ns"] == estimated[CYC]["running_ns"]


@pytest.mark.parametrize("group", ["cache", "flops", "stalls"])
def test_a_group_is_counted_in_part_and_says_so(guest, group):
    result = guest.measure(jobs(f"run={MILLION}"), groups=group, events=INS)
    thread = result.record.thread("run1")
    assert_exact(thread, INS, MILLION)
    events = result.record.of_type("process")[0]["events"]
    lacking = [event["name"] for event in events if event["source"] is None]
    assert lacking
    for name in lacking:
        assert thread["counts"][name] is None
        assert name in result.stderr


def test_the_command_reports_exact_instructions(guest):
    done = guest.execute([THREADSTAT, "run", "--", *jobs(f"run={10 * MILLION}")])
    assert done.status == 0, done.stderr
    assert_exact(done.record.thread("run1"), INS, 10 * MILLION)
    assert re.search(r"run\S* .* 10\.0M", done.stdout + done.stderr)


def test_doctor_and_list_find_the_pmu(guest):
    doctor = guest.execute([THREADSTAT, "doctor"])
    assert doctor.status == 0, doctor.stdout + doctor.stderr
    for subject in "kernel", "PAPI", "watcher":
        assert re.search(rf"^ok +{subject}, hardware", doctor.stdout, re.M), doctor.stdout
    listed = guest.execute([THREADSTAT, "list"]).stdout
    assert INS in listed and "INST_RETIRED" in listed
    assert "Hardware counters for each thread: 6" in listed


def test_doctor_names_what_limits_the_watcher(guest):
    settings = "/proc/sys/kernel/yama/ptrace_scope", "/proc/sys/kernel/perf_event_mlock_kb"
    change = "echo {} >%s && echo {} >%s" % settings
    assert guest.run_script(change.format(1, 64)).status == 0
    try:
        doctor = guest.execute([THREADSTAT, "doctor"], root=False)
    finally:
        guest.run_script(change.format(0, 516))
    assert doctor.status == 0, doctor.stdout + doctor.stderr
    assert re.search(r"^note +wait reasons +ptrace_scope is 1", doctor.stdout, re.M)
    assert re.search(r"^limit +ring buffers +only 64 KB", doctor.stdout, re.M)


@pytest.fixture
def uncore_pmu(guest):
    """The guest has no uncore, so a Kunpeng's memory controller is mapped onto the software PMU.

    PAPI's uncore component then counts the whole machine's page faults as its event 2.
    """
    pmu, devices = "hisi_sccl1_ddrc0", "/sys/bus/event_source/devices"
    mapped = guest.run_script(
        f"mount -t tmpfs none {devices} && mkdir {devices}/{pmu} && echo 1 >{devices}/{pmu}/type")
    assert mapped.status == 0, mapped.stderr
    yield pmu
    guest.run_script(f"umount {devices}")


def test_uncore_events_are_not_opened_under_a_deadly_filter(guest, uncore_pmu):
    filtered, env = [program("without_perf_events"), "kill"], {"LIBPFM_FORCE_PMU": uncore_pmu}
    listed = guest.execute([*filtered, THREADSTAT, "list", "--all", "*flux*"], env)
    assert listed.status == 0 and "flux_wcmd" in listed.stdout and "seccomp" in listed.stdout
    uncore = f"{uncore_pmu}::flux_wcmd:cpu=0"
    result = guest.execute([*filtered, THREADSTAT, "run", "-e", uncore, "--", *jobs()], env)
    assert result.status == 0 and "seccomp" in result.record.event(uncore)["missing"]


def test_a_second_component_is_counted_once_for_the_process(guest, uncore_pmu):
    pages = 5000
    uncore = f"{uncore_pmu}::flux_wcmd:cpu=0"
    result = guest.measure(jobs(f"faults={pages}", f"faults={pages}", f"forks={MILLION}"),
                           {"LIBPFM_FORCE_PMU": uncore_pmu}, events=f"{uncore} instructions")
    assert result.record.event(uncore).get("scope") == "process", result.stderr
    assert_exact(result.record.thread("forked"), "instructions", MILLION)
    assert all(thread["counts"].get(uncore) is None for thread in result.record.threads())
    [count] = [end["counts"][uncore] for end in result.record.of_type("exit")
               if end.get("counts", {}).get(uncore) is not None]
    assert 2 * pages <= count < 2 * pages + 500
    assert uncore in result.stderr


@pytest.mark.parametrize("name, case", [
    ("test_papi_names", "every_preset_of_many_cpus"), ("test_foreign_read", "papi_cannot_take")])
def test_unit_tests_of_papi_hold_on_arm64(guest, name, case):
    done = guest.execute([BUILD / "tests/unit" / name])
    assert done.status == 0, done.stdout + done.stderr
    assert f"OK ] {case}" in done.stdout


@pytest.mark.uses_papi
def test_a_library_that_papi_lacks_is_named(boot):
    guest = boot("zen3")
    guest.execute(jobs())
    rename = "for file in $(find / -xdev -name '{}'); do mv $file {}; done"
    guest.run_script(rename.format("libpfm.so.4", "$file.hidden"))
    try:
        result = guest.measure(jobs(), events="PAPI_L2_DCM")
    finally:
        guest.run_script(rename.format("libpfm.so.4.hidden", "${file%.hidden}"))
    assert "libpfm.so.4: cannot open" in result.record.event("PAPI_L2_DCM")["missing"]
