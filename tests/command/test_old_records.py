"""The records of earlier releases open whole. Their sums are worked out here from the lines."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import ACCOUNTS, Record
from records import as_csv, as_json, by_name, findings, threadstat
from terminals import on_terminal, read_until

SAMPLES = Path(__file__).parents[1] / "samples"
FORMAT_1 = SAMPLES / "format-1"

every_sample = pytest.mark.parametrize(
    "sample", sorted(SAMPLES.glob("format-*/*")), ids=lambda path: str(path.relative_to(SAMPLES)))


def runs_of(sample):
    return [Record([json.loads(line) for line in file.read_bytes().splitlines()])
            for file in sorted(sample.glob("*.jsonl"))]


def threads_of(run):
    """Each thread's last line, or else its latest samples, with its `process` line beside it."""
    processes, threads = {}, {}
    for line in run.lines:
        if line["type"] == "process":
            processes[line["key"]] = line
        if line["type"] in ("thread", "sample"):
            process = processes[line["key"]]
            identity = line["key"], process["image"], line["tid"], line["start_ns"]
            earlier = threads.get(identity, {}).get("counts", {})
            counts = line["counts"] if line["type"] == "thread" else earlier | line["counts"]
            threads[identity] = line | {"counts": counts, "process": process}
    return list(threads.values())


def regions_of(run):
    """The lines of each region."""
    regions = defaultdict(list)
    for line in run.of_type("region"):
        regions[line.get("offset", line["name"])].append(line)
    return list(regions.values())


def present(counts):
    return {name: count for name, count in counts.items() if count is not None}


def summed(lines, field="counts"):
    total = Counter()
    for line in lines:
        total.update(present(line.get(field, {})))
    return dict(total)


def counts_of(row):
    return present(row["counts"]) if row else {}


def exact_values(markup):
    return {float(value) for value in re.findall(r"<data value=([^ >]+)", markup)}


def test_the_samples_hold_every_kind_of_line():
    lines = Record.read(FORMAT_1).lines
    assert {line["type"] for line in lines} == {
        "process", "thread", "sample", "region", "exit", "command", "undo", "undone"}
    assert {line.get("how") for line in lines} == {None, "exit", "signal", "exec", "sandbox"}


@every_sample
def test_json_has_every_count(sample):
    run = runs_of(sample)[-1]
    done = threadstat("report", sample, "--format", "json")
    document = json.loads(done.stdout)
    assert not done.stderr and document["run"]["damaged_lines"] == 0
    assert document["run"]["processes"] == len({line["key"] for line in run.of_type("process")})
    assert counts_of(document["total"]) == summed(threads_of(run))
    for account in ACCOUNTS:
        assert counts_of(document["accounts"][account]) == summed(run.of_type("exit"), account)
    commands = run.of_type("command")
    longest = {"wall_ns": max(line["counts"]["wall_ns"] for line in commands)} if commands else {}
    assert counts_of(document["whole_command"]) == summed(commands) | longest
    assert {each["event"]: each["count"] for each in document["process_events"]} == summed(
        run.of_type("exit"))


@every_sample
def test_each_thread_has_its_counts_and_marks(sample):
    expected = threads_of(runs_of(sample)[-1])
    rows = as_json("report", sample, "--by", "thread")["rows"]
    assert len(rows) == len(expected)
    for thread in expected:
        [row] = [row for row in rows
                 if row["tid"] == thread["tid"] and counts_of(row) == present(thread["counts"])]
        assert row["name"] == thread["name"] or thread["name"] == thread["process"]["name"]
        for name in counts_of(row):
            marks = ["estimated"] * (name in thread.get("estimated", {}))
            cut_short = thread["type"] == "sample" or sample.name == "sandbox"
            assert row["marks"].get(name, []) == marks + ["incomplete"] * cut_short


@every_sample
@pytest.mark.parametrize("by", ["thread", "name", "process", "program", "rank", "host"])
def test_csv_rows_add_up(sample, by):
    last = runs_of(sample)[-1].lines[0]["run"]
    rows = [row for row in as_csv("report", sample, "--by", by) if row.get("run") in (None, last)]
    for name, total in summed(threads_of(runs_of(sample)[-1])).items():
        assert sum(int(row[name] or 0) for row in rows) == total
    assert rows or as_json("report", sample, "--by", by)["rows"] == []


@every_sample
def test_regions_have_their_calls_and_counts(sample):
    expected = [(lines[0]["kind"], sum(line["calls"] for line in lines), summed(lines),
                 summed(lines, "wait")) for lines in regions_of(runs_of(sample)[-1])]
    shown = [(row["kind"], row["calls"], counts_of(row), counts_of(row.get("wait")))
             for row in as_json("report", sample, "--by", "region")["rows"]]
    assert len(shown) == len(expected) and all(region in shown for region in expected)


@every_sample
def test_the_table_the_page_and_the_trace_have_every_thread(sample):
    run = runs_of(sample)[-1]
    threads = threads_of(run)
    table = threadstat("report", sample, "--by", "thread", "--columns", "minor_faults")
    assert not table.stderr
    for thread in threads:
        faults = thread["counts"]["minor_faults"]
        assert re.search(rf" {thread['tid']} .* {faults}\+?$", table.stdout, re.M)
    page = exact_values(threadstat("report", sample, "--format", "html").stdout)
    for lines in [[thread] for thread in threads] + regions_of(run):
        assert page >= set(summed(lines).values())
    events = json.loads(threadstat("report", sample, "--format", "trace").stdout)["traceEvents"]
    slices = [{"counts": event["args"]} for event in events if event["ph"] == "X"]
    assert len(slices) == len(threads)
    for name, total in summed(threads).items():
        assert sum(each["counts"][name] or 0 for each in slices) == total


@every_sample
def test_diff_has_both_sides_whole(sample):
    sides = {"old": sample, "new": FORMAT_1 / "threads"}
    changes = as_json("diff", *sides.values())["changes"]
    for side, record in sides.items():
        runs = runs_of(record)
        for name, total in summed(t for run in runs for t in threads_of(run)).items():
            for kind in "total", "name":
                means = [change[side]["mean"] or 0 for change in changes
                         if (change["kind"], change["quantity"]) == (kind, name)]
                assert sum(means) == pytest.approx(total / len(runs), rel=1e-12)
    assert len(as_csv("diff", *sides.values())) == len(changes)
    cpu_ns = summed(threads_of(runs_of(sides["new"])[0]))["cpu_ns"]
    assert cpu_ns in exact_values(threadstat("diff", *sides.values(), "--format", "html").stdout)
    assert not threadstat("diff", *sides.values()).stderr


@every_sample
def test_top_shows_the_total(sample):
    faults = summed(threads_of(runs_of(sample)[-1])).get("minor_faults")
    with on_terminal("top", sample, "--sort", "minor_faults", columns=300,
                     TERM="vt100") as (top, terminal):
        shown = read_until(terminal, b"leave")
        terminal.write(b"q")
        read_until(terminal)
        assert top.wait() == 0
    text = re.sub(r"\x1b\[[\d;?]*[A-Za-z]|\x0f", " ", shown.decode(errors="replace"))
    assert "ended after" in text
    assert re.search(rf"total .*? {faults}\+? " if faults else "no measured thread", text)


def test_format_1_keeps_its_names_reasons_and_endings():
    threads = as_json("report", FORMAT_1 / "threads")
    assert {"worker-0..2", "compress", "stays", "app"} < by_name(threads["rows"]).keys()
    assert threads["total"]["marks"]["task-clock"] == ["partial"]
    total = threads["total"]["counts"]
    assert threads["total"]["metrics"] == {
        "busy": pytest.approx(total["cpu_ns"] / total["wall_ns"])}
    assert any("PAPI_TOT_INS: this machine has no PMU" in text
               for text in findings(threads, "missing"))

    regions = as_json("report", FORMAT_1 / "regions")
    assert {row["name"]: (row["unclosed"], row["marks"].get("cpu_ns"))
            for row in regions["regions"]} == {
        "uneven (app.c:19)": (False, None), "tiny (app.c:23)": (False, ["estimated"]),
        "barriers (app.c:27)": (False, ["estimated"]), "solve": (False, None),
        "solve/fill": (False, None), "left open": (True, None)}
    assert "'never'" in findings(regions, "program_warning")[0]

    assert [(row["command"], row["status"], row["signal"], row["threads"]) for row in as_json(
        "report", FORMAT_1 / "processes", "--by", "process")["rows"]] == [
        ("./app small 1 'it'\\''s'", 0, None, 2), ("./app family", 3, None, 1),
        ("./app small", 0, None, 2), ("./app family", None, 6, 1)]
    for name, signal, complete in ("signal", 15, True), ("killed", 9, False):
        run = as_json("report", FORMAT_1 / name)["run"]
        assert (run["signal"], run["complete"]) == (signal, complete)
    assert findings(as_json("report", FORMAT_1 / "static"), "unmeasured")
    assert as_json("report", FORMAT_1 / "ranks")["run"]["ranks"] == 2
    assert by_name(as_json("report", FORMAT_1 / "repeats")["repeats"])["cpu_ns"]["runs"] == 3


def test_format_1_has_its_samples_for_a_window():
    sample = FORMAT_1 / "signal"
    before, after = (as_json("report", sample, edge, "50ms")["total"]["counts"]["cpu_ns"]
                     for edge in ("--to", "--from"))
    assert before > 0 and after > 0
    assert before + after == summed(threads_of(runs_of(sample)[0]))["cpu_ns"]
