"""A profile of a hardware event, on the emulated PMU."""

import pytest

from harness import THREADSTAT, program

MILLION = 1_000_000


@pytest.mark.parametrize("root", [True, False], ids=["root", "nobody"])
def test_samples_of_instructions_fall_where_they_run(guest, root):
    """The emulator raises an overflow late, so only the samples' places and shares are exact."""
    sizes = {"run1": 200 * MILLION, "run2": 600 * MILLION}
    result = guest.execute([THREADSTAT, "run", "-o", "record", "--profile", "PAPI_TOT_INS", "--",
                            program("instructions"), *(f"run={size}" for size in sizes.values())],
                           root=root)
    assert result.status == 0, result.stderr
    samples = {}
    for name in sizes:
        lines = result.record.of_type("profile", tid=result.record.thread(name)["tid"],
                                      event="PAPI_TOT_INS", lost=0)
        hottest = max((function for line in lines for function in line["functions"]),
                      key=lambda function: function["count"])
        assert (hottest["name"], hottest["library"]) == ("run", "instructions")
        samples[name] = hottest["samples"]
    assert samples["run2"] / samples["run1"] == pytest.approx(3, rel=0.1)
