"""What the groups do on CPUs that the matrix of test_x86.py does not show."""

import pytest

from harness import THREADSTAT, program

CYCLES = 40_000_000
WORK = [program("instructions"), f"run={CYCLES}"]


def as_arm_core(guest, core, group):
    """libpfm4 can be told which core it is on. The emulated PMU counts 0 for the core's events."""
    result = guest.measure(WORK, groups=group, env={"LIBPFM_FORCE_PMU": core})
    events = result.record.of_type("process")[0]["events"]
    return result.record.thread("run1"), {event["name"] for event in events if not event["source"]}


@pytest.mark.parametrize("core, width", [("arm_n2", 5), ("arm_v1", 8), ("arm_v2", 8)])
def test_topdown_fits_on_a_neoverse(guest, core, width):
    thread, lacking = as_arm_core(guest, core, "topdown")
    assert not lacking and "estimated" not in thread
    assert thread["counts"]["slots"] == pytest.approx(width * CYCLES, rel=0.001)
    assert thread["counts"]["unblocked_slots"] == thread["counts"]["slots"]


@pytest.mark.parametrize("core, expected", [
    ("arm_n2", {"dp_ops", "sp_ops"}), ("arm_v1", {"dp_ops", "sp_ops"}),
    ("arm_v2", {"dp_ops", "sp_ops"}), ("arm_a64fx", set())])
def test_flops_on_arm_servers(guest, core, expected):
    assert as_arm_core(guest, core, "flops")[1] == expected


@pytest.mark.uses_papi
def test_a_skylake_thread_has_fewer_slots_beside_a_busy_sibling(boot):
    """The model counts both reference events alike, which says that the sibling is always idle."""
    guest = boot("skx")
    smt = "/sys/devices/system/cpu/smt/active"
    guest.run_script(f"echo 1 >/tmp/active && mount --bind /tmp/active {smt}")
    thread = guest.measure(WORK, groups="topdown").record.thread("run1")
    guest.run_script(f"umount {smt}")
    assert thread["counts"]["slots"] == pytest.approx(4 * CYCLES, rel=0.03)
    assert thread["counts"]["frontend_slots"] == pytest.approx(CYCLES / 16, rel=0.03)


def test_run_names_the_bound(boot):
    result = boot("icx").execute([THREADSTAT, "run", "-g", "topdown", "--", *WORK])
    assert "thread is back-end bound, 50.2%" in " ".join(result.stderr.split())
