"""What the watcher costs, beside `perf record -s` and `pidstat -t`, and how well it splits waits.

Usage: python3 tests/bench/watcher.py [threads] [watching] [beside] [waits].
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import THREADSTAT, Record, clean_environment, program  # noqa: E402
from records import as_json  # noqa: E402

EVENTS = "task-clock,page-faults,context-switches,cpu-migrations"
WATCHED, WAITERS = program("watched"), program("waiters")
QUIET = ["--summary", "none", "-o", "record"]


def start(command, directory, **options):
    options.setdefault("stdout", subprocess.DEVNULL)
    return subprocess.Popen([str(word) for word in command], cwd=directory,
                            env=clean_environment(XDG_STATE_HOME=Path(directory, "state")),
                            stderr=subprocess.DEVNULL, **options)


def verdict(met):
    return "met" if met else "MISSED"


def cpu_seconds(command, directory):
    """Of the tool and the program together."""
    process = start(command, directory)
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def threads():
    print("Added CPU time for a thread's start and end, the tool's own included")
    tools = {"bare": [],
             "threadstat": [THREADSTAT, "run", "--collector", "outside", "-e", EVENTS, *QUIET,
                            "--"],
             "perf record -s": ["perf", "record", "-q", "-s", "-n", "-B", "-N", "-e", EVENTS, "--"]}
    chance = random.Random(1)
    for count in (5000, 50000):
        costs = {name: [] for name in tools}
        for _ in range(5):
            for name, tool in chance.sample(list(tools.items()), len(tools)):
                with tempfile.TemporaryDirectory() as directory:
                    fixed = cpu_seconds([*tool, WATCHED], directory)
                    whole = cpu_seconds([*tool, WATCHED, f"churn={count}"], directory)
                    costs[name].append((whole - fixed) / count * 1e6)
                    if name == "threadstat":
                        assert len(Record.read(directory).threads(name="brief")) == count
        added = {name: statistics.median(each) - statistics.median(costs["bare"])
                 for name, each in costs.items()}
        ratio = added["threadstat"] / added["perf record -s"]
        print(f"  {count:6} threads: {added['threadstat']:5.1f} us, perf record -s "
              f"{added['perf record -s']:5.1f} us, ratio {ratio:.2f}; "
              f"goal 1, {verdict(ratio <= 1)}")


def core_share(pid, seconds):
    """Of one core, in percent, once the process has settled."""
    def used():
        return sum(int(file.read_text().split()[0])
                   for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))

    time.sleep(3.5)
    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds / 1e7


def share_of(tool, workload, seconds=5):
    """`tool` makes a command from the workload's pid."""
    with tempfile.TemporaryDirectory() as directory:
        app = start([WAITERS, *workload], directory)
        time.sleep(1.5)
        watcher = start(tool(app.pid), directory)
        try:
            return core_share(watcher.pid, seconds)
        finally:
            for process in (watcher, app):
                process.kill()
                process.wait()


def attach(*flags):
    return lambda pid: [THREADSTAT, "attach", *QUIET, *flags, pid]


def watching():
    print("Share of a core for watching at an interval of 1 s")
    for title, scenario in [("idle", "pool"), ("waking each second", "tickers")]:
        for count in (1000, 10000):
            workload = [scenario, 600_000, 900_000, count]
            ours = share_of(attach("--interval", "1s"), workload)
            theirs = share_of(lambda pid: ["pidstat", "-t", "-u", "-r", "-w", "-p", pid, 1],
                              workload)
            print(f"  {count:6} threads, {title:19}{ours:5.2f}%, pidstat -t {theirs:5.2f}%; "
                  f"goal {count // 1000}% and less, {verdict(ours < min(count / 1000, theirs))}")


def beside():
    print("Share of a core beside a program that the shim counts")
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as directory:
            tool = start([THREADSTAT, "run", *QUIET, "--", WAITERS, "tickers", 10_000, 100_000,
                          count], directory)
            share = core_share(tool.pid, 5)
            tool.wait()
        print(f"  {count:6} threads: {share:.3f}%; goal 0.1%, {verdict(share < 0.1)}")


def split_of(scenario, wait_us, prefix=()):
    """The program's own times in microseconds, and our counts."""
    with tempfile.TemporaryDirectory() as directory:
        tool = start([*prefix, THREADSTAT, "run", "-g", "waits", *QUIET, "--", WAITERS, scenario,
                      2000, wait_us], directory, stdout=subprocess.PIPE)
        spent = json.loads(tool.communicate()[0])
        return spent, as_json("report", Path(directory, "record"))["total"]["counts"]


def error_of_mix(wait_us):
    """The largest, in points of the blocked time."""
    spent, counts = split_of("mix", wait_us)
    all_us = sum(spent.values())
    return max(100 * abs(counts[f"wait_{kind}_ns"] / counts["blocked_ns"] - us / all_us)
               for kind, us in spent.items())


def errors_on_one_core(wait_us):
    """The error of the long waits, and what went to `other`, in points of the blocked time."""
    spent, counts = split_of("short_and_long", wait_us,
                             ("taskset", "-c", max(os.sched_getaffinity(0))))
    return (100 * abs(counts["wait_poll_ns"] - 1000 * spent["poll"]) / counts["blocked_ns"],
            100 * counts["wait_other_ns"] / counts["blocked_ns"])


def waits():
    print("-g waits: error in a known mix over 2 s, in points; median and worst of 5 runs")
    for wait_us in (100, 1000, 10_000, 100_000, 1_000_000):
        errors = [error_of_mix(wait_us) for _ in range(5)]
        print(f"  waits of {wait_us:7} us: {statistics.median(errors):4.1f}, {max(errors):4.1f}; "
              f"goal 5, {verdict(max(errors) <= 5)}")
    print("-g waits: short and long waits on the watcher's core, in points; medians of 9 runs")
    for wait_us in (20, 100, 500):
        runs = [errors_on_one_core(wait_us) for _ in range(9)]
        error, other = (statistics.median(each) for each in zip(*runs))
        print(f"  waits of {wait_us:7} us: the long ones are {error:4.1f} off; other {other:4.1f}")
    print("-g waits: share of a core")
    for scenario, count in [("convoy", 8), ("tickers", 100), ("tickers", 1000), ("pool", 10000)]:
        share = share_of(attach("-g", "waits"), [scenario, 600_000, 100_000, count], seconds=10)
        print(f"  {count:6} threads: {share:.2f}%; goal 1%, {verdict(share < 1)}")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (threads, watching, beside, waits)}
    for chosen in sys.argv[1:] or sections:
        sections[chosen]()
