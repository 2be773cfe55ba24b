"""How `report` scales with the runs in one file, and with the old records of a directory.

Usage: python3 tests/bench/records_on_disk.py. Each figure is a ratio of CPU times.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import THREADSTAT, clean_environment  # noqa: E402
from records import Run  # noqa: E402


def cpu_seconds(directory, *arguments):
    """The least of five tries."""
    times = []
    for _ in range(5):
        child = subprocess.Popen([THREADSTAT, *arguments], cwd=directory, stdout=subprocess.DEVNULL,
                                 env=clean_environment(XDG_STATE_HOME=directory / "state"))
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert child.returncode == 0
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times)


def joined_over_apart(directory, count):
    (directory / "apart").mkdir()
    with open(directory / "joined.jsonl", "w") as joined:
        for number in range(count):
            run = Run(f"r{number}")
            run.process().main({"cpu_ns": number}).exit()
            joined.write(run.write(directory / "apart").read_text())
    return (cpu_seconds(directory, "report", "--run", "all", "joined.jsonl")
            / cpu_seconds(directory, "report", "--run", "all", "apart"))


def many_over_one(directory, count):
    cpu_seconds(directory, "run", "--summary", "none", "true")
    few = cpu_seconds(directory, "report")
    store = directory / "state/threadstat"
    (index,) = (store / ".started-in").iterdir()
    for number in range(count):
        (store / f"old-{number}").mkdir()
        (index / str(number + 1)).symlink_to(store / f"old-{number}")
    return cpu_seconds(directory, "report") / few


def main():
    for title, measure in [("runs in one file, over the same apart", joined_over_apart),
                           ("old records, over five", many_over_one)]:
        for count in 2_000, 20_000:
            with tempfile.TemporaryDirectory() as directory:
                print(f"{count:6} {title}: {measure(Path(directory), count):.2f}")


if __name__ == "__main__":
    main()
