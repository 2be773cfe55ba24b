"""`-g waits`, against programs whose waits are known."""

import json
import os
import re
import sys

import pytest

from harness import THREADSTAT, Record, execute, measure, program
from records import as_json, by_name, findings, threadstat
from watching import compile_program, run, started

WAITERS = program("waiters")
KINDS = ("mutex", "condition", "socket", "pipe", "poll", "disk", "sleep", "child", "other")


def waits(directory, *command, flags=(), **options):
    result = run(directory, *command, flags=("-g", "waits", *flags), **options)
    return as_json("report", "--top", "all", directory / "record"), result


def shares(row):
    """Of the row's blocked time, which its columns must add up to."""
    counts = row["counts"]
    assert sum(counts[f"wait_{kind}_ns"] for kind in KINDS) == counts["blocked_ns"] > 0
    return {kind: counts[f"wait_{kind}_ns"] / counts["blocked_ns"] for kind in KINDS}


def shares_of_seen(row, least_seen):
    """With no core free, polls miss a part of each short wait, and that goes under `other`."""
    found = shares(row)
    seen = 1 - found.pop("other")
    assert seen > least_seen
    return {kind: share / seen for kind, share in found.items()}


def was_crowded(row):
    """On a busy machine threads mostly wait for a core, which leaves few polls and no finding."""
    return row["counts"]["run_queue_ns"] > 0.3 * row["counts"]["wall_ns"]


def assert_kinds(report):
    rows = by_name(report["rows"])
    for name in ("mutex", "mutex-rwlock", "condition", "condition-sem", "condition-join", "socket",
                 "pipe", "poll", "sleep", "child"):
        assert shares(rows[name])[name.split("-")[0]] > 0.8, name


@pytest.mark.parametrize("collector", ["auto", "outside"])
@pytest.mark.judges_time
def test_each_kind_is_told_apart(user, collector):
    run(user.directory, WAITERS, "kinds", 1500, flags=("-g", "waits", "--collector", collector),
        launch=user.execute)
    assert_kinds(json.loads(
        user.execute([THREADSTAT, "report", "--top", "all", "-f", "json", "record"]).stdout))


@pytest.mark.judges_time
def test_each_program_of_a_process_has_its_own_split(tmp_path):
    report, _ = waits(tmp_path, program("watched"), "sleep=700", "exec", WAITERS, "kinds", 1500)
    rows = by_name(report["rows"])
    assert shares(rows["child"])["child"] > 0.8 and shares(rows["watched"])["sleep"] > 0.5


@pytest.mark.judges_time
def test_a_static_program_where_perf_event_is_denied(tmp_path):
    app = compile_program(tmp_path, "waiters", "-static")
    report, result = waits(tmp_path, app, "kinds", 1500,
                           prefix=(program("without_perf_events"), "deny"))
    assert_kinds(report)
    assert result.record.of_type("process", first=True)[0]["name"] == app.name[:15]


@pytest.mark.judges_time
def test_a_running_program(tmp_path):
    with started(WAITERS, "convoy", 60000) as app:
        threadstat("attach", "--for", "1s", "-g", "waits", "-o", tmp_path / "record", app.pid)
    report = as_json("report", tmp_path / "record")
    if findings(report, "waits_withheld"):
        assert shares(by_name(report["rows"])["db-worker"])["other"] > 0.5
    else:
        assert was_crowded(report["total"]) or "`table_lock`" in str(
            findings(report, "contended_lock"))


@pytest.mark.parametrize("wait_us", [100, 5000, 250000])
@pytest.mark.judges_time
def test_the_split_of_a_known_mix(tmp_path, wait_us):
    report, result = waits(tmp_path, WAITERS, "mix", 2000, wait_us)
    spent = json.loads(result.stdout)
    row = by_name(report["rows"])["mixed"]
    assert row["counts"]["blocked_ns"] > 0
    if was_crowded(row):
        return
    found = shares_of_seen(row, least_seen=0.1 if wait_us == 100 else 0.85)
    # The benchmark measures how close the estimate comes.
    for kind, time in spent.items():
        assert found[kind] == pytest.approx(time / sum(spent.values()), abs=0.2)


@pytest.mark.parametrize("collector", ["auto", "outside"])
@pytest.mark.judges_time
def test_long_waits_do_not_get_the_time_of_short_ones_on_the_watchers_core(tmp_path, collector):
    report, result = waits(tmp_path, WAITERS, "short_and_long", 3000, 20,
                           flags=("--collector", collector),
                           prefix=("taskset", "-c", max(os.sched_getaffinity(0))))
    row = by_name(report["rows"])["mixed"]
    if was_crowded(row):
        pytest.skip("other programs took the core")
    polled = json.loads(result.stdout)["poll"] * 1000 / row["counts"]["blocked_ns"]
    assert shares(row)["poll"] < polled + 0.15


@pytest.mark.judges_time
def test_a_convoy_is_a_finding_and_an_idle_pool_is_not(tmp_path):
    report, _ = waits(tmp_path, WAITERS, "convoy", 1500)
    workers = by_name(report["rows"])["db-worker"]
    assert shares(workers)["mutex"] > 0.5
    assert was_crowded(workers) or re.match(r"\d db-worker threads .* one mutex, in `table_lock`",
                                            findings(report, "contended_lock")[0])
    (tmp_path / "idle").mkdir()
    report, _ = waits(tmp_path / "idle", WAITERS, "pool", 1000)
    assert shares(by_name(report["rows"])["condition"])["mutex"] < 0.2
    assert not findings(report, "contended_lock")


@pytest.mark.judges_time
def test_storage(tmp_path):
    report, _ = waits(tmp_path, WAITERS, "disk", 700)
    row, = report["rows"]
    if row["counts"]["blocked_ns"] < 0.4 * row["counts"]["wall_ns"]:
        pytest.skip("fsync hardly waits on this file system")
    assert shares_of_seen(row, least_seen=0.1)["disk"] > 0.9
    is_notable = row["counts"]["wait_disk_ns"] >= 0.25 * row["counts"]["wall_ns"]
    assert bool(findings(report, "waits_for_disk")) == is_notable


def test_a_thread_with_too_few_polls_has_no_split(tmp_path):
    report, _ = waits(tmp_path, "sleep", "0.001")
    counts = report["rows"][0]["counts"]
    assert counts["blocked_ns"] > 0
    # A busy machine may stretch that life.
    assert counts["wait_sleep_ns"] is None or counts["wall_ns"] > 20e6


def test_the_shim_alone_has_blocked_time_and_points_to_run(tmp_path):
    result = measure(tmp_path, ["sleep", "0.2"], groups="waits", output=tmp_path)
    counts = Record.read(tmp_path).threads()[0]["counts"]
    assert counts["blocked_ns"] == counts["wall_ns"] - counts["cpu_ns"] - counts["run_queue_ns"]
    assert counts["wait_sleep_ns"] is None and "threadstat run" in " ".join(result.stderr.split())


@pytest.mark.judges_time
def test_pythons_gil(tmp_path):
    report, result = waits(tmp_path, sys.executable, "-c", """if True:
        import threading, time
        def spin(end=time.time() + 1.5):
            while time.time() < end:
                pass
        for _ in range(4):
            threading.Thread(target=spin).start()""")
    assert '"gil"' in json.dumps(result.record.of_type("waits"))
    assert was_crowded(report["total"]) or "turns on the GIL" in findings(report, "python_gil")[0]


@pytest.mark.needs_commands("rustc")
@pytest.mark.judges_time
def test_rusts_locks_and_conditions(tmp_path):
    (tmp_path / "app.rs").write_text("""
        use std::sync::{mpsc, Condvar, Mutex, RwLock};
        use std::{thread, time::Duration};
        static LOCK: Mutex<()> = Mutex::new(());
        static TABLE: RwLock<()> = RwLock::new(());
        static QUEUE: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());
        fn start(name: &str, work: impl FnOnce() + Send + 'static) {
            thread::Builder::new().name(name.into()).spawn(work).unwrap();
        }
        fn main() {
            let _held = (LOCK.lock(), TABLE.write());
            let (_sender, receiver) = mpsc::channel::<()>();
            // The condition's counter is then 2, as that of a contended mutex is.
            QUEUE.1.notify_all();
            QUEUE.1.notify_all();
            start("mutex", || drop(LOCK.lock()));
            start("mutex-reader", || drop(TABLE.read()));
            start("condition", || drop(QUEUE.1.wait(QUEUE.0.lock().unwrap())));
            start("condition-queue", move || drop(receiver.recv()));
            thread::sleep(Duration::from_millis(1500));
            std::process::exit(0);
        }""")
    execute(["rustc", "-O", "app.rs"], cwd=tmp_path, check=True)
    rows = by_name(waits(tmp_path, "./app")[0]["rows"])
    for name in ("mutex", "mutex-reader", "condition", "condition-queue"):
        assert shares(rows[name])[name.split("-")[0]] > 0.8, name


@pytest.mark.needs_commands("java", "javac")
@pytest.mark.judges_time
def test_javas_monitors(tmp_path):
    (tmp_path / "App.java").write_text("""
        public class App {
            interface Work { void run() throws Exception; }
            static void start(String name, Work work) {
                Thread thread = new Thread(() -> {
                    try { work.run(); } catch (Exception e) { throw new RuntimeException(e); }
                }, name);
                thread.setDaemon(true);
                thread.start();
            }
            public static void main(String[] arguments) throws Exception {
                Object lock = new Object(), queue = new Object();
                for (int i = 0; i < 4; i++)
                    start("teller-" + i, () -> {
                        for (;;) { synchronized (lock) { Thread.sleep(2); } Thread.sleep(1); }
                    });
                start("idler", () -> { synchronized (queue) { queue.wait(); } });
                Thread.sleep(3000);
            }
        }""")
    execute(["javac", "App.java"], cwd=tmp_path, check=True)
    report, _ = waits(tmp_path, "java", "App")
    rows = by_name(report["rows"])
    if shares(rows["idler"])["other"] > 0.8:
        pytest.skip("this JVM has no symbols")
    assert shares(rows["idler"])["condition"] > 0.8
    tellers = next(row for name, row in rows.items() if "teller" in name)
    assert shares(tellers)["mutex"] > 0.2
    assert was_crowded(tellers) or "Java monitors" in str(findings(report, "contended_lock"))
