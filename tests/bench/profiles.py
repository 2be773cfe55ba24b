"""`--profile cpu` beside `perf record` at the same rate: shares, slowdown and time to an answer.

Usage: python3 tests/bench/profiles.py. Exits 1 if a goal is missed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import ROOT, THREADSTAT, execute  # noqa: E402
from records import as_json  # noqa: E402

ROUNDS = 5
# The slowdown may be that of perf, and 3% more for noise.
GOAL_POINTS, GOAL_SLOWDOWN, GOAL_ANSWER = 3, 1.03, 0.25
PERF = ["perf", "record", "-q", "-e", "cpu-clock", "-F", "1999", "-o", "perf.data", "--"]
PERF_REPORT = ["perf", "report", "-i", "perf.data", "--stdio", "-n", "-t", "\t", "--sort=dso,sym"]
OURS = [THREADSTAT, "run", "-o", "record", "--profile", "cpu", "--"]
NUMPY = ("import numpy; a = numpy.random.rand(1000000)\n"
         "for _ in range({}): numpy.sort(a); numpy.exp(a); numpy.cumsum(a)")
# The program's own real time, without the start and the end of the tool around it.
TIMED = ["bash", "-c", 'TIMEFORMAT="took %R"; time "$@" >/dev/null', "-"]


def workloads(scale):
    if shutil.which("xz"):
        Path("input").write_bytes(Path(shutil.which("bash")).read_bytes()[:500_000] * 4 * scale)
        yield "xz", ["xz", "-T1", "-0", "-c", "input"]
    if execute([sys.executable, "-c", "import numpy"]).returncode == 0:
        yield "numpy", [sys.executable, "-c", NUMPY.format(scale * 2 - 1)]
    if shutil.which("go"):
        subprocess.run(["go", "build", "-o", "hot", ROOT / "tests/guests/hot.go"], check=True)
        yield "Go", ["./hot", 30 * scale]


def run(command):
    """The whole command's seconds, and those of the program in it."""
    shutil.rmtree("record", ignore_errors=True)
    start = time.perf_counter()
    done = execute(command)
    assert done.returncode == 0, done.stderr
    took = re.search(r"^took (\S+)", done.stderr, re.MULTILINE)
    return time.perf_counter() - start, float(took[1]) if took else None


def shares(samples):
    return Counter({name: 100 * count / sum(samples.values()) for name, count in samples.items()})


def perfs_shares():
    """In our terms: the kernel is one row, and so is a file's code without symbols."""
    samples = Counter()
    for line in execute(PERF_REPORT).stdout.splitlines():
        if line.strip() and not line.startswith("#"):
            _, count, library, symbol = (field.strip() for field in line.split("\t")[:4])
            name = re.sub(r"(\.(isra|part|constprop|cold)|@).*", "", symbol[4:])
            name = library if name.startswith("0x") or symbol.endswith("@plt") else name
            samples["[kernel]" if symbol.startswith("[k]") else name] += int(count)
    return shares(samples)


def our_shares():
    samples = Counter()
    for row in as_json("report", "record", "--by", "function", "--top", "10000")["rows"]:
        samples[row["name"]] += row["counts"]["cpu_ns"]
    return shares(samples)


def measure(command):
    ours, perfs, answers, our_sum, perfs_sum = [], [], [], Counter(), Counter()
    for _ in range(ROUNDS):
        whole, own = run([*OURS, *TIMED, *command])
        ours.append(own)
        our_sum += our_shares()
        perfs_whole, perfs_own = run([*PERF, *TIMED, *command])
        perfs.append(perfs_own)
        answers.append((whole, perfs_whole + run(PERF_REPORT)[0]))
        perfs_sum += perfs_shares()
    points = max(abs(our_sum[name] - perfs_sum[name]) for name in our_sum | perfs_sum) / ROUNDS
    our_answer, perfs_answer = map(min, zip(*answers))
    return min(ours), points, min(ours) / min(perfs), our_answer / perfs_answer


def main():
    if not shutil.which("perf"):
        print("perf is not installed")
        return 0
    print(f"{'':<12}{'runs for':>9}{'largest gap':>14}{'time / perf':>13}{'answer / perf':>15}  "
          f"goals: {GOAL_POINTS} points and {GOAL_SLOWDOWN} at x10, {GOAL_ANSWER} at x1")
    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for scale in (1, 10):
            for title, command in workloads(scale):
                seconds, points, slowdown, answer = measure(command)
                met = answer <= GOAL_ANSWER if scale == 1 else (
                    points <= GOAL_POINTS and slowdown <= GOAL_SLOWDOWN)
                all_met = all_met and met
                print(f"{f'{title} x{scale}':<12}{seconds:>8.2f}s{points:>7.1f} points"
                      f"{slowdown:>13.2f}{answer:>15.2f}  {'met' if met else 'MISSED'}", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
