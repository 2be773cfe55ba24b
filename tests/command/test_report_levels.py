"""The parts of threads in a report: regions, MPI calls and sampled functions, at two levels."""

import pytest

from records import (MS, ORIGIN, SECOND, Run, as_csv, as_json, by_name, cells, cpu, findings,
                     threadstat)


def timed(ms):
    return cpu(ms, wall_ns=ms * MS)


@pytest.fixture
def job(tmp_path):
    """Two ranks of two threads. Each has 500 ms, of which a known part is in regions."""
    run = Run()
    for rank in range(2):
        process = run.process(pid=10 + rank, rank=rank, size=2)
        for worker in range(2):
            tid, work = 100 + 10 * rank + worker, 100 + 100 * worker + 200 * rank * worker
            process.region("solve", tid, timed(work), kind="openmp", wait={"wall_ns": 0})
            process.region("io", tid, timed(30)).region("io/flush", tid, timed(20))
            process.thread(f"w{worker}", timed(500), tid=tid)
        process.exit()
    return run.write(tmp_path)


def cpu_by(rows, field="name"):
    return {row[field]: row["counts"]["cpu_ns"] // MS for row in rows}


def test_a_filter_on_a_region_holds_for_every_grouping(job):
    def report(by):
        return as_json("report", job, "--by", by, "--filter", "region=solve")
    assert cpu_by(report("rank")["rows"]) == {"0": 300, "1": 500}
    assert cpu_by(report("thread")["rows"], "tid") == {100: 100, 101: 200, 110: 100, 111: 400}
    assert report("name")["total"]["counts"]["cpu_ns"] == 800 * MS


def test_nested_regions_count_once_under_a_filter(job):
    document = as_json("report", job, "--by", "rank", "--filter", "region=io*")
    assert cpu_by(document["rows"]) == {"0": 60, "1": 60}


def test_two_levels(job):
    solve = by_name(as_json("report", job, "--by", "region,rank")["rows"])["solve"]
    assert solve["counts"]["cpu_ns"] == 800 * MS
    assert cpu_by(solve["rows"]) == {"0": 300, "1": 500}
    assert [row["share"] for row in solve["rows"]] == [5 / 8, 3 / 8]
    rank = by_name(as_json("report", job, "--by", "rank,region")["rows"])["1"]
    assert rank["counts"]["cpu_ns"] == SECOND
    assert cpu_by(rank["rows"]) == {"solve": 500, "io": 60, "io/flush": 40}
    first = as_csv("report", job, "--by", "region,thread")[0]
    assert (first["region"], first["tid"], first["cpu_ns"]) == ("solve", "111", str(400 * MS))
    table = threadstat("report", job, "--by", "region,thread").stdout
    assert cells(table, "  w1")[0] == "111" and "400ms" in cells(table, "  w1")


def test_the_late_thread_is_named(job):
    [text] = findings(as_json("report", job), "uneven_region")
    assert "w1 (tid 111, rank 1)" in text


@pytest.mark.parametrize("options, complaint", [
    (["--by", "region,function"], "does not divide a region by function"),
    (["--by", "rank,rank"], "does not divide"),
    (["--by", "rank,name,thread"], "at most two levels"),
    (["--by", "rank,"], "--by"),
    (["--by", "function", "--filter", "region=x"], "cannot be filtered"),
    (["--filter", "region=x", "--from", "1s"], "summed over the whole run"),
    (["--by", "rank,library", "--last", "1s"], "summed over the whole run"),
])
def test_levels_that_the_record_cannot_give_are_refused(job, options, complaint):
    assert complaint in threadstat("report", job, *options, status=2).stderr


def test_elapsed_time_of_a_region_counts_threads_side_by_side_once(tmp_path):
    run = Run()
    process = run.process()
    for tid, work in (11, 100), (12, 300):
        process.region("team", tid, timed(work), kind="openmp",
                       wait={"wall_ns": (300 - work) * MS}).thread("w", timed(400), tid=tid)
    for turn in range(3):
        process.region("request", 20 + turn, timed(50))
        process.thread("r", timed(60), tid=20 + turn, start_ns=turn * 100 * MS,
                       time_ns=(turn * 100 + 60) * MS)
    process.exit()
    rows = by_name(as_json("report", run.write(tmp_path))["regions"])
    assert (rows["team"]["elapsed_ns"], rows["request"]["elapsed_ns"]) == (300 * MS, 150 * MS)


def test_an_estimated_region_never_exceeds_its_thread(tmp_path):
    run = Run()
    run.process().region("tiny", 10, cpu(150), calls=1000, measured_calls=10, kind="openmp",
                         wait=cpu(50)).main(cpu(100)).exit()
    [region] = as_json("report", run.write(tmp_path))["regions"]
    assert (region["counts"]["cpu_ns"], region["wait"]["counts"]["cpu_ns"]) == (75 * MS, 25 * MS)


def test_real_time_stays_exact_where_only_counters_are_sampled(tmp_path):
    run = Run()
    run.process().region("tiny", 10, timed(50), calls=1000, measured_calls=10,
                         exact_time=True).main(timed(100)).exit()
    [region] = as_json("report", run.write(tmp_path))["regions"]
    assert region["marks"] == {"cpu_ns": ["estimated"]}


def function(name, library, ms):
    return {"name": name, "library": library, "samples": ms, "count": ms * MS}


@pytest.fixture
def profiled(tmp_path):
    """The watcher's lines come last, as they do in a real record."""
    run = Run()
    process = run.process().thread("w1", timed(500), tid=11).thread("w2", timed(300), tid=12)
    process.main(timed(4)).exit()
    for tid, functions in (
            (11, [function("solve", "app", 300), function("exp", "libm.so.6", 100),
                  function(None, "libm.so.6", 50)]),
            (12, [function("solve", "app", 200), function("solve", "plugin.so", 100)])):
        run.side_line("profile", 10, tid, event="cpu_ns", user_only=True, functions=functions)
    return run.write(tmp_path)


def test_functions_add_up_to_their_threads(profiled):
    document = as_json("report", profiled, "--by", "function")
    rows = {(row["name"], row["library"]): row for row in document["rows"]}
    assert {key: row["counts"]["cpu_ns"] // MS for key, row in rows.items()} == {
        ("solve", "app"): 500, ("solve", "plugin.so"): 100, ("exp", "libm.so.6"): 100,
        ("libm.so.6", "libm.so.6"): 50, ("[kernel]", "[kernel]"): 50,
        ("[not sampled]", "[not sampled]"): 4}
    assert rows["solve", "app"]["samples"] == 500
    assert rows["solve", "app"]["marks"]["cpu_ns"] == ["estimated"]
    assert document["total"]["counts"]["cpu_ns"] == 804 * MS


def test_libraries_and_their_functions(profiled):
    libm = by_name(as_json("report", profiled, "--by", "library,function")["rows"])["libm.so.6"]
    assert (libm["counts"]["cpu_ns"], libm["threads"]) == (150 * MS, 1)
    assert cpu_by(libm["rows"]) == {"exp": 100, "libm.so.6": 50}
    threads = as_json("report", profiled, "--by", "thread", "--filter", "function=solve")["rows"]
    assert cpu_by(threads) == {"w1": 300, "w2": 300}


def test_the_default_report_has_three_functions_of_each_busy_role(profiled):
    table = threadstat("report", profiled).stdout.partition("top functions")[2].split("\n\n")[0]
    names = [line.split()[0] for line in table.splitlines()[1:]]
    assert names == ["w1..2", "solve", "exp", "solve"]
    assert cells(table, "  solve") == ["app", "500", "~500ms", "~62.5%"]


def test_samples_go_to_the_program_that_ran_at_their_time(tmp_path):
    run = Run()
    run.process("sh").main(timed(10), "sh", time_ns=10 * MS).exit(how="exec", time_ns=10 * MS)
    run.process("app", start_ns=11 * MS).main(timed(90), start_ns=11 * MS).exit()
    for name, ms, at_ms in ("solve", 90, 12), ("parse", 10, 1):
        run.side_line("profile", 10, 10, unix_ns=ORIGIN + at_ms * MS,
                      functions=[function(name, "x", ms)])
    rows = as_json("report", run.write(tmp_path), "--by", "program,function")["rows"]
    assert {row["name"]: cpu_by(row["rows"]) for row in rows} == {
        "sh": {"parse": 10}, "app": {"solve": 90}}


def test_a_killed_program_keeps_its_profile_and_lost_samples_are_marked(tmp_path):
    run = Run()
    run.process()
    run.side_line("profile", 10, 11, lost=3, functions=[function("spin", "app", 70)])
    document = as_json("report", run.write(tmp_path), "--by", "function")
    [row] = document["rows"]
    assert row["counts"]["cpu_ns"] == 70 * MS and "incomplete" in row["marks"]["cpu_ns"]
    assert "3 samples" in findings(document, "lost_samples")[0]


def mpi_job(directory, compute_ms, **thread_fields):
    """Ranks that each last a second and spin throughout, with helper threads."""
    run = Run()
    for rank, compute in enumerate(compute_ms):
        process = run.process(pid=10 + rank, rank=rank, size=len(compute_ms),
                              metrics={"running_pct": "100 * cpu_ns / wall_ns"})
        for helper in "progress", "pmix":
            process.thread(helper, cpu(2, wall_ns=SECOND))
        if compute:
            process.thread("asks-its-rank", cpu(1, wall_ns=SECOND, mpi_ns=500))
        waiting_ns = None if compute is None else SECOND - compute * MS
        if waiting_ns:
            process.region("MPI_Allreduce", process.pid, {"wall_ns": waiting_ns}, calls=7,
                           kind="mpi")
        process.main(timed(1000) | {"mpi_ns": waiting_ns}, **thread_fields).exit()
    return run.write(directory)


def test_ranks_are_judged_by_their_time_outside_mpi(tmp_path):
    record = mpi_job(tmp_path, [900, 100])
    document = as_json("report", record, "--by", "rank")
    rank = by_name(document["rows"])["1"]
    assert (rank["compute_ns"], rank["mpi_share"]) == (100 * MS, 0.9)
    assert document["mpi"]["load_balance"] == pytest.approx(500 / 900)
    assert document["mpi"]["communication_efficiency"] == 0.9
    [text] = findings(document, "uneven_ranks")
    assert "Rank 0 on n1 is late" in text and "save about 400ms" in text
    assert cells(threadstat("report", record, "--by", "rank").stdout, "1")[1:4] == [
        "100ms", "900ms", "90.0%"]
    [call] = as_json("report", record, "--by", "mpi")["rows"]
    assert (call["name"], call["calls"], call["max"]) == ("MPI_Allreduce", 14, 900 * MS)
    first = as_json("report", record, "--by", "rank,mpi")["rows"][0]
    assert first["counts"]["mpi_ns"] - 500 == first["rows"][0]["counts"]["mpi_ns"] == 900 * MS
    assert [row["name"] for row in document["rows"]] == ["0", "1"] and not rank["marks"]
    assert not document["regions"] and not findings(document, "missing")


def test_helper_threads_do_not_dilute_a_rank(tmp_path):
    document = as_json("report", mpi_job(tmp_path, [900, 900]), "--by", "rank")
    for row in *document["rows"], document["total"]:
        assert (row["max_over_mean"], row["metrics"]["running_pct"]) == (1, 100)
    assert document["rows"][0]["counts"]["cpu_ns"] == 1005 * MS
    assert not findings(document, "uneven_ranks")


def test_ranks_get_no_verdict_where_mpi_was_not_timed(tmp_path):
    record = mpi_job(tmp_path, [None, None], missing={"mpi_ns": "MPI is linked statically"})
    document = as_json("report", record)
    assert document["mpi"] is None and findings(document, "ranks_not_judged")
    assert "linked statically" in findings(document, "missing")[0]
    assert "per rank" not in threadstat("report", record, "--by", "rank").stdout
