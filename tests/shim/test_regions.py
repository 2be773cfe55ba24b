"""threadstat.h: named regions, pauses, counter sets and rates, against work of a known size."""

import re
import signal

import pytest

from harness import ROOT, THREADSTAT, execute, measure, program

MS = MILLION = 1_000_000
HEADER = ROOT / "preload/include/threadstat.h"


def run(directory, scenario, **settings):
    result = measure(directory, [program("regions"), scenario], **settings)
    assert result.status == 0, result.stderr
    return result


def by_name(result, **fields):
    lines = result.record.of_type("region", **fields)
    found = {line["name"]: line for line in lines}
    assert len(found) == len(lines)
    return found


def summary(result, event, **fields):
    return {name: (line["calls"], line["counts"][event])
            for name, line in by_name(result, **fields).items()}


def test_nested_regions_count_exactly_in_each_thread(tmp_path, engine):
    result = run(tmp_path, "nested", **engine.settings)
    assert len(result.record.threads()) == 4
    for thread in result.record.threads():
        assert summary(result, engine.faults, tid=thread["tid"], kind="user") == {
            "outer": (1, 310), "outer/inner": (3, 300), "inner": (1, 7)}
        before = result.record.lines[result.record.lines.index(thread) - 1]
        assert (before["type"], before["tid"]) == ("region", thread["tid"])
    assert re.search(r"^outer/inner +4 +12 .* 1200\b", result.stderr, re.M)


def test_a_name_with_a_slash_is_the_nested_region(tmp_path):
    assert re.search(r"^outer/inner +1 +2 .* 300\b", run(tmp_path, "slashed").stderr, re.M)


def test_setting_up_for_regions_is_overhead(tmp_path):
    (end,) = run(tmp_path, "nested", events="minor_faults").record.of_type("exit")
    assert "excluded" not in end
    threads = run(tmp_path / "many", "one_each", events="minor_faults").record.threads()
    assert len(threads) == 501 and sum(t["counts"]["minor_faults"] for t in threads) < 250


def test_regions_reach_report_and_diff(tmp_path, engine):
    for name in ("old", "new"):
        run(tmp_path, "nested", output=name, **engine.settings)
    report = execute([THREADSTAT, "report", "--by", "region", "old"], cwd=tmp_path)
    assert re.search(r"^outer/inner +4 +12 .* 1200\b", report.stdout, re.M)
    diff = execute([THREADSTAT, "diff", "--by", "region", "--format", "csv", "old", "new"],
                   cwd=tmp_path)
    assert re.search(f"outer/inner,{engine.faults},1200,,1,1200,", diff.stdout)


def test_cpu_time_is_not_real_time(tmp_path, engine):
    regions = by_name(run(tmp_path, "timed", **engine.settings))
    busy, asleep = (regions[name]["counts"] for name in ("busy", "asleep"))
    assert 29 * MS < busy["cpu_ns"] <= busy["wall_ns"]
    assert asleep["cpu_ns"] < 20 * MS and asleep["wall_ns"] >= 50 * MS


@pytest.mark.needs_perf_events
def test_named_os_columns_stand_beside_events(tmp_path):
    result = run(tmp_path, "timed", engine="kernel",
                 events="page-faults,voluntary_switches,run_queue_ns")
    counts = by_name(result)["asleep"]["counts"]
    assert counts["voluntary_switches"] == 1 and counts["run_queue_ns"] >= 0
    assert "major_faults" not in counts


def test_a_million_calls_make_one_line(tmp_path):
    assert summary(run(tmp_path, "million", events="cpu_ns"), "minor_faults") == {
        "empty": (MILLION, 0)}


@pytest.mark.needs_perf_events
def test_our_reads_of_the_counters_are_not_the_threads_input(tmp_path):
    [thread] = run(tmp_path, "million", engine="kernel",
                   events="page-faults,read_bytes").record.threads()
    assert thread["counts"]["read_bytes"] < 10_000


def test_a_name_stays_text(tmp_path):
    result = run(tmp_path, "names")
    assert list(by_name(result)) == ['quote" back\\slash \033[31m\n\ufffd é']
    assert 'quote" back\\slash ?[31m?? é' in result.stderr


def test_mistakes_are_reported_and_cost_only_themselves(tmp_path, engine):
    result = run(tmp_path, "mistakes", **engine.settings)
    regions = by_name(result)
    assert {name for name, line in regions.items() if line.get("unclosed")} == {
        "a/forgotten", "open"}
    counts = summary(result, engine.faults)
    assert counts["a/forgotten"] == (1, 20) and counts["after"] == (1, 5)
    assert 300 <= counts["open"][1] < 330
    never, nameless, forgotten = result.record.of_type("exit")[0]["warnings"]
    assert "'never'" in never and "without a name" in nameless and "'forgotten'" in forgotten
    assert never in result.stderr and re.search("unclosed.*: a/forgotten, open", result.stderr)


def test_limits_are_kept_and_our_own_faults_are_left_out(tmp_path, engine):
    result = run(tmp_path, "limits", **engine.settings)
    regions = by_name(result)
    assert len(regions) == 10_000 and not any("unclosed" in line for line in regions.values())
    assert max(name.count("/") for name in regions) == 63
    assert regions["all"]["counts"][engine.faults] < 10
    assert len(result.record.of_type("exit")[0]["warnings"]) == 3
    assert "(9990 more)" in result.stderr


def test_a_pause_is_left_out_of_regions_and_totals(tmp_path, engine):
    result = run(tmp_path, "paused", **engine.settings)
    assert summary(result, engine.faults) == {"around": (1, 30), "around/across": (1, 20)}
    assert by_name(result)["around"]["counts"]["wall_ns"] < 200 * MS
    assert result.record.threads()[0]["counts"][engine.faults] < 200
    assert result.record.of_type("exit")[0]["excluded"]["minor_faults"] >= 5000


def test_a_forked_child_goes_on_from_zero(tmp_path, engine):
    result = run(tmp_path, "forked", **engine.settings)
    parent, child = (summary(result, engine.faults, pid=process["pid"])
                     for process in result.record.of_type("process"))
    assert parent["before"] == (1, 1000) and 2000 <= parent["across"][1] < 2050
    assert list(child) == ["across"] and 300 <= child["across"][1] < 350
    assert not any("warnings" in line for line in result.record.of_type("exit"))


def test_a_warm_up_is_left_out(tmp_path, engine):
    counts = summary(run(tmp_path, "delayed", delay="500ms", **engine.settings), engine.faults)
    assert counts.keys() == {"across", "both"}
    assert counts["both"] == (1, 30) and 50 <= counts["across"][1] < 60


def test_a_failed_exec_loses_and_doubles_nothing(tmp_path, engine):
    result = run(tmp_path, "failed_exec", **engine.settings)
    assert len(result.record.of_type("undone")) == 2
    assert summary(result, engine.faults)["twice"] == (2, 200)
    assert "unclosed" not in by_name(result)["across"]


@pytest.mark.parametrize("scenario", ["alive", "interrupted"])
def test_an_end_in_the_middle_of_a_call_leaves_whole_counts(tmp_path, engine, scenario):
    for attempt in range(10):
        result = run(tmp_path / str(attempt), scenario, **engine.settings)
        calls, faults = summary(result, engine.faults)["churn"]
        assert calls >= 1000 and 2 * calls - 2 <= faults <= 2 * calls + 10


def test_a_killed_program_keeps_its_regions(tmp_path):
    result = measure(tmp_path, [program("regions"), "killed"], events="cpu_ns")
    assert result.status == -signal.SIGTERM
    assert summary(result, "minor_faults")["across/early"] == (1, 100)
    assert by_name(result)["across"]["unclosed"]


@pytest.mark.needs_perf_events
def test_lost_counters_give_no_number(tmp_path):
    regions = by_name(run(tmp_path, "counters_lost", engine="kernel", events="page-faults"))
    across = regions["across"]
    assert regions["before"]["counts"]["page-faults"] == 10
    assert across["counts"]["page-faults"] is None and "raw" in across["missing"]["page-faults"]
    assert 10 * MS < across["counts"]["cpu_ns"] < 500 * MS


@pytest.mark.needs_perf_events
@pytest.mark.parametrize("scenario", ["pipe_at_counter", "zeros_at_counter"])
def test_a_file_at_a_counters_number_is_not_taken_for_it(tmp_path, scenario):
    across = by_name(run(tmp_path, scenario, engine="kernel", events="page-faults"))["across"]
    assert across["counts"]["page-faults"] is None and "raw" in across["missing"]["page-faults"]


@pytest.mark.parametrize("scenario", ["arithmetic", "many", "readings", "owners", "rates"])
def test_sets_and_rates(tmp_path, engine, scenario):
    result = measure(tmp_path, [program("sets"), scenario, engine.faults], **engine.settings)
    assert result.status == 0, result.stderr
    if scenario == "arithmetic":
        assert 210 <= result.record.threads()[0]["counts"][engine.faults] < 300


def test_an_event_outside_the_run_says_how_to_add_it(tmp_path):
    result = measure(tmp_path, [program("sets"), "errors"], events="NO_SUCH_EVENT")
    assert result.status == 0, result.stderr
    assert re.findall(r"does not count (\w+); add it to THREADSTAT_EVENTS", result.stdout) == [
        "branches", "PAPI_TOT_INS"]


def test_without_the_shim_each_call_has_a_defined_result():
    done = execute([program("sets"), "absent"])
    assert done.returncode == 0, done.stderr


def needing(*command):
    return pytest.param(command, id=" ".join(command), marks=pytest.mark.needs_commands(command[0]))


@pytest.mark.parametrize("compiler", [
    needing("gcc", "-std=c89", "-fno-pic", "-no-pie"), needing("gcc", "-O2", "-flto"),
    needing("g++", "-xc++", "-std=c++98", "-Wno-long-long", "-fno-pic", "-no-pie"),
    needing("clang", "-O2", "-fPIE", "-pie"), needing("clang", "-xc++", "-fno-pic", "-no-pie")])
def test_the_header_needs_no_flag_and_no_library(tmp_path, compiler):
    (tmp_path / "begin.c").write_text("""#include "threadstat.h"
        int end(void);
        int main(void) { threadstat_region_begin("r"); return -end(); }\n""")
    (tmp_path / "end.c").write_text("""#include "threadstat.h"
        int end(void) { return threadstat_region_end("r"); }\n""")
    built = execute([*compiler, "-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wshadow",
                     "-Werror", "-I", HEADER.parent, "begin.c", "end.c"], cwd=tmp_path)
    assert built.returncode == 0, built.stderr
    assert execute([tmp_path / "a.out"]).returncode == 1
    result = measure(tmp_path, ["./a.out"])
    assert result.status == 0 and by_name(result)["r"]["calls"] == 1


@pytest.mark.needs_commands("gfortran")
def test_the_fortran_module_takes_ordinary_strings_and_needs_no_library(tmp_path):
    (tmp_path / "app.f90").write_text("""program app
        use threadstat
        implicit none
        character(len=300) :: padded = "two words"
        integer :: status(4)
        call threadstat_region_begin(padded, status(1))
        call threadstat_region_begin(repeat("x", 300), status(2))
        call threadstat_pause()
        call threadstat_pause(status(3))
        call threadstat_resume()
        call threadstat_region_end("two words", status(4))
        print *, threadstat_active(), status
        end program\n""")
    built = execute(["gfortran", "-std=f2008", "-Wall", "-Wextra", "-Werror",
                     HEADER.with_suffix(".f90"), "app.f90", "-ldl"], cwd=tmp_path)
    assert built.returncode == 0, built.stderr
    assert execute([tmp_path / "a.out"]).stdout.split() == ["F", "-1", "-1", "-1", "-1"]
    result = measure(tmp_path, ["./a.out"])
    assert result.stdout.split() == ["T", "0", "-8", "-6", "0"]
    assert summary(result, "wall_ns").keys() == {"two words"}


@pytest.fixture(params=[0, 1], ids=["system calls", "user space"])
def user_access(request, guest):
    setting = "/proc/sys/kernel/perf_user_access"
    if guest.run_script(f"echo {request.param} >{setting}").status:
        pytest.skip("the guest's kernel has no perf_user_access")
    yield request.param
    guest.run_script(f"echo 0 >{setting}")


@pytest.mark.parametrize("source", ["papi", "kernel"])
def test_regions_count_exact_instructions(guest, user_access, source):
    result = guest.measure([program("regions"), "instructions"], engine=source, root=False,
                           events="PAPI_TOT_INS,PAPI_TOT_CYC")
    assert result.status == 0, result.stderr
    sizes = {"small": 1, "large": 50, "outer": 2, "outer/inner": 2, "child": 3}
    lines = result.record.of_type("region")
    assert len(lines) == 9
    for line in lines:
        counts, size = line["counts"], sizes[line["name"]] * MILLION
        assert "estimated" not in line
        assert size <= counts["PAPI_TOT_INS"] <= size + (3000 if line["name"] == "outer" else 600)
        # An instruction takes a nanosecond, and the two threads share one core.
        assert size <= counts["cpu_ns"] <= size * 1.1


def test_counters_are_read_from_user_space_where_allowed(guest, user_access):
    result = guest.measure([program("regions"), "count_reads"], events="instructions,cycles")
    assert int(result.stdout) == (0 if user_access else 2000)


def hardware_set(guest, events):
    result = guest.measure([program("sets"), "hardware", "instructions"], events=events)
    assert result.status == 0, result.stderr
    return result, *map(float, result.stdout.split())


def test_a_set_counts_exact_instructions(boot):
    guest = boot("cortex-a57", cycles_per_instruction=2)
    result, counters, state, raw, scaled, share, ipc = hardware_set(guest, "instructions,cycles")
    assert (counters, state, share) == (6, 1, 1)
    assert 100 * MILLION <= raw == scaled <= 100 * MILLION + 1000
    assert ipc == pytest.approx(0.5, abs=0.001)
    assert "estimated" not in result.record.threads()[0]


def test_a_multiplexed_set_says_so_and_scales(guest, user_access):
    rivals = ",".join(f"r{code:02x}" for code in (1, 2, 3, 4, 5, 9, 0x10, 0x12, 0x16, 0x17))
    _, _, state, raw, scaled, share, _ = hardware_set(guest, f"instructions,cycles,{rivals}")
    assert state == 1 + 8 and 0.2 < share < 0.8
    assert scaled == pytest.approx(100 * MILLION, rel=0.01)
    assert raw == pytest.approx(scaled * share, rel=0.001)
