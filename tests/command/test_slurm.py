"""Jobs under a real Slurm, which the tests start on a loopback of its own."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import ROOT, SHIM, THREADSTAT, Record, execute, program
from launchers import SOURCES, Launcher

pytestmark = pytest.mark.needs_commands("srun", "sbatch", "unshare", "ip")

# Task n touches 1000 * (n + 1) pages.
WORK = shlex.join(["sh", "-c", 'exec "$0" $((1000 * (1 + SLURM_PROCID)))', str(program("toucher"))])

JOBS = f"""set -e
srun -n 3 {THREADSTAT} run -o step -- {WORK} 2>step.txt
srun -n 3 --export=ALL,LD_PRELOAD={SHIM},THREADSTAT_OUTPUT=preloaded {WORK} 2>preloaded.txt
srun -n 2 --mpi=pmi2 {THREADSTAT} run -o pmi -- ./uneven 2>pmi.txt
sbatch --wait -n 3 -o batch.txt batch.sh
"""

BATCH = f"""#!/bin/sh -e
{THREADSTAT} run -o script -- true
{THREADSTAT} run -o script -- true
srun {THREADSTAT} run -o steps -- {WORK}
srun {THREADSTAT} run -o steps -- {WORK}
mpirun.mpich -n 2 {THREADSTAT} run -o mpirun -- ./uneven
"""


@dataclass
class Results:
    directory: Path

    def record(self, name):
        return Record.read(self.directory / name)

    def said(self, name):
        return (self.directory / f"{name}.txt").read_text()

    def runs(self, name):
        """For each run, its sorted ranks."""
        ranks = {}
        for line in self.record(name).of_type("process", first=True, image=0):
            ranks.setdefault(line["run"], []).append(line["rank"])
        return [sorted(found) for found in ranks.values()]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """All jobs run in one life of the cluster, since it takes seconds to start."""
    if not Path("/usr/sbin/slurmd").exists() or not Path("/usr/sbin/slurmctld").exists():
        pytest.skip("not installed: slurmd, slurmctld")
    directory = tmp_path_factory.mktemp("slurm")
    Launcher("mpich", directory).build("uneven", SOURCES / "uneven.c")
    (directory / "batch.sh").write_text(BATCH)
    done = execute([ROOT / "tests/support/slurm-cluster", directory / "cluster", "sh", "-c", JOBS],
                   cwd=directory)
    if done.returncode == 77:
        pytest.skip("this user cannot make a network namespace")
    assert done.returncode == 0, [done.stderr, *map(Path.read_text, directory.glob("*.txt"))]
    return Results(directory)


@pytest.mark.parametrize("name", ["step", "preloaded"])
def test_the_tasks_of_a_step_are_one_run_with_one_table(results, name):
    assert results.runs(name) == [[0, 1, 2]]
    record = results.record(name)
    ranks = {line["key"]: line["rank"] for line in record.of_type("process")}
    assert {ranks[thread["key"]]: thread["counts"]["minor_faults"] // 100 * 100
            for thread in record.threads(name="touching")} == {0: 1000, 1: 2000, 2: 3000}
    assert len(re.findall(r"^total ", results.said(name), re.M)) == 1


def test_a_batch_script_is_no_rank(results):
    assert results.runs("script") == [[None], [None]]


def test_each_step_of_a_batch_job_is_a_run(results):
    assert results.runs("steps") == [[0, 1, 2], [0, 1, 2]]


@pytest.mark.parametrize("name", ["pmi", "mpirun"])
def test_an_mpi_job_names_its_late_rank(results, name):
    assert results.runs(name) == [[0, 1]]
    assert "Rank 0 on localhost is late" in execute(
        [THREADSTAT, "report", results.directory / name]).stdout
