"""What `threadstat report` concludes from the counts of threads and regions."""

import pytest

from records import MS, Run, as_csv, as_json, by_name, cells, cpu, findings, record_of, threadstat

ANALYSED = {"dominant_thread", "uneven_role", "uneven_ranks", "waiting_for_core", "uneven_region"}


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
    ([(name, cpu(10, run_queue_ns=60 * MS, wall_ns=4000 * MS)) for name in "ab"], set()),
    # As in Go: threads with no name and no known routine may have any job.
    ([("app", cpu(100 + 200 * (n == 0))) for n in range(6)], set()),
    # As in x264: a pool's idle thread is no peer of its two even workers.
    ([("w1", cpu(500)), ("w2", cpu(490)), ("w3", cpu(2))], set()),
    # As in one rank of LAMMPS: a library's helpers are no peers of the thread that works.
    ([("lmp", cpu(900)), ("progress", cpu(2)), ("pmix", cpu(5))], set()),
    ([("w1", cpu(900)), ("w2", cpu(1)), ("w3", cpu(1))], {"dominant_thread"}),
    ([(name, cpu(500, run_queue_ns=400 * MS)) for name in "ab"], {"waiting_for_core"}),
])
def test_findings_need_counts_that_support_them(tmp_path, threads, expected):
    document = as_json("report", record_of(tmp_path, *threads))
    assert {finding["kind"] for finding in document["findings"]} & ANALYSED == expected


def test_a_region_with_sampled_barriers_names_no_share_of_calls(tmp_path):
    run = Run()
    run.process().region("solve", 10, {"wall_ns": MS}, kind="openmp",
                         barriers_sampled=True).main(cpu(1)).exit()
    [text] = findings(as_json("report", run.write(tmp_path)), "sampled_region")
    assert "barriers" in text and "%" not in text


def test_a_daemon_of_the_mpi_library_is_no_peer_of_the_program(tmp_path):
    run = Run()
    run.process("lmp").main(cpu(500), "lmp").exit()
    run.process("orted", pid=11, ppid=10).main(cpu(56), "orted").exit()
    assert not findings(as_json("report", run.write(tmp_path)), "dominant_thread")


def test_the_range_that_a_finding_quotes_is_in_the_table(tmp_path):
    run = Run()
    process = run.process()
    for tid, work in (11, 100), (12, 700):
        process.region("ConjugateGradient<double>::" * 3, tid, cpu(work, wall_ns=work * MS),
                       kind="openmp", wait={"wall_ns": 0}).thread(f"w{tid}", cpu(work), tid=tid)
    process.exit()
    table = threadstat("report", run.write(tmp_path), "--by", "region").stdout
    assert "work from 100ms to 700ms" in " ".join(table.split())
    assert {"min", "max"} <= set(table.splitlines()[3].split())


def test_the_pools_of_two_processes_are_not_compared(tmp_path):
    run = Run()
    for pid, ms in (10, 100), (11, 900):
        run.process("xz", pid=pid).thread("w1", cpu(ms)).thread("w2", cpu(ms)).exit()
    assert not findings(as_json("report", run.write(tmp_path)), "uneven_role")


@pytest.mark.parametrize("starts_ms, is_uneven", [
    ([0, 1, 2, 3], True), ([0, 500, 700, 900], False)])
def test_workers_are_peers_if_they_start_together(tmp_path, starts_ms, is_uneven):
    run = Run()
    process = run.process("app")
    for number, (start, work) in enumerate(zip(starts_ms, [400, 100, 100, 100])):
        process.thread(f"w{number}", cpu(work, wall_ns=work * MS), start_ns=start * MS,
                       time_ns=(start + work) * MS)
    process.exit()
    assert bool(findings(as_json("report", run.write(tmp_path)), "uneven_role")) == is_uneven
