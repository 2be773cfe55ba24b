"""Which sums are marked when a record lacks something, and that no rule passes on them."""

import json

import pytest

from records import MS, Run, as_json, by_name, threadstat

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
    for name, how in ("sh", "exec"), ("env", "exec"), ("sh", "exit"):
        run.process(name).main({"cpu_ns": MS}, name).exit(how=how)
    document = as_json("report", run.write(tmp_path))
    shell = by_name(document["rows"])["sh"]
    assert (shell["threads"], shell["counts"]["cpu_ns"]) == (1, 2 * MS)
    assert document["total"]["threads"] == 1
