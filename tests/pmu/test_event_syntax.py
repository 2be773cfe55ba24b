"""Events as people paste them from perf and other tools, counted in the emulated guests."""

import re

import pytest

from harness import THREADSTAT, program

CYCLES = 40_000_000
WORK = [program("instructions"), f"run={CYCLES}"]
CALLS = 1000
ACCESSES = [program("known_accesses"), CALLS]
MOUNT_TRACEFS = "mount -t tracefs nodev /sys/kernel/tracing"


def counts_of(result, thread="run1"):
    assert result.status == 0, result.stderr
    return result.record.thread(thread)["counts"]


def assert_rates(guest, rates, command=WORK):
    """`rates` has the count of each event for each cycle. One run counts them all."""
    result = guest.measure(command, events=" ".join(rates), summary="none")
    found = {name: (counts_of(result)[name] or 0) / CYCLES for name in rates}
    assert found == pytest.approx(rates, rel=0.03), result.stderr
    return result


@pytest.fixture
def intel(boot):
    return boot("icx")


@pytest.fixture
def tracing(intel):
    intel.run_script(MOUNT_TRACEFS)
    yield intel
    intel.run_script("mount -o remount,gid=0,mode=700 /sys/kernel/tracing; "
                     "umount /sys/kernel/tracing")


def test_terms_of_a_pmu(intel):
    """The model counts twice as much in the kernel as in user mode."""
    assert_rates(intel, {
        "cpu/event=0xc0,umask=0/u": 2, "cpu/event=192/k": 4, "cpu/config=0xc4,period=1000/": 1 / 4,
        "cpu/branch-misses/": 1 / 8, "cpu/r3c/": 1, "cycles/period=9/uk": 3,
        "msr/tsc/": 1, "tsc": 1})


def test_a_field_in_two_parts_is_split(boot):
    """On AMD, bits 8 to 11 of the event lie apart. In the umask they would be too much for it."""
    assert_rates(boot("zen4"), {"cpu/event=0x1c0,umask=0xff/": 2, "cpu/event=0x76/": 1})


@pytest.mark.uses_papi
def test_perfs_modifiers_and_names_of_native_events(intel):
    assert_rates(intel, {
        "cycles:pp": 1, "instructions:ukppp": 6, "inst_retired.any_p:pp": 2, "r0xc4:Du": 1 / 4,
        "cpu/br_inst_retired.all_branches/k": 1 / 2, "perf_event:::INST_RETIRED:ANY_P": 2,
        "PAPI_NATIVE_BR_INST_RETIRED:ALL_BRANCHES": 1 / 4, "l1d-load-miss": 1 / 16})


def test_top_down_events_get_their_leader(intel):
    assert_rates(intel, {"r8000": 4 * 31 / 255, "topdown-be-bound": 4 * 128 / 255,
                         "cpu/topdown-fe-bound/": 4 * 64 / 255, "slots": 4, "instructions": 2})


def test_a_label_names_the_column(intel):
    counts = counts_of(intel.measure(WORK, events="cpu/event=0xc4,name=jumps/k"))
    assert counts["jumps"] == pytest.approx(CYCLES / 2, rel=0.03)


def test_events_in_braces_take_their_turns_together(intel):
    others = [f"r{umask:02x}a6" for umask in range(1, 13)]
    events = f"{','.join(others[:7])},{{rc4,rc5,r01a3}}:k,{','.join(others[7:])}"
    result = intel.measure(WORK, events=events)
    assert counts_of(result)["rc4:k"] == pytest.approx(CYCLES / 2, rel=0.03)
    turns = result.record.thread("run1")["estimated"]
    assert len({turns[name]["running_ns"] for name in ("rc4:k", "rc5:k", "r01a3:k")}) == 1


@pytest.mark.uses_papi
def test_a_kind_of_core_can_be_named(boot):
    counts = counts_of(boot("adl").measure(["taskset", "2", *WORK], events=(
        "cpu_atom/event=0xc0/ cpu_core/event=0xc0/ cpu_atom/cycles/ cpu_core/cycles/ "
        "topdown-fe-bound cpu/event=0xc0/")))
    # The two CPUs share a clock, so cycles also pass while the other one works.
    cycles = counts["cpu_ns"]
    assert counts["cpu_atom/event=0xc0/"] == pytest.approx(2 * cycles, rel=0.03)
    assert counts["cpu_atom/cycles/"] == pytest.approx(cycles, rel=0.03)
    assert counts["topdown-fe-bound"] == pytest.approx(cycles / 16, rel=0.03)
    assert counts["cpu_core/event=0xc0/"] == counts["cpu_core/cycles/"] == 0
    assert counts["cpu/event=0xc0/"] is None


@pytest.mark.uses_papi
def test_another_cpus_event_is_never_counted(intel):
    name = "amd64_fam19h_zen3::RETIRED_INSTRUCTIONS"
    result = intel.measure(WORK, events=name)
    assert counts_of(result)[name] is None and "another CPU" in result.stderr


def test_tracepoints_and_wildcards(tracing):
    events = "syscalls:sys_enter_getppid,syscalls:sys_exit_getp?id"
    counts = counts_of(tracing.measure(ACCESSES, events=events), "worker")
    assert {name: count for name, count in counts.items() if ":" in name} == {
        "syscalls:sys_enter_getppid": CALLS, "syscalls:sys_exit_getpgid": 0,
        "syscalls:sys_exit_getppid": CALLS}


def test_a_wildcard_takes_a_whole_system(tracing):
    counts = counts_of(tracing.measure(ACCESSES, events="sched:*"), "worker")
    assert sum(name.startswith("sched:") for name in counts) > 20
    assert counts["sched:sched_process_fork"] == 0 and None not in counts.values()


def test_a_denied_tracepoint_gets_a_remedy_that_works(tracing):
    name = "syscalls:sys_enter_getppid"
    denied = tracing.measure(ACCESSES, events=name, root=False)
    assert counts_of(denied, "worker")[name] is None
    remedy = re.search("`(mount [^`]*)`", denied.record.event(name)["missing"])[1]
    assert tracing.run_script(remedy.replace("YOUR_GROUP", "65534")).status == 0
    still_denied = tracing.measure(ACCESSES, events=name, root=False)
    assert "perf_event_paranoid=1" in still_denied.record.event(name)["missing"]
    allowed = tracing.measure(ACCESSES, events=name, root=False, paranoid=1)
    assert counts_of(allowed, "worker")[name] == CALLS


def test_a_tracepoint_without_tracefs_says_how_to_mount_it(intel):
    assert MOUNT_TRACEFS in intel.measure(ACCESSES, events="sched:*").stderr


@pytest.mark.parametrize("name, advice", [
    ("sched:sched_swatch", "no tracepoint"),
    ("cpu/evnt=1/", "cpu has no field or event 'evnt'"),
    ("cpu/umask=0x100/", "'umask' is too large"),
    ("cpu/event=0xc0", "closing '/'"),
    ("nosuch/thing/", "no PMU 'nosuch'"),
])
def test_run_refuses_a_mistake_and_names_it(tracing, name, advice):
    result = tracing.execute([THREADSTAT, "run", "-e", name, "--", *WORK])
    assert result.status == 2 and advice in result.stderr


def test_breakpoints(intel):
    writes, accesses = "mem:0x20000000/8:w", "mem:0x20000000"
    counts = counts_of(intel.measure(ACCESSES, events=f"{writes},{accesses}"), "worker")
    assert (counts[writes], counts[accesses]) == (CALLS, 2 * CALLS)


def test_named_events_of_an_arm_pmu(guest):
    pmu = guest.run_script("basename /sys/bus/event_source/devices/arm*").stdout.strip()
    assert_rates(guest, {f"{pmu}/inst_retired/": 1, f"{pmu}/event=0x11/u": 1, "cpu_cycles": 1})
