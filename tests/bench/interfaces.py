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

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import BUILD, SHIM, THREADSTAT, clean_environment  # noqa: E402
from records import MS, ORIGIN, SECOND, Run  # noqa: E402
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


def full_counts(number, events=()):
    """Every OS column, as the shim writes them."""
    cpu = number * 7919 % 100_003 * 1009
    return {"wall_ns": 2 * cpu, "cpu_ns": cpu, "user_ns": cpu - cpu // 9, "system_ns": cpu // 9,
            "run_queue_ns": cpu // 77, "minor_faults": cpu % 997, "major_faults": 0,
            "voluntary_switches": cpu % 31, "involuntary_switches": cpu % 7,
            **{event: cpu + place for place, event in enumerate(events)}}


@made_once
def events(path, size):
    run, names = Run(), [f"EVENT_{number}" for number in range(size)]
    process = run.process(events=names, metrics={
        f"m{number}": f"event_{number} / cpu_ns" for number in range(size // 2)})
    for number in range(1000):
        process.thread(letters(number), full_counts(number, names))
    process.exit()
    run.write(path)


@made_once
def regions(path, size):
    run = Run()
    process = run.process()
    for tid in range(11, 15):
        for number in range(size):
            counts = full_counts(number + tid)
            extra = {"kind": "openmp", "wait": counts} if number % 2 else {}
            process.region(f"solve/step{number}", tid, counts, **extra)
        process.thread("worker", full_counts(tid), tid=tid)
    process.exit()
    run.write(path)


@made_once
def functions(path, size):
    """OpenMP regions that are named from the symbols and lines of a real program."""
    source = "int total;\n" + "".join(f"void step{n}(void) {{ total += {n}; }}\nint data{n};\n"
                                      for n in range(size))
    module = path.resolve().with_suffix(".so")
    subprocess.run(["cc", "-g", "-shared", "-fPIC", "-xc", "-", "-o", module], input=source,
                   text=True, check=True)
    run = Run(origin=time.time_ns() + SECOND)
    process = run.process()
    for line in subprocess.check_output(["nm", module], text=True).splitlines():
        if " T step" in line:
            process.region("", 10, full_counts(1), kind="openmp", module=str(module),
                           offset=int(line.split()[0], 16))
    process.main(full_counts(1)).exit()
    run.write(path)


@made_once
def chain(path, size):
    """Each process is the child of the one before, and calls exec."""
    run = Run()
    for number in range(size):
        for name, how in ("sh", "exec"), ("step", "exit"):
            process = run.process(name, pid=10 + number, ppid=9 + number, start_ns=number)
            process.main(full_counts(number), name).exit(how=how)
    run.write(path)


@made_once
def long_commands(path, size):
    run = Run()
    for number in range(size):
        objects = [f"objects/library{number}/part{part}.o" for part in range(500)]
        process = run.process("ld", pid=10 + number, command=["ld", *objects, "-o", f"a{number}"])
        process.main(full_counts(number), "ld").exit()
    run.write(path)


@made_once
def hosts(path, size):
    generate(path, max(2, size), 1, 4)


@made_once
def series(path, size):
    """Each repeat has roles that the others lack."""
    for number in range(size):
        run = Run(f"r{number}", origin=ORIGIN + number)
        process = run.process()
        for role in range(number * 20, number * 20 + 40):
            process.thread(letters(role), full_counts(role + number))
        process.exit()
        run.command(series="s", repeat=number + 1)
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


def interface(record, words):
    """`words` are `top`, `diff` with its options, or the options of `report`."""
    if words == "top":
        return "`top`, first screen", lambda size: cost_of_first_screen(record(size))
    if words.startswith("diff"):
        return f"`{words}`", command(*words.split(), record, record)
    return f"`report {words}`".replace(" `", "`"), command("report", record, *words.split())


def cases(size, unit, record, *interfaces):
    return [(size, unit, *interface(record, words)) for words in interfaces]


# The usual size, what it counts, the interface, and its cost at a size.
CASES = [
    (10, "patterns", "variables", lambda size: preloaded(patterns(size))),
    (10, "metrics", "INI file", lambda size: preloaded(f"THREADSTAT_CONFIG={settings(size)}")),
    (200, "processes", "`run`", command("run", "sh", "-c", forks)),
    (20, "repeats", "`run --repeat`", command("run", "--repeat", str, "true")),
    *cases(100_000, "threads", threads, "", "--by thread", "--by thread -f csv",
           "--by thread -f json", "-f html", "-f trace", "top"),
    (100_000, "threads", "`diff`", command("diff", threads, other_threads)),
    *cases(10_000, "threads", threads, "--by thread --top all"),
    *cases(10_000, "roles", roles, "", "-f html", "diff", "diff -f csv"),
    *cases(10_000, "processes", build, "", "--by process", "--by process -f json", "-f html",
           "top"),
    *cases(5000, "nested processes", chain, "--by process", "-f html", "-f trace"),
    *cases(500, "commands of 15 KB", long_commands, "--by process", "--by process -f csv"),
    *cases(25, "events", events, "", "-f csv", "-f json", "-f html", "diff", "top"),
    *cases(2000, "regions", regions, "", "-f json", "-f html", "diff"),
    *cases(1000, "functions to name", functions, ""),
    *cases(1000, "ranks", ranks, "--by rank"),
    *cases(1000, "hosts", hosts, "--by host", "-f html", "top"),
    *cases(200, "runs", series, "", "--run r0", "--list-runs", "diff"),
    *cases(50_000, "samples", samples, "--from 1s --to 20s", "-f html", "-f trace", "top"),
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
