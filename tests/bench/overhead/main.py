"""Measures what threadstat costs, and prints Markdown. Compare figures only within one run."""

import argparse
import os
import platform
import re
import resource
import subprocess
import sys
from pathlib import Path

import contest
import machine
from sections import SECTIONS

SCRIPTS = {path.stem: path for path in sorted(Path(__file__).resolve().parents[1].glob("*.py"))}


def describe_machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release()}, {' '.join(platform.libc_ver())}, "
            f"PAPI {machine.papi()['version']}; load average {os.getloadavg()[0]:.1f}.")


def working_tools(peers):
    for tool in (contest.TEXTBOOK, *peers, contest.PERF_RECORD, contest.PAPI, contest.KERNEL,
                 contest.USUAL, contest.OS_ONLY, contest.FLOOR, contest.PERF):
        if reason := tool.obstacle():
            print(f"\nLeft out: {reason}.")
        else:
            yield tool


def print_table(rows):
    for number, row in enumerate(rows):
        print("|", " | ".join(row), "|")
        if number == 0:
            print("|" + "---|" * len(row))


def run_script(path):
    print(f"\n## {path.stem}\n\n```")
    status = subprocess.run([sys.executable, path]).returncode
    print("```" + (f"\n\nIt ended with status {status}." if status else ""))


def main():
    names = [*SECTIONS, *SCRIPTS]
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs; "
                        f"unless named, leaves out {', '.join(SCRIPTS)}")
    parser.add_argument("--peer", action="append", type=contest.peer, default=[],
                        metavar="'NAME [VARIABLE=VALUE...] [COMMAND...]'",
                        help="one more tool to time, such as a build of papiex")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(names))
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in names]:
        parser.error(f"no section {unknown[0]}; choose from {', '.join(names)}")

    sys.stdout.reconfigure(line_buffering=True, encoding="utf-8")
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    print(describe_machine())
    tools = list(working_tools(options.peer))
    for name in options.sections or (SECTIONS if options.quick else names):
        if name in SCRIPTS:
            run_script(SCRIPTS[name])
            continue
        print(f"\n## {name}: {SECTIONS[name].__doc__}\n")
        with contest.counters_kept_open():
            print_table(SECTIONS[name](tools, lambda full, quick: quick if options.quick else full))


if __name__ == "__main__":
    main()
