"""The `functions` setting: library calls become regions, and the program notices nothing."""

import functools
import platform
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import ROOT, SHIM, THREADSTAT, execute, measure

MS = MILLION = 1_000_000
SOURCES = ROOT / "tests/programs/calls"
ARM = "aarch64-linux-gnu-" if platform.machine() != "aarch64" else ""
LINKINGS = {"lazy": ["-Wl,-z,lazy"], "now": ["-Wl,-z,now,-z,relro"], "no-plt": ["-fno-plt"],
            "no-pie": ["-fno-pie", "-no-pie", "-Wl,-z,now"], "exceptions": ["-fexceptions"]}
EVERY_KIND = dict.fromkeys(["lib_integers", "lib_variadic", "lib_vectors", "lib_large", "lib_pair",
                            "lib_complex", "lib_swap_errno"], 3000) | {"lib_is_work": 1,
                                                                       "lib_work": 1}


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Gives the caller's path. Its libraries are in `lib` beside it."""
    @functools.cache
    def built(*flags, compiler="gcc", source="caller.c", prefix=""):
        if not shutil.which(prefix + compiler):
            pytest.skip(f"not installed: {prefix}{compiler}")
        directory = tmp_path_factory.mktemp("calls")
        (directory / "lib").mkdir()
        shared = [prefix + "gcc", *(f for f in flags if not re.search("pie|lib=", f)),
                  "-shared", "-fPIC"]
        for command in (
                [*shared, SOURCES / "library.c", "-o", "lib/libcalled.so"],
                [*shared, SOURCES / "plugin.c", "-o", "lib/libplugin.so"],
                [*shared, SOURCES / "plugin.c", "-DOWN_WORK", "-o", "lib/libown_work.so"],
                [prefix + compiler, *flags, SOURCES / source, "-o", "caller", "-Llib", "-lcalled",
                 "-pthread", "-ldl", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"]):
            done = execute([*command, "-O2", "-g", "-D_GNU_SOURCE", "-I", ROOT], cwd=directory)
            if "-stdlib=libc++" in flags and done.returncode:
                pytest.skip("not installed: libc++")
            assert done.returncode == 0, done.stderr
        return directory / "caller"
    return built


def run(directory, command, **settings):
    result = measure(directory, command, **({"functions": "lib_*", "events": "cpu_ns"} | settings))
    assert result.status == 0 and result.record.threads(), result.stderr
    return result


def by_name(result, **fields):
    return {line["name"]: line for line in result.record.of_type("region", **fields)}


def calls(result, **fields):
    return {name: line["calls"] for name, line in by_name(result, **fields).items()}


def assert_faults(result, expected, event="minor_faults", **fields):
    """The stack and the loader take a few."""
    found = {name: line["counts"][event] for name, line in by_name(result, **fields).items()}
    assert found.keys() == expected.keys()
    assert all(size <= found[name] < size + 25 for name, size in expected.items()), found


@pytest.mark.parametrize("linking", LINKINGS)
def test_arguments_results_and_errno_pass_unchanged(build, tmp_path, linking):
    assert calls(run(tmp_path, [build(*LINKINGS[linking]), "arguments"])) == EVERY_KIND


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the vectors have one width")
def test_the_widest_vectors_pass_unchanged(build, tmp_path, engine):
    result = run(tmp_path, [build("-march=native"), "arguments"], **engine.settings)
    assert calls(result) == EVERY_KIND


def test_each_thread_has_exact_calls(build, tmp_path, engine):
    result = run(tmp_path, [build(*LINKINGS["lazy"]), "threads"], **engine.settings)
    workers = [thread for thread in result.record.threads() if "creator" in thread]
    assert len(workers) == 4
    for thread in workers:
        assert calls(result, tid=thread["tid"]) == {"lib_pair": 100_000, "lib_work": 1}
        assert_faults(result, {"lib_pair": 0, "lib_work": 300}, engine.faults, tid=thread["tid"])
        pair = by_name(result, tid=thread["tid"])["lib_pair"]
        assert pair["kind"] == "function" and pair["exact_time"]
        assert pair["measured_calls"] < 20_000
    assert re.search(r"^lib_pair +4 +400k ", result.stderr, re.M)


def test_calls_nest_and_a_recursive_call_counts_once(build, tmp_path):
    result = run(tmp_path, [build(), "nested"])
    assert calls(result, kind="function") == {
        "lib_recurse": 1, "lib_jump": 1, "lib_call": 1, "lib_work": 6}
    assert_faults(result, {"lib_recurse": 400, "lib_jump": 200, "lib_call": 50, "lib_work": 650,
                           "around": 650, "around/inside": 50})
    assert not any("unclosed" in line for line in by_name(result).values())


@pytest.mark.judges_time
def test_long_calls_among_tiny_ones_have_their_own_counts(build, tmp_path, engine):
    line = by_name(run(tmp_path, [build(), "mixed"], **engine.settings))["lib_burn"]
    assert line["calls"] == 500_005
    assert line["counts"][engine.faults] == pytest.approx(5000, rel=0.05)
    assert 200 * MS < line["counts"]["cpu_ns"] < 300 * MS


def test_what_only_rare_short_calls_cause_is_not_missed(build, tmp_path, engine):
    line = by_name(run(tmp_path, [build(), "rare_faults"], **engine.settings))["lib_work"]
    assert line["counts"][engine.faults] == pytest.approx(6000, rel=0.1)


def test_a_longjmp_ends_the_calls_that_it_leaves(build, tmp_path):
    result = run(tmp_path, [build(), "jumps"])
    assert calls(result) == {"lib_call": 101, "lib_work": 102}
    assert_faults(result, {"lib_call": 1110, "lib_work": 1110})
    assert not any("unclosed" in line for line in by_name(result).values())


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ()), ("clang++", ("-stdlib=libc++",)),
    ("clang++", ("-stdlib=libc++", "--rtlib=compiler-rt", "--unwindlib=libunwind"))])
def test_exceptions_pass_through_and_end_the_call(build, tmp_path, compiler, flags):
    result = run(tmp_path, [build(*flags, compiler=compiler, source="throwing.cpp")])
    line = by_name(result)["lib_call"]
    assert line["calls"] == 100 and "unclosed" not in line
    assert line["counts"]["voluntary_switches"] < 10


@pytest.mark.parametrize("linking", ["lazy", "exceptions"])
def test_a_thread_can_be_cancelled_in_a_call(build, tmp_path, linking):
    line = by_name(run(tmp_path, [build(*LINKINGS[linking]), "cancelled"]))["lib_call"]
    assert line["calls"] == 1 and line["unclosed"]


def test_a_backtrace_finds_the_caller_from_any_instruction(build, tmp_path):
    """Without a PLT, since arm64's has no unwinding information."""
    assert calls(run(tmp_path, [build(*LINKINGS["no-plt"]), "backtraces"])) == {
        "lib_call": 1, "lib_pair": 500_000}


def test_a_call_may_return_in_another_thread(build, tmp_path):
    assert run(tmp_path, [build(), "moves_between_threads"]).stdout == "resumed\n"


def test_a_forked_child_goes_on_from_zero(build, tmp_path):
    result = run(tmp_path, [build(), "forked"])
    parent, child = (line["pid"] for line in result.record.of_type("process"))
    assert calls(result, pid=parent) == {"lib_call": 1, "lib_work": 2}
    assert calls(result, pid=child) == {"lib_call": 1, "lib_work": 1}
    assert 400 <= by_name(result, pid=child)["lib_call"]["counts"]["minor_faults"] < 450


def test_a_warm_up_is_left_out(build, tmp_path):
    result = run(tmp_path, [build(), "warms_up"], delay="400ms")
    assert calls(result) == {"lib_work": 1}
    assert_faults(result, {"lib_work": 50})


@pytest.mark.parametrize("linking", ["lazy", "no-plt"])
def test_libraries_loaded_later_are_found_and_bound_as_without_us(build, tmp_path, linking):
    command = [build(*LINKINGS[linking]), "plugins"]
    result = run(tmp_path, command, functions="lib_work")
    assert result.stdout == execute(command).stdout == "0\n0\n0\n3\n"
    assert calls(result) == {"lib_work": 12}
    assert_faults(result, {"lib_work": 900})


def test_a_dlsym_in_the_middle_of_a_dlopen_leaves_the_new_library_alone(build, tmp_path):
    built = execute(["gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", SOURCES / "curious_allocator.c",
                     "-o", "curious.so", "-ldl"], cwd=tmp_path)
    assert built.returncode == 0, built.stderr
    result = run(tmp_path, [build(), "plugin_without_dlsym"], functions="lib_work",
                 env={"LD_PRELOAD": f"{SHIM}:{tmp_path}/curious.so",
                      "PLUGIN": f"{build().parent}/lib/libplugin.so"})
    assert calls(result) == {"lib_work": 3}


def test_a_plugin_that_is_never_searched_is_counted_or_else_reported(build, tmp_path):
    command = [build(), "plugin_without_dlsym"]
    by_path = run(tmp_path / "path", command, env={"PLUGIN": f"{build().parent}/lib/libplugin.so"})
    assert calls(by_path) == {"lib_work": 3} and "no dlsym" not in by_path.stderr
    for number, name in enumerate(["libplugin.so", "$ORIGIN/lib/libplugin.so"]):
        assert "no dlsym" in run(tmp_path / str(number), command, env={"PLUGIN": name}).stderr


UNMATCHED = {"nowhere*": "no such import", "only_inside*": "only called inside its own module",
             "vfork": "cannot be wrapped safely, as it returns twice",
             "dls?m": "dlsym cannot be wrapped safely", "lib_variable": "no such import"}


@pytest.mark.parametrize("prefix", [None, [], ["sh", "-c", '"$@"; true', "sh"]],
                         ids=["preload", "run", "child"])
def test_a_pattern_that_matched_nothing_is_reported(build, tmp_path, prefix):
    patterns = ",".join(["lib_work", *UNMATCHED])
    if prefix is None:
        said = run(tmp_path, ["env", build(), "nested"], functions=patterns).stderr
    else:
        said = execute([THREADSTAT, "run", "--functions", patterns, "--", *prefix, build(),
                        "nested"], cwd=tmp_path).stderr
    reasons = dict(re.findall(r"'(\S+)' in `functions` matched nothing: ([^']*)",
                              " ".join(said.split())))
    assert reasons.keys() == UNMATCHED.keys()
    assert all(reason in reasons[pattern] for pattern, reason in UNMATCHED.items()), reasons


def test_the_search_of_a_large_symbol_table_adds_little_memory(tmp_path):
    names = [*(f"{number:x>800}" for number in range(20_000)), "last_one"]
    (tmp_path / "large.c").write_text("int main(void) { return 0; }\n")
    (tmp_path / "names.s").write_text("".join(
        f".type {name}, STT_FUNC\n{name}: ret\n" for name in names))
    execute(["cc", "large.c", "names.s", "-z", "noexecstack", "-o", "large"], cwd=tmp_path,
            check=True)
    plain = run(tmp_path, ["./large"], functions="")
    searched = run(tmp_path, ["./large"], functions="last_one,last_two")
    said = " ".join(searched.stderr.split())
    assert said.count("only called inside") == said.count("no such import") == 1
    before, after = (each.record.of_type("exit")[-1]["peak_rss_bytes"]
                     for each in (plain, searched))
    # The names take 16 MB.
    assert after - before < 5e6


def listed(*words):
    return execute([THREADSTAT, "list", "--functions", *words])


@pytest.mark.parametrize("linking", ["lazy", "no-plt", "no-pie"])
def test_list_shows_what_can_be_named(build, linking):
    caller = build(*LINKINGS[linking])
    names = set(listed(caller, "--names").stdout.split())
    assert names >= {*EVERY_KIND, "munmap"}
    assert not names & {"lib_variable", "only_inside", "dlsym"}
    assert re.search(r"libcalled.so\n  lib_work  \(its own\)", listed(caller, "-a", "lib_w").stdout)
    assert "dlsym  (cannot be counted: " in listed(caller, "--all", "dls?m").stdout
    assert "lib_work" in listed(build().parent / "lib/libplugin.so").stdout
    assert listed(caller, "nowhere").returncode == 1


def test_list_refuses_what_is_no_program(build, tmp_path):
    (tmp_path / "cut").write_bytes(build().read_bytes()[:200])
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "script").chmod(0o755)
    for name, words in [("cut", "no dynamically linked"), ("script", "is a script"),
                        ("absent", "cannot read"), (".", "no dynamically linked")]:
        done = listed(tmp_path / name)
        assert done.returncode == 2 and words in done.stderr


def test_functions_reach_diff_and_its_gates(build, tmp_path):
    for name, scenario in [("old", "nested"), ("new", "jumps")]:
        run(tmp_path, [build(), scenario], functions="lib_work", output=name)
    gate = [THREADSTAT, "diff", "--filter", "region=lib_work", "--fail-if", "minor_faults>20%"]
    assert execute([*gate, "old", "new"], cwd=tmp_path).returncode == 1
    assert execute([*gate, "new", "old"], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("command", [
    ["sh", "-c", "ls -l /usr | sort | cut -c1"],
    [sys.executable, "-c", "import json, ssl, subprocess; print(subprocess.getoutput('echo 1'))"]],
    ids=["shell", "python"])
def test_real_programs_run_with_all_their_imports_redirected(tmp_path, command):
    result = run(tmp_path, command, functions="*")
    assert result.stdout == execute(command).stdout
    assert calls(result)["malloc"] > 0


@pytest.mark.needs_commands("strace")
def test_a_program_that_uses_neither_feature_is_left_alone(build, tmp_path):
    def protections(name, **settings):
        strace = ["strace", "-qq", "-o", tmp_path / name, "-e", "trace=mprotect"]
        run(tmp_path, [*strace, build(), "nested"], exclude="strace", **settings)
        return len((tmp_path / name).read_text().splitlines())
    assert protections("default", functions="") == protections("off", functions="", mpi="off")
    assert protections("default", functions="") < protections("named")


@pytest.mark.judges_time
def test_numpy_reaches_its_blas_through_a_library_loaded_later(tmp_path):
    if execute([sys.executable, "-c", "import numpy"]).returncode:
        pytest.skip("not installed: numpy")
    script = """
import numpy, time
small, large = numpy.ones((4, 4)), numpy.ones((700, 700))
spent = 0
for _ in range(5):
    for _ in range(2000):
        small @ small
    start = time.thread_time_ns()
    large @ large
    spent += time.thread_time_ns() - start
print(spent)"""
    result = run(tmp_path, [sys.executable, "-c", script], functions="*dgemm*",
                 env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    line = max(by_name(result, kind="function").values(), key=lambda line: line["counts"]["cpu_ns"])
    assert line["calls"] >= 10_005
    assert 0.8 * int(result.stdout) < line["counts"]["cpu_ns"] < int(result.stdout) + 50 * MS


def in_guest(guest, caller, scenario, **settings):
    for library in [*(caller.parent / "lib").iterdir(), *libraries_to_unwind_with()]:
        guest.outbox[str(caller.parent / "lib" / library.name)] = library.read_bytes()
    guest.outbox[str(caller)] = caller.read_bytes()
    result = guest.measure([str(caller), scenario], {"LD_LIBRARY_PATH": f"{caller.parent}/lib"},
                           functions="lib_*", **settings)
    assert result.status == 0, result.stderr
    return result


def libraries_to_unwind_with():
    paths = (execute([ARM + "gcc", f"-print-file-name={name}"]).stdout.strip()
             for name in ("libgcc_s.so.1", "libstdc++.so.6", "libm.so.6"))
    return [Path(path) for path in paths if path.startswith("/")]


@pytest.mark.parametrize("linking, scenario, expected", [
    *((linking, "arguments", EVERY_KIND) for linking in ("lazy", "no-plt", "no-pie")),
    ("lazy", "nested", {"lib_recurse": 1, "lib_jump": 1, "lib_call": 1, "lib_work": 6}),
    ("lazy", "jumps", {"lib_call": 101, "lib_work": 102}),
    ("no-plt", "backtraces", {"lib_call": 1, "lib_pair": 500_000}),
    ("lazy", "plugins", {"lib_work": 12}),
    ("exceptions", "cancelled", {"lib_call": 1})])
def test_on_arm64(guest, build, linking, scenario, expected):
    result = in_guest(guest, build(*LINKINGS[linking], prefix=ARM), scenario)
    assert calls(result, kind="function") == expected
    assert any("unclosed" in line for line in by_name(result).values()) == (scenario == "cancelled")


def test_exceptions_on_arm64(guest, build):
    caller = build("-mbranch-protection=standard", compiler="g++", source="throwing.cpp",
                   prefix=ARM)
    assert calls(in_guest(guest, caller, "")) == {"lib_call": 100}


def test_calls_of_every_size_have_their_instructions_on_the_emulated_pmu(guest, build):
    result = in_guest(guest, build(*LINKINGS["lazy"], prefix=ARM), "every_size",
                      events="PAPI_TOT_INS")
    counts = by_name(result)["lib_work"]["counts"]
    assert counts["PAPI_TOT_INS"] == pytest.approx(160 * MILLION, rel=0.05)
