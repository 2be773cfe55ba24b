"""`threadstat report --format trace`."""

import json
import random
import re
from collections import defaultdict

import pytest

from harness import measure, program
from records import MS, SECOND, Run, threadstat
from timed_records import HOSTILE, hostile, phases


def trace(path, *options):
    return json.loads(threadstat("report", path, "--format", "trace", *options).stdout)


def events(document, phase):
    return [event for event in document["traceEvents"] if event["ph"] == phase]


def counters(document):
    """(seconds, level) by the name that Perfetto gives the track."""
    tracks = defaultdict(list)
    for event in events(document, "C"):
        (quantity, level), = event["args"].items()
        tracks[f"{event['name']} {quantity}"].append((event["ts"] / 1e6, level))
    return tracks


def area(track):
    return sum(level * (end - start) for (start, level), (end, _) in zip(track, track[1:]))


def names(document, kind):
    return {(event["pid"], event["tid"]): event["args"]["name"]
            for event in events(document, "M") if event["name"] == kind}


def test_the_counters_of_a_real_run_add_up_to_its_counts(tmp_path):
    script = f"touch thread process; {program('stages')} & sleep 0.4; touch end; wait"
    record = measure(tmp_path, ["sh", "-c", script], interval="20ms", output="record").record
    document = trace(tmp_path / "record")
    early = record.thread("early")
    assert names(document, "thread_name")[early["pid"], early["tid"]] == "early"
    assert len(events(document, "X")) == len(record.threads())
    track = {name.split()[2]: levels for name, levels in counters(document).items()
             if name.split()[1] == str(early["tid"])}
    if not record.of_type("sample", tid=early["tid"]):
        pytest.skip("the machine is too busy for one sample in 0.4 s")
    assert area(track["cpu"]) == pytest.approx(early["counts"]["cpu_ns"] / SECOND)
    assert area(track["faults/s"]) == pytest.approx(early["counts"]["minor_faults"])


def test_threads_are_slices_with_their_counts(tmp_path):
    early, _ = events(trace(phases().write(tmp_path)), "X")
    assert (early["name"], early["pid"], early["tid"], early["ts"], early["dur"]) == (
        "early", 10, 11, 0, 10e6)
    assert [early["args"][name] for name in ("cpu_ns", "ipc", "major_faults")] == [
        4 * SECOND, 2, None]


def test_counters_are_rates_that_rest_while_a_thread_sleeps(tmp_path):
    tracks = counters(trace(phases().write(tmp_path)))
    assert tracks["late 12 cpu (s/s)"][:3] == [(0, 0), (6, 0.5), (7, 0.5)]
    assert tracks["late 12 faults/s"][:3] == [(0, 0), (6, 50), (8, 50)]
    assert tracks["late 12 ipc"] == [(6, 2), (7, 2), (8, 2), (9, 2)]
    assert tracks["early 11 cpu (s/s)"][-1] == (10, 0)
    assert area(tracks["early 11 cpu (s/s)"]) == pytest.approx(4)
    assert area(tracks["all threads cpu (s/s)"]) == pytest.approx(6, rel=0.01)


def test_a_killed_run_says_so_and_invents_nothing(tmp_path):
    document = trace(phases(finished=False).write(tmp_path))
    early = events(document, "X")[0]["args"]
    assert (early["finished"], early["cpu_ns is"]) == (False, ["incomplete"])
    assert counters(document)["early 11 cpu (s/s)"][-1] == (4, 0)
    assert counters(document)["late 12 cpu (s/s)"][-1] == (9, 0.5)


def test_a_window_and_a_filter_apply(tmp_path):
    document = trace(phases().write(tmp_path), "--from", "7s", "--to", "9s", "--filter", "late")
    late, = events(document, "X")
    assert (late["ts"], late["dur"], late["args"]["cpu_ns"]) == (7e6, 2e6, SECOND)
    assert all(7e6 <= event["ts"] <= 9e6 for event in events(document, "C"))


def test_the_same_pid_on_two_hosts_is_two_processes(tmp_path):
    for rank, host in enumerate(("n1", "n2")):
        run = Run(host=host)
        run.process(rank=rank).main({"cpu_ns": MS}).exit()
        run.write(tmp_path)
    document = trace(tmp_path)
    processes = names(document, "process_name")
    assert [processes[e["pid"], e["tid"]] for e in events(document, "X")] == [
        "rank 0: app on n1", "rank 1: app on n2"]


@pytest.mark.parametrize("seed", range(30))
def test_absurd_numbers_break_neither_the_trace_nor_the_page(tmp_path, seed):
    chance = random.Random(seed)
    run = phases(finished=seed % 2)
    for line in chance.sample(run.lines, 4):
        fields = chance.choice([line, line.get("counts", line)])
        key = chance.choice([k for k, v in fields.items() if isinstance(v, int) and k != "format"])
        fields[key] = chance.choice([0, -1, None, 2**59, -2**59, 2**63 - 1])
    path = run.write(tmp_path)
    assert events(trace(path), "X")
    assert not re.search(r"\b(nan|inf)\b", threadstat("report", path, "--format", "html").stdout)


def test_hostile_names_stay_text(tmp_path):
    assert set(HOSTILE) <= set(names(trace(hostile().write(tmp_path)), "thread_name").values())


def test_no_more_threads_are_queued_than_there_are(tmp_path):
    """Twelve threads take turns on a core. The kernel adds each wait when it ends."""
    turn, threads = 10 * MS, 12
    run = Run()
    process = run.process(interval_ns=turn)
    chance = random.Random(1)
    turns = [0] * threads
    for tick in range(1, 241):
        number = chance.randrange(threads) if tick <= 228 else tick - 229
        turns[number] += 1
        process.thread(f"w{number}", tid=20 + number, time_ns=tick * turn,
                       kind="sample" if tick <= 228 else "thread",
                       counts={"wall_ns": tick * turn, "cpu_ns": turns[number] * turn,
                               "run_queue_ns": (tick - turns[number]) * turn})
    process.exit(time_ns=240 * turn)
    tracks = counters(trace(run.write(tmp_path)))
    queued = {name: max(level for _, level in track) for name, track in tracks.items()
              if "queued" in name}
    assert threads - 2 < queued.pop("all threads queued (s/s)") <= threads
    assert len(queued) == threads and max(queued.values()) <= 1
