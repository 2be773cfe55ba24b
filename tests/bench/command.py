"""The fixed cost of `threadstat run -- true`, as a share of `perf stat`'s with the same events.

Usage: python3 tests/bench/command.py.
"""

import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import BUILD, SHIM, THREADSTAT, clean_environment  # noqa: E402

EVENTS = "task-clock,page-faults,context-switches,cpu-migrations"
GOAL = 0.25
# Python's own way of starting a command would add a fifth of a millisecond to every row.
TIMER = [BUILD / "tests/bench/bench_workload", "spawn", "1"]
COMMANDS = {
    "true": ["true"],
    # What it costs to start and wait for a measured child, with no report.
    "sh and the shim": ["sh", "-c", f'LD_PRELOAD="$0" THREADSTAT_EVENTS={EVENTS} '
                        'THREADSTAT_SUMMARY=none "$1"; :', SHIM, shutil.which("true")],
    "threadstat run": [THREADSTAT, "run", "-e", EVENTS, "--", "true"],
    "perf stat": ["perf", "stat", "-e", EVENTS, "--", "true"],
}


def median_times(rounds, rest):
    times = {name: [] for name in COMMANDS}
    environment = clean_environment()
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as directory:
        for _ in range(rounds):
            for name, command in chance.sample(list(COMMANDS.items()), len(COMMANDS)):
                time.sleep(rest if name != "true" else 0)
                times[name].append(float(subprocess.check_output(
                    [*TIMER, *command], env=environment, cwd=directory,
                    stderr=subprocess.DEVNULL)) / 1e9)
    return {name: statistics.median(each) for name, each in times.items()}


def main():
    # The kernel sets up for the first counter on the machine, and stays so for about a second.
    for title, rounds, rest in [("Back to back", 500, 0), ("On an idle machine", 7, 1.5)]:
        medians = median_times(rounds, rest)
        print(title)
        for name, median in medians.items():
            print(f"  {name:16}{median * 1000:7.2f} ms{median / medians['perf stat']:7.3f}")
        if not rest:
            met = medians["threadstat run"] <= GOAL * medians["perf stat"]
            print(f"  goal: {GOAL}, {'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
