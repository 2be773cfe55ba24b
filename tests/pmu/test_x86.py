"""Counts and groups on each emulated Intel and AMD CPU. The rates are those of registers.c."""

import pytest

from harness import program

# In the guest an instruction takes a cycle, and each event counts at a fixed rate for each cycle.
CYCLES = 4_000_000
WORK = [program("instructions"), f"run={CYCLES}"]


@pytest.mark.parametrize("source", ["papi", "kernel"])
def test_presets_count_at_their_rates(x86_guest, source):
    rates = {"PAPI_TOT_CYC": 1, "PAPI_TOT_INS": 2, "PAPI_BR_INS": 1 / 4}
    result = x86_guest.measure(WORK, engine=source, events=",".join(rates))
    counts = result.record.thread("run1")["counts"]
    for event, rate in rates.items():
        assert counts[event] == pytest.approx(rate * CYCLES, rel=0.03), result.stderr
