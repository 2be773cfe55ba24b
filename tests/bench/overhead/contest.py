"""The contestants, and timing them in turns so that a noisy machine treats all alike."""

import contextlib
import os
import random
import shlex
import statistics
import tempfile
import time
from dataclasses import dataclass, field
from itertools import takewhile

import machine
from harness import BUILD, SHIM, Record, clean_environment, execute

WORKLOAD = BUILD / "tests/bench/bench_workload"
PERF_NAMES = "task-clock,page-faults,context-switches,cpu-migrations"
PAPI_NAMES = ",".join(f"perf::{name.upper()}" for name in PERF_NAMES.split(","))
SOFTWARE_EVENTS = [(1, config) for config in (1, 2, 3, 4)]


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    variables: dict = field(default_factory=dict)
    prefix: tuple = ()
    source: str = ""

    @property
    def words(self):
        """As `env` would take it."""
        return [*(f"{name}={value}" for name, value in self.variables.items()), *self.prefix]

    def run(self, command, directory):
        """Returns the output and the time. Tools write their results in `directory`."""
        environment = clean_environment(THREADSTAT_OUTPUT=f"{directory}/record", **self.variables)
        start = time.perf_counter_ns()
        done = execute([*self.prefix, *command], environment, 3600, cwd=directory)
        elapsed = time.perf_counter_ns() - start
        if done.returncode:
            raise SystemExit(f"{self.name}: {command} ended with {done.returncode}\n{done.stderr}")
        return done.stdout, elapsed

    def number(self, *arguments):
        """What the workload prints, under this tool."""
        with tempfile.TemporaryDirectory() as directory:
            return float(self.run([WORKLOAD, *arguments], directory)[0])

    def obstacle(self):
        """Why its times would mean nothing here, if so."""
        with tempfile.TemporaryDirectory() as directory:
            try:
                self.run(["true"], directory)
            except (SystemExit, FileNotFoundError):
                return f"{self.name} does not run here"
            found = {event["source"] for process in Record.read(directory).of_type("process")
                     for event in process["events"]}
        if self.source and self.source not in found:
            return f"{self.name} does not count through {self.source} here"
        return None


def peer(words):
    """A tool that is not part of the project, from its name, its variables and its command."""
    name, *rest = shlex.split(words)
    variables = dict(word.split("=", 1) for word in takewhile(lambda word: "=" in word, rest))
    return Tool(name, variables, tuple(rest[len(variables):]))


def shim(name, source="", **settings):
    variables = {f"THREADSTAT_{key.upper()}": value for key, value in settings.items()}
    return Tool(name, {"LD_PRELOAD": SHIM} | variables, source=source)


BARE = Tool("nothing")
TEXTBOOK = Tool("textbook PAPI shim", {"LD_PRELOAD": BUILD / "tests/bench/libbench_textbook.so"})
FLOOR = Tool("bare system calls", {"LD_PRELOAD": BUILD / "tests/bench/libbench_floor.so"})
PAPI_FLOOR = Tool("bare system calls, with PAPI loaded",
                  {"LD_PRELOAD": BUILD / "tests/bench/libbench_papi_floor.so"})
PERF = Tool("`perf stat`", prefix=("perf", "stat", "-e", PERF_NAMES, "--"))
PERF_RECORD = Tool("`perf record -s`", prefix=(
    "perf", "record", "--quiet", "--stat", "--no-samples", "--no-buildid", "--no-bpf-event",
    "-o", "perf.data", "-e", PERF_NAMES, "--"))
PAPI = shim("threadstat, PAPI's names", "papi", events=PAPI_NAMES)
# Naming this one makes PAPI find the CPU and its presets, whether or not it can be counted here.
PRESET = shim("threadstat, PAPI's names and a preset of this CPU", "papi",
              events=f"{PAPI_NAMES},PAPI_L1_DCM")
DEFAULT = shim("threadstat, PAPI's names and the default presets", "papi",
               events=f"{PAPI_NAMES},PAPI_TOT_INS,PAPI_TOT_CYC")
KERNEL = shim("threadstat, perf's names", "kernel", events=PERF_NAMES, engine="kernel")
USUAL = shim("threadstat, the three usual events", events=PERF_NAMES.rpartition(",")[0])
OS_ONLY = shim("threadstat, OS columns", events="cpu_ns")


@contextlib.contextmanager
def counters_kept_open():
    """The first counter of a kind on a machine costs the kernel milliseconds. Nobody pays that."""
    with contextlib.ExitStack() as counters:
        for event in () if machine.perf_events_obstacle() else SOFTWARE_EVENTS:
            counters.callback(os.close, machine.open_counter(*event))
        yield


def take_turns(tools, rounds, measure):
    """Each tool's results, round by round. The order within a round is shuffled."""
    results = {tool: [] for tool in tools}
    chance = random.Random(1)
    for _ in range(rounds):
        for tool in chance.sample(tools, len(tools)):
            results[tool].append(measure(tool))
    return results


def added(tools, rounds, measure):
    """For each tool, the median of what it adds to the bare result of the same round."""
    results = take_turns([BARE, *tools], rounds, measure)
    return {tool: statistics.median(a - b for a, b in zip(results[tool], results[BARE]))
            for tool in tools}
