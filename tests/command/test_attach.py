"""`threadstat attach`, on processes that the tests start."""

import os
import resource
import signal

import pytest

from harness import THREADSTAT, Record, program
from records import threadstat
from watching import (SLACK, assert_touchers, attached, let_go, meet,
                      require_counts_of_ended_threads, started, wait_until)

WATCHED = program("watched")
FAULTS = ("-e", "page-faults")


def detach(watcher, directory):
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait() == 0, watcher.stderr.read()
    return Record.read(directory / "record")


@pytest.mark.needs_perf_events
def test_counts_start_at_the_attach_and_cover_later_threads(tmp_path):
    require_counts_of_ended_threads()
    with started(WATCHED, "pages=9000", "meet", "touch=1000", "churn=500", "pages=2000", "meet",
                 "meet") as app:
        meet(app)
        with attached(tmp_path, app.pid, *FAULTS) as watcher:
            let_go(app)
            meet(app)
            record = detach(watcher, tmp_path)
        let_go(app)
        meet(app)
    assert_touchers(record, 1000)
    assert len(record.threads(name="brief")) == 500
    main, = record.threads(tid=app.pid)
    assert main["alive"] and not main.get("late")
    for column in ("page-faults", "minor_faults"):
        assert 2000 <= main["counts"][column] <= 2000 + 5 * SLACK
    assert record.of_type("exit")[0]["how"] == "detached"


@pytest.mark.needs_perf_events
def test_it_covers_children_old_and_new_and_ends_with_them(tmp_path):
    require_counts_of_ended_threads()
    with started(WATCHED, "fork", "meet", "pages=3000", "fork", "touch=1000") as app:
        meet(app)
        with attached(tmp_path, app.pid, *FAULTS) as watcher:
            let_go(app)
            assert app.wait() == 0 and watcher.wait(60) == 0
            assert "toucher-1..3" in watcher.stderr.read()
    record = Record.read(tmp_path / "record")
    assert_touchers(record, 1000)
    parent, child, grandchild = record.of_type("process")
    assert (child["ppid"], grandchild["ppid"]) == (parent["pid"], child["pid"])
    assert 3000 <= record.threads(tid=child["pid"])[0]["counts"]["page-faults"] <= 3100


def test_for_ends_it_and_an_idle_thread_has_a_row(tmp_path):
    with started(WATCHED, "crowd=3", "meet") as app:
        meet(app)
        threadstat("attach", "--for", "300ms", "-o", tmp_path / "record", app.pid)
        assert app.poll() is None
    threads = Record.read(tmp_path / "record").threads(name="crowd")
    # Each had 5 before the attach, and may have one more on its way to sleep.
    assert [thread["counts"]["minor_faults"] < 5 for thread in threads] == [True] * 3
    assert all(thread["counts"]["wall_ns"] >= 300e6 for thread in threads)


def test_without_perf_events_the_os_columns_come_from_proc(tmp_path):
    with started(WATCHED, "pages=9000", "meet", "crowd=2", "pages=2000", "write=7", "meet") as app:
        meet(app)
        with attached(tmp_path, app.pid, "-g", "io", *FAULTS,
                      prefix=(program("without_perf_events"), "deny")) as watcher:
            let_go(app)
            meet(app)
            record = detach(watcher, tmp_path)
    counts = record.thread("watched")["counts"]
    assert 2000 <= counts["page-faults"] <= 2000 + 5 * SLACK
    assert 7000 <= counts["written_bytes"] <= 7000 + 2 * len("here\n")
    assert [5 <= t["counts"]["minor_faults"] for t in record.threads(name="crowd")] == [True] * 2


@pytest.mark.needs_perf_events
def test_ten_thousand_threads_under_a_low_descriptor_limit(tmp_path):
    limit = 100 + 8 * os.cpu_count()
    with started(WATCHED, "crowd=10000", "meet") as app:
        meet(app)
        threadstat("attach", "--for", "100ms", "-o", tmp_path / "record", *FAULTS, app.pid,
                   "-e", "page-faults:u",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    threads = Record.read(tmp_path / "record").threads(name="crowd")
    assert len(threads) == 10000 and all(t["counts"]["minor_faults"] < 5 for t in threads)
    assert all(thread["counts"]["page-faults"] < 5 for thread in threads)
    assert {t.get("missing", {}).get("page-faults:u", "counted")[-12:] for t in threads} == {
        "counted", "`ulimit -Hn`"}


def test_a_killed_watcher_harms_nothing(tmp_path):
    with started(WATCHED, "meet", "touch=100") as app:
        meet(app)
        with attached(tmp_path, app.pid, *FAULTS, "-g", "waits") as watcher:
            assert watcher.poll() is None
            assert "TracerPid:\t0" in open(f"/proc/{app.pid}/status").read()
            watcher.kill()
        let_go(app)
        assert app.wait() == 0


def test_a_wrong_pid_gets_the_cause(tmp_path):
    def refusal(*arguments):
        return threadstat("attach", *arguments, status=2, cwd=tmp_path).stderr

    with started(WATCHED, "crowd=1", "meet") as app:
        meet(app)
        thread = max(set(map(int, os.listdir(f"/proc/{app.pid}/task"))) - {app.pid})
        assert f"attach to its process, {app.pid}" in refusal(thread)
        assert "--for takes a time" in refusal("--for", "soon", app.pid)
        app.kill()
        wait_until(lambda: "Threads:\t1\n" in open(f"/proc/{app.pid}/status").read()
                   and ") Z " in open(f"/proc/{app.pid}/stat").read())
        assert "has ended" in refusal(app.pid)
    assert "there is no process" in refusal(2 ** 30)
    assert "pgrep" in refusal("nginx")
    assert "name a process" in refusal()
    assert not list(tmp_path.iterdir())


def test_another_users_process_gets_the_remedy(unprivileged):
    if os.geteuid() != 0:
        pytest.skip("only root can start a process of another user")
    with started(WATCHED, "meet") as app:
        meet(app)
        done = unprivileged.execute([THREADSTAT, "attach", app.pid])
    assert done.returncode == 2 and "belongs to root" in done.stderr and "sudo" in done.stderr
