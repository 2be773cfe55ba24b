"""Counts and groups on each emulated Intel and AMD CPU.

In the guest an instruction takes a cycle, and each event counts at a rate that registers.c fixes.
The expected values here are the vendors' formulas, worked out for those rates.
"""

import functools
import re

import pytest

import machine
from harness import ROOT, program
from vm import x86

# Long enough for groups to take several turns on the counters.
CYCLES = 40_000_000
WORK = [program("instructions"), f"run={CYCLES}"]
INSTRUCTIONS, BRANCHES, BRANCH_MISSES, OTHER = 2, 1 / 4, 1 / 8, 1 / 16

MANUAL_NAMES = {"skx": "Skylake-SP", "icx": "Ice Lake-SP", "spr": "Sapphire Rapids",
                "emr": "Emerald Rapids", "gnr": "Granite Rapids", "adl": "Alder Lake",
                "rpl": "Raptor Lake", "zen2": "Zen 2", "zen3": "Zen 3", "zen4": "Zen 4",
                "zen5": "Zen 5"}


def topdown(slots, retiring, bad_speculation, frontend, backend):
    return {"slots": slots, "retiring_slots": retiring, "bad_speculation_slots": bad_speculation,
            "frontend_slots": frontend, "unblocked_slots": slots - backend}


def flops(double, single):
    return {"dp_ops": double * OTHER, "sp_ops": single * OTHER,
            "PAPI_FP_OPS": (double + single) * OTHER}


USUAL = {"PAPI_TOT_CYC": 1, "PAPI_TOT_INS": INSTRUCTIONS, "PAPI_BR_INS": BRANCHES,
         "branch_misses": BRANCH_MISSES}
BIG_CORE = (topdown(4, *(4 * share / 255 for share in (31, 32, 64, 128)))
            | flops(1 + 2 + 4 + 8, 1 + 4 + 8 + 16) | {"PAPI_FP_INS": 2 * OTHER})
# These add up one event for each place that a line can come from.
BY_SOURCE = {"l1d_misses": 3 * OTHER, "l2_misses": 2 * OTHER}
# Intel's code for retired operations is AMD's for branches.
RETIRED = BRANCHES
# Counts for each cycle, where they are not OTHER.
RATES = {
    "skx": BIG_CORE | topdown(4, RETIRED, OTHER - RETIRED + 4 * OTHER, OTHER, 4 - 6 * OTHER)
    | {"PAPI_FP_INS": 3 * OTHER},
    "P-core": BIG_CORE | flops(1 + 2 + 4, 1 + 4 + 8),
    "E-core": topdown(5, RETIRED, 5 - RETIRED - 2 * OTHER, OTHER, OTHER) | BY_SOURCE
    | {"stalled-cycles-frontend": OTHER / 5, "stalled-cycles-backend": OTHER / 5},
    "zen2": BY_SOURCE,
    "zen3": BY_SOURCE,
    "zen4": BY_SOURCE | topdown(6, OTHER, 0, OTHER, OTHER),
    "zen5": BY_SOURCE | topdown(8, OTHER, 0, OTHER, OTHER)
    | {"dp_ops": 2 * OTHER, "sp_ops": 2 * OTHER},
}


@functools.cache
def manual():
    """The manual's table: for each CPU, what it says of each group."""
    text = (ROOT / "docs/metrics.md").read_text().split("### Which CPU has what")[1]
    table = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0].replace("`", "")
    (_, *groups), _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]]
                              for line in table.splitlines())
    return {cpu: dict(zip(groups, cells)) for cpu, *cells in rows}


def has_old_papi():
    return tuple(map(int, machine.papi()["version"].split(".")[:2])) < (7, 2)


def cores(cpu):
    """Each kind of core: its row of the manual, its rates, and what binds a command to it."""
    if cpu not in x86.HYBRID:
        return [(MANUAL_NAMES[cpu], USUAL | RATES.get(cpu, BIG_CORE), [])]
    return [(f"{MANUAL_NAMES[cpu]}, {kind}", USUAL | RATES[kind], ["taskset", mask])
            for kind, mask in (("P-core", "1"), ("E-core", "2"))]


def measure_on(guest, binding, **settings):
    """Each event's count for a cycle of the thread, or None."""
    result = guest.measure([*binding, *WORK], summary="none", **settings)
    assert result.status == 0, result.stderr
    events = [event["name"] for event in result.record.of_type("process")[0]["events"]]
    counts = result.record.thread("run1")["counts"]
    # A cycle takes a nanosecond. Both also pass during interrupts, and while another CPU works.
    assert counts["cpu_ns"] >= CYCLES
    return {name: counts[name] and counts[name] / counts["cpu_ns"] for name in events}


def assert_rates(counts, rates):
    counted = {name: count for name, count in counts.items() if count is not None}
    assert counted == pytest.approx({name: rates.get(name, OTHER) for name in counted},
                                    rel=0.03, abs=0.001)


@pytest.mark.parametrize("source", ["papi", "kernel"])
def test_presets_count_at_their_rates(x86_guest, source):
    for _, rates, binding in cores(x86_guest.board.cpu):
        counts = measure_on(x86_guest, binding, engine=source)
        assert None not in counts.values() and len(counts) == 2
        assert_rates(counts, rates)


@pytest.mark.parametrize("group", manual()["Zen 5"])
def test_a_group_counts_what_the_manual_says(x86_guest, group):
    """The engines take turns, so that each group meets both, and so does each CPU."""
    cpu = x86_guest.board.cpu
    turn = list(x86.CPUS).index(cpu) + list(manual()["Zen 5"]).index(group)
    for row, rates, binding in cores(cpu):
        counts = measure_on(x86_guest, binding, groups=group, engine=("papi", "kernel")[turn % 2])
        assert_rates(counts, rates)
        lacking = {name for name, count in counts.items() if count is None}
        promise = manual()[row][group]
        if promise.endswith("†") and has_old_papi():
            assert lacking < set(counts)
        elif promise.startswith("no "):
            assert lacking == set(promise.removeprefix("no ").split(", "))
        else:
            assert lacking == (set(counts) if promise == "none" else set())


def test_the_manual_has_a_row_for_each_kind_of_core():
    assert set(manual()) == {row for cpu in x86.CPUS for row, _, _ in cores(cpu)}
