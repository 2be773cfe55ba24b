"""The costs of being measured. Each section yields a table's heading and then its rows."""

import math
import random
import re
import shutil
import statistics
import tempfile
from pathlib import Path

from contest import (BARE, DEFAULT, KERNEL, OS_ONLY, PAPI, PAPI_FLOOR, PERF, PERF_RECORD, PRESET,
                     TEXTBOOK, USUAL, WORKLOAD, Tool, added, take_turns)
from harness import ROOT, Record

HERE = Path(__file__).resolve().parent


def verdict(value, goal, unit=""):
    return "" if goal is None else f"{goal}{unit}, {'met' if value <= goal else 'MISSED'}"


def shares(costs, goals):
    yield "Tool", "Added µs", "Share of the textbook shim's", "Goal"
    for tool, cost in costs.items():
        if TEXTBOOK in costs:
            share = cost / costs[TEXTBOOK]
            yield tool.name, f"{cost / 1000:.1f}", f"{share:.3f}", verdict(share, goals.get(tool))
        else:
            yield tool.name, f"{cost / 1000:.1f}", "", ""


def threads(tools, size):
    """Starting and ending a thread"""
    costs = added(tools, size(31, 1), lambda tool: tool.number("threads", size(1000, 20), 0, 1))
    return shares(costs, {PAPI: 0.35, KERNEL: 0.33, USUAL: 0.1, OS_ONLY: 0.1})


def waiters(tools, size):
    """Starting and ending a thread that blocks once"""
    return shares(added(tools, size(31, 1), lambda tool: tool.number("waiters", size(501, 5))), {})


def first(tools, size):
    """The first process"""
    tools = [*tools, DEFAULT, PRESET, PAPI_FLOOR] if TEXTBOOK in tools else tools
    costs = added(tools, size(21, 1), lambda tool: BARE.number(
        "spawn", 3 if tool is PERF_RECORD else size(21, 3), *tool.words, "true"))
    return shares(costs, {PAPI: 0.6, DEFAULT: 0.6, USUAL: 0.08, OS_ONLY: 0.08})


def children(tools, size):
    """Each child process"""
    costs = added(tools, size(21, 1), lambda tool: tool.number("spawn", size(41, 3), "true"))
    return shares(costs, dict.fromkeys([PAPI, KERNEL, USUAL, OS_ONLY], 0.06))


def forks(tools, size):
    """Each child process that is forked before its exec, as shells do"""
    tools = [*tools, PAPI_FLOOR] if TEXTBOOK in tools else tools
    costs = added(tools, size(21, 1), lambda tool: tool.number("forks", size(41, 3), "true"))
    return shares(costs, dict.fromkeys([PAPI, KERNEL, USUAL, OS_ONLY], 0.06))


def scaling(tools, size):
    """Added µs for each thread, among many live threads and with several creators"""
    many = size(4000, 50)
    cases = {"10 live": (10, 1), f"{many // 4} live": (many // 4, 1), f"{many} live": (many, 1),
             "4 creators": (10, 4)}
    costs = [added(tools, size(7, 1),
                   lambda tool: tool.number("threads", size(2000, 20), live, creators))
             for live, creators in cases.values()]
    yield "Tool", *cases, f"{many} live over 10 live"
    for tool in tools:
        growth = costs[2][tool] / costs[0][tool]
        yield tool.name, *(f"{cost[tool] / 1000:.1f}" for cost in costs), f"{growth:.2f}"


def memory(tools, size):
    """Added resident bytes"""
    tools = [tool for tool in tools if not tool.prefix]
    live, finished = size(2000, 50), size(20_000, 100)
    base, with_live, after = (
        added(tools, size(3, 1), lambda tool: tool.number("memory", *counts))
        for counts in [(100, 10), (100, 10 + live), (100 + finished, 10)])
    yield "Tool", "Process", "Each live thread", "Goal", "Each finished thread"
    for tool in tools:
        each = (with_live[tool] - base[tool]) / live
        yield (tool.name, f"{base[tool]:.0f}", f"{each:.0f}",
               verdict(each, 2048 if tool is KERNEL else None),
               f"{(after[tool] - base[tool]) / finished:.1f}")


def hooks(tools, size):
    """Interposed calls that are not ours to handle"""
    tool = KERNEL if KERNEL in tools else OS_ONLY
    yield "Call", "Added ns", "Goal"
    for call in ("close", "syscall", "sigaction"):
        cost = added([tool], size(5, 1), lambda tool: tool.number("call", call))[tool]
        yield f"`{call}`", f"{cost:.1f}", verdict(cost, 10)


def sampler(tools, size):
    """The sampler, at 100 ms beside 100 busy threads"""
    yield "Tool", "Samples", "Share of a core", "Goal"
    for tool in (tool for tool in (PAPI, KERNEL, OS_ONLY) if tool in tools):
        sampling = Tool(tool.name, tool.variables | {"THREADSTAT_INTERVAL": "100ms"})
        with tempfile.TemporaryDirectory() as directory:
            share = float(sampling.run([WORKLOAD, "sampler", 100, size(5000, 200)], directory)[0])
            samples = len(Record.read(directory).of_type("sample"))
        yield tool.name, str(samples), f"{100 * share:.2f}%", verdict(100 * share, 0.5, "%")


def median_bounds(values):
    """Where the true median lies with 95% confidence, whatever the noise's distribution."""
    values = sorted(values)
    outside = max(0, math.floor((len(values) - 1.96 * math.sqrt(len(values))) / 2) - 1)
    return values[outside], values[-1 - outside]


def slowdowns(title, tools, rounds, elapsed_ns, goal):
    times = take_turns([BARE, *tools], rounds, elapsed_ns)
    for tool in tools:
        percents = [100 * (a / b - 1) for a, b in zip(times[tool], times[BARE])]
        median = statistics.median(percents)
        low, high = median_bounds(percents)
        judged = "" if tool is PERF else verdict(median, goal, "%")
        if judged and low <= goal < high:
            judged = f"{goal}%, within the noise"
        yield (title, f"{statistics.median(times[BARE]) / 1e9:.2f}", tool.name, f"{median:+.2f}%",
               f"{low:+.2f}% to {high:+.2f}%", judged)


SLOWDOWN_HEADING = ("Program", "Bare seconds", "Tool", "Slowdown", "95% bounds", "Goal")


def with_events(tools):
    """`perf stat`, and threadstat in its dearest form that works here."""
    ours = next(tool for tool in (PAPI, KERNEL, OS_ONLY) if tool in tools)
    return [tool for tool in (ours, PERF) if tool in tools]


def real_programs(directory, size):
    chance = random.Random(1)
    words = [chance.randbytes(4).hex() for _ in range(5000)]
    Path(directory, "text").write_text(" ".join(chance.choices(words, k=size(700_000, 9000))))
    yield "xz", ["xz", "-T2", "-2", "--block-size=1MiB", "--keep", "--force", "text"]
    BARE.run(["cc", "-O2", "-fopenmp", "-o", "solver", HERE / "solver.c"], directory)
    yield "OpenMP solver", ["./solver", size(4000, 5)]
    if shutil.which("javac"):
        BARE.run(["javac", "-d", ".", HERE / "Sorter.java"], directory)
        yield "JVM", ["java", "Sorter", size(25, 1)]


def running(tools, size):
    """Real programs, beyond each tool's start-up"""
    tools = with_events(tools)
    start_up = {BARE: 0} | added(
        tools, size(5, 1), lambda tool: BARE.number("spawn", size(21, 3), *tool.words, "true"))
    yield SLOWDOWN_HEADING
    with tempfile.TemporaryDirectory() as directory:
        for title, command in real_programs(directory, size):
            yield from slowdowns(title, tools, size(31, 1),
                                 lambda tool: tool.run(command, directory)[1] - start_up[tool], 0.5)


def instructions(tools, size):
    """Instructions in user mode, by callgrind, which show what the clock's noise hides"""
    def count(tool, command):
        Tool(tool.name, tool.variables | {"THREADSTAT_INCLUDE": command[0]}).run(
            ["valgrind", "--tool=callgrind", "--callgrind-out-file=counts", *command], directory)
        return int(re.search(r"^summary: (\d+)", Path(directory, "counts").read_text(), re.M)[1])

    yield "Program", "Bare", "Tool", "Added", "Share"
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "text").write_text("".join(f"{n}\n" for n in range(size(500_000, 900))))
        for command in (["xz", "-T2", "-1", "--block-size=1MiB", "--keep", "--force", "text"],
                        ["sort", "--parallel=2", "--output=sorted", "text"]):
            bare = count(BARE, command)
            for tool in (tool for tool in (PAPI, USUAL) if tool in tools):
                more = count(tool, command) - bare
                yield command[0], f"{bare:,}", tool.name, f"{more:,}", f"{more / bare:.3%}"


def build(tools, size):
    """Building a part of this project, start-up included"""
    def elapsed_ns(tool):
        BARE.run(["make", "clean"], directory)
        return tool.run(["make", "-j2", size("threadstat_config", "threadstat_base")], directory)[1]

    yield SLOWDOWN_HEADING
    with tempfile.TemporaryDirectory() as directory:
        BARE.run(["cmake", "-G", "Unix Makefiles", "-DBUILD_TESTING=OFF", ROOT], directory)
        yield from slowdowns("`make -j2`", with_events(tools), size(17, 1), elapsed_ns, 2)


SECTIONS = {section.__name__: section for section in
            (threads, waiters, first, children, forks, scaling, memory, hooks, sampler, running,
             instructions, build)}
