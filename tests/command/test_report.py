"""The rows and options of `threadstat report`, on records whose counts are chosen."""

import random

import pytest

from records import (MS, ORIGIN, Run, as_csv, as_json, by_name, cells, cpu, findings, record_of,
                     threadstat)
from terminals import shown_on_terminal
from timed_records import letters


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
    (["pool-2-thread-3", "pool-2-thread-1"], "pool-2-thread-1..3"),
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


def test_a_launcher_is_no_rank(tmp_path):
    run = Run()
    for rank in range(2):
        run.process("mpirun", pid=20 + rank).main(cpu(1)).exit(how="exec")
        run.process(pid=20 + rank, image=1, rank=rank, size=2).main(cpu(500)).exit()
    record = run.write(tmp_path)
    document = as_json("report", record, "--by", "rank")
    assert [row.get("rank") for row in document["rows"]] == [0, 1, None]
    assert not findings(document, "uneven_ranks")
