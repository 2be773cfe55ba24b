"""A record that is left on: `max_size`, and rotation."""

import json
import sys

import pytest

import machine
from harness import THREADSTAT, Record, execute, measure, program

CREW = program("crew")


def size_of(directory):
    return sum(file.stat().st_size for file in directory.glob("*.jsonl"))


def report(directory, *options):
    return json.loads(execute([THREADSTAT, "report", "-f", "json", directory, *options]).stdout)


def requests(count, name):
    """A server that starts a thread for each request, and gives it the name that `name` makes."""
    return [sys.executable, "-c", f"""if True:
        import ctypes, mmap, threading
        def serve(n):
            ctypes.CDLL(None).prctl(15, ({name}).encode())
            pages = mmap.mmap(-1, 10 * mmap.PAGESIZE)
            pages[::mmap.PAGESIZE] = bytes(10)
        for n in range({count}):
            thread = threading.Thread(target=serve, args=(n,))
            thread.start()
            thread.join()"""]


def test_finished_threads_are_summed_and_the_totals_stay_exact(tmp_path, engine):
    run = measure(tmp_path, requests(1500, "f'get-{n}' if n % 3 else 'put'"), output="record",
                  max_size="50kB", **engine.settings)
    assert size_of(tmp_path / "record") < 55_000 and "lost" not in run.stderr
    document = report(tmp_path / "record")
    rows = {row["name"][:3]: row for row in document["rows"]}
    assert (rows["get"]["threads"], rows["put"]["threads"]) == (1000, 500)
    assert rows["get"]["counts"][engine.faults] >= 10_000 and document["run"]["complete"]
    (ending,) = run.record.of_type("exit")
    others = sum(ending[name]["minor_faults"] for name in ("startup", "overhead", "unattributed"))
    assert document["total"]["counts"]["minor_faults"] + others == ending["total"]["minor_faults"]
    assert ending["unattributed"]["minor_faults"] < 5000


def test_the_watcher_keeps_to_the_limit_too(tmp_path):
    if reason := machine.perf_events_obstacle():
        pytest.skip(reason)
    execute([THREADSTAT, "run", "--collector", "outside", "--max-size", "50kB", "-o", "record",
             "-e", "page-faults", "--", *requests(1500, "'w'")], cwd=tmp_path)
    document = report(tmp_path / "record")
    assert size_of(tmp_path / "record") < 60_000
    assert any(thread.get("threads", 1) > 1 for thread in Record.read(tmp_path).threads())
    # On a busy machine the kernel's buffers may overflow, which marks the run.
    assert document["total"]["threads"] == 1501 or not document["run"]["complete"]


def test_names_that_never_repeat_do_not_defeat_the_limit(tmp_path):
    name = "''.join(chr(97 + int(digit)) for digit in str(n))"
    measure(tmp_path, requests(1500, name), output="record", max_size="100kB")
    assert size_of(tmp_path / "record") < 150_000
    assert report(tmp_path / "record")["total"]["threads"] == 1501


def test_a_forked_child_does_not_repeat_its_parents_sums(tmp_path):
    command = requests(300, "'w'")
    command[-1] += "\n        import os; os.fork() and os.wait()"
    measure(tmp_path, command, output="record", max_size="50kB")
    assert report(tmp_path / "record")["total"]["threads"] == 302


def test_samples_thin_out_and_say_so(tmp_path):
    run = measure(tmp_path, [CREW, "a,cpu=700"], interval="1ms", output="record", max_size="40kB")
    assert size_of(tmp_path / "record") < 43_000 and run.record.thread("a")
    assert max(sample.get("interval_ns", 0) for sample in run.record.of_type("sample")) >= 4_000_000
    assert report(tmp_path / "record")["run"]["complete"]


def test_processes_past_the_limit_are_marked_as_lost(tmp_path):
    measure(tmp_path, ["sh", "-c", "for i in $(seq 100); do /bin/true; (:); done"],
            output="record", max_size="40kB")
    assert size_of(tmp_path / "record") < 45_000
    assert not report(tmp_path / "record")["run"]["complete"]


ROTATIONS = {"renamed": 'mv "$1" "$1.1"', "emptied": 'cp "$1" "$1.1"; : > "$1"'}


@pytest.mark.parametrize("way", ROTATIONS)
def test_a_rotated_record_is_reported_as_that(tmp_path, way):
    script = f"export LD_PRELOAD=; set record/*.jsonl; {ROTATIONS[way]}"
    run = measure(tmp_path, ["bash", "-c", script + "; :"], output="record")
    assert "rotated away" in run.stderr
    done = execute([THREADSTAT, "report"], cwd=tmp_path)
    assert "rotated away" in " ".join((done.stdout + done.stderr).split())
