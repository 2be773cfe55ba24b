"""Time in MPI calls, with the program unchanged, and the verdict on balance that rests on it."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import ROOT, SHIM, THREADSTAT, Record, execute
from launchers import SOURCES, Launcher

MS = 1_000_000

PYTHON = """
import time
from mpi4py import MPI
rank, waited = MPI.COMM_WORLD.rank, 0
for _ in range(10):
    time.sleep(0.02 if rank else 0.08)
    start = MPI.Wtime()
    MPI.COMM_WORLD.Barrier()
    waited += MPI.Wtime() - start
print(f"{rank} {waited * 1e9:.0f}\\n", end="")
"""

# A cube of atoms that reaches only a little into the second rank's half of the box.
LAMMPS = """
processors 2 1 1
lattice fcc 0.8442
region box block 0 24 0 10 0 10
region atoms block 0 13 0 10 0 10
boundary f p p
create_box 1 box
create_atoms 1 region atoms
mass 1 1.0
velocity all create 0.1 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
fix 2 all wall/reflect xlo EDGE xhi EDGE
run 200
"""


@pytest.fixture(params=["openmpi", "mpich"])
def launcher(request, tmp_path):
    return Launcher(request.param, tmp_path)


@pytest.fixture
def openmpi(tmp_path):
    """Debian builds its programs with this one."""
    return Launcher("openmpi", tmp_path)


class Job:
    """Two ranks under `threadstat run`."""

    def __init__(self, launcher, command, *options, **variables):
        self.directory = launcher.directory / "record"
        self.done = launcher.launch([THREADSTAT, "run", "-o", self.directory, *options, "--",
                                     *command], ranks=2, **variables)
        assert self.done.returncode == 0, self.done.stderr
        self.record = Record.read(self.directory)

    def main_thread(self, rank):
        [process] = self.record.of_type("process", rank=rank, first=True)
        return self.record.threads(tid=process["pid"])[-1]

    def calls(self, thread, kind="mpi"):
        return {line["name"]: line
                for line in self.record.of_type("region", kind=kind, tid=thread["tid"])}

    def report(self, *options):
        return execute([THREADSTAT, "report", *options, self.directory]).stdout

    def findings(self):
        return {finding["kind"]: finding["text"]
                for finding in json.loads(self.report("--format", "json"))["findings"]}

    def assert_agrees_with_its_own_clock(self, function="MPI_Allreduce"):
        own_ns = dict(map(int, line.split()) for line in self.done.stdout.splitlines())
        for rank in (0, 1):
            thread = self.main_thread(rank)
            calls = self.calls(thread)
            assert calls[function]["calls"] == 10
            assert thread["counts"]["mpi_ns"] == pytest.approx(
                sum(line["counts"]["wall_ns"] for line in calls.values()), abs=10_000)
        waited_ns = self.calls(self.main_thread(1))[function]["counts"]["wall_ns"]
        assert waited_ns == pytest.approx(own_ns[1], rel=0.02)


@pytest.mark.judges_time
def test_calls_and_time_for_each_function_and_thread(launcher):
    job = Job(launcher, [launcher.build("uneven", SOURCES / "uneven.c")])
    job.assert_agrees_with_its_own_clock()
    # MPI_Type_size is called only within MPI_Allreduce.
    assert job.calls(job.main_thread(0)).keys() == {
        "MPI_Init_thread", "MPI_Comm_rank", "MPI_Comm_size", "MPI_Op_create", "MPI_Allreduce",
        "MPI_Finalize"}
    askers = job.record.threads(name="asker")
    assert [job.calls(thread)["MPI_Comm_size"]["calls"] for thread in askers] == [20_000] * 2
    assert all(0 < thread["counts"]["mpi_ns"] < thread["counts"]["wall_ns"] for thread in askers)
    assert job.findings()["uneven_ranks"].startswith("Rank 0 ")
    assert re.search(r"^MPI_Allreduce +2 +20 ", job.report("--by", "mpi"), re.M)


@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
@pytest.mark.judges_time
def test_fortran(launcher, binding):
    program = launcher.build("uneven", f"-DBINDING={binding}",
                             ROOT / "preload/include/threadstat.f90", SOURCES / "uneven.F90",
                             compiler="mpif90")
    job = Job(launcher, [program], "--functions", "MPI_Allreduce")
    job.assert_agrees_with_its_own_clock()
    thread = job.main_thread(1)
    assert job.calls(thread).keys() == {"MPI_Init", "MPI_Comm_rank", "MPI_Allreduce",
                                        "MPI_Finalize"}
    inner, outer = job.calls(thread, "function")["MPI_Allreduce"], job.calls(thread, "user")["step"]
    assert inner["calls"] == outer["calls"] == 10
    assert 0 < inner["counts"]["cpu_ns"] <= outer["counts"]["cpu_ns"]


@pytest.mark.judges_time
def test_a_loop_that_polls_is_time_in_mpi(tmp_path):
    """CPU time is the measure, since the rank may lose its core between two calls."""
    launcher = Launcher("mpich", tmp_path)
    (tmp_path / "poll.c").write_text("""
        #include <mpi.h>
        int main(void) {
            MPI_Init(0, 0);
            MPI_Request none = MPI_REQUEST_NULL;
            for (int done, i = 0; i < 5000000; i++)
                MPI_Test(&none, &done, MPI_STATUS_IGNORE);
            return MPI_Finalize();
        }""")
    job = Job(launcher, [launcher.build("poll", "poll.c")])
    counts = job.main_thread(0)["counts"]
    assert counts["mpi_ns"] > 0.9 * counts["cpu_ns"]


@pytest.mark.judges_time
def test_python(openmpi):
    if execute([sys.executable, "-c", "import mpi4py"]).returncode:
        pytest.skip("not installed: mpi4py")
    job = Job(openmpi, [sys.executable, "-c", PYTHON])
    job.assert_agrees_with_its_own_clock("MPI_Barrier")
    assert job.calls(job.main_thread(0))["MPI_Init_thread"]["calls"] == 1


@pytest.mark.parametrize("how", ["preloaded", "linked in"])
@pytest.mark.judges_time
def test_beside_another_tool_each_call_counts_once(launcher, how):
    if how == "preloaded":
        tool = launcher.build("libtool.so", "-shared", "-fPIC", SOURCES / "tool.c")
        job = Job(launcher, [launcher.build("uneven", SOURCES / "uneven.c")], LD_PRELOAD=tool)
    else:
        job = Job(launcher, [launcher.build("uneven", SOURCES / "uneven.c", SOURCES / "tool.c")])
    job.assert_agrees_with_its_own_clock()
    assert job.done.stderr.count("the tool saw 10\n") == 2


@pytest.mark.judges_time
def test_the_shim_alone_and_its_samples(launcher):
    program = launcher.build("uneven", SOURCES / "uneven.c")
    launcher.launch([program], ranks=2, LD_PRELOAD=SHIM, THREADSTAT_INTERVAL="50ms")
    record = Record.read(launcher.directory)
    [process] = record.of_type("process", rank=1, first=True)
    lines = [*record.of_type("sample", tid=process["pid"]), *record.threads(tid=process["pid"])]
    times = [line["counts"]["mpi_ns"] for line in lines if "mpi_ns" in line["counts"]]
    assert len(set(times)) > 3 and times == sorted(times) and times[-1] > 400 * MS


def test_it_can_be_turned_off(launcher):
    job = Job(launcher, [launcher.build("uneven", SOURCES / "uneven.c")], "--mpi", "off")
    assert "mpi_ns" not in job.main_thread(0)["counts"] and not job.record.of_type("region")


@pytest.mark.judges_time
def test_an_mpi_that_is_linked_statically_gets_no_verdict(tmp_path):
    (tmp_path / "static.c").write_text("""
        #include <stdlib.h>
        int MPI_Init(void) { return atoi(getenv("PMI_RANK")); }
        int main(void) { for (volatile long left = MPI_Init() ? 1 : 300000000; left; left--); }""")
    assert execute(["cc", "static.c", "-o", "static"], cwd=tmp_path).returncode == 0
    job = Job(Launcher("mpich", tmp_path), [tmp_path / "static"])
    assert job.main_thread(0)["counts"]["mpi_ns"] is None
    assert "ranks_not_judged" in job.findings() and "uneven_ranks" not in job.findings()
    assert "linked statically" in " ".join(job.done.stderr.split())


@pytest.mark.needs_commands("lmp")
@pytest.mark.judges_time
def test_lammps_with_most_atoms_on_one_rank(openmpi):
    (openmpi.directory / "in.lj").write_text(LAMMPS)
    job = Job(openmpi, ["lmp", "-in", "in.lj", "-log", "none"], OMP_NUM_THREADS=1)
    assert job.findings()["uneven_ranks"].startswith("Rank 0 ")
    # LAMMPS times its own loop, and the forces in it on the rank that has the fewest.
    loop, forces = (float(re.search(pattern, job.done.stdout)[1]) * 1e9
                    for pattern in (r"Loop time of (\S+)", r"Pair +\| (\S+)"))
    waited = sum(line["counts"]["wall_ns"] for name, line in job.calls(job.main_thread(1)).items()
                 if name not in ("MPI_Init", "MPI_Finalize"))
    # The rank also waits while LAMMPS sets up, which on a busy machine may take longer.
    assert 0.5 * (loop - forces) < waited < job.main_thread(1)["counts"]["wall_ns"]


@pytest.mark.needs_commands("hpcc")
def test_hpcc_passes_its_own_checks(openmpi):
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
    if not example.exists():
        pytest.skip("not installed: hpcc's example input")
    settings = re.sub(r"^\d+ +Ps", "1 Ps", example.read_text(), flags=re.M)
    (openmpi.directory / "hpccinf.txt").write_text(
        re.sub(r"^\d+ +Ns", "100 Ns", settings, flags=re.M))
    job = Job(openmpi, ["hpcc"], "--functions", "*dgemm*", OMP_NUM_THREADS=1)
    assert "Success=1" in (openmpi.directory / "hpccoutf.txt").read_text()
    thread = job.main_thread(0)
    assert len(job.calls(thread)) > 20 and job.calls(thread, "function")


def prepare_water(directory):
    (directory / "topol.top").write_text('#include "oplsaa.ff/forcefield.itp"\n'
                                         '#include "oplsaa.ff/spc.itp"\n'
                                         "[ system ]\nwater\n[ molecules ]\n")
    (directory / "grompp.mdp").write_text("nsteps = 50\ncoulombtype = PME\n"
                                          "rcoulomb = 0.8\nrvdw = 0.8\n")
    for step in (["solvate", "-cs", "spc216.gro", "-box", 3, "-o", "conf.gro", "-p", "topol.top"],
                 ["grompp"]):
        done = execute(["gmx", *step], cwd=directory)
        assert done.returncode == 0, done.stderr


@pytest.mark.needs_commands("gmx", "gmx_mpi")
def test_gromacs_has_mpi_time_openmp_regions_and_functions_together(openmpi):
    prepare_water(openmpi.directory)
    job = Job(openmpi, [shutil.which("gmx_mpi"), "mdrun", "-ntomp", 2, "-pin", "off"],
              "--functions", "fftwf_execute*", OMP_WAIT_POLICY="passive")
    thread = job.main_thread(0)
    assert job.calls(thread)["MPI_Sendrecv"]["calls"] >= 50
    assert sum(line["calls"] for line in job.calls(thread, "function").values()) >= 100
    regions = job.record.of_type("region", tid=thread["tid"])
    assert sum(line["kind"] == "openmp" for line in regions) > 10
    assert all(line["counts"]["wall_ns"] <= thread["counts"]["wall_ns"] for line in regions)
    assert not any("unclosed" in line for line in job.record.of_type("region"))
