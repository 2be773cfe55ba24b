"""Running the watcher on programs whose work is known."""

import contextlib
import json
import subprocess
import time

import pytest

from harness import ROOT, THREADSTAT, Measured, Record, clean_environment, execute, program

# Besides its own, a thread faults in a few pages of its stack and of code.
SLACK = 12


def require_counts_of_ended_threads():
    if execute([program("reports_counts")]).returncode != 0:
        pytest.skip("this kernel does not report the counts of a thread that has ended")


def compile_program(directory, name, *flags, compiler="cc"):
    path = directory / name
    execute([compiler, "-O1", "-pthread", "-D_GNU_SOURCE", *flags,
             ROOT / f"tests/programs/{name}.c", "-o", path], check=True)
    return path


def run(directory, *command, flags=("-e", "page-faults"), launch=execute, prefix=(), **options):
    """`threadstat run`, with its record in directory/record."""
    done = launch([*prefix, THREADSTAT, "run", "-o", "record", "--engine", "kernel", *flags, "--",
                   *command], cwd=directory, **options)
    assert done.returncode == 0, done.stderr
    return Measured(done.returncode, done.stdout, done.stderr, Record.read(directory / "record"))


def assert_touchers(record, pages, event="page-faults"):
    """Exact counts for the step `touch=PAGES` of the program `watched`, and each thread once."""
    for number in (1, 2, 3):
        thread = record.thread(f"toucher-{number}")
        assert number * pages <= thread["counts"][event] <= number * pages + SLACK
        assert event not in thread.get("estimated", {}) and not thread.get("late")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def started(*command, **options):
    options.setdefault("env", clean_environment())
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          **options) as process:
        try:
            yield process
        finally:
            process.kill()


def meet(process):
    """Waits until `watched` has come to its next step `meet`."""
    assert process.stdout.readline() == "here\n"


def let_go(process):
    process.stdin.write("\n")
    process.stdin.flush()


def lines_so_far(directory):
    """The whole lines of the record that is being written in directory/record."""
    return [json.loads(line) for file in (directory / "record").glob("*.jsonl")
            for line in file.read_bytes().split(b"\n")[:-1]]


def wait_for_text(directory, text):
    wait_until(lambda: any(text in json.dumps(line) for line in lines_so_far(directory)))


@contextlib.contextmanager
def sampled(directory, *command, flags=(), prefix=()):
    """Yields `threadstat run` with samples, once `watched` has come to its first step `meet`."""
    with started(*prefix, THREADSTAT, "run", "-o", "record", "--interval", "20ms", "--engine",
                 "kernel", "-e", "page-faults", *flags, "--", *command, cwd=directory) as watcher:
        meet(watcher)
        yield watcher
        let_go(watcher)
        assert watcher.wait() == 0


@contextlib.contextmanager
def attached(directory, pid, *flags, prefix=()):
    """Yields the running `threadstat attach`, once it has taken its first samples."""
    record = directory / "record"
    with started(*prefix, THREADSTAT, "attach", "-o", record, "--interval", "20ms", *flags,
                 pid) as process:
        wait_until(lambda: process.poll() is not None or any(
            b'"sample"' in file.read_bytes() for file in record.glob("*.jsonl")))
        yield process
