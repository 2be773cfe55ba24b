"""`report` and `diff` on records that the shim made of known work."""

import json
import os
import shutil
import subprocess
import time

import pytest

from harness import ACCOUNTS, THREADSTAT, execute, measure, program, shim_environment
from records import as_csv, as_json, by_name, cells, findings, threadstat

PAGES = 1000


def pages(times, threads=1):
    """Each thread also faults in a little stack and code."""
    return pytest.approx(times * PAGES + 30 * threads, abs=30 * threads)


def test_roles_have_their_known_faults(tmp_path, engine):
    measure(tmp_path, [program("roles"), PAGES], **engine.settings)
    document = as_json("report", "--sort", engine.faults, cwd=tmp_path)
    assert [row["name"] for row in document["rows"]] == ["sweep", "worker-0..2", "roles"]
    sweep, workers, _ = document["rows"]
    assert sweep["counts"][engine.faults] == pages(10)
    assert workers["counts"][engine.faults] == pages(6, threads=3)
    assert (workers["min"], workers["mean"], workers["max"]) == (pages(1), pages(2), pages(3))
    assert document["run"]["complete"] and not document["total"]["marks"]
    table = threadstat("report", "--columns", engine.faults, cwd=tmp_path).stdout
    assert cells(table, "sweep") == ["1", str(sweep["counts"][engine.faults])]


def test_every_grouping_adds_up_to_what_the_kernel_says(tmp_path):
    script = f"{program('roles')} {PAGES} fork; exec {program('roles')} 1"
    record = measure(tmp_path, ["sh", "-c", script]).record
    kernel = sum(line["total"]["minor_faults"] for line in record.of_type("exit"))
    accounts = as_json("report", cwd=tmp_path)["accounts"]
    outside = sum(accounts[name]["counts"]["minor_faults"] for name in ACCOUNTS if accounts[name])
    for by in "thread", "name", "process", "program", "rank", "host":
        rows = as_csv("report", "--by", by, cwd=tmp_path)
        assert sum(int(row["minor_faults"]) for row in rows) + outside == kernel


def test_the_process_tree(tmp_path):
    measure(tmp_path, ["sh", "-c", f"{program('roles')} {PAGES} fork; exit 3"])
    shell, parent, child = as_json("report", "--by", "process", cwd=tmp_path)["rows"]
    assert (shell["name"], shell["status"], parent["ppid"]) == ("sh", 3, shell["pid"])
    assert (parent["threads"], child["threads"], child["ppid"]) == (5, 1, parent["pid"])
    assert child["counts"]["minor_faults"] == pages(20)
    assert "\n  └ roles " in threadstat("report", "--by", "process", cwd=tmp_path).stdout


def test_a_process_has_its_peak_memory_and_its_threads_their_cpus(tmp_path):
    cpu = min(os.sched_getaffinity(0))
    measure(tmp_path, ["taskset", "-c", cpu, program("roles"), 2 * PAGES])
    [process] = as_json("report", "--by", "process", cwd=tmp_path)["rows"]
    assert process["counts"]["peak_rss_bytes"] > 15 * PAGES * os.sysconf("SC_PAGE_SIZE")
    sweep = by_name(as_json("report", "--by", "thread", cwd=tmp_path)["rows"])["sweep"]
    assert (sweep["cpus"], sweep["last_cpu"]) == (str(cpu), cpu)


def test_a_rebuilt_program_is_shown_by_address(tmp_path):
    copy = shutil.copy(program("roles"), tmp_path)
    offset = measure(tmp_path, [copy, 1]).record.threads()[3]["offset"]
    assert "sweep" in by_name(as_json("report", cwd=tmp_path)["rows"])
    time.sleep(0.05)  # Files' times are coarse.
    shutil.copy(program("roles"), copy)
    assert f"roles+{offset:#x}" in by_name(as_json("report", cwd=tmp_path)["rows"])


def wait_for_faults(directory, least):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        done = execute([THREADSTAT, "report", directory, "--format", "json"])
        rows = by_name(json.loads(done.stdout)["rows"]) if done.returncode == 0 else {}
        if "roles" in rows and (rows["roles"]["counts"]["minor_faults"] or 0) >= least:
            return
        time.sleep(0.02)
    pytest.fail("the main thread's work was never sampled")


def test_a_killed_program_keeps_its_samples(tmp_path):
    environment = shim_environment(interval="10ms", output=tmp_path / "record",
                                   events="minor_faults")
    with subprocess.Popen([program("roles"), str(PAGES), "kill"], env=environment) as child:
        try:
            wait_for_faults(tmp_path / "record", 20 * PAGES)
        finally:
            child.kill()
    document = as_json("report", tmp_path / "record")
    rows = by_name(document["rows"])
    assert rows["roles"]["counts"]["minor_faults"] == pages(20)
    assert rows["roles"]["marks"]["minor_faults"] == ["incomplete"]
    assert (rows["sweep"]["counts"]["minor_faults"], rows["sweep"]["marks"]) == (pages(10), {})
    assert findings(document, "unfinished")


def test_adjoining_windows_add_up(tmp_path):
    measure(tmp_path, [program("roles"), 5 * PAGES], interval="2ms")
    whole = as_json("report", cwd=tmp_path)
    edges = [f"{whole['run']['elapsed_ns'] * third // 3000}us" for third in (1, 2)]
    windows = [["--to", edges[0]], ["--from", edges[0], "--to", edges[1]], ["--from", edges[1]]]
    parts = [as_json("report", *window, cwd=tmp_path)["total"]["counts"] for window in windows]
    for column in "cpu_ns", "wall_ns", "minor_faults":
        assert sum(part[column] for part in parts) == whole["total"]["counts"][column]


def test_a_gate_catches_a_tenth_more_work(tmp_path):
    for side, size in ("old", PAGES), ("same", PAGES), ("new", PAGES * 11 // 10):
        for _ in range(3):
            measure(tmp_path, [program("roles"), size], output=side)
    options = ["--old-run", "all", "--new-run", "all", "--fail-if", "minor_faults@worker>5%"]
    threadstat("diff", "old", "same", *options, cwd=tmp_path)
    changes = as_json("diff", "old", "new", *options, "-c", "faults", cwd=tmp_path,
                      status=1)["changes"]
    sweep = by_name(changes)["sweep"]
    assert (sweep["change"], sweep["significant"]) == (pytest.approx(0.1, abs=0.005), True)


def test_names_outlive_the_program_after_run(tmp_path):
    """The usual way to compare two versions builds the second over the first."""
    for side, size in ("old", PAGES), ("new", 2 * PAGES):
        copy = shutil.copy(program("roles"), tmp_path)
        done = threadstat("run", "--output", side, "--repeat", "2", "--", copy, size, cwd=tmp_path)
        assert "the last of 2 runs" in done.stderr and cells(done.stderr, "sweep")[0] == "1"
    (tmp_path / "roles").unlink()
    changes = as_json("diff", "old", "new", "-c", "faults", cwd=tmp_path)["changes"]
    sweep = by_name(changes)["sweep"]
    assert (sweep["change"], sweep["old"]["runs"]) == (pytest.approx(1, abs=0.05), 2)
