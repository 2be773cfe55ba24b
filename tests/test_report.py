"""`threadstat report` on records whose counts are chosen, so that every number can be checked."""

import os
import random

import pytest

from records import (MS, ORIGIN, SECOND, Run, as_csv, as_json, by_name, cells, findings,
                     threadstat)
from terminals import shown_on_terminal
from timed_records import letters

ANALYSED = {"dominant_thread", "uneven_role", "uneven_ranks", "waiting_for_core", "uneven_region"}


def cpu(ms, **others):
    return {"cpu_ns": ms * MS} | others


def record_of(directory, *threads, **process_fields):
    """One finished process with these (name, counts) threads."""
    run = Run()
    process = run.process(**process_fields)
    for name, counts in threads:
        process.thread(name, counts)
    process.exit()
    run.write(directory)
    return directory


@pytest.fixture
def jvm(tmp_path):
    threads = [(f"GC Thread#{n}", cpu(10 * (n + 1), minor_faults=100 - n)) for n in range(8)]
    return record_of(tmp_path, *threads, ("C1 Compiler", cpu(15, minor_faults=1)),
                     ("C2 Compiler", cpu(25, minor_faults=5000)))


@pytest.fixture
def build(tmp_path):
    """make runs sh, which execs cc, which runs cc1; then make runs ld under sh's old pid."""
    run = Run()
    make = run.process("make", pid=10)
    run.process("make", pid=11, ppid=10).main(cpu(1), "make").exit(how="exec")
    cc = run.process("cc", pid=11, ppid=10, image=1, command=["cc", "-c", "a b.c"])
    run.process("cc1", pid=12, ppid=11).main(cpu(500), "cc1").exit()
    cc.main(cpu(2), "cc").exit()
    run.process("ld", pid=11, key="11-b", ppid=10).main(cpu(90), "ld").exit(how="signal", signal=11)
    make.main(cpu(7), "make").exit(status=2)
    run.write(tmp_path)
    return tmp_path


def test_threads_fold_into_roles(jvm):
    rows = as_json("report", jvm)["rows"]
    assert [row["name"] for row in rows] == ["GC Thread#0..7", "C2 Compiler", "C1 Compiler"]
    gc = rows[0]
    assert (gc["role"], gc["threads"], gc["counts"]["cpu_ns"]) == ("GC Thread#*", 8, 360 * MS)
    assert (gc["share"], gc["min"], gc["mean"], gc["max"]) == (0.9, 10 * MS, 45 * MS, 80 * MS)
    assert gc["max_over_mean"] == pytest.approx(80 / 45)
    assert gc["marks"] == {}
    assert cells(threadstat("report", jvm).stdout, "GC Thread#0..7") == [
        "8", "360ms", "90.0%", "10.0ms", "45.0ms", "80.0ms", "1.78", "772"]


@pytest.mark.parametrize("names, label", [
    (["pool-1-thread-3", "pool-2-thread-1"], "pool-1..2-thread-1..3"),
    (["w07", "w10", "w08"], "w07..10"),
    (["a*1", "a*2"], "a*1..2"),
    (["solo-5"], "solo-5"),
])
def test_a_role_is_labelled_with_its_numbers(tmp_path, names, label):
    record_of(tmp_path, *[(name, cpu(1)) for name in names])
    assert [row["name"] for row in as_json("report", tmp_path)["rows"]] == [label]


@pytest.mark.parametrize("options, expected", [
    (["--sort", "faults"], ["C2 Compiler", "GC Thread#0..7", "C1 Compiler"]),
    (["--sort", "NAME"], ["C1 Compiler", "C2 Compiler", "GC Thread#0..7"]),
    (["--reverse", "--top", "1"], ["C1 Compiler"]),
    (["--by", "thread", "--top", "2"], ["GC Thread#7", "GC Thread#6"]),
    (["--filter", "compiler"], ["C2 Compiler", "C1 Compiler"]),
    (["--filter", "name=GC*[23]"], ["GC Thread#2..3"]),
    (["--filter", "C*", "--filter", "tid=10009"], ["C1 Compiler"]),
    (["--filter", "program=other"], []),
    (["-m", "f = minor_faults / cpu_ns", "--sort", "f", "--top", "1"], ["C2 Compiler"]),
])
def test_sorting_and_filtering(jvm, options, expected):
    assert [row["name"] for row in as_json("report", jvm, *options)["rows"]] == expected


def test_the_top_threads_and_the_rest_add_up(tmp_path):
    times = random.Random(1).sample(range(1, 10**6), 5000)
    record_of(tmp_path, *[(f"t{n}", {"cpu_ns": n}) for n in times])
    document = as_json("report", tmp_path, "--by", "thread", "--top", "3")
    times.sort(reverse=True)
    assert [row["counts"]["cpu_ns"] for row in document["rows"]] == times[:3]
    assert document["rows_left_out"] == document["rest"]["threads"] == 4997
    assert document["rest"]["counts"]["cpu_ns"] == sum(times[3:])
    assert document["total"]["counts"]["cpu_ns"] == sum(times)


def test_processes_survive_exec_and_pid_reuse(build):
    rows = as_json("report", build, "--by", "process")["rows"]
    assert [(r["name"], r["pid"], r["threads"], r["counts"]["cpu_ns"] // MS) for r in rows] == [
        ("make", 10, 1, 7), ("cc", 11, 1, 3), ("cc1", 12, 1, 500), ("ld", 11, 1, 90)]
    assert (rows[1]["command"], rows[0]["status"], rows[3]["signal"]) == ("cc -c 'a b.c'", 2, 11)
    programs = by_name(as_json("report", build, "--by", "program")["rows"])
    assert (programs["make"]["counts"]["cpu_ns"], programs["cc"]["threads"]) == (8 * MS, 1)


def test_the_process_tree(build):
    lines = threadstat("report", build, "--by", "process").stdout.splitlines()
    assert lines[1].startswith("exit 2 after 1.00s, 4 threads, 4 processes")
    assert [line[:8].rstrip() for line in lines[4:9]] == [
        "make", "├ cc", "│ └ cc1", "└ ld", "total"]
    assert "signal 11" in lines[7]


def test_a_deep_tree_keeps_the_ancestors_of_its_busiest(tmp_path):
    run = Run()
    for pid in range(2, 60):
        run.process(f"p{pid}", pid=pid, ppid=pid - 1).main(cpu(pid), f"p{pid}").exit()
    run.write(tmp_path)
    table = threadstat("report", tmp_path, "--by", "process").stdout
    assert "more)" not in table and "└ p59" in table


def test_ranks_and_hosts(tmp_path):
    for host in range(2):
        run = Run(host=f"n{host}", origin=ORIGIN + host * MS)
        for rank in (2 * host, 2 * host + 1):
            run.process(pid=10 + rank % 2, rank=rank, size=4).main(
                cpu(500 if rank == 3 else 100)).exit()
        run.write(tmp_path)
    document = as_json("report", tmp_path, "--by", "rank")
    assert [(r["rank"], r["host"]) for r in document["rows"]] == [
        (3, "n1"), (0, "n0"), (1, "n0"), (2, "n1")]
    assert findings(document, "uneven_ranks") == [
        "Rank 3 on n1 has 500ms of CPU time, 2.5 times the mean of 4 ranks."]
    assert "mean 200ms, max 500ms (3)" in threadstat("report", tmp_path, "--by", "rank").stdout
    assert [r["cpu_ns"] for r in as_csv("report", tmp_path, "--by", "host")] == [
        "600000000", "200000000"]
    one_host = as_json("report", tmp_path / "r1.n0.jsonl")
    assert "2 of the 4 ranks" in findings(one_host, "absent_ranks")[0]
    assert one_host["total"]["marks"]["cpu_ns"] == ["incomplete"]


def test_a_metric_comes_from_summed_counts(tmp_path):
    record_of(tmp_path, ("a", {"I": 900, "C": 100}), ("b", {"I": 100, "C": 900}),
              ("idle", {"I": 0, "C": 0}), events=["I", "C"], metrics={"ipc": "I / C"})
    (tmp_path / "more.ini").write_text("[metrics]\ncpi = C / I\n")
    document = as_json("report", tmp_path, "-m", "twice = 2 * I", "--config", tmp_path / "more.ini")
    total = document["total"]["metrics"]
    assert (total["ipc"], total["twice"], total["cpi"]) == (1, 2000, 1)
    rows = by_name(document["rows"])
    assert (rows["a"]["metrics"]["ipc"], rows["idle"]["metrics"]["ipc"]) == (9, None)


def test_counts_stay_exact_or_go_missing(tmp_path):
    record_of(tmp_path, ("a", {"big": 2**62 + 1, "over": 2**63 - 1}), ("b", {"big": 2, "over": 1}))
    document = as_json("report", tmp_path)
    assert document["total"]["counts"]["big"] == 2**62 + 3
    assert document["total"]["counts"]["over"] is None and findings(document, "overflow")
    assert by_name(as_csv("report", tmp_path))["a"]["over"] == str(2**63 - 1)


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


def test_events_of_a_process_are_never_summed(tmp_path):
    run = Run()
    for pid in 10, 11:
        run.process(pid=pid, events=[{"name": "joules", "source": "papi", "scope": "process"}]
                    ).main(cpu(1)).exit(counts={"joules": 700 + pid})
    run.write(tmp_path)
    document = as_json("report", tmp_path)
    assert [(e["pid"], e["count"]) for e in document["process_events"]] == [(10, 710), (11, 711)]
    assert "joules" not in document["total"]["counts"]
    table = threadstat("report", tmp_path).stdout
    assert cells(table, "app (pid 11)") == ["711"] and "1421" not in table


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


def test_a_failed_exec_counts_nothing_twice(tmp_path):
    run = Run()
    process = run.process()
    process.line("undone", tid=10, name="r", calls=1, counts=cpu(1))
    process.sample("app", 10, 100 * MS, cpu(5)).line("undo", how="exec", startup=cpu(1))
    process.main(cpu(8)).exit(startup=cpu(1))
    run.write(tmp_path)
    document = as_json("report", tmp_path)
    assert (document["total"]["threads"], document["total"]["counts"]["cpu_ns"]) == (1, 8 * MS)
    assert document["accounts"]["startup"]["counts"]["cpu_ns"] == MS and not document["regions"]


@pytest.fixture
def phases(tmp_path):
    """A thread works until 200 ms, sleeps, and works again from 900 ms."""
    run = Run()
    process = run.process(interval_ns=100 * MS)
    for ms, used in (100, 100), (200, 200):
        process.sample("busy", 11, ms * MS, cpu(used, wall_ns=ms * MS))
    process.thread("brief", cpu(7, wall_ns=20 * MS), start_ns=310 * MS, time_ns=330 * MS)
    process.thread("busy", cpu(300, wall_ns=SECOND), tid=11).exit()
    run.write(tmp_path)
    return tmp_path


@pytest.mark.parametrize("window, busy_ms, estimated, has_brief", [
    (["--from", "100ms", "--to", "200ms"], 100, False, False),
    (["--to", "150ms"], 150, True, False),
    (["--from", "200ms"], 100, False, True),
    (["--from", "300ms", "--to", "800ms"], 0, True, True),
    (["--from", "950ms", "--to", "1h"], 50, True, False),
])
def test_a_window(phases, window, busy_ms, estimated, has_brief):
    rows = by_name(as_json("report", phases, *window)["rows"])
    assert rows["busy"]["counts"]["cpu_ns"] == busy_ms * MS
    assert rows["busy"]["marks"] == ({"cpu_ns": ["estimated"]} if estimated else {})
    assert ("brief" in rows) == has_brief


def test_a_window_without_samples_does_not_guess(tmp_path):
    run = Run()
    process = run.process().thread("inside", cpu(7), start_ns=300 * MS, time_ns=400 * MS)
    process.main(cpu(900, wall_ns=SECOND, major_faults=0)).exit()
    run.write(tmp_path)
    document = as_json("report", tmp_path, "--from", "200ms", "--to", "500ms")
    rows = by_name(document["rows"])
    across = rows["app"]["counts"]
    assert (across["cpu_ns"], across["wall_ns"], across["major_faults"]) == (None, 300 * MS, 0)
    assert (rows["inside"]["counts"]["cpu_ns"], rows["inside"]["marks"]) == (7 * MS, {})
    assert document["total"]["marks"]["cpu_ns"] == ["partial"]
    assert "--interval" in findings(document, "window_edge")[0]


def test_regions_and_their_imbalance(tmp_path):
    run = Run()
    process = run.process()
    for tid, work in (10, 100), (11, 300):
        for half in range(2):
            process.region("heat", tid, cpu(work // 2, wall_ns=work * MS // 2), calls=5,
                           kind="openmp", wait={"wall_ns": (300 - work) * MS // 2})
        process.region("tiny", tid, cpu(1, wall_ns=MS), calls=1000, measured_calls=10)
        process.region("open", tid, cpu(1), unclosed=True).thread(f"w{tid}", cpu(310), tid=tid)
    process.exit()
    run.write(tmp_path)
    document = as_json("report", tmp_path, "--by", "region")
    rows = by_name(document["rows"])
    heat = rows["heat"]
    assert (heat["threads"], heat["calls"], heat["max_over_mean"]) == (2, 20, 1.5)
    assert (heat["wait_ns"], heat["saving_ns"], heat["min"]) == (200 * MS, 100 * MS, 100 * MS)
    assert "would save about 100ms, 10.0% of the run" in findings(document, "uneven_region")[0]
    assert rows["tiny"]["marks"]["cpu_ns"] == ["estimated"]
    assert rows["tiny"]["coverage"]["cpu_ns"] == 0.01
    assert rows["open"]["unclosed"] and findings(document, "unclosed_region")
    assert cells(threadstat("report", tmp_path).stdout, "heat")[-3:] == ["1.50", "200ms", "100ms"]
    one, = as_csv("report", tmp_path, "-b", "region", "--filter", "heat", "--filter", "tid=11")
    assert one["cpu_ns"] == str(300 * MS)


@pytest.mark.parametrize("threads, expected", [
    ([("a", cpu(900)), ("b", cpu(50)), ("c", cpu(50))], {"dominant_thread"}),
    ([("a", cpu(9)), ("b", cpu(1))], set()),
    ([("a", cpu(900)), ("b", cpu(50)), ("c", {"cpu_ns": None})], set()),
    ([("a", cpu(520)), ("b", cpu(470)), ("idle", cpu(10))], set()),
    ([(f"w{n}", cpu(100 + 200 * (n == 0))) for n in range(6)], {"uneven_role"}),
    ([(name, cpu(500, run_queue_ns=400 * MS)) for name in "ab"], {"waiting_for_core"}),
])
def test_findings_need_counts_that_support_them(tmp_path, threads, expected):
    document = as_json("report", record_of(tmp_path, *threads))
    assert {finding["kind"] for finding in document["findings"]} & ANALYSED == expected


@pytest.mark.parametrize("one_file", [False, True])
def test_runs_are_never_summed(tmp_path, one_file):
    for age, name in enumerate(["alpha", "beta"]):
        run = Run(name, origin=ORIGIN - age * SECOND)
        run.process().main(cpu(10 + age)).exit()
        with open(tmp_path / ("all.jsonl" if one_file else f"{name}.n1.jsonl"), "a") as file:
            file.write(run.text())
    newest = as_json("report", tmp_path)
    assert (newest["run"]["id"], newest["total"]["counts"]["cpu_ns"]) == ("alpha", 10 * MS)
    assert "2 runs" in findings(newest, "other_runs")[0]
    assert as_json("report", tmp_path, "--run", "bet")["total"]["counts"]["cpu_ns"] == 11 * MS
    assert "more than one run" in threadstat("report", tmp_path, "--run", "a", status=2).stderr
    assert "beta" in threadstat("report", tmp_path, "--list-runs").stdout


def test_a_series_shows_its_last_run_and_the_variation(tmp_path):
    for repeat, ms in enumerate([90, 110, 100], 1):
        run = Run(f"r{repeat}", origin=ORIGIN + repeat * SECOND)
        run.process().main(cpu(ms)).exit()
        run.command(series="s", repeat=repeat)
        run.write(tmp_path)
    table = threadstat("report", tmp_path).stdout
    assert "the last of 3 runs" in table and cells(table, "total")[1] == "100ms"
    assert cells(table, "cpu") == ["100ms", "±10.0%", "90.0ms", "110ms"]
    assert by_name(as_json("report", tmp_path)["repeats"])["cpu_ns"]["std_dev"] == 10 * MS


def test_the_newest_record_is_the_default(tmp_path):
    for age, name in enumerate(["b", "c", "a"]):
        directory = record_of(tmp_path / f"threadstat.app.{name}", (name, cpu(1)))
        os.utime(directory, (1000 - age, 1000 - age))
    (tmp_path / "threadstat.ini").write_text("")
    (tmp_path / "training.jsonl").write_text("{}\n")
    assert as_json("report", cwd=tmp_path)["rows"][0]["name"] == "b"


def test_names_stay_text(tmp_path):
    names = ["\x1b[2J\x9b", "=cmd|'x'!A", " @SUM(B)", 'a,"b"\nc', "</script>", "线程é", "\u202eevil"]
    record_of(tmp_path, *[(name, cpu(1)) for name in names], command=names)
    outputs = [threadstat("report", tmp_path, "-f", form).stdout
               for form in ("table", "csv", "json")]
    assert not any(bad in output for output in outputs for bad in "\x1b\x9b")
    assert set(by_name(as_json("report", tmp_path)["rows"])) == set(names)
    assert set(by_name(as_csv("report", tmp_path))) == {
        "?[2J?", "'=cmd|'x'!A", "' @SUM(B)", 'a,"b"?c', "</script>", "线程é", "?evil"}


@pytest.mark.parametrize("by", ["thread", "name", "process", "program", "rank", "host", "region"])
def test_many_events_and_long_names_fit_100_columns(tmp_path, by):
    events = {f"perf::A_RATHER_LONG_EVENT:{n}": 10**n for n in range(12)}
    run = Run(host="h" * 60)
    process = run.process("p" * 200, events=events, rank=0, command=["x" * 300])
    process.region("r" * 300, 10, cpu(1) | events).main(cpu(1) | events, "p" * 15).exit()
    run.write(tmp_path)
    table = threadstat("report", "--by", by, cwd=tmp_path).stdout
    assert max(map(len, table.splitlines())) <= 100 and all(name in table for name in events)


def test_colour_only_shown_on_terminal(jvm):
    assert b"\x1b[1m" in shown_on_terminal("report", jvm)
    assert b"\x1b" not in shown_on_terminal("report", jvm, NO_COLOR="1")
    assert b"\x1b" not in shown_on_terminal("report", jvm, TERM="dumb")


@pytest.mark.parametrize("options, message", [
    (["--by", "core"], "--by takes thread, name"),
    (["--sort", "cpu_sn"], "did you mean 'cpu_ns'"),
    (["--columns", "cpu,PAPI_L1_DCM"], "has no 'PAPI_L1_DCM'"),
    (["--top", "0"], "whole number"),
    (["--tpo", "1"], "--tpo"),
    (["--metric", "x = (cpu_ns"], "position"),
    (["--metric", "x = nothing / 2"], "has no 'nothing'"),
    (["--metric", "cpu_ns = 1"], "a count has that name"),
    (["--from", "2s", "--to", "1s"], "later than"),
    (["--from", "soon"], "takes a time"),
    (["--by", "region", "--to", "1s"], "whole run"),
    (["--output", "/dev/full"], "No space left"),
    (["--run"], "needs a value"),
])
def test_mistakes_are_named(jvm, options, message):
    done = threadstat("report", jvm, *options, status=2)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("order", [[], ["-r"], ["-s", "name"], ["-s", "INS", "-r"], ["-s", "rate"]])
def test_a_list_of_all_threads_agrees_with_a_top_list(tmp_path, order):
    """The two are kept in different ways."""
    chance = random.Random(1)
    run = Run()
    for pid in (10, 20):
        process = run.process(pid=pid, events=["INS"], metrics={"rate": "INS / cpu_ns"})
        for number in range(100):
            counts = {"cpu_ns": chance.choice([0, 1, 126, 128, 2**40]),
                      "INS": chance.choice([None, -5, 0, 7, 2**50])}
            scaled = {"INS": {"raw": 1, "enabled_ns": 4, "running_ns": 1}} if number % 3 else {}
            process.thread(f"w{number % 7}", counts, start_ns=number, estimated=scaled)
        process.sample("unfinished", 5, MS, {"cpu_ns": 9})
    options = ["report", run.write(tmp_path), "--by", "thread", *order]
    assert as_json(*options) == as_json(*options, "--top", 1000)


@pytest.mark.parametrize("command, file", [
    (["cc1", "-MD", "a.c.d", "-DNAME=b.c", "src/a.c", "-dumpbase", "a.c.c"], "src/a.c"),
    (["as", "-o", "a.o", "/tmp/cc1234.s"], "a.o"),
    (["cc", "-o", "made.c", "-E", "my source.cpp"], "my source.cpp"),
    (["sh", "-c", "cd src && cc -c a.c"], None),
    (["build.sh"], None),
])
def test_the_file_of_a_command(tmp_path, command, file):
    run = Run()
    run.process(command=command).main({"cpu_ns": MS}).exit()
    assert as_json("report", run.write(tmp_path), "--by", "process")["rows"][0]["file"] == file


def test_a_region_with_sampled_barriers_names_no_share_of_calls(tmp_path):
    run = Run()
    run.process().region("solve", 10, {"wall_ns": MS}, kind="openmp",
                         barriers_sampled=True).main(cpu(1)).exit()
    [text] = findings(as_json("report", run.write(tmp_path)), "sampled_region")
    assert "barriers" in text and "%" not in text


@pytest.mark.parametrize("by", ["name", "thread"])
@pytest.mark.parametrize("order", [[], ["-r"], ["-s", "odd"], ["-s", "odd", "-r"]])
def test_the_top_rows_are_the_first_of_all_rows(tmp_path, by, order):
    chance = random.Random(7)
    counts = [cpu(chance.randrange(400), minor_faults=chance.randrange(9)) for _ in range(3000)]
    record_of(tmp_path, *((letters(n), each) for n, each in enumerate(counts)),
              metrics={"odd": "(cpu_ns - 2e8) / minor_faults"})
    rows = as_json("report", tmp_path, "--by", by, *order)["rows"]
    values = [row["metrics"]["odd"] if "odd" in order else row["counts"]["cpu_ns"] for row in rows]
    known = sorted((value for value in values if value is not None), reverse="-r" not in order)
    assert values[:len(known)] == known
    for top in 1, 20, 1000, 2999:
        assert as_json("report", tmp_path, "--by", by, "--top", top, *order)["rows"] == rows[:top]


def test_numbers_are_written_with_15_digits(tmp_path):
    chance = random.Random(5)
    counts = [chance.randrange(10 ** chance.randrange(1, 18)) for _ in range(500)]
    record_of(tmp_path, *(("w", {"cpu_ns": count}) for count in counts))
    for row in as_csv("report", tmp_path, "--by", "thread", "--metric", "us = cpu_ns / 1000"):
        assert row["us"] == f"{float(row['cpu_ns']) / 1000:.15g}"


def test_a_launcher_is_no_rank(tmp_path):
    run = Run()
    for rank in range(2):
        run.process("mpirun", pid=20 + rank).main(cpu(1)).exit(how="exec")
        run.process(pid=20 + rank, image=1, rank=rank, size=2).main(cpu(500)).exit()
    record = run.write(tmp_path)
    document = as_json("report", record, "--by", "rank")
    assert [row.get("rank") for row in document["rows"]] == [0, 1, None]
    assert not findings(document, "uneven_ranks")
