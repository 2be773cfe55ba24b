"""One launch is one run in one directory with one table."""

import os
import pty
import re
import subprocess
import sys

import pytest

from harness import SHIM, THREADSTAT, Record, clean_environment, execute, program
from launchers import Launcher

# Rank r touches 1000 * (r + 1) pages.
RANK = "${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}"
WORK = ["sh", "-c", f'exec "$0" $((1000 * (1 + {RANK})))', program("toucher")]

# Both calls make the ranks talk to each other, and neither needs a header.
MPI_PROGRAM = """
import ctypes, sys
mpi = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
sys.exit(mpi.MPI_Init(None, None) or mpi.MPI_Finalize())
"""


@pytest.fixture(params=["openmpi", "mpich"])
def launcher(request, tmp_path):
    return Launcher(request.param, tmp_path)


def faults_by_rank(record):
    ranks = {line["key"]: line["rank"] for line in record.of_type("process")}
    return sorted((ranks[thread["key"]], thread["counts"]["minor_faults"] // 100 * 100)
                  for thread in record.threads(name="touching"))


def runs_in(record):
    return {line["run"] for line in record.lines if "run" in line}


def assert_one_run_of_three(directory):
    assert len(list(directory.glob("state/threadstat/*/*.jsonl"))) == 1
    record = Record.read(directory)
    assert len(runs_in(record)) == 1
    assert faults_by_rank(record) == [(0, 1000), (1, 2000), (2, 3000)]


def test_the_bare_preload_gives_one_run_and_one_table(launcher):
    done = launcher.launch(WORK, LD_PRELOAD=SHIM)
    assert done.returncode == 0 and done.stderr.count("touching") == 1
    assert_one_run_of_three(launcher.directory)


def test_run_gives_one_table_for_all_ranks(launcher):
    done = launcher.launch([THREADSTAT, "run", "--", *WORK])
    assert done.returncode == 0 and done.stderr.count("Record: ") == 1 and "3 ranks" in done.stderr
    assert "incomplete" not in done.stderr
    assert_one_run_of_three(launcher.directory)
    commands = Record.read(launcher.directory).of_type("command")
    assert sorted(line["rank"] for line in commands) == [0, 1, 2]


@pytest.mark.parametrize("prefix, variables", ids=["run", "preload"],
                         argvalues=[([THREADSTAT, "run"], {}), ([], {"LD_PRELOAD": SHIM})])
def test_an_mpi_program_still_communicates(launcher, prefix, variables):
    soname = {"openmpi": "libmpi.so.40", "mpich": "libmpich.so.12"}[launcher.flavour]
    done = launcher.launch([*prefix, sys.executable, "-c", MPI_PROGRAM, soname], **variables)
    assert done.returncode == 0, done.stderr
    record = Record.read(launcher.directory)
    assert len(runs_in(record)) == 1 and len(record.of_type("exit", status=0)) >= 3
    assert {line["rank"] for line in record.of_type("process")} == {0, 1, 2}


def test_two_launches_into_one_directory_are_two_runs(launcher):
    for _ in range(2):
        launcher.launch([THREADSTAT, "run", "-o", "both", "true"])
    assert len(runs_in(Record.read(launcher.directory))) == 2


def test_two_commands_in_one_launch_are_two_runs(launcher):
    done = launcher.launch(["sh", "-c", '"$0" run true; "$0" run true', THREADSTAT])
    assert done.stderr.count("3 ranks") == 2
    assert len(runs_in(Record.read(launcher.directory))) == 2


def test_output_none_still_gives_the_table_for_all(launcher):
    done = launcher.launch([THREADSTAT, "run", "--output", "none", *WORK])
    assert done.stderr.count("3 ranks") == 1
    assert not list(launcher.directory.iterdir())


def test_two_commands_without_a_record_do_not_mix(launcher):
    # The other ranks are ready for the second command while rank 0 is still in the first.
    script = (f'"$0" run -o none sh -c "[ {RANK} != 0 ] || sleep 0.5"; '
              '"$0" run -o none "$1" 1000')
    done = launcher.launch(["sh", "-c", script, THREADSTAT, program("toucher")])
    first, second = done.stderr.split("3 ranks")[1:]
    assert not re.search(r"^toucher ", first, re.M) and re.search(r"^toucher +3 ", second, re.M)
    assert not list(launcher.directory.iterdir())


def test_the_ranks_of_several_hydra_proxies_are_one_run(tmp_path):
    Launcher("mpich", tmp_path).launch([THREADSTAT, "run", *WORK],
                                       flags=["-launcher", "fork", "-hosts", "localhost,127.0.0.1"])
    assert_one_run_of_three(tmp_path)


def slurm_task(rank, **more):
    return clean_environment(SLURM_JOB_ID=77, SLURM_STEP_ID=2, SLURM_STEP_NUM_TASKS=3,
                             SLURM_PROCID=rank, SLURM_LOCALID=rank, **more)


def test_rank_zero_waits_for_a_slower_task(tmp_path):
    command = [THREADSTAT, "run", *WORK]
    with subprocess.Popen(command, env=slurm_task(0, XDG_STATE_HOME=tmp_path / "state"),
                          cwd=tmp_path, stderr=subprocess.PIPE, text=True) as first:
        for rank in (1, 2):
            assert execute(command, slurm_task(rank), cwd=tmp_path).stderr == ""
        assert "3 ranks" in first.stderr.read()
    assert_one_run_of_three(tmp_path)


def test_ranks_that_never_end_are_named(tmp_path):
    execute([THREADSTAT, "run", "false"], slurm_task(1), cwd=tmp_path)
    done = execute([THREADSTAT, "run", "false"], slurm_task(0), cwd=tmp_path)
    assert done.returncode == 1 and "Record: " in done.stderr
    assert "1 of 3 ranks have not ended, or do not share this directory: 2." in done.stderr


def test_a_slurm_shell_is_no_rank_but_a_step_from_it_is(tmp_path):
    master, terminal = pty.openpty()
    for output, take_terminal in [("shell", lambda: os.open(os.ttyname(terminal), os.O_RDWR)),
                                  ("step", None)]:
        execute([THREADSTAT, "run", "-o", output, "true"], slurm_task(1, SLURM_PTY_PORT=4000),
                cwd=tmp_path, start_new_session=True, preexec_fn=take_terminal)
    os.close(terminal)
    os.close(master)
    assert Record.read(tmp_path / "shell").of_type("command", rank=None)
    assert Record.read(tmp_path / "step").of_type("command", rank=1)
