"""A place that cannot be written, or a call that is denied, costs one message and no more."""

import json
import os
import re
import resource
import subprocess

import pytest

from harness import ROOT, THREADSTAT, Record, execute, measure, program, shim_environment
from unharmed import compare, in_namespaces, once
from users import NOBODY

THREADS = [program("load"), "short_threads", 1000]
LINES = 1 + 1001 + 1
EXIT_3 = [program("endings"), "by_exit"]
SANDBOXED = program("sandboxed")


def lost_lines(stderr, cause):
    (message,) = re.findall(r"^threadstat: (\d+) lines? of the record lost: .*", stderr, re.M)
    assert cause in stderr
    return int(message)


def is_refused_at_the_start(stderr, cause):
    first, rest = stderr.split("\n", 1)
    return "no record is kept" in first and cause in first and cause not in rest


def on_tmpfs(tmp_path, engine, mount_options):
    """Runs with the record on a file system of its own, which is copied out afterwards."""
    script = f"""mkdir disk && mount -t tmpfs -o {mount_options} none disk && "$@"
        status=$?; cp -r disk copy; exit $status"""
    variables = [f"{name}={value}" for name, value in
                 shim_environment(output="disk/record", **engine.settings).items()]
    return execute([*in_namespaces("--mount"), "sh", "-c", script, "sh", "env", *variables,
                    *THREADS], cwd=tmp_path)


def test_a_full_disk(tmp_path, engine):
    done = on_tmpfs(tmp_path, engine, "size=64k")
    kept = Record.read(tmp_path / "copy").lines  # each is whole, or this fails
    assert done.returncode == 0 and "1001 threads" in done.stderr
    assert kept and len(kept) + lost_lines(done.stderr, "the disk is full") == LINES


def test_a_read_only_file_system(tmp_path, engine):
    done = on_tmpfs(tmp_path, engine, "ro")
    assert done.returncode == 0 and "1001 threads" in done.stderr
    assert is_refused_at_the_start(done.stderr, "read-only file system")


def test_a_read_only_directory(unprivileged, engine):
    unprivileged.directory.chmod(0o555)
    run = unprivileged.measure(EXIT_3, output="record", **engine.settings)
    unprivileged.directory.chmod(0o755)
    assert (run.status, run.stdout) == (3, "left in the buffer\n") and "live:800" in run.stderr
    assert is_refused_at_the_start(run.stderr, "permission denied")


@pytest.mark.parametrize("size", [0, 20000])
def test_a_file_size_limit(tmp_path, engine, size):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    run = measure(tmp_path, THREADS, options={"preexec_fn": limit}, summary="table",
                  **engine.settings)
    assert run.status == 0 and run.stdout.startswith("0 more descriptors")
    if size:
        assert len(run.record.lines) + lost_lines(run.stderr, "ulimit -f") == LINES
    else:
        assert "no record is kept" in run.stderr and "ulimit -f" in run.stderr


@pytest.mark.parametrize("reader", ["gone", "asleep"])
def test_a_stderr_pipe_that_nobody_reads(tmp_path, engine, reader):
    read_end, write_end = os.pipe2(os.O_NONBLOCK)
    os.write(write_end, bytes(1 << 20))
    os.set_blocking(write_end, True)
    if reader == "gone":
        os.close(read_end)
    done = subprocess.run(EXIT_3, stderr=write_end, stdout=subprocess.PIPE, cwd=tmp_path,
                          env=shim_environment(output="record", **engine.settings),
                          timeout=60)
    for end in [write_end] + [read_end] * (reader != "gone"):
        os.close(end)
    assert (done.returncode, done.stdout) == (3, b"left in the buffer\n")
    assert len(Record.read(tmp_path).threads()) == 3


@pytest.mark.parametrize("answer", ["deny", "kill"])
def test_a_container_that_forbids_counters(tmp_path, engine, answer):
    variables = shim_environment(
        output="record", **engine.settings | {"events": f"{engine.faults},migrations"})
    done = execute([program("without_perf_events"), answer, "env",
                    *(f"{name}={value}" for name, value in variables.items()), *EXIT_3],
                   cwd=tmp_path)
    assert (done.returncode, done.stdout) == (3, "left in the buffer\n")
    counts = Record.read(tmp_path).thread("done:600")["counts"]
    assert counts["minor_faults"] >= 600
    assert counts["migrations"] is None and done.stderr.count("seccomp") == 1


@pytest.mark.parametrize("answer", ["deny", "kill"])
def test_a_measured_launcher_that_forbids_counters(tmp_path, engine, answer):
    run = compare(tmp_path, engine, [program("without_perf_events"), answer, *EXIT_3],
                  may_miss="seccomp")
    assert run.endings() == ["exec", "exit 3"] and len(run.workers()) == 3


@pytest.mark.parametrize("scenario, reason", [
    ("forbids_something_else", None), ("refuses_counters", "gave up the right"),
    ("kills_for_counters", "seccomp")])
def test_a_programs_own_filter_that_we_can_live_with(tmp_path, engine, scenario, reason):
    run = compare(tmp_path, engine, [SANDBOXED, scenario], may_miss=reason)
    assert run.workers() == once("main:1000", "after:500") and run.endings() == ["exit 0"]
    assert run.record.thread("main:1000")["counts"][engine.faults] is not None


@pytest.mark.parametrize("scenario", [
    "refuses_getrusage", "kills_for_getrusage_and_execs", "allows_next_to_nothing", "strict"])
def test_a_filter_that_forbids_our_calls_ends_the_record(tmp_path, engine, scenario):
    run = compare(tmp_path, engine, [SANDBOXED, scenario])
    assert run.status == 0 and run.workers() == once("main:1000") and run.endings() == ["sandbox"]
    assert "seccomp filter" in run.table
    report = execute([THREADSTAT, "report", "--format", "json", tmp_path / "record"])
    assert "seccomp filter" in json.dumps(json.loads(report.stdout))


def test_a_filter_is_asked_about_every_call_that_the_shim_makes():
    sources = "".join(path.read_text() for directory in ("base", "counters", "record", "preload")
                      for path in (ROOT / directory).rglob("*.[ch]"))
    made = set(re.findall(r"SYSTEM_CALL\(SYS_(\w+)", sources)) - {"name"}  # of a comment
    asked = set(re.findall(r"\{SYS_(\w+)", (ROOT / "preload/lifecycle/sandbox.c").read_text()))
    at_the_start = {"uname", "wait4", "symlinkat"}
    for_the_program = {"close_range", "execveat", "exit_group", "kcmp"}
    assert made - asked <= at_the_start | for_the_program


@pytest.fixture
def shared(tmp_path):
    """A directory that anyone may write, beside a `private` one that must not change."""
    if os.geteuid() != 0:
        pytest.skip("only root can make another user's link")
    (tmp_path / "private").mkdir()
    (tmp_path / "private/file").write_text("precious")
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared").chmod(0o777)  # not sticky, so the kernel's own protection is off
    yield tmp_path / "shared"
    assert [path.read_text() for path in (tmp_path / "private").iterdir()] == ["precious"]


def plant(link, target):
    link.symlink_to(target)
    os.lchown(link, NOBODY, NOBODY)


@pytest.mark.parametrize("target, settings", [
    ("../private", {"output": "planted"}), ("../private", {"output": "planted/"}),
    ("../private", {"output": "planted/below"}), ("../private/file", {"summary": "planted"}),
    ("../private/new", {"summary": "planted"}), ("../private", {"summary": "planted/file"})])
def test_a_planted_link_is_not_followed(shared, target, settings):
    plant(shared / "planted", target)
    run = measure(shared, EXIT_3, **settings)
    assert run.status == 3 and run.stderr.count("symbolic link") == 1 and "live:800" in run.stderr


@pytest.mark.parametrize("make", [
    plant, lambda name, target: os.link(target, name), lambda name, target: os.mkfifo(name)],
    ids=["symlink", "hard_link", "fifo"])
def test_a_planted_record_file_is_not_written(shared, make):
    make(shared / f"known.{os.uname().nodename}.jsonl", shared / "../private/file")
    done = execute(EXIT_3, shim_environment(output=shared, run_id="known"), cwd=shared)
    assert done.returncode == 3 and "of the record lost" in done.stderr


def test_the_users_own_link_is_followed(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    measure(tmp_path, EXIT_3, output="link/new/er")
    assert len(Record.read(tmp_path / "real/new/er").threads()) == 3


@pytest.mark.parametrize("mishap", ["rm -r record", "ulimit -S -f 0; /bin/true; ulimit -S -f hard"])
def test_processes_that_leave_no_line_mark_the_record(tmp_path, mishap):
    measure(tmp_path, ["bash", "-c", f"/bin/true; {mishap}; /bin/true; :"], output="record")
    report = json.loads(execute([THREADSTAT, "report", "-f", "json", tmp_path / "record"]).stdout)
    assert not report["run"]["complete"] and report["total"]["marks"]["cpu_ns"] == ["incomplete"]
    assert "lost_processes" in json.dumps(report)


def test_a_deleted_record_stays_deleted_and_is_mentioned(tmp_path):
    run = measure(tmp_path, ["rm", "-r", "record"], output="record")
    assert "was deleted" in run.stderr and not (tmp_path / "record").exists()
