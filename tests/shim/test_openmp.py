"""OpenMP regions under libgomp and libomp: work apart from waiting, and programs unharmed."""

import functools
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import ROOT, SHIM, THREADSTAT, clean_environment, execute, measure, program

MS = MILLION = 1_000_000
SOURCES = ROOT / "tests/programs/openmp"
ACTIVE, PASSIVE = ({"OMP_WAIT_POLICY": policy} for policy in ("active", "passive"))


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    @functools.cache
    def built(compiler, source, *flags):
        if not shutil.which(compiler):
            pytest.skip(f"not installed: {compiler}")
        output = tmp_path_factory.mktemp("openmp") / Path(source).stem
        done = execute([compiler, "-O2", "-g", "-fopenmp", "-D_GNU_SOURCE", "-I", ROOT,
                        SOURCES / source, "-o", output, *flags], cwd=output.parent)
        if "'omp.h' file not found" in done.stderr or "cannot find -lomp" in done.stderr:
            pytest.skip("not installed: libomp")
        assert done.returncode == 0, done.stderr
        return output
    return built


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    return request.param


@pytest.fixture
def parallel(build, compiler, tmp_path):
    return lambda scenario, env=PASSIVE, **settings: run(
        tmp_path, [build(compiler, "parallel.c"), scenario], env, **settings)


def run(directory, command, env=PASSIVE, **settings):
    result = measure(directory, command, env, **({"events": "cpu_ns"} | settings))
    assert result.status == 0 and result.record.threads(), result.stderr
    return result


def regions(result, **fields):
    """Those of the main thread first."""
    return sorted(result.record.of_type("region", kind="openmp", **fields),
                  key=lambda line: line["tid"] != line["pid"])


def per_thread(result, event, part="counts"):
    """Sums, since a compiler may unroll the loop around a region."""
    sums = {}
    for line in regions(result):
        amount = line["calls"] if event == "calls" else line[part][event]
        sums[line["tid"]] = sums.get(line["tid"], 0) + amount
    return list(sums.values())


def assert_faults(counts, expected):
    """The runtime and the stack take a few."""
    assert len(counts) == len(expected)
    assert all(size <= count < size + 60 for count, size in zip(counts, expected)), counts


def report(directory, part="regions"):
    done = execute([THREADSTAT, "report", "--format", "json"], cwd=directory)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[part]


def source_line(text):
    lines = (SOURCES / "parallel.c").read_text().splitlines()
    return 1 + next(number for number, line in enumerate(lines) if text in line)


@pytest.mark.parametrize("policy", [ACTIVE, PASSIVE], ids=["active", "passive"])
@pytest.mark.judges_time
def test_one_to_three_reads_as_one_to_three(parallel, tmp_path, policy):
    result = parallel("uneven", policy)
    assert per_thread(result, "calls") == [4, 4]
    assert per_thread(result, "cpu_ns") == pytest.approx([120 * MS, 40 * MS], rel=0.1)
    assert not any("unclosed" in line or "measured_calls" in line for line in regions(result))
    # The time between regions is in neither, though libomp's workers wake only after it.
    leader, worker = map(sum, zip(per_thread(result, "wall_ns"),
                                  per_thread(result, "wall_ns", "wait")))
    assert worker < leader + 90 * MS
    [row] = report(tmp_path)
    assert row["name"] == f"uneven (parallel.c:{source_line('BY_THREAD(30, 10)') - 1})"
    assert row["saving_ns"] == pytest.approx(40 * MS, rel=0.15)
    assert re.search(r"^region .* waiting +saving.*\nuneven\S+ +2 ", result.stderr, re.M)


@pytest.mark.judges_time
def test_barriers_inside_a_region_are_waiting(parallel, engine):
    result = parallel("barriers", ACTIVE, **engine.settings)
    assert_faults(per_thread(result, engine.faults), [400, 1200])
    light, heavy = per_thread(result, "cpu_ns")
    assert 2 < heavy / light < 4.5
    # Work and waiting fill the same time in both.
    spans = [line["counts"]["wall_ns"] + line["wait"]["wall_ns"] for line in regions(result)]
    assert min(spans) > 100 * MS


def test_tasks_run_at_a_barrier_are_work(parallel, engine):
    result = parallel("tasks", **engine.settings)
    assert_faults([sum(per_thread(result, engine.faults))], [3000])
    assert sum(per_thread(result, engine.faults, "wait")) < 60


def test_a_nested_region_is_also_part_of_the_outer(parallel):
    faults = sorted(line["counts"]["minor_faults"] for line in regions(parallel("nested")))
    assert_faults([sum(faults[:-2]), *faults[-2:]], [1200, 1300, 1300])


def test_tiny_regions_are_sampled_and_marked(parallel):
    result = parallel("tiny_regions")
    assert per_thread(result, "calls") == [20_000, 20_000]
    for line in regions(result):
        [thread] = result.record.threads(tid=line["tid"])
        assert 64 <= line["measured_calls"] < 20_000 and line["exact_time"]
        assert 0 < line["counts"]["cpu_ns"] + line["wait"]["cpu_ns"] <= thread["counts"]["cpu_ns"]
    assert re.search(r"^tiny_regions\S+ +2 +40000 +\S+ +\d\S+ +~", result.stderr, re.M)


def test_long_calls_after_tiny_ones_are_not_taken_for_tiny(parallel):
    result = parallel("growing")
    assert per_thread(result, "calls") == [5030, 5030]
    assert per_thread(result, "minor_faults") == pytest.approx([3000, 3000], rel=0.05)


@pytest.mark.judges_time
def test_a_long_call_among_thousands_of_tiny_ones_is_never_missed(parallel, engine):
    result = parallel("mixed", **engine.settings)
    assert per_thread(result, "calls") == [10_005, 10_005]
    # The tiny calls take some too, and so may the host of a virtual machine.
    assert all(190 * MS < cpu_ns < 260 * MS for cpu_ns in per_thread(result, "cpu_ns"))
    assert per_thread(result, engine.faults) == pytest.approx([5000, 5000], rel=0.1)


def test_a_team_that_sleeps_at_barriers_sleeps_no_more_than_without_us(build, tmp_path):
    command = [build("gcc", "parallel.c"), "count_sleeps"]
    bare = max(int(execute(command, clean_environment(**PASSIVE)).stdout) for _ in range(3))
    assert min(int(run(tmp_path, command).stdout) for _ in range(3)) < 1.15 * bare


@pytest.mark.judges_time
def test_tiny_barriers_are_sampled_and_marked(parallel, tmp_path):
    result = parallel("tiny_barriers")
    assert [line["measured_calls"] for line in regions(result)] == [0, 0]
    for line in regions(result):
        [thread] = result.record.threads(tid=line["tid"])
        assert line["counts"]["cpu_ns"] + line["wait"]["cpu_ns"] == pytest.approx(
            thread["counts"]["cpu_ns"], rel=0.2)
    shown = execute([THREADSTAT, "report", "--by", "region"], cwd=tmp_path)
    assert re.search(r"\(\S+\) +2 +2 .* ~", shown.stdout, re.M)


@pytest.mark.judges_time
def test_long_work_after_tiny_barriers_is_not_taken_for_waiting(parallel):
    result = parallel("work_after_barriers")
    assert all("measured_calls" in line for line in regions(result))
    assert per_thread(result, "cpu_ns") == pytest.approx([300 * MS, 100 * MS], rel=0.1)


@pytest.mark.parametrize("scenario", ["work_after_many_barriers", "short_work_after_barriers"])
@pytest.mark.judges_time
def test_work_among_barriers_that_average_under_a_microsecond(parallel, scenario):
    result = parallel(scenario)
    assert per_thread(result, "cpu_ns")[0] > 0.9 * int(result.stdout)


@pytest.mark.parametrize("spins", [True, False], ids=["active", "passive"])
@pytest.mark.judges_time
def test_the_time_outside_regions_is_serial_and_workers_may_spin_in_it(parallel, tmp_path, spins):
    result = parallel("mostly_serial", ACTIVE if spins else PASSIVE)
    leader, worker = sorted(result.record.threads(), key=lambda line: "creator" in line)
    assert "omp_spin_ns" not in leader["counts"] and "omp_serial_ns" not in worker["counts"]
    # Starting a team is serial too, and on a busy machine may take long.
    in_regions_ns = sum(per_thread(result, "wall_ns", part)[0] for part in ("counts", "wait"))
    assert leader["counts"]["omp_serial_ns"] >= 0.99 * int(result.stdout)
    assert leader["counts"]["omp_serial_ns"] <= leader["counts"]["wall_ns"] - 0.99 * in_regions_ns
    in_regions = sum(per_thread(result, "cpu_ns", part)[1] for part in ("counts", "wait"))
    assert worker["counts"]["omp_spin_ns"] == pytest.approx(
        worker["counts"]["cpu_ns"] - in_regions, rel=0.1, abs=2 * MS)
    assert spins or worker["counts"]["omp_spin_ns"] < 5 * MS
    [finding] = [f for f in report(tmp_path, "findings") if f["kind"] == "serial_openmp"]
    assert 40 < float(re.search(r"is serial for ([\d.]+)% of the run", finding["text"])[1]) < 97


def test_a_leader_that_sleeps_between_regions_is_not_called_serial(parallel, tmp_path):
    parallel("uneven")
    assert "serial_openmp" not in [finding["kind"] for finding in report(tmp_path, "findings")]


def test_an_exit_inside_a_region_keeps_its_counts(parallel):
    result = parallel("exits")
    assert_faults(per_thread(result, "minor_faults"), [500, 500])
    assert [line["unclosed"] for line in regions(result)] == [True, True]


def test_a_pause_holds_for_the_calling_thread(parallel):
    result = parallel("paused")
    assert per_thread(result, "calls") == [2, 4]
    assert_faults(per_thread(result, "minor_faults"), [1000, 2000])


def test_named_regions_inside_teams_that_come_and_go(parallel):
    result = parallel("short_lived")
    named = result.record.of_type("region", kind="user")
    assert sum(per_thread(result, "calls")) == sum(line["calls"] for line in named) == 42
    assert 42 * 400 <= sum(line["counts"]["minor_faults"] for line in named) < 42 * 405
    assert not any("unclosed" in line for line in regions(result))


def test_a_forked_child_starts_from_zero(parallel):
    result = parallel("forked")
    assert sorted(per_thread(result, "calls")) == [2, 5]
    assert_faults(sorted(per_thread(result, "minor_faults")), [1000, 2500])


def test_a_sandbox_that_shuts_us_out_leaves_the_program_running(parallel):
    assert per_thread(parallel("sandboxed"), "calls") == [1, 1]


def test_it_can_be_turned_off(parallel):
    result = parallel("tasks", openmp="off")
    assert len(result.record.threads()) == 2 and not regions(result)


@pytest.mark.parametrize("cancellation", ["true", "false"])
def test_every_construct_computes_what_it_should(build, compiler, tmp_path, cancellation):
    environment = PASSIVE | {"OMP_CANCELLATION": cancellation, "OMP_SCHEDULE": "dynamic,7"}
    result = run(tmp_path, [build(compiler, "constructs.c")], environment)
    lines = [line for line in regions(result) if line["tid"] == line["pid"]]
    assert len(lines) >= 17
    assert {line["calls"] for line in lines} <= {1, 300}
    assert any("measured_calls" in line for line in lines)
    assert not any("unclosed" in line for line in regions(result))


@pytest.mark.parametrize("compiler, source, function", [
    ("g++", "solver.cpp", "Solver::smooth()"), ("clang++", "solver.cpp", "Solver::smooth()"),
    ("gfortran", "solver.f90", "relax")])
def test_other_languages(build, tmp_path, compiler, source, function):
    run(tmp_path, [build(compiler, source)])
    [row] = [row for row in report(tmp_path) if row["kind"] == "openmp"]
    assert row["name"].startswith(function) and source in row["name"] and row["calls"] == 2


def test_code_from_gcc_on_libomp_is_counted_once(build, tmp_path):
    libraries = execute(["ldd", build("clang", "parallel.c")]).stdout
    (tmp_path / "libgomp.so.1").symlink_to(re.search(r"=> (\S+libomp\S+)", libraries)[1])
    result = run(tmp_path, [build("gcc", "parallel.c"), "barriers"],
                 PASSIVE | {"LD_LIBRARY_PATH": str(tmp_path)})
    assert [line["name"] for line in regions(result)] == ["barriers._omp_fn.0"] * 2
    assert_faults(per_thread(result, "minor_faults"), [400, 1200])


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_another_ompt_tool_goes_first(build, tmp_path, variable):
    value = f"{SHIM}:" * (variable == "LD_PRELOAD") + str(program("librival.so"))
    result = run(tmp_path, [build("clang", "parallel.c"), "tasks"], PASSIVE | {variable: value})
    assert result.stdout == "the rival is running\n" and not regions(result)


def test_a_probe_for_a_runtime_finds_none(tmp_path):
    run(tmp_path, [program("probes_for_openmp")])


def in_python(directory, script):
    return run(directory, [sys.executable, "-c", f"from ctypes import *\n{script}"])


def test_a_runtime_loaded_by_dlopen(build, compiler, tmp_path):
    plugin = build(compiler, "plugin.c", "-shared", "-fPIC")
    result = in_python(tmp_path, f"assert CDLL('{plugin}', RTLD_LOCAL).plugin_run() == 3")
    assert {line["module"] for line in regions(result)} == {str(plugin)}
    assert_faults(per_thread(result, "minor_faults"), [200, 600])


def test_each_library_keeps_its_own_libgomp(build, tmp_path):
    """As a Python package's copy: renamed, private, and loaded before or after the system's."""
    plugin = build("gcc", "plugin.c", "-shared", "-fPIC", "-Wl,-rpath,$ORIGIN", "-Wl,-Bsymbolic")
    runtime = Path(execute(["gcc", "-print-file-name=libgomp.so.1"]).stdout.strip())
    for letter in "ab":
        for source, name in [(runtime, f"libgom{letter}.so.1"), (plugin, f"{letter}.so")]:
            (tmp_path / name).write_bytes(
                source.read_bytes().replace(b"libgomp.so.1", f"libgom{letter}.so.1".encode()))
    result = in_python(tmp_path, f"""
first, second = CDLL('./a.so'), CDLL('./b.so')
system = CDLL('{plugin}', RTLD_GLOBAL)
import _ctypes; _ctypes.dlclose(CDLL('libm.so.6')._handle)
assert [library.plugin_run() for library in (first, system, second)] == [3, 3, 3]""")
    assert sorted((Path(line["module"]).name, line["calls"]) for line in regions(result)) == [
        (name, 2) for name in ("a.so", "b.so", "plugin") for _ in range(2)]
    assert len(result.record.threads()) == 4


def test_a_library_loaded_where_another_was_has_its_own_regions(build, tmp_path):
    for name in ("a.so", "b.so"):
        shutil.copy(build("gcc", "plugin.c", "-shared", "-fPIC"), tmp_path / name)
    result = in_python(tmp_path, """import _ctypes
CDLL('libgomp.so.1')
for name in 'aab': _ctypes.dlclose(CDLL(f'./{name}.so')._handle)""")
    calls = {"a.so": 0, "b.so": 0}
    for line in regions(result):
        calls[Path(line["module"]).name] += line["calls"]
    assert calls == {"a.so": 4, "b.so": 2}


@pytest.mark.parametrize("scenario, size, error", [
    ("instructions", 20 * MILLION, 0.0003), ("tiny_regions", 200 * MILLION, 0.05),
    ("tiny_barriers", 200 * MILLION, 0.05), ("every_size", 160 * MILLION, 0.035)])
def test_work_has_its_instructions_on_the_emulated_pmu(guest, scenario, size, error):
    result = guest.measure([program("parallel"), scenario], {"GOMP_SPINCOUNT": 2000},
                           events="PAPI_TOT_INS")
    assert result.status == 0, result.stderr
    assert per_thread(result, "PAPI_TOT_INS") == pytest.approx([size, 3 * size], rel=error)
