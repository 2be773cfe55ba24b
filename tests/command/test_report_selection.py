"""Which run `threadstat report` shows, and which time of it."""

import os

import pytest

from records import (MS, ORIGIN, SECOND, Run, as_json, by_name, cells, cpu, findings, record_of,
                     threadstat)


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
