"""What regions and counter sets cost, with OpenMP's tiniest regions and reads from user space.

Usage: python3 tests/bench/regions.py [pairs] [sets] [openmp] [user_reads]
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent / "support"), str(HERE / "overhead")]
import contest  # noqa: E402
import machine  # noqa: E402
from contest import BARE, KERNEL, OS_ONLY, PAPI, Tool, take_turns  # noqa: E402
from harness import BUILD, ROOT, execute  # noqa: E402
from sections import verdict  # noqa: E402
from vm.guest import Guest, guest_obstacle  # noqa: E402

PAIRS = BUILD / "tests/bench/bench_pairs"
HIGH_LEVEL = Tool("PAPI_hl_region_*", {"PAPI_EVENTS": contest.PAPI_NAMES})
FLOOR = Tool("two bare reads of all four")
EMPTY_TOOL = {"LD_PRELOAD": BUILD / "tests/bench/libbench_empty_tool.so"}
OMPT_FLOORS = [Tool("empty callbacks", EMPTY_TOOL | {"EMPTY_TOOL_LISTENS": 1}),
               Tool("a tool without callbacks", EMPTY_TOOL)]
BARRIER_FLOOR = Tool("two reads of the clock", {"TINY_READS_CLOCK": 1})


def number(tool, *command):
    with tempfile.TemporaryDirectory() as directory:
        return float(tool.run(command, directory)[0])


def pairs():
    print("A begin and an end: CPU ns, and the share of PAPI's")
    tools = [BARE, *(tool for tool in (KERNEL, PAPI, OS_ONLY) if not tool.obstacle())]
    if KERNEL in tools:
        tools.append(FLOOR)
    if reason := machine.papi_obstacle():
        print(f"  left out: {reason}")
    else:
        tools.append(HIGH_LEVEL)
    kinds = {HIGH_LEVEL: "papi", FLOOR: "bare"}
    times = take_turns(tools, 15, lambda tool: number(
        tool, PAIRS, kinds.get(tool, "threadstat"), 10_000))
    for tool in tools:
        line = f"  {tool.name:28}{statistics.median(times[tool]):8.1f}"
        if HIGH_LEVEL in tools:
            share = statistics.median(a / b for a, b in zip(times[tool], times[HIGH_LEVEL]))
            line += f"{share:7.2f}  {verdict(share, 0.6 if tool is KERNEL else None)}"
        print(line)


def sets():
    print("A counter set of four events: CPU ns, and the share of the same with PAPI's own")
    tools = [tool for tool in (KERNEL, PAPI) if not tool.obstacle()]
    has_papi = not machine.papi_obstacle()

    def step(tool, what, count):
        if tool is BARE:
            return number(tool, PAIRS, f"papi-{what}", count // 10)
        return number(tool, PAIRS, f"set-{what}", count, tool.variables["THREADSTAT_EVENTS"])

    for what, title in [("read", "a read"), ("restart", "a stop and a start"),
                        ("life", "create, start, stop and destroy")]:
        for count in (5_000, 50_000):
            times = take_turns(tools + [BARE] * has_papi, 5, lambda tool: step(tool, what, count))
            print(f"  {title}, {count:,} times")
            for tool in times:
                ns = statistics.median(times[tool])
                share = f"{ns / statistics.median(times[BARE]):8.3f}" if has_papi else ""
                print(f"    {'PAPI' if tool is BARE else tool.name:28}{ns:10.1f}{share}")


def slowdown(tool, floors, title, goal, *command):
    times = take_turns([BARE, tool, *floors], 41, lambda tool: number(tool, *command))

    def show(tool, start, goal=None):
        percents = [100 * (a / b - 1) for a, b in zip(times[tool], times[BARE])]
        low, median, high = statistics.quantiles(percents)
        print(f"  {start:36}{median:+7.1f}% ({low:+.1f} to {high:+.1f})  "
              f"{verdict(median, goal, '%')}")

    show(tool, f"{title:28}{statistics.median(times[BARE]):8.0f}", goal)
    for floor in floors:
        show(floor, f"  floor: {floor.name}")


def openmp():
    print("OpenMP: ns each without threadstat, and the slowdown with its quartiles")
    tool = OS_ONLY if KERNEL.obstacle() else KERNEL
    with tempfile.TemporaryDirectory() as directory:
        for compiler in filter(shutil.which, ("gcc", "clang")):
            tiny = Path(directory, compiler)
            if execute([compiler, "-O2", "-fopenmp", "-D_GNU_SOURCE", "-I", ROOT,
                        HERE / "programs/tiny.c", "-o", tiny]).returncode:
                print(f"  left out: {compiler} cannot build OpenMP programs")
                continue
            for what, threads in [("regions", 2), ("regions", 1), ("barriers", 2), ("tasks", 2)]:
                floors = [BARRIER_FLOOR] if what == "barriers" else []
                floors += OMPT_FLOORS if compiler == "clang" else []
                slowdown(tool, floors, f"{compiler}, {what}, team of {threads}",
                         10 if what == "regions" else None, tiny, what, threads, 50_000)


def user_reads():
    print("Two reads of hardware counters, and a begin and an end")
    if not machine.pmu_obstacle():
        tool = contest.shim("native", events="cycles,instructions")
        print(f"  here, in ns: {number(tool, PAIRS, 'read', 100_000):.0f} and "
              f"{number(tool, PAIRS, 'threadstat', 100_000):.0f}")
    if reason := guest_obstacle():
        print(f"  left out: {reason}")
        return
    with tempfile.TemporaryDirectory() as directory, Guest(Path(directory), "cortex-a57") as guest:
        for title, access in [("by system call", 0), ("from user space", 1)]:
            guest.run_script(f"echo {access} >/proc/sys/kernel/perf_user_access")
            # A nanosecond of the guest's is one instruction, the kernel's included.
            read, pair = (float(guest.measure([PAIRS, what, 1000], events="cycles,instructions")
                                .stdout) for what in ("read", "threadstat"))
            print(f"  emulated, {title}, in instructions: {read:.0f} and {pair:.0f}")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (pairs, sets, openmp, user_reads)}
    with contest.counters_kept_open():
        for name in sys.argv[1:] or sections:
            sections[name]()
