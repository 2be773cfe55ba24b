"""`--profile`: samples fall in the right functions, and add up to each thread's own count."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import THREADSTAT, Record, execute, program
from records import as_json
from unharmed import GUESTS, build_guest

MS = 1e6
needs_perf_events = pytest.mark.needs_perf_events


@pytest.fixture(scope="module")
def hot(tmp_path_factory):
    return build_guest(tmp_path_factory.mktemp("hot") / "hot", "hot.c", "-rdynamic", "-ldl")


def profile(directory, *command):
    done = execute([THREADSTAT, "run", "-o", "record", "--profile", "cpu", "--", *command],
                   cwd=directory)
    assert done.returncode == 0, done.stderr
    return done


def profile_as(user, hot, *words):
    if "denied" in user.execute([THREADSTAT, "run", "--profile", "cpu", "true"]).stderr:
        pytest.skip("this machine denies perf_event to that user")
    shutil.copy(hot, user.directory)
    assert user.execute([THREADSTAT, "run", "-o", "record", *words]).returncode == 0


def rows(directory, by="function", column="cpu_ns"):
    found = as_json("report", directory / "record", "--by", by, "--top", "1000")["rows"]
    return {row["name"]: row["counts"][column] for row in found}


def about(value):
    return pytest.approx(value, rel=0.2)


@needs_perf_events
@pytest.mark.parametrize("flags", [["-pie", "-fPIE"], ["-no-pie"], ["-static"]], ids=lambda f: f[0])
@pytest.mark.judges_time
def test_each_function_gets_its_time(tmp_path, flags):
    done = profile(tmp_path, build_guest(tmp_path / "hot", "hot.c", "-w", "-ldl", *flags), "mix")
    (tmp_path / "hot").unlink()
    found = rows(tmp_path)
    assert [found["major"], found["in_thread"], found["exported"]] == [
        about(300 * MS), about(200 * MS), about(100 * MS)]
    threads = rows(tmp_path, "name")
    assert sum(found.values()) == pytest.approx(sum(threads.values()), rel=0.001)
    assert rows(tmp_path, "library")["hot"] == about(600 * MS)
    assert "major" in done.stderr and "in_thread" in done.stderr
    assert len(Record.read(tmp_path).of_type("profile")) <= 10


@needs_perf_events
@pytest.mark.judges_time
def test_code_without_a_symbol_goes_under_its_file(tmp_path, hot):
    assert execute(["strip", hot, "-o", tmp_path / "bare"]).returncode == 0
    done = profile(tmp_path, "./bare", "mix")
    found = rows(tmp_path)
    assert [found["exported"], found["bare"]] == [about(100 * MS), about(500 * MS)]
    assert "code of bare that has no symbols" in " ".join(done.stderr.split())


@needs_perf_events
@pytest.mark.judges_time
def test_a_separate_debug_file_names_a_stripped_program(tmp_path, hot):
    for command in (["--only-keep-debug", hot, "bare.debug"],
                    ["--strip-all", "--add-gnu-debuglink=bare.debug", hot, "bare"]):
        assert execute(["objcopy", *command], cwd=tmp_path).returncode == 0
    profile(tmp_path, "./bare", "mix")
    assert rows(tmp_path)["major"] == about(300 * MS)


@needs_perf_events
@pytest.mark.judges_time
def test_names_follow_dlopen_dlclose_fork_and_exec(tmp_path, hot):
    for name in ("first", "second", "forked", "later"):
        build_guest(tmp_path / f"{name}.so", "hot.c", "-shared", "-fPIC", f"-DPLUGIN={name}")
    profile(tmp_path, hot, "first", "second", "fork", "forked", "exec", hot, "later", "first")
    found = rows(tmp_path)
    assert [found[name] for name in ("first", "second", "forked", "later")] == [
        about(200 * MS), about(100 * MS), about(100 * MS), about(100 * MS)]


@needs_perf_events
@pytest.mark.judges_time
def test_generated_code_is_named_by_its_map(tmp_path, hot):
    name = 'Lazy "compile" \x1b[31m'
    Path(profile(tmp_path, hot, f"jit={name}").stdout.strip()).unlink()
    assert rows(tmp_path)[name] == about(200 * MS)


@needs_perf_events
@pytest.mark.judges_time
def test_generated_code_without_a_map(tmp_path, hot):
    done = profile(tmp_path, hot, "jit=")
    assert rows(tmp_path)["[jit]"] == about(200 * MS) and "DumpPerfMapAtExit" in done.stderr


@needs_perf_events
@pytest.mark.judges_time
def test_time_in_the_kernel_is_a_row_for_any_user(user, hot):
    profile_as(user, hot, "--profile", "cpu", "./hot", "kernel", "mix")
    found = rows(user.directory)
    assert [found["[kernel]"], found["major"]] == [about(200 * MS), about(300 * MS)]


@needs_perf_events
def test_an_event_is_sampled_where_it_happens(user, hot):
    profile_as(user, hot, "--profile", "page-faults", "-e", "page-faults", "./hot", "faults", "mix")
    assert rows(user.directory, column="page-faults")["faulting"] > 25_000


@needs_perf_events
@pytest.mark.needs_commands("go")
@pytest.mark.parametrize("flags", [
    [], ["-ldflags=-s -w"], ["-ldflags=-s -w", "-buildmode=pie"],
    ["-ldflags=-s -w -linkmode=external", "-buildmode=pie"]], ids=" ".join)
@pytest.mark.judges_time
def test_gos_functions_are_named_even_when_stripped(tmp_path, tmp_path_factory, flags):
    subprocess.run(["go", "build", *flags, "-o", tmp_path / "hot", GUESTS / "hot.go"], check=True,
                   env={"HOME": str(tmp_path_factory.getbasetemp())} | os.environ)
    profile(tmp_path, "./hot", 100)
    found = rows(tmp_path)
    assert found["main.major"] / found["main.minor"] == pytest.approx(3, rel=0.3)


@needs_perf_events
@pytest.mark.judges_time
def test_a_running_program_whose_file_is_gone(tmp_path, hot):
    copy = shutil.copy(hot, tmp_path)
    with subprocess.Popen([copy, "for_good"], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            os.unlink(copy)
            done = execute([THREADSTAT, "attach", child.pid, "--for", "1s", "--profile", "cpu",
                            "-o", tmp_path / "record"])
        finally:
            child.kill()
    assert done.returncode == 0, done.stderr
    found = rows(tmp_path)
    assert found["major"] > 0.8 * sum(found.values()) and "hot" in rows(tmp_path, "library")


@needs_perf_events
def test_samples_that_are_lost_mark_the_profile(tmp_path, hot):
    """The command is stopped while more mappings are made than its buffers hold."""
    script = ("import mmap, os, signal\n"
              "os.kill(os.getppid(), signal.SIGSTOP)\n"
              "try:\n"
              "    for _ in range(40000): mmap.mmap(-1, 1, prot=mmap.PROT_EXEC).close()\n"
              "finally: os.kill(os.getppid(), signal.SIGCONT)")
    profile(tmp_path, "python3", "-c", script)
    findings = as_json("report", tmp_path / "record")["findings"]
    assert "lost_samples" in [finding["kind"] for finding in findings]


@needs_perf_events
@pytest.mark.judges_time
def test_diff_shows_the_function_that_grew(tmp_path, hot):
    for side, steps in (("old", ["mix"]), ("new", ["mix", "grown", "grown", "grown"])):
        (tmp_path / side).mkdir()
        build_guest(tmp_path / side / "grown.so", "hot.c", "-shared", "-fPIC", "-DPLUGIN=grown")
        profile(tmp_path / side, hot, "grown", *steps)
    changes = as_json("diff", tmp_path / "old/record", tmp_path / "new/record")["changes"]
    growth = {change["name"]: change["difference"] for change in changes
              if (change["kind"], change["quantity"]) == ("function", "cpu_ns")}
    assert growth["grown"] == about(300 * MS) and abs(growth["major"]) < 60 * MS


def test_where_perf_event_is_denied_the_command_still_runs(tmp_path):
    done = execute([program("without_perf_events"), "deny", THREADSTAT, "run", "--profile", "cpu",
                    "echo", "ran"], cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "no profile of cpu: perf_event is denied" in done.stderr
