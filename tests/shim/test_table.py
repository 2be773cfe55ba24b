"""The table that the first process prints at its exit."""

import sys

import pytest

from harness import SHIM, THREADSTAT, Record, clean_environment, execute, measure, program

CREW = program("crew")


def tables(text):
    """The lines of each table of threads, roles or regions."""
    blocks = [block.splitlines() for block in text.split("\n\n")]
    return [block for block in blocks if block[0].startswith(("thread ", "name ", "region "))]


def rows(stderr):
    """Each row of the table's first block, as a dictionary from heading to cell."""
    heading, *lines = tables(stderr)[0]
    ends = [i + 1 for i, c in enumerate(heading) if c != " " and heading[i + 1:i + 2] in " "]
    found = []
    for line in lines:
        name = line[:ends[1]].rstrip("0123456789").strip()
        cells = [line[left:right].strip() for left, right in zip(ends[1:], ends[2:])]
        members = line[:ends[1]].strip()[len(name):].strip()
        found.append(dict(zip(["thread", *heading.split()[1:]], [name, members, *cells])))
    return found


def assert_same(shown_at_exit, report):
    """On a busy machine a finding may keep a column on the page that would have given way."""
    if "\n> " not in report:
        assert tables(shown_at_exit) == tables(report)
    for ours, theirs in zip(rows(shown_at_exit), rows(report), strict=True):
        shared = ours.keys() & theirs.keys()
        assert "cpu" in shared and all(ours[key] == theirs[key] for key in shared)


@pytest.mark.parametrize("settings", [
    {}, {"groups": "sched"}, {"events": "user_ns page-faults no-such-event"},
    {"events": "task-clock cpu-clock page-faults minor-faults major-faults context-switches"}])
@pytest.mark.parametrize("crew, by", [
    (["light,cpu=2,pages=100", "heavy,cpu=9"], "thread"),
    (["30*GC Thread#%,pages=10", "GC Thread#999,cpu=9", "other"], "name"),
    ([f"1*role-{chr(97 + i)},pages={10 + i}" for i in range(26)], "name")])
def test_report_shows_the_same_table(tmp_path, settings, crew, by):
    run = measure(tmp_path, [CREW, *crew], **{**settings, "output": "record"})
    report = execute([THREADSTAT, "report", tmp_path / "record", "--by", by]).stdout
    assert_same(run.stderr, report)


@pytest.mark.parametrize("scenario", ["slashed", "timed"])
def test_report_shows_the_same_regions(tmp_path, scenario):
    run = measure(tmp_path, [program("regions"), scenario], output="record")
    report = execute([THREADSTAT, "report", tmp_path / "record", "--by", "region"]).stdout
    assert_same(run.stderr[run.stderr.index("\nregion ") + 1:], report)


def test_threads_that_took_turns_get_no_guess_at_a_regions_elapsed_time(tmp_path):
    heading = tables(measure(tmp_path, [program("regions"), "one_each"]).stderr)[-1][0]
    assert heading.startswith("region") and "elapsed" not in heading


def test_unnamed_threads_fold_by_routine_and_apart_from_the_main_thread(tmp_path):
    script = """if True:
        import _thread, threading
        begun = threading.Barrier(31)
        for _ in range(30):
            _thread.start_new_thread(lambda: (begun.wait(), threading.Event().wait()), ())
        begun.wait()"""
    table = tables(measure(tmp_path, [sys.executable, "-c", script]).stderr)[0]
    roles = {"+0x" in line.split()[0]: line.split()[1] for line in table[1:3]}
    assert roles == {True: "30", False: "1"}


@pytest.mark.judges_time
def test_rows_show_each_thread_and_the_total(tmp_path, engine):
    run = measure(tmp_path, [CREW, "light,cpu=50,pages=1000", "heavy,cpu=150"], **engine.settings)
    heavy, light, main, total, *accounts = rows(run.stderr)
    for row, name in ((heavy, "heavy"), (light, "light"), (main, "main")):
        thread = run.record.thread(name)
        assert (row["thread"], row["tid"]) == (name, str(thread["tid"]))
        assert row["faults"] == str(thread["counts"]["minor_faults"])
        assert row["cpu"].endswith(("ms", "us"))
    assert float(heavy["share"][:-1]) == pytest.approx(73, abs=8)
    assert total["thread"] == "total"
    assert int(total["faults"]) == sum(int(row["faults"]) for row in (heavy, light, main))
    assert [row["thread"] for row in accounts] == ["+ startup", "+ overhead", "+ unattributed"]


def test_many_threads_fold_by_name(tmp_path):
    run = measure(tmp_path, [CREW, "300*GC Thread#%,pages=100", "GC Thread#999,pages=900,cpu=9"])
    folded, main, total = rows(run.stderr)[:3]
    faults = [t["counts"]["minor_faults"] for t in run.record.threads() if t["name"] != "main"]
    assert (folded["thread"], folded["threads"]) == ("GC Thread#1..999", "301")
    assert folded["faults"] == str(sum(faults)) and float(folded["max/mean"]) > 2
    assert (main["threads"], total["threads"]) == ("1", "302")


def test_many_roles_keep_the_table_short_and_the_sums_whole(tmp_path):
    names = [f"1*{chr(97 + i // 26)}{chr(97 + i % 26)},pages=10" for i in range(400)]
    table = rows(measure(tmp_path, [CREW, *names]).stderr)
    roles = [row for row in table if row["threads"] and row["thread"] != "total"]
    total = next(row for row in table if row["thread"] == "total")
    assert len(table) < 30
    for column in ("threads", "faults"):
        assert sum(int(row[column]) for row in roles) == int(total[column])


@pytest.mark.parametrize("settings", [{}, {"groups": "sched"}, {
    "events": "task-clock cpu-clock page-faults minor-faults major-faults context-switches"}])
def test_it_fits_100_columns(tmp_path, settings):
    run = measure(tmp_path, [CREW, "fifteen-letters,pages=30000,cpu=20"], **settings)
    assert max(map(len, run.stderr.splitlines())) <= 100
    assert all(event in run.stderr for event in settings.get("events", "").split())


def test_wide_characters_stay_aligned(tmp_path):
    lines = measure(tmp_path, [CREW, "日本語", "plain"], events="minor_faults").stderr.splitlines()
    wide, plain = (next(line for line in lines if line.startswith(n)) for n in ("日本語", "plain"))
    assert len(wide) + 3 == len(plain)


def test_a_total_metric_comes_from_summed_counts(tmp_path):
    (tmp_path / "m.ini").write_text("events = minor_faults\n[metrics]\n"
                                    "each = minor_faults / voluntary_switches\n"
                                    "never = 1 / (cpu_ns - cpu_ns)\n")
    run = measure(tmp_path, [CREW, "a,pages=5000,sleeps=10", "b,sleeps=90"], config="m.ini")
    total = next(row for row in rows(run.stderr) if row["thread"] == "total")
    faults, sleeps = (sum(thread["counts"][name] for thread in run.record.threads())
                      for name in ("minor_faults", "voluntary_switches"))
    assert float(total["each"]) == pytest.approx(faults / sleeps, abs=0.06)
    assert "never" not in total


def test_it_appears_when_the_program_has_closed_stderr(tmp_path):
    run = measure(tmp_path, ["sh", "-c", "echo out; exec 2>own.log; exec 2>&-"])
    assert run.stdout == "out\n" and "1 thread in" in run.stderr
    assert (tmp_path / "own.log").read_text() == ""
    assert "1 thread in" in measure(tmp_path, ["cat", "/dev/null"]).stderr


def test_it_goes_to_stderr_if_its_file_cannot_be_written(tmp_path):
    run = measure(tmp_path, [CREW], summary="absent/table.txt")
    assert "total" in run.stderr and "cannot write the table to" in run.stderr


@pytest.mark.parametrize("summary, notes", [("stderr", 1), ("none", 0)])
@pytest.mark.parametrize("way", ["run", "preload"])
def test_default_events_that_cannot_be_counted_get_one_quiet_note(tmp_path, way, summary, notes):
    launcher = [THREADSTAT, "run", "--"] if way == "run" else ["env", f"LD_PRELOAD={SHIM}"]
    done = execute([program("without_perf_events"), "deny", *launcher, CREW, "w"],
                   clean_environment(THREADSTAT_SUMMARY=summary), cwd=tmp_path)
    assert done.returncode == 0 and bool(done.stderr) == bool(notes)
    assert Record.read(tmp_path).thread("w")["counts"]["PAPI_TOT_CYC"] is None
    assert [line[0] for line in done.stderr.splitlines() if "PAPI_TOT_CYC" in line] == ["-"] * notes


def test_summary_none_is_silent(tmp_path):
    run = measure(tmp_path, [CREW, "w"], summary="none")
    assert run.stderr == "" and len(run.record.threads()) == 2


def test_dev_stderr_is_the_stream_that_the_program_started_with(tmp_path):
    assert "\ntotal " in measure(tmp_path, ["ls"], summary="/dev/stderr").stderr
