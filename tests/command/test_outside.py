"""`threadstat run` on programs that the shim cannot enter."""

import os
import resource
import shutil
import signal
import time

import pytest

from harness import BUILD, THREADSTAT, Record, clean_environment, execute, program
from records import as_json, by_name
from watching import (SLACK, assert_touchers, compile_program, let_go, lines_so_far, meet,
                      require_counts_of_ended_threads, run, sampled, started, wait_for_text,
                      wait_until)

pytestmark = pytest.mark.needs_perf_events

WATCHED = program("watched")
OUTSIDE = ("--collector", "outside", "-e", "page-faults")


@pytest.fixture(scope="module", autouse=True)
def kernel_reports_counts():
    """tests/pmu has a guest whose kernel does not."""
    require_counts_of_ended_threads()


@pytest.fixture(scope="module")
def static(public_tree):
    path = compile_program(public_tree, "watched", "-static")
    path.chmod(0o755)
    return path


def collectors(record):
    return [(line["program"], line.get("collector", "inside"))
            for line in record.of_type("process")]


def assert_each_once(record):
    """The rows of all processes hold no more faults than the kernel saw, and nearly all of them."""
    counted = sum(thread["counts"]["minor_faults"] for thread in record.threads())
    seen = record.of_type("command")[0]["counts"]["minor_faults"]
    assert seen - 600 <= counted <= seen + SLACK


def test_a_static_program_has_exact_counts_for_any_user(user, static):
    result = run(user.directory, static, "touch=1000", "pages=700", launch=user.execute,
                 flags=("-e", "page-faults:u,page-faults"))
    assert_touchers(result.record, 1000, "page-faults:u")
    # Without the right to count in the kernel, this one is marked.
    assert 1000 <= result.record.thread("toucher-1")["counts"]["page-faults"] <= 1000 + SLACK
    main = result.record.thread("watched")
    assert 700 <= main["counts"]["page-faults"] <= 800
    assert {thread["creator"] for thread in result.record.threads() if thread != main} == {
        main["tid"]}
    assert result.record.of_type("exit")[0]["status"] == 0
    assert "unmeasured" not in result.record.of_type("command")[0]


@pytest.mark.needs_commands("musl-gcc")
def test_a_musl_program(tmp_path):
    result = run(tmp_path, compile_program(tmp_path, "watched", compiler="musl-gcc"), "touch=500")
    assert_touchers(result.record, 500)


@pytest.mark.needs_commands("go")
@pytest.mark.parametrize("architecture", ["native", "386"])
def test_a_go_program(tmp_path, architecture):
    (tmp_path / "app.go").write_text("""package main
        import ("runtime"; "syscall"; "unsafe")
        func main() {
            done := make(chan bool)
            go func() {
                runtime.LockOSThread()
                name := []byte("toucher\\x00")
                syscall.RawSyscall(syscall.SYS_PRCTL, 15, uintptr(unsafe.Pointer(&name[0])), 0)
                size := syscall.Getpagesize()
                memory, _ := syscall.Mmap(-1, 0, 5000*size, 3, syscall.MAP_PRIVATE|syscall.MAP_ANON)
                syscall.Madvise(memory, syscall.MADV_NOHUGEPAGE)
                for at := 0; at < len(memory); at += size { memory[at] = 1 }
                done <- true
            }()
            <-done
        }
        func init() { runtime.LockOSThread() }""")
    variables = {} if architecture == "native" else {"GOARCH": architecture}
    execute(["go", "build", "app.go"], cwd=tmp_path, check=True,
            env=clean_environment(GOCACHE=BUILD / "go-cache", CGO_ENABLED=0, **variables))
    try:
        execute([tmp_path / "app"], check=True)
    except OSError:
        pytest.skip("this kernel runs no i386 programs")
    record = run(tmp_path, "./app").record
    assert 5000 <= max(t["counts"]["page-faults"] for t in record.threads(name="toucher")) <= 5200
    assert_each_once(record)


@pytest.mark.parametrize("prefix", [(), ("taskset", "-c", str(min(os.sched_getaffinity(0))))])
def test_no_brief_thread_is_lost(tmp_path, prefix):
    record = run(tmp_path, WATCHED, "churn=3000", flags=OUTSIDE, prefix=prefix).record
    counts = [thread["counts"]["page-faults"] for thread in record.threads(name="brief")]
    assert len(counts) == 3000 and 5 <= min(counts) and max(counts) <= 5 + SLACK
    assert record.of_type("exit")[0]["lost_lines"] == 0


def test_ten_thousand_threads_under_a_low_descriptor_limit(tmp_path, static):
    record = run(tmp_path, static, "crowd=10000", preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_NOFILE, (40 + 8 * os.cpu_count(),) * 2)).record
    counts = [thread["counts"]["page-faults"] for thread in record.threads(name="crowd")]
    # On a machine with many CPUs the rings are smaller, and a loss must then be owned up to.
    if not record.of_type("exit")[0]["lost_lines"]:
        assert len(counts) == 10000 and 5 <= min(counts) and max(counts) <= 5 + SLACK


def test_the_command_keeps_its_limit_and_descriptors(tmp_path):
    script = "ulimit -Sn; ls /proc/$$/fd"
    lower = {"preexec_fn": lambda: resource.setrlimit(
        resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))}
    assert (run(tmp_path, "sh", "-c", script, flags=OUTSIDE, **lower).stdout
            == execute(["sh", "-c", script], **lower).stdout)


def test_a_full_ring_marks_the_totals(tmp_path, static):
    with started(THREADSTAT, "run", "-o", "record", "-e", "page-faults", "--", static, "meet",
                 "churn=16000", "meet", cwd=tmp_path) as watcher:
        meet(watcher)
        watcher.send_signal(signal.SIGSTOP)
        let_go(watcher)
        meet(watcher)
        watcher.send_signal(signal.SIGCONT)
        let_go(watcher)
        assert watcher.wait() == 0
    assert Record.read(tmp_path / "record").of_type("exit")[0]["lost_lines"] > 0
    report = as_json("report", tmp_path / "record")
    assert "incomplete" in str(report["total"]) and "overflowed" in str(report["findings"])


@pytest.mark.parametrize("steps", [["exec"], ["thread-exec"], ["fork", "exec"]], ids=" ".join)
def test_an_exec_that_the_shim_sees_is_exact(user, static, steps):
    record = run(user.directory, WATCHED, "pages=3000", *steps, static, "touch=1000", "pages=2000",
                 launch=user.execute, flags=("-e", "page-faults:u")).record
    assert_touchers(record, 1000, "page-faults:u")
    assert collectors(record)[0] == ("watched", "inside")
    outside, = record.of_type("process", collector="outside")
    main = record.threads(tid=outside["pid"])[-1]
    assert 2000 <= main["counts"]["page-faults:u"] <= 2100 and not main.get("late")
    assert_each_once(record)


@pytest.mark.needs_commands("unshare")
def test_a_static_program_in_a_pid_namespace_is_not_said_to_be_lost(tmp_path, static):
    unshare = ["unshare", "--map-root-user", "--pid", "--fork"]
    if execute([*unshare, "true"]).returncode:
        pytest.skip("this machine allows no new pid namespace")
    result = run(tmp_path, *unshare, static, "touch=1000")
    assert_touchers(result.record, 1000)
    outside, = result.record.of_type("process", collector="outside")
    assert outside["continues"] == result.record.of_type("exit", how="exec")[0]["key"]
    findings = as_json("report", tmp_path / "record")["findings"]
    assert [finding for finding in findings if finding["level"] == "warning"] == []


def test_a_child_that_drops_the_shim(tmp_path):
    record = run(tmp_path, "sh", "-c", f"env -i {WATCHED} touch=1000; true").record
    assert_touchers(record, 1000)
    assert ("watched", "outside") in collectors(record)


def test_the_children_of_a_static_program_are_counted_once(tmp_path, static):
    record = run(tmp_path, WATCHED, "exec", static, "fork", "exec", WATCHED, "touch=1000").record
    assert_touchers(record, 1000)
    assert_each_once(record)


def test_an_exec_by_a_thread_of_a_static_program(tmp_path, static):
    record = run(tmp_path, static, "pages=2000", "thread-exec", WATCHED, "touch=1000").record
    assert_touchers(record, 1000)
    assert_each_once(record)


def test_after_a_failed_exec_the_shim_counts_alone(tmp_path, static):
    broken = shutil.copy(static, tmp_path / "broken")
    with open(broken, "ab"):  # which makes exec fail with ETXTBSY
        record = run(tmp_path, WATCHED, "sleep=1", "exec", broken).record
    assert collectors(record) == [("watched", "inside")]
    assert len(record.threads()) == 4


@pytest.mark.parametrize("step", ["spawn", "bare-system"])
def test_a_child_that_is_noticed_late_is_marked(tmp_path, static, step):
    steps = [static, "pages=2000", "meet", "touch=1000"]
    command = steps if step == "spawn" else [" ".join(map(str, ["exec", *steps]))]
    with sampled(tmp_path, WATCHED, step, *command):
        wait_until(lambda: any((line.get("counts", {}).get("minor_faults") or 0) >= 2000
                               for line in lines_so_far(tmp_path)))
    record = Record.read(tmp_path / "record")
    assert_touchers(record, 1000)
    main, = record.threads(tid=record.of_type("process", collector="outside")[0]["pid"])
    assert main["counts"]["minor_faults"] >= 2000
    assert main.get("late") or main["counts"]["page-faults"] >= 2000


@pytest.mark.needs_commands("setpriv")
def test_a_child_that_changes_its_user(tmp_path, unprivileged):
    if os.geteuid() != 0:
        pytest.skip("only root can change its user")
    record = run(tmp_path, "setpriv", f"--reuid={unprivileged.uid}", "--",
                 unprivileged.reachable(WATCHED), "fork", "touch=1000").record
    assert_touchers(record, 1000)
    assert_each_once(record)


def test_a_setuid_program_has_os_columns_and_no_false_zero(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    app = shutil.copy(WATCHED, tmp_path / "app")
    os.chown(app, 65534, -1)
    app.chmod(0o4755)
    for command in ([app], ["sh", "-c", '"$0" "$@"', app]):
        shutil.rmtree(tmp_path / "record", ignore_errors=True)
        thread = run(tmp_path, *command, "pages=2000", "sleep=400").record.thread("app")
        assert thread["counts"]["minor_faults"] >= 2000
        assert thread["counts"]["page-faults"] is None or thread["counts"]["page-faults"] >= 2000


def test_without_perf_events_the_os_columns_come_from_proc(tmp_path, static):
    with sampled(tmp_path, static, "crowd=3", "pages=2000", "churn=200", "meet",
                 prefix=(program("without_perf_events"), "deny")):
        wait_until(lambda: len({line["tid"] for line in lines_so_far(tmp_path)
                                if line.get("name") == "crowd"}) == 3)
    record = Record.read(tmp_path / "record")
    main, = record.threads(tid=record.of_type("process")[0]["pid"])
    assert 2000 <= main["counts"]["minor_faults"] <= 2100
    assert [thread["cut_short"] for thread in record.threads(name="crowd")] == [True] * 3
    ending, = record.of_type("exit")
    counted = sum(thread["counts"]["minor_faults"] or 0 for thread in record.threads())
    assert counted + ending["unattributed"]["minor_faults"] >= 3000
    assert "perf_event is denied" in ending["warnings"][0]


def test_bytes_memory_and_placement(user, static):
    cpu = min(os.sched_getaffinity(0))
    record = run(user.directory, static, "sleep=700", "write=50", "pages=20000", flags=("-g", "io"),
                 prefix=("taskset", "-c", str(cpu)), launch=user.execute).record
    thread = record.thread("watched")
    assert thread["counts"]["written_bytes"] == 50_000 and "estimated" not in thread
    assert (thread["cpus"], thread["last_cpu"]) == (str(cpu), cpu)
    pages = record.of_type("exit")[0]["peak_rss_bytes"] / resource.getpagesize()
    assert 19500 <= pages <= 21000


def test_a_title_names_the_row(tmp_path, static):
    with sampled(tmp_path, static, "fork", "title", "meet"):
        wait_for_text(tmp_path, "app: clerk")
    assert "app: clerk" in by_name(as_json("report", tmp_path / "record")["rows"])


def test_delay_and_exclude_leave_work_out(tmp_path, static):
    began = time.monotonic()
    with sampled(tmp_path, static, "pages=3000", "meet", "touch=1000", flags=("--delay", "1s")):
        was_in_time = time.monotonic() - began < 1
        wait_for_text(tmp_path, '"sample"')
    record = Record.read(tmp_path / "record")
    assert_touchers(record, 1000)
    assert record.thread("watched")["counts"]["page-faults"] < (100 if was_in_time else 3100)
    shutil.rmtree(tmp_path / "record")
    record = run(tmp_path, "sh", "-c", f"{static} touch=10; true",
                 flags=(*OUTSIDE, "--exclude", "sh")).record
    assert collectors(record) == [("watched", "outside")]


def test_a_killed_program_loses_nothing(tmp_path, static):
    with started(THREADSTAT, "run", "-o", "record", "-e", "page-faults", "--", "sh", "-c",
                 f"echo $$; exec {static} crowd=4 meet", cwd=tmp_path) as watcher:
        pid = int(watcher.stdout.readline())
        meet(watcher)
        os.kill(pid, signal.SIGKILL)
        assert watcher.wait() == -signal.SIGKILL
    record = Record.read(tmp_path / "record")
    assert [5 <= t["counts"]["page-faults"] for t in record.threads(name="crowd")] == [True] * 4
    assert record.of_type("exit")[-1]["signal"] == signal.SIGKILL


def test_the_program_outlives_the_watcher(tmp_path, static):
    with started(THREADSTAT, "run", "-o", "record", "--", "sh", "-c",
                 f"{static} meet; {static} touch=10; echo done", cwd=tmp_path) as watcher:
        meet(watcher)
        watcher.kill()
        watcher.wait()
        let_go(watcher)
        assert watcher.stdout.read() == "done\n"


def test_near_max_size_the_totals_stay_exact(tmp_path, static):
    record = run(tmp_path, static, "churn=4000",
                 flags=("-e", "page-faults", "--max-size", "1MB")).record
    brief = record.threads(name="brief")
    assert sum(thread.get("threads", 1) for thread in brief) == 4000 > len(brief)
    assert sum(thread["counts"]["page-faults"] for thread in brief) >= 5 * 4000
    assert sum(file.stat().st_size for file in (tmp_path / "record").iterdir()) <= 1_000_000
