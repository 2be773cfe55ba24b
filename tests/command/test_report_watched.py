"""What a report makes of waits, memory, titles, placement and summed threads."""

import pytest

from records import MS, ORIGIN, SECOND, Run, as_json, by_name, cells, cpu, findings, threadstat

WAITS = [{"name": name, "source": "os"} for name in
         ("blocked_ns", "wait_mutex_ns", "wait_socket_ns", "wait_sleep_ns", "wait_other_ns")]


def life(running, queued=0, wall=1000):
    return cpu(running, wall_ns=wall * MS, run_queue_ns=queued * MS)


def blocked_life(running, queued=0, wall=1000):
    return life(running, queued, wall) | {"blocked_ns": (wall - running - queued) * MS}


def test_polls_split_the_blocked_time(tmp_path):
    run = Run()
    process = run.process(events=WAITS)
    process.thread("db-1", blocked_life(150, 50), tid=11).thread("hot", blocked_life(995), tid=12)
    process.thread("brief", blocked_life(1, wall=4), tid=13).exit()
    run.side_line("waits", 10, 11, polls={"wait_mutex_ns": 40})
    run.side_line("waits", 10, 11, polls={"wait_mutex_ns": 30, "wait_socket_ns": 10})
    record = run.write(tmp_path)
    document = as_json("report", record)
    rows = by_name(document["rows"])
    counts = rows["db-1"]["counts"]
    assert (counts["wait_mutex_ns"], counts["wait_socket_ns"], counts["wait_sleep_ns"]) == (
        700 * MS, 100 * MS, 0)
    assert rows["db-1"]["marks"]["wait_mutex_ns"] == ["estimated"]
    assert rows["hot"]["counts"]["wait_other_ns"] == 5 * MS
    assert rows["brief"]["counts"]["wait_mutex_ns"] is None
    assert "the waits in 1 of 3 threads: too few polls" in findings(document, "missing")[0]
    table = threadstat("report", record).stdout.partition("running")[2]
    assert table.split()[:5] == ["queued", "mutex", "socket", "other", "unknown"]
    assert cells(table, "db-1")[:5] == ["1", "15.0%", "5.0%", "~70.0%", "~10.0%"]
    assert cells(table, "brief")[-1] == "75.0%"


def test_a_window_has_the_waits_of_its_own_time(tmp_path):
    run = Run()
    process = run.process(events=WAITS, interval_ns=SECOND)
    process.sample("app", 10, SECOND, blocked_life(0))
    process.main(blocked_life(0, wall=2000), time_ns=2 * SECOND).exit(time_ns=2 * SECOND)
    run.side_line("waits", 10, 10, polls={"wait_sleep_ns": 50})
    run.side_line("waits", 10, 10, polls={"wait_mutex_ns": 50}, unix_ns=ORIGIN + 1010 * MS)
    counts = as_json("report", run.write(tmp_path), "--last", "1s")["total"]["counts"]
    assert (counts["wait_mutex_ns"], counts["wait_sleep_ns"]) == (SECOND, 0)


def test_peak_memory_is_never_summed(tmp_path):
    run = Run()
    for pid, rank, peak in (10, 0, 3000), (11, 0, 1000), (12, 1, 2000):
        process = run.process(pid=pid, rank=rank).thread("w", cpu(1)).main(cpu(1))
        process.exit(peak_rss_bytes=peak)
    record = run.write(tmp_path)

    def peaks(*options):
        document = as_json("report", record, *options)
        return [row["counts"]["peak_rss_bytes"] for row in (*document["rows"], document["total"])]
    assert peaks("--by", "process", "--sort", "peak_rss_bytes") == [3000, 2000, 1000, 3000]
    assert peaks("--by", "rank") == [3000, 2000, 3000]
    assert peaks("--by", "name") == [None, None, 3000]
    document = as_json("report", record, "--by", "rank", "-m", "kb = peak_rss_bytes / 1000")
    assert [row["metrics"]["kb"] for row in document["rows"]] == [3, 2]
    assert not document["process_events"]
    assert "peak memory" in threadstat("report", record, "--by", "process").stdout


def test_processes_go_by_their_titles(tmp_path):
    run = Run()
    for pid, title in enumerate(["postgres: walwriter ", "postgres: bob 127.0.0.1(4001) idle",
                                 "postgres: bob 127.0.0.1(4002) idle"], 10):
        run.process("postgres", pid=pid).main(cpu(1), "postgres", title=title).exit()
    record = run.write(tmp_path)
    assert {row["name"]: row["threads"] for row in as_json("report", record)["rows"]} == {
        "postgres: walwriter": 1, "postgres: bob 127.0.0.1(4001..4002) idle": 2}
    process = by_name(as_json("report", record, "--by", "process")["rows"])["postgres: walwriter"]
    assert (process["pid"], process["program"]) == (10, "postgres")


def test_summed_threads_keep_the_totals_but_have_no_extremes(tmp_path):
    run = Run()
    process = run.process().thread("pool-1-thread-7", cpu(10))
    process.thread("pool-1-thread-*", cpu(990), threads=99).main(cpu(100)).exit()
    document = as_json("report", run.write(tmp_path))
    pool = document["rows"][0]
    assert (pool["role"], pool["threads"], pool["mean"], pool["max"]) == (
        "pool-1-thread-*", 100, 10 * MS, None)
    assert document["total"]["threads"] == 101
    assert [finding["kind"] for finding in document["findings"]] == ["summed_threads"]


def test_a_program_that_changes_collectors_stays_one_process(tmp_path):
    run = Run()
    run.process("sh").main(cpu(1), "sh").exit(how="exec")
    static = run.process("static", key="10-w", collector="outside", events=["ins"])
    static.main(cpu(50, ins=7), "static", late=True).exit(how="gone")
    document = as_json("report", run.write(tmp_path), "--by", "process")
    [row] = document["rows"]
    assert (row["name"], row["collector"], row["threads"]) == ("static", "outside", 1)
    assert "incomplete" in row["marks"]["ins"] and "cpu_ns" not in row["marks"]
    assert findings(document, "late_threads") and not findings(document, "unmeasured_exec")


@pytest.mark.parametrize("cpu_lists, queued, exit_fields, kind, words", [
    (["3", "3"], 500, {}, "shared_core", "2 busy threads are bound to one core, CPU 3"),
    (["0,2"] * 4, 500, {}, "too_few_cpus", "4 busy threads may use only 2 CPUs"),
    (["0-7"] * 4, 500, {"throttled_ns": 2 * SECOND}, "throttled", "2.00s"),
    (["0-7"] * 4, 500, {}, "waiting_for_core", "2.00s"),
    (["0", "1"], 500, {}, "waiting_for_core", "1.00s"),
    (["3", "3"], 0, {}, None, None),
])
def test_the_cause_of_waiting_for_a_core(tmp_path, cpu_lists, queued, exit_fields, kind, words):
    run = Run()
    process = run.process()
    for number, cpus in enumerate(cpu_lists):
        process.thread(f"w{number}", life(500, queued), cpus=cpus, last_cpu=int(cpus[0]), node=0)
    process.exit(**exit_fields)
    document = as_json("report", run.write(tmp_path), "--by", "thread")
    found = [finding for finding in document["findings"] if finding["level"] == "insight"]
    assert [(each["kind"], words in each["text"]) for each in found] == [(kind, True)] * bool(kind)
    first = document["rows"][0]
    assert (first["cpus"], first["last_cpu"], first["node"]) == (
        cpu_lists[0], int(cpu_lists[0][0]), 0)


def test_ranks_on_one_core_are_named_and_threads_in_turn_are_not(tmp_path):
    for name, offset_ns in ("together", 0), ("in-turn", SECOND):
        run = Run()
        for rank in range(2):
            run.process(pid=10 + rank, rank=rank).main(
                life(500, 500), cpus="0", start_ns=rank * offset_ns,
                time_ns=rank * offset_ns + SECOND).exit()
        texts = findings(as_json("report", run.write(tmp_path / name)), "shared_core")
        assert ["ranks 0 and 1" in text for text in texts] == [True] * (not offset_ns)


@pytest.mark.parametrize("lives, hint", [
    ([life(990), life(1)], "try_profile"), ([life(100), life(100)], "try_waits"),
    ([life(990), life(990)], None)])
def test_a_report_names_the_option_that_explains_it(tmp_path, lives, hint):
    run = Run()
    process = run.process()
    for name, counts in zip("ab", lives):
        process.thread(name, counts)
    process.exit()
    document = as_json("report", run.write(tmp_path))
    assert [finding["kind"] for finding in document["findings"]] == [hint] * bool(hint)


def test_long_names_do_not_push_out_the_evidence(tmp_path):
    run = Run()
    process = run.process(events=["first-event", "second-event"])
    for letter in "ab":
        process.thread(letter * 70, life(500, 400) | {
            "user_ns": 100 * MS, "system_ns": 400 * MS, "first-event": 1, "second-event": 2})
    process.exit()
    table = threadstat("report", run.write(tmp_path)).stdout
    assert "waited 800ms" in table and "in the kernel" in table
    headings = " ".join(line for line in table.splitlines() if line.startswith("name"))
    assert {"queued", "user", "system"} <= set(headings.split())


def test_the_usual_gaps_of_polling_are_only_notes(tmp_path):
    run = Run()
    process = run.process(collector="outside")
    process.thread("brief", cpu(1, user_ns=None), missing={"user_ns": "too brief"})
    process.main(cpu(9, user_ns=8 * MS),
                 estimated={"user_ns": {"raw": 4 * MS, "enabled_ns": 2, "running_ns": 1}})
    process.exit(startup=cpu(0), overhead=cpu(0))
    record = run.write(tmp_path)
    assert {(each["kind"], each["level"]) for each in as_json("report", record)["findings"]} == {
        ("missing", "note"), ("polled", "note")}
    assert "+ startup" not in threadstat("report", record).stdout


def test_counts_that_end_at_the_last_look_are_incomplete(tmp_path):
    run = Run()
    run.process(collector="outside").main(cpu(9), cut_short=True).exit(how="gone")
    document = as_json("report", run.write(tmp_path))
    assert document["total"]["marks"] == {"cpu_ns": ["incomplete"]}
    assert "1 thread" in findings(document, "cut_short")[0]
