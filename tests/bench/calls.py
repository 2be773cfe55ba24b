"""What it costs to count library calls: MPI's, a named function's, and all of LAMMPS's.

Usage: python3 tests/bench/calls.py [--peer 'NAME VARIABLE=VALUE...'] [mpi] [functions] [lammps]

A peer for `mpi` must be built with MPICH, as in
    --peer 'mpiP LD_PRELOAD=PATH/libmpiP.so MPIP="-k 0"'
"""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent / "support"), str(HERE / "overhead")]
import contest  # noqa: E402
from contest import BARE, Tool, take_turns  # noqa: E402
from harness import ROOT, Record, execute  # noqa: E402
from sections import verdict  # noqa: E402

LOOP = ROOT / "tests/programs/mpi/call_loop.c"
MELT = """
lattice fcc 0.8442
region box block 0 {side} 0 {side} 0 {side}
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run {steps}
"""


def build_loop(directory):
    loop = Path(directory, "call_loop")
    if not shutil.which("mpicc.mpich") or execute(
            ["mpicc.mpich", "-O2", "-D_GNU_SOURCE", "-I", ROOT, LOOP, "-o", loop,
             "-lm"]).returncode:
        raise SystemExit("the benchmark needs MPICH's development files")
    return loop


def added_by_each(tools, goal_ns, what):
    with tempfile.TemporaryDirectory() as directory:
        loop = build_loop(directory)

        def number(tool, count):
            with tempfile.TemporaryDirectory() as scratch:
                output = tool.run([loop, what, count], scratch)[0]
                return float(re.search(r"^[\d.]+$", output, re.M)[0])

        for count in (200_000, 2_000_000):
            times = take_turns([BARE, *tools], 7, lambda tool: number(tool, count))
            print(f"  {count:,} calls of {statistics.median(times[BARE]):.0f} ns")
            for tool in tools:
                added = statistics.median(a - b for a, b in zip(times[tool], times[BARE]))
                goal = goal_ns if tool.name.startswith("threadstat") else None
                print(f"    {tool.name:32}{added:8.1f}  {verdict(added, goal)}")


def mpi(peers):
    for peer in peers:
        if not Path(peer.variables.get("LD_PRELOAD", "/")).exists():
            raise SystemExit(f"{peer.name}: its library does not exist")
    print("An MPI call: added CPU ns")
    added_by_each([contest.shim("threadstat", events="cpu_ns"), *peers], 50, "mpi")


def functions(_):
    print("A named function's call: added CPU ns")
    tools = [contest.shim("threadstat, OS columns", events="cpu_ns", functions="cbrt"),
             contest.shim("threadstat, four counters", "kernel", events=contest.PERF_NAMES,
                          engine="kernel", functions="cbrt")]
    if shutil.which("uftrace"):
        tools.append(Tool("uftrace", prefix=("uftrace", "record", "--force", "--no-event")))
    added_by_each([tool for tool in tools if not tool.source or not tool.obstacle()], 75,
                  "function")


def lammps(_):
    """The slowdown is below a machine's noise, so it is also given as calls times their cost."""
    print("LAMMPS on two ranks: its loop's time, the slowdown with its quartiles, and 50 ns a call")
    if not shutil.which("lmp") or not shutil.which("mpirun.openmpi"):
        print("  left out: LAMMPS is not installed")
        return
    ours = contest.shim("threadstat")
    calls = []

    def seconds(tool, script):
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "in.melt").write_text(script)
            output = Tool(tool.name, {"OMP_NUM_THREADS": 1}).run(
                ["mpirun.openmpi", "--oversubscribe", "--allow-run-as-root", "-n", 2, "env",
                 *tool.words, "lmp", "-in", "in.melt", "-log", "none"], directory)[0]
            if tool is ours:
                lines = Record.read(directory).of_type("region", kind="mpi")
                calls.append(sum(line["calls"] for line in lines) / 2)
            return float(re.search(r"Loop time of (\S+)", output)[1])

    for side, steps in [(10, 500), (22, 50)]:
        script = MELT.format(side=side, steps=steps)
        times = take_turns([BARE, ours], 11, lambda tool: seconds(tool, script))
        low, median, high = statistics.quantiles(
            100 * (a / b - 1) for a, b in zip(times[ours], times[BARE]))
        bare = statistics.median(times[BARE])
        print(f"  {4 * side ** 3:6} atoms {bare:6.2f} s {median:+6.1f}% ({low:+.1f} to {high:+.1f})"
              f"  {verdict(median, 1, '%')}  {100 * calls[-1] * 50e-9 / bare:.3f}%")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (mpi, functions, lammps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="append", default=[], type=contest.peer)
    parser.add_argument("sections", nargs="*")
    arguments = parser.parse_args()
    with contest.counters_kept_open():
        for name in arguments.sections or sections:
            sections[name](arguments.peer)
