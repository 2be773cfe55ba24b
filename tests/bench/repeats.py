"""What each run of `true` costs under `compare`, as a share of one under `perf stat --repeat`.

Usage: python3 tests/bench/repeats.py.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import THREADSTAT, execute  # noqa: E402

EVENTS = "task-clock,page-faults,context-switches"
ROUNDS = 5


def commands(runs):
    return {"perf stat": ["perf", "stat", "-e", EVENTS, "-r", runs, "true"],
            "threadstat run": [THREADSTAT, "run", "-e", EVENTS, "-r", runs, "true"],
            "threadstat compare": [THREADSTAT, "compare", "-e", EVENTS, "-w0", "-r", runs // 2,
                                   "true", "true"]}


def cost(command):
    """Real and CPU seconds, with those of the runs themselves and of the report."""
    with tempfile.TemporaryDirectory() as directory:
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        execute(command, cwd=directory, check=True)
        after, end = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    return end - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    for runs in 20, 200:
        print(f"{f'{runs} runs':<22}{'real':>10}{'CPU':>10}{'share':>8}")
        costs = {name: [] for name in commands(runs)}
        for _ in range(ROUNDS):
            for name, command in commands(runs).items():
                costs[name].append(cost(command))
        for name, each in costs.items():
            real, cpu = (1000 * min(column) / runs for column in zip(*each))
            share = min(each)[0] / min(costs["perf stat"])[0]
            print(f"  {name:<20}{real:>7.2f} ms{cpu:>7.2f} ms{share:>8.2f}")


if __name__ == "__main__":
    main()
