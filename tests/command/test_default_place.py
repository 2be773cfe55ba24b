"""Where a record goes without `output`, how `report` finds it again, and `threadstat clean`."""

import json
import os
import shutil
import subprocess
import time

import pytest

from harness import SHIM, THREADSTAT, clean_environment, execute
from users import NOBODY

DAY = 86400


class Home:
    """A user's home, temporary files and working directories, all of their own."""

    def __init__(self, top):
        for name in "home", "tmp", "a", "b":
            (top / name).mkdir()
        self.top = top
        self.store = top / "home/.local/state/threadstat"
        self.fallback = top / f"tmp/threadstat-records-{os.geteuid()}"
        self.variables = clean_environment(HOME=top / "home", TMPDIR=top / "tmp")
        del self.variables["XDG_STATE_HOME"]

    def execute(self, *command, cwd="a", **variables):
        return execute(command, self.variables | {k: str(v) for k, v in variables.items()},
                       cwd=self.top / cwd)

    def threadstat(self, *arguments, **options):
        return self.execute(THREADSTAT, *arguments, **options)

    def record(self, way, *command, **options):
        if way == "run":
            return self.threadstat("run", "--", *command, **options)
        return self.execute(*command, LD_PRELOAD=SHIM, **options)

    def newest(self, **options):
        done = self.threadstat("report", "--format", "json", **options)
        return json.loads(done.stdout)["run"]["command"]


def records(store):
    return sorted(store.glob("[!.]*"))


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture(params=["run", "preload"])
def way(request):
    return request.param


def test_the_working_directory_stays_empty(home, way):
    done = home.record(way, "ls", "-A")
    (record,) = records(home.store)
    assert done.stdout == "" and not list((home.top / "a").iterdir())
    assert str(record) in done.stderr and record.name.endswith(".ls")
    assert record.stat().st_mode & 0o077 == home.store.stat().st_mode & 0o077 == 0


def test_xdg_state_home_counts_only_if_it_is_absolute(home, way):
    home.record(way, "true", XDG_STATE_HOME=home.top / "state")
    home.record(way, "true", XDG_STATE_HOME="relative")
    assert len(records(home.top / "state/threadstat")) == len(records(home.store)) == 1


def test_report_takes_the_newest_run_that_started_here(home, way):
    for word, cwd in ("1", "a"), ("2", "a"), ("3", "b"):
        home.record(way, "echo", word, cwd=cwd)
    assert (home.newest(cwd="a"), home.newest(cwd="b")) == ("echo 2", "echo 3")
    assert "no record here" in home.threadstat("report", cwd="tmp").stderr
    assert home.threadstat("report", "../b").stdout.startswith("echo 3")

    home.record(way, "echo", "4", THREADSTAT_OUTPUT="../elsewhere")
    assert home.newest() == "echo 4"
    home.record(way, "echo", "5", THREADSTAT_OUTPUT="none")
    shutil.rmtree(home.top / "elsewhere")
    assert home.newest() == "echo 2"


def test_a_record_that_lies_here_is_still_found(home):
    home.record("run", "echo", "1", cwd="b")
    shutil.copytree(records(home.store)[0], home.top / "a/threadstat.copy")
    assert home.newest() == home.newest(cwd="a/threadstat.copy") == "echo 1"


@pytest.mark.parametrize("damage", ["absent", "blocked", "unset"])
def test_without_a_home_records_go_to_a_private_temporary_directory(home, way, damage):
    if damage == "absent":
        (home.top / "home").rmdir()
    elif damage == "blocked":
        (home.top / "home/.local").write_text("")
    else:
        del home.variables["HOME"]
    home.record(way, "echo", "1")
    assert len(records(home.fallback)) == 1 and home.fallback.stat().st_mode & 0o077 == 0
    assert home.newest() == "echo 1" and not home.store.exists()


def test_a_temporary_store_that_others_can_write_is_not_used(home, way):
    del home.variables["HOME"]
    home.fallback.mkdir()
    home.fallback.chmod(0o777)
    done = home.record(way, "true")
    (record,) = (home.top / "tmp").glob("threadstat.*")
    assert not list(home.fallback.iterdir()) and str(record) in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a home to another user")
def test_root_leaves_nothing_in_another_users_home(home, way):
    os.chown(home.top / "home", NOBODY, NOBODY)
    home.record(way, "true")
    assert not list((home.top / "home").iterdir()) and len(records(home.fallback)) == 1


def test_ranks_agree_whatever_their_program_and_directory(home):
    for rank, program, cwd in (0, "true", "a"), (1, "echo", "b"):
        home.record("preload", program, cwd=cwd, SLURM_PROCID=rank, SLURM_NTASKS=2,
                    SLURM_STEP_NUM_TASKS=2, SLURM_JOB_ID=7, SLURM_STEP_ID=0)
    assert len(records(home.store)) == 1
    assert "2 ranks" in home.threadstat("report").stdout


def test_an_unwritable_output_is_reported_before_the_program_starts(home, way):
    (home.top / "a/file").write_text("")
    done = home.record(way, "sh", "-c", "echo started >&2", THREADSTAT_OUTPUT="file/record",
                       THREADSTAT_SUMMARY="none")
    message, *rest = done.stderr.splitlines()
    assert "file/record" in message and "not a directory" in message.lower()
    assert rest == ([] if way == "run" else ["started"])


def aged(home, days):
    before = set(records(home.store))
    home.record("preload", "true")
    (record,) = set(records(home.store)) - before
    for file in record.iterdir():
        os.utime(file, (time.time() - days * DAY,) * 2)
    return record


def test_clean_removes_by_age(home):
    ancient, old, young = aged(home, 40), aged(home, 8), aged(home, 0)
    listed = home.threadstat("clean", "--dry-run").stdout
    assert str(ancient) in listed and str(old) not in listed and ancient.exists()
    assert "Removed 1 record " in home.threadstat("clean").stdout
    assert set(records(home.store)) == {old, young}
    home.threadstat("clean", "--older-than", "7d")
    assert records(home.store) == [young] and home.newest() == "true"
    home.threadstat("clean", "--all")
    assert not records(home.store) and "no record here" in home.threadstat("report").stderr


def test_clean_removes_only_finished_records_of_the_default_place(home):
    home.record("run", "true", THREADSTAT_OUTPUT="mine")
    home.record("run", "true", THREADSTAT_OUTPUT=home.store / "baseline")
    (home.store / "link").symlink_to(home.top / "a/mine")
    annotated = aged(home, 40)
    (annotated / "filtered.jsonl").write_text("")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=home.variables | {"LD_PRELOAD": str(SHIM)}) as running:
        running.stdin.write(b"\n")
        running.stdin.flush()
        running.stdout.readline()
        done = home.threadstat("clean", "--all")
    assert "Removed 0 records" in done.stdout and "1 in use" in done.stdout
    assert str(annotated) in done.stderr and len(list(home.store.glob("*/*.jsonl"))) == 5


@pytest.mark.parametrize("arguments", [
    ["--older-than", "7"], ["--older-than", "-1d"], ["--older-than", ""], ["somewhere"],
    ["--all", "--older-than", "1d"]])
def test_clean_removes_nothing_after_a_mistake(home, arguments):
    record = aged(home, 40)
    assert home.threadstat("clean", *arguments).returncode == 2 and record.exists()
