"""Which sums are marked when a record lacks something, and that no rule passes on them."""

import json

import pytest

from records import (MS, SECOND, Run, as_csv, as_json, by_name, cells, cpu, findings, record_of,
                     threadstat)

INCOMPLETE = {"cpu_ns": ["incomplete"]}


def start_rank(run, rank, program="app"):
    return run.process(program, pid=10 + rank, rank=rank, size=3)


def work(process, name="worker"):
    return process.region(name, 77, {"cpu_ns": MS}).thread(name, {"cpu_ns": MS}, tid=77)


def job(directory, second_rank):
    """Two ranks of `app`, of which `second_rank` writes one, and a rank of another program."""
    run = Run()
    work(start_rank(run, 0)).exit()
    work(start_rank(run, 2, "coupler"), "relay").exit()
    second_rank(run)
    return run.write(directory)


def marks(record, *options):
    return {row["name"]: row["marks"] for row in as_json("report", record, *options)["rows"]}


LOSSES = {
    "killed": lambda run: start_rank(run, 1),
    "lost lines": lambda run: start_rank(run, 1).exit(lost_lines=2),
    "sandbox": lambda run: start_rank(run, 1).exit(how="sandbox"),
}


@pytest.mark.parametrize("by", ["name", "region"])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_process_may_have_lost_any_role_of_its_program(tmp_path, loss, by):
    record = job(tmp_path, LOSSES[loss])
    assert marks(record, "--by", by).items() >= {"worker": INCOMPLETE, "relay": {}}.items()
    assert marks(record, "--by", by, "--filter", "rank=0") == {"worker": {}}


def test_an_absent_rank_may_have_had_any_role(tmp_path):
    record = job(tmp_path, lambda run: None)
    assert marks(record) == marks(record, "--by", "region") == {
        "worker": INCOMPLETE, "relay": INCOMPLETE}
    assert marks(record, "--by", "rank") == {"0": {}, "2": {}}


@pytest.mark.parametrize("rule", ["cpu_ns>5%", "cpu_ns@worker>5%"])
@pytest.mark.parametrize("loss", [*LOSSES, "absent"])
def test_lost_work_does_not_pass_for_less_work(tmp_path, loss, rule):
    old = job(tmp_path / "old", lambda run: work(start_rank(run, 1)).exit())
    new = job(tmp_path / "new", LOSSES.get(loss, lambda run: None))
    done = threadstat("diff", old, new, "--by", "region", "--fail-if", rule, status=2)
    assert "incomplete" in done.stderr


@pytest.mark.parametrize("options", [[], ["--by", "thread"], ["--by", "thread", "--top", "1"]])
def test_counts_that_a_sandbox_stopped_are_incomplete(tmp_path, options):
    run = Run()
    run.process().main({"cpu_ns": MS}).exit(how="sandbox")
    document = as_json("report", run.write(tmp_path), *options)
    assert document["rows"][0]["marks"] == document["total"]["marks"] == INCOMPLETE
    assert not document["run"]["complete"]


def test_a_trace_marks_the_counts_that_a_sandbox_stopped(tmp_path):
    run = Run()
    run.process().main({"cpu_ns": MS}).exit(how="sandbox")
    trace = json.loads(threadstat("report", run.write(tmp_path), "--format", "trace").stdout)
    [life] = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    assert life["args"]["cpu_ns is"] == ["incomplete"]


def test_the_kernels_totals_lack_a_rank_that_left_none(tmp_path):
    run = Run()
    for rank in range(3):
        work(start_rank(run, rank)).exit(startup={"cpu_ns": MS})
    for rank, expected in enumerate([INCOMPLETE, INCOMPLETE, {}]):
        run.command({"cpu_ns": MS}, rank=rank, size=3)
        assert as_json("report", run.write(tmp_path))["whole_command"]["marks"] == expected


def test_a_main_thread_that_returns_to_a_program_counts_once(tmp_path):
    run = Run()
    for image, (name, how) in enumerate([("sh", "exec"), ("env", "exec"), ("sh", "exit")]):
        run.process(name, image=image).main({"cpu_ns": MS}, name).exit(how=how)
    document = as_json("report", run.write(tmp_path))
    shell = by_name(document["rows"])["sh"]
    assert (shell["threads"], shell["counts"]["cpu_ns"]) == (1, 2 * MS)
    assert document["total"]["threads"] == 1


def test_marks_reach_every_format(tmp_path):
    run = Run()
    process = run.process(events=["E", "F"], metrics={"ratio": "E / F"})
    process.thread("w0", cpu(1, E=400, F=10),
                   estimated={"E": {"raw": 100, "enabled_ns": 1000, "running_ns": 250}})
    process.thread("w1", cpu(1, E=100, F=None), missing={"F": "out of descriptors"}).exit()
    run.write(tmp_path)
    document = as_json("report", tmp_path)
    for row in document["rows"][0], document["total"]:
        assert row["marks"] == {"E": ["estimated"], "F": ["partial"],
                                "ratio": ["estimated", "partial"]}
        assert row["coverage"]["E"] == 0.25
    row, = as_csv("report", tmp_path)
    assert (row["estimated"], row["partial"], row["incomplete"]) == ("E ratio", "F ratio", "")
    assert [r["F"] for r in as_csv("report", tmp_path, "--by", "thread")] == ["10", ""]
    table = threadstat("report", tmp_path).stdout
    assert cells(table, "total")[-3:] == ["~500", "10*", "~50.0*"]
    assert "E 25.0%" in table and "No count of F in 1 of 2 threads: out of descriptors" in table
    assert "~ estimated" in table and "* partial" in table


def test_missing_events_share_a_line(tmp_path):
    events = [{"name": name, "source": None, "missing": why}
              for name, why in (("A", "no PMU"), ("B", "unknown"), ("C", "no PMU"))]
    record_of(tmp_path, ("w", cpu(1, A=None, B=None, C=None)), events=events)
    assert findings(as_json("report", tmp_path), "missing") == [
        "No count of A, C: no PMU", "No count of B: unknown"]


def test_accounts_and_lost_lines(tmp_path):
    run = Run()
    for pid in 10, 11:
        run.process(f"p{pid}", pid=pid).main(cpu(10), f"p{pid}").exit(
            startup=cpu(1), overhead=cpu(2), unattributed=cpu(3), warnings=["mismatched end"],
            **({"excluded": cpu(5), "lost_lines": 3} if pid == 11 else {}))
    run.command(cpu(40, wall_ns=SECOND))
    run.write(tmp_path)
    table = threadstat("report", tmp_path).stdout
    assert [cells(table, label)[0] for label in (
        "+ startup", "+ overhead", "+ excluded", "+ unattributed", "whole command")] == [
            "2.00ms", "4.00ms", "5.00ms", "6.00ms", "40.0ms"]
    assert [cells(table, label)[1] for label in ("p10", "p11", "total")] == [
        "10.0ms", "10.0ms+", "20.0ms+"]
    assert "3 lines could not be written" in table and table.count("mismatched end") == 1


def test_a_command_that_was_not_measured(tmp_path):
    run = Run()
    run.command(cpu(900, wall_ns=SECOND, minor_faults=77), unmeasured="app is statically linked")
    run.write(tmp_path)
    table = threadstat("report", tmp_path).stdout
    assert cells(table, "whole command") == ["900ms", "1.00s", "77"]
    assert "app is statically linked" in table
    document = as_json("report", tmp_path)
    assert document["total"] is None and document["whole_command"]["counts"]["minor_faults"] == 77


def test_a_killed_thread_has_its_last_samples(tmp_path):
    run = Run()
    process = run.process(interval_ns=100 * MS)
    process.sample("app", 10, 100 * MS, cpu(5, minor_faults=7))
    process.sample("done", 11, 100 * MS, cpu(1, minor_faults=1))
    process.thread("done", cpu(2, minor_faults=2), tid=11)
    process.sample("app", 10, 200 * MS, cpu(9))
    run.write(tmp_path)
    document = as_json("report", tmp_path)
    rows = by_name(document["rows"])
    assert (rows["app"]["counts"]["cpu_ns"], rows["app"]["counts"]["minor_faults"]) == (9 * MS, 7)
    assert rows["app"]["marks"] == {"cpu_ns": ["incomplete"], "minor_faults": ["incomplete"]}
    assert (rows["done"]["counts"]["cpu_ns"], rows["done"]["marks"]) == (2 * MS, {})
    assert document["total"]["marks"]["cpu_ns"] == ["incomplete"]
    assert findings(document, "unfinished")


def test_a_killed_process_without_samples_has_no_counts(tmp_path):
    run = Run()
    run.process().thread("worker", cpu(5))
    run.write(tmp_path)
    document = as_json("report", tmp_path)
    assert by_name(document["rows"])["app"]["counts"]["cpu_ns"] is None
    assert document["total"]["marks"]["cpu_ns"] == ["partial", "incomplete"]
