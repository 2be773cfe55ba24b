"""Totals and times that must not pass for more than the record supports."""

import pytest

from records import (MS, SECOND, Run, as_csv, as_json, by_name, cells, cpu, findings, record_of,
                     threadstat)

RUNNING = {"running_pct": "100 * cpu_ns / wall_ns"}


def with_accounts(directory, thread_ms=100, faults=10, **accounts):
    run = Run()
    accounts = {"startup": cpu(1, minor_faults=90)} | accounts
    run.process(events=["ins"]).main(cpu(thread_ms, minor_faults=faults, ins=5)).exit(**accounts)
    run.write(directory)
    return directory


@pytest.mark.parametrize("accounts, cause", [
    ({"startup": cpu(260)}, "constructors"),
    ({"unattributed": cpu(60)}, "unseen"),
    ({"unattributed": cpu(8, minor_faults=20_000)}, "page faults"),
    ({"unattributed": cpu(8, minor_faults=20)}, None),
    ({"excluded": cpu(500)}, None),
])
def test_event_totals_are_incomplete_where_much_is_in_no_row(tmp_path, accounts, cause):
    document = as_json("report", with_accounts(tmp_path, **accounts))
    assert document["total"]["marks"] == ({"ins": ["incomplete"]} if cause else {})
    assert document["rows"][0]["marks"] == {}
    assert [cause in text for text in findings(document, "unrecorded_time")] == [True] * bool(cause)


def test_a_gate_judges_the_work_in_no_row(tmp_path):
    old = with_accounts(tmp_path / "old")
    new = with_accounts(tmp_path / "new", thread_ms=99, startup=cpu(260))
    threadstat("diff", old, new, "--fail-if", "cpu_ns>5%", status=1)
    threadstat("diff", old, new, "--fail-if", "ins>5%", status=2)


def test_the_normal_cost_of_many_programs_and_threads_is_no_loss(tmp_path):
    run = Run()
    for pid in range(100, 300):
        run.process(pid=pid, events=["ins"]).main(cpu(1, ins=5)).exit(startup=cpu(1))
    assert as_json("report", run.write(tmp_path))["total"]["marks"] == {}


@pytest.mark.parametrize("whole_ms, is_found", [(1000, True), (6000, False)])
def test_no_finding_that_lost_work_could_overturn(tmp_path, whole_ms, is_found):
    run = Run()
    run.process("pgbench").thread("client", cpu(820)).main(cpu(180), "pgbench").exit()
    run.command(cpu(whole_ms, wall_ns=SECOND))
    assert bool(findings(as_json("report", run.write(tmp_path)), "dominant_thread")) == is_found


def test_no_finding_about_shares_after_an_exec_that_was_not_measured(tmp_path):
    run = Run()
    run.process("pgbench").thread("client", cpu(820)).main(cpu(180), "pgbench").exit()
    run.process("runuser", pid=11, ppid=10).main(cpu(1), "runuser").exit(how="exec")
    assert not findings(as_json("report", run.write(tmp_path)), "dominant_thread")


@pytest.mark.parametrize("threads_ms, word", [([50, 50], None), ([50], "less"), ([50] * 3, "more")])
def test_thread_lines_are_checked_against_their_exit_line(tmp_path, threads_ms, word):
    run = Run()
    process = run.process()
    for ms in threads_ms:
        process.thread("w", cpu(ms))
    process.exit(total=cpu(101), startup=cpu(1))
    document = as_json("report", run.write(tmp_path))
    assert document["run"]["complete"] == (not word)
    assert document["rows"][0]["marks"] == ({"cpu_ns": ["incomplete"]} if word else {})
    assert [f"50.0ms {word}" in text for text in findings(document, "contradiction")] == (
        [True] * bool(word))


@pytest.mark.parametrize("sign_of_life", ["command", "sample"])
def test_a_hung_thread_lives_as_long_as_its_program(tmp_path, sign_of_life):
    run = Run()
    process = run.process(interval_ns=20 * MS, metrics=RUNNING)
    process.sample("app", 10, 160 * MS, cpu(90, wall_ns=160 * MS))
    if sign_of_life == "command":
        run.command(cpu(90, wall_ns=SECOND), how="signal", signal=9)
    else:
        process.sample("timer", 11, SECOND, cpu(0, wall_ns=SECOND))
    record = run.write(tmp_path)
    row = by_name(as_json("report", record)["rows"])["app"]
    assert (row["counts"]["wall_ns"], row["metrics"]["running_pct"]) == (SECOND, 9)
    assert cells(threadstat("report", record, "-c", "running_pct").stdout, "app")[-1] == "9.00?"
    last = by_name(as_json("report", record, "--last", "500ms")["rows"])["app"]
    assert (last["counts"]["wall_ns"], last["counts"]["cpu_ns"]) == (500 * MS, 0)


def test_elapsed_time_is_the_commands_whatever_outlives_it(tmp_path):
    run = Run()
    run.process().main(cpu(1)).exit()
    daemon = run.process("daemon", pid=11, ppid=10)
    run.command(cpu(1, wall_ns=SECOND))
    before = as_json("report", run.write(tmp_path))["run"]["elapsed_ns"]
    daemon.main(cpu(4500), "daemon", time_ns=9 * SECOND).exit(time_ns=9 * SECOND)
    record = run.write(tmp_path)
    assert as_json("report", record)["run"]["elapsed_ns"] == before == SECOND
    assert "0.500 cores busy" in threadstat("report", record).stdout


@pytest.mark.parametrize("options", [
    *(["--by", by] for by in ("name", "thread", "process", "program")),
    ["--by", "thread", "--top", "2"]])
def test_the_rows_threads_add_up_after_exec(tmp_path, options):
    run = Run()
    for pid in 10, 11:
        run.process("sh", pid=pid).main(cpu(pid), "sh").exit(how="exec")
        run.process("cc", pid=pid).thread("w", cpu(1)).main(cpu(2), "cc").exit()
    document = as_json("report", run.write(tmp_path), *options)
    rows = document["rows"] + [document["rest"] or {"threads": 0}]
    assert sum(row["threads"] for row in rows) == document["total"]["threads"] == 4


@pytest.mark.parametrize("names, roles", [
    (["pool-1-thread-1", "pool-1-thread-2", "pool-2-thread-1"],
     {"pool-1-thread-*", "pool-2-thread-*"}),
    (["http-nio-8080-e", "http-nio-9090-e"], {"http-nio-8080-e", "http-nio-9090-e"}),
    (["pool-10-thread-", "pool-11-thread-"], {"pool-10-thread-", "pool-11-thread-"}),
    (["Thread-1 (worke", "Thread-2 (worke"], {"Thread-* (worke"}),
    (["0-io", "1-io", "C1 Compiler"], {"*-io", "C1 Compiler"}),
])
def test_pools_are_roles_of_their_own(tmp_path, names, roles):
    record_of(tmp_path, *[(name, cpu(1)) for name in names])
    assert {row["role"] for row in as_json("report", tmp_path)["rows"]} == roles


def test_a_default_event_that_the_machine_lacks_is_only_a_note(tmp_path):
    for group, level in ("default", "note"), ("ipc", "warning"):
        event = {"name": "ins", "source": None, "missing": "no PMU", "group": group}
        record = record_of(tmp_path / group, ("w", cpu(1, ins=None)), events=[event])
        assert [finding["level"] for finding in as_json("report", record)["findings"]] == [level]


def test_csv_of_a_series_has_every_repeat(tmp_path):
    for repeat in 1, 2, 3:
        run = Run(f"r{repeat}")
        run.process().main(cpu(repeat)).exit()
        run.command({"wall_ns": repeat * SECOND}, series="s", repeat=repeat)
        run.write(tmp_path)
    rows = as_csv("report", tmp_path)
    assert [(row["run"], row["elapsed_ns"], row["cpu_ns"]) for row in rows] == [
        (f"r{n}", str(n * SECOND), str(n * MS)) for n in (1, 2, 3)]


def family(**child_exit):
    """A shell that waited for 300 ms of children, of which one with 50 ms left lines."""
    run = Run()
    shell = run.process("sh", events=["ins"])
    run.process("ok", pid=11, ppid=10).main(cpu(50, ins=5), "ok").exit(**child_exit)
    shell.line("unmeasured", child=12, time_ns=MS, program="/opt/lost", reason="has no LD_PRELOAD")
    shell.main(cpu(1, ins=1), "sh").exit(startup=cpu(0), children=cpu(300))
    return run


def test_a_lost_child_is_named_and_counted_by_its_parents_figures(tmp_path):
    document = as_json("report", family().write(tmp_path))
    assert document["total"]["marks"] == {"cpu_ns": ["incomplete"], "ins": ["incomplete"]}
    assert document["whole_command"]["counts"]["cpu_ns"] == 301 * MS
    assert "0.301 cores busy" in threadstat("report", tmp_path).stdout
    assert findings(document, "lost_program") == ["Not measured: /opt/lost has no LD_PRELOAD"]
    assert findings(document, "unrecorded_time")[0].startswith("250ms")


def test_a_child_is_not_lost_if_the_watcher_counted_it(tmp_path):
    run = family()
    run.process("lost", pid=12, ppid=10, collector="outside").main(cpu(250, ins=9), "lost").exit()
    document = as_json("report", run.write(tmp_path))
    assert (document["total"]["marks"], document["run"]["complete"]) == ({}, True)
    assert not findings(document, "lost_program")


def test_a_daemon_does_not_hide_a_lost_child(tmp_path):
    run = family()
    daemon = run.process("daemon", pid=13, ppid=10)
    daemon.main(cpu(400, ins=1), "daemon", time_ns=5 * SECOND).exit(time_ns=5 * SECOND)
    [text] = findings(as_json("report", run.write(tmp_path)), "unrecorded_time")
    assert text.startswith("250ms")


def test_a_record_joined_to_its_own_copy_counts_once(tmp_path):
    path = family().write(tmp_path)
    once = as_json("report", path)["total"]
    path.write_text(2 * path.read_text())
    assert as_json("report", path)["total"] == once


@pytest.mark.parametrize("out_of_reach", [True, False])
def test_a_small_lost_program_marks_the_totals_only_if_it_hides_its_daemons(tmp_path, out_of_reach):
    run = Run()
    shell = run.process("sh").line("unmeasured", child=12, time_ns=MS, program="pg_ctl",
                                   reason="is lost", out_of_reach=out_of_reach)
    shell.main(cpu(200), "sh").exit(startup=cpu(1), children=cpu(2))
    document = as_json("report", run.write(tmp_path))
    assert bool(document["total"]["marks"]) == out_of_reach and findings(document, "lost_program")


def test_the_children_of_a_watched_child_are_not_lost_either(tmp_path):
    run = family()
    for pid, ppid, ms in (12, 10, 10), (13, 12, 240):
        run.process("db", pid=pid, ppid=ppid, collector="outside").main(cpu(ms, ins=9), "db").exit()
    assert as_json("report", run.write(tmp_path))["run"]["complete"]
