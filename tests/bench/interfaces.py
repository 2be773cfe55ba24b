#!/usr/bin/python3
"""Time and peak memory of each interface, at a usual size and at ten times that, as Markdown."""

import argparse
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import BUILD, SHIM, THREADSTAT, clean_environment  # noqa: E402
from records import MS, SECOND, Run  # noqa: E402
from report import generate  # noqa: E402
from terminals import on_terminal, read_until  # noqa: E402
from timed_records import crowd, letters  # noqa: E402

ROUNDS = 3


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def cost(*command):
    """Seconds and peak megabytes. Our own child would start with Python's peak, hence `time`."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *map(str, command)], env=clean_environment(),
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def cost_of_first_screen(record):
    start = time.perf_counter()
    with on_terminal("top", record) as (process, terminal):
        if b"leave" not in read_until(terminal, b"leave"):
            sys.exit("top drew nothing")
        result = time.perf_counter() - start, peak_megabytes(process.pid)
        terminal.write(b"q")
        read_until(terminal)
    return result


def made_once(make):
    """Turns `make(path, size)` into a function from the size to the path."""
    @functools.cache
    def path_of(size):
        path = Path(f"{make.__name__}-{size}")
        make(path, size)
        return path
    return path_of


@made_once
def threads(path, size):
    generate(path, 1, 1, size)


@made_once
def other_threads(path, size):
    generate(path, 1, 1, size, seed=2)


@made_once
def ranks(path, size):
    generate(path, max(2, size // 20), 20, 4)


@made_once
def roles(path, size):
    crowd(size, name=letters).write(path)


@made_once
def build(path, size):
    run = Run()
    for number in range(size):
        flags = [f"-I/usr/src/project/library{n}/include" for n in range(number % 12)]
        process = run.process("cc1", pid=10 + number, ppid=10 + number // 50, command=[
            "/usr/lib/gcc/cc1", *flags, f"src/file{number}.c", "-o", f"/tmp/cc{number}.s"])
        process.main({"wall_ns": SECOND, "cpu_ns": number * 7919 % 1000 * MS}, "cc1").exit()
    run.write(path)


@made_once
def samples(path, size):
    run = Run()
    process = run.process(interval_ns=100 * MS)
    for number in range(size):
        tick, tid = number // 100 + 1, 11 + number % 100
        counts = {"wall_ns": tick * 100 * MS, "cpu_ns": tick * tid * MS // 2, "minor_faults": tick}
        process.sample(f"worker-{tid}", tid, tick * 100 * MS, counts)
    run.write(path)


@made_once
def settings(path, size):
    path.write_text("events = task-clock\n[metrics]\n" + "".join(
        f"# A comment.\nm{n} = ({n} + minor_faults) / cpu_ns\n" for n in range(size)))


def preloaded(variable):
    return cost("env", f"LD_PRELOAD={SHIM}", "THREADSTAT_SUMMARY=none", variable, "true")


def patterns(size):
    return "THREADSTAT_EXCLUDE=" + ",".join(f"program{n}*" for n in range(size))


def command(*arguments):
    """Arguments that are functions get the size."""
    return lambda size: cost(THREADSTAT, *(a(size) if callable(a) else a for a in arguments))


def forks(size):
    return f"for n in $(seq {size}); do /bin/true; done"


def report(record, options=""):
    return f"`report {options}`".replace(" `", "`"), command("report", record, *options.split())


# The usual size, what it counts, the interface, and its cost at a size.
CASES = [
    (10, "patterns", "variables", lambda size: preloaded(patterns(size))),
    (10, "metrics", "INI file", lambda size: preloaded(f"THREADSTAT_CONFIG={settings(size)}")),
    (200, "processes", "`run`", command("run", "sh", "-c", forks)),
    (20, "repeats", "`run --repeat`", command("run", "--repeat", str, "true")),
    (100_000, "threads", *report(threads)),
    (100_000, "threads", *report(threads, "--by thread")),
    (100_000, "threads", *report(threads, "--by thread -f csv")),
    (100_000, "threads", *report(threads, "--by thread -f json")),
    (100_000, "threads", *report(threads, "-f html")),
    (100_000, "threads", *report(threads, "-f trace")),
    (10_000, "threads", *report(threads, "--by thread --top all")),
    (10_000, "roles", *report(roles)),
    (10_000, "processes", *report(build)),
    (10_000, "processes", *report(build, "--by process")),
    (1000, "ranks", *report(ranks, "--by rank")),
    (50_000, "samples", *report(samples, "--from 1s --to 20s")),
    (50_000, "samples", *report(samples, "-f html")),
    (50_000, "samples", *report(samples, "-f trace")),
    (100_000, "threads", "`diff`", command("diff", threads, other_threads)),
    (10_000, "roles", "`diff`", command("diff", roles, roles)),
    (100_000, "threads", "`top`, first screen", lambda size: cost_of_first_screen(threads(size))),
    (50_000, "samples", "`top`, first screen", lambda size: cost_of_first_screen(samples(size))),
    (None, "", "`list --all`", command("list", "--all")),
    (None, "", "`doctor`", command("doctor")),
]


def print_case(size, unit, title, measure):
    results = [min(measure(size and size * factor) for _ in range(ROUNDS))
               for factor in ((1, 10) if size else (1,))]
    cells = [f"{seconds * 1000:.{int(seconds < 0.1)}f} ms | {megabytes:.0f} MB"
             for seconds, megabytes in results]
    growth = f"{results[1][0] / results[0][0]:.1f}" if size else "| |"
    row = " | ".join([title, f"{size:,} {unit}" if size else "", *cells, growth])
    print(f"| {row} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of the sizes")
    parser.add_argument("pattern", nargs="?", default="", help="only rows that hold this text")
    options = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("GNU time is not installed")
    print("| Interface | Usual size | Time | Memory | Time at 10x | Memory at 10x | Growth |\n"
          "|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        os.chdir(scratch)
        for size, unit, title, measure in CASES:
            if options.pattern in f"{title} {unit}":
                print_case(size and max(1, int(size * options.scale)), unit, title, measure)


if __name__ == "__main__":
    main()
