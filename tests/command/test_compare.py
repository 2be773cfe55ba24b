"""`threadstat compare`, on commands whose work and order are known."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import THREADSTAT, Record, clean_environment, execute, program
from records import as_csv, as_json, cells, findings, threadstat
from terminals import shown_on_terminal

TOUCHER = program("toucher")
SMALL, LARGE = f"{TOUCHER} 1000", f"{TOUCHER} 3000"

# Sleeping scales with the number of threads on any machine, however busy.
NAPPING_TEAM = """
#include <unistd.h>
static void nap(void)
{
#pragma omp parallel for schedule(static)
    for (int i = 0; i < 4; i++)
        usleep(60000);
}
int main(void) { nap(); usleep(60000); }
"""


@pytest.fixture
def compare(tmp_path):
    return lambda *arguments, **options: threadstat("compare", *arguments, cwd=tmp_path, **options)


def change(document, name, quantity):
    found, = [c for c in document["changes"] if (c["name"], c["quantity"]) == (name, quantity)]
    return found


def test_the_table_shows_known_work_by_role(compare, engine):
    flags = [f"--{key}={value}" for key, value in engine.settings.items()]
    document = json.loads(compare(*flags, "-r3", "-f", "json", SMALL, LARGE).stdout)
    touching = change(document, "touching", engine.faults)
    assert touching["difference"] == pytest.approx(2000, abs=10) and touching["significant"]
    assert (document["old"]["command"], len(document["new"]["runs"])) == (SMALL, 3)
    assert not findings(document, "drift")


def test_the_headline_names_the_faster_command(compare):
    table = compare("-r5", "-w0", "sleep 1", "sleep 0").stdout
    headline = r"'sleep 0' is (?:about )?([\d.]+).* times faster than 'sleep 1'"
    assert float(re.match(headline, table)[1]) > 1.5
    assert cells(table, "elapsed")[-1] == "lower"


def test_each_round_has_each_command_once_in_a_shuffled_order(compare, tmp_path):
    compare("-r20", "-w2", "-o", "kept", *[f"printf {name} >>log" for name in "abc"])
    rounds = re.findall("...", (tmp_path / "log").read_text())
    assert len(rounds) == 22 and {"".join(sorted(order)) for order in rounds} == {"abc"}
    assert len(set(rounds)) > 2
    for number in "123":
        assert len(Record.read(tmp_path / "kept" / number).of_type("command")) == 20


def test_diff_of_the_kept_records_says_the_same(compare, tmp_path):
    document = json.loads(compare("-r3", "-f", "json", SMALL, LARGE).stdout)
    again = as_json("diff", document["old"]["record"], document["new"]["record"], cwd=tmp_path)
    assert again["changes"] == document["changes"]
    assert again["headline"]["speedup"] == document["headline"]["speedup"]


def test_output_none_leaves_nothing(compare, tmp_path):
    table = compare("-r2", "-o", "none", SMALL, LARGE, env=clean_environment(TMPDIR=tmp_path))
    assert "touching" in table.stdout and "Records" not in table.stdout
    assert not list(tmp_path.glob("**/*.jsonl"))


def test_rules_judge_each_later_command_against_the_first(compare):
    compare("-r2", "--fail-if", "minor_faults>20%", LARGE, SMALL)
    table = compare("-r2", "--fail-if", "minor_faults>20%", SMALL, SMALL, LARGE, status=1).stdout
    assert re.findall(r"^(pass|FAIL) ", table, re.M) == ["pass", "FAIL"]
    done = compare("-r2", "--fail-if", "minor_faults@nobody>20%", SMALL, LARGE, status=2)
    assert "neither side has a row" in done.stderr and "touching" in done.stdout


@pytest.mark.parametrize("option", ["--fail-if=minor_fault>2%", "--columns=minor_fault",
                                    "--metric=m=minor_fault"])
def test_a_mistyped_count_stops_it_after_one_round(compare, tmp_path, option):
    done = compare("-w0", option, "echo >>log", "echo >>log", status=2)
    assert "did you mean 'minor_faults'" in done.stderr
    assert (tmp_path / "log").read_text() == "\n" * 2


def test_a_rule_judges_peak_memory(compare):
    commands = f"{TOUCHER} 1000", f"{TOUCHER} 11000"
    document = json.loads(compare("-r2", "-fjson", "--fail-if", "peak_rss_bytes>50%", *commands,
                                  status=1).stdout)
    assert change(document, "total", "peak_rss_bytes")["difference"] == pytest.approx(
        10_000 * os.sysconf("SC_PAGE_SIZE"), rel=0.05)


def test_a_rule_judges_the_bytes_written(compare):
    commands = [f"head -c {size} /dev/zero" for size in (1000, 5000)]
    document = json.loads(compare("-r2", "-fjson", "-gio", "--fail-if", "written_bytes>50%",
                                  *commands, status=1).stdout)
    assert change(document, "total", "written_bytes")["difference"] == 4000


def test_a_rule_judges_the_calls_of_a_named_function(compare):
    commands = [f"dd if=/dev/zero of=/dev/null status=none count={count}" for count in (10, 30)]
    table = compare("-r2", "--functions", "read", "--fail-if", "calls@read>50%", *commands,
                    status=1).stdout
    assert "read went from 10 to 30" in table


def test_a_failing_command_stops_it_and_shows_why(compare):
    done = compare("true", "echo no such input >&2; exit 3", status=2)
    assert "no such input\n" in done.stderr and "status 3" in done.stderr and not done.stdout
    assert "failed in 2 of 2 runs" in compare("-i", "-r2", "true", "exit 1").stdout
    done = compare("-i", "-r2", "--fail-if", "cpu_ns>5%", "false", "false", status=2)
    assert "failed on both sides" in done.stderr


def test_output_is_dropped_and_each_run_reads_the_same_input(compare, tmp_path):
    (tmp_path / "input").write_text("line\n")
    with open(tmp_path / "input") as stdin:
        done = compare("-r2", "-f", "json", "tee -a copy", "echo noise >&2", stdin=stdin)
    assert json.loads(done.stdout) and done.stderr == ""
    assert (tmp_path / "copy").read_text() == "line\n" * 3
    assert compare("-r1", "-w0", "--show-output", "echo a", "echo a").stderr == "a\na\n"


@pytest.mark.parametrize("other, programs", [
    ("echo 'a b' \"$HOME\" ~ *", {"echo"}),
    ("echo a | cat", {"sh"}), ("A=1 true", {"sh"}), ("cd /", {"sh"}), ("echo $$", {"sh"}),
    ("true # remark", {"sh"}), ("echo `true`", {"sh"}),
])
def test_a_shell_runs_all_commands_or_none(compare, tmp_path, other, programs):
    compare("-r1", "-w0", "-o", "kept", "echo plain", other)
    lines = Record.read(tmp_path / "kept").of_type("command")
    assert {os.path.basename(line["command"][0]) for line in lines} == programs


def test_two_builds_of_a_program_match_though_their_names_differ(compare, tmp_path):
    for name in "app", "app-new":
        shutil.copy(TOUCHER, tmp_path / name)
    assert "\napp -> app-new " in compare("-r2", "./app 1", "./app-new 1").stdout


def test_a_variable_reaches_the_command_and_its_words(compare):
    rows = as_csv("compare", "-r2", "-o", "none", "--vary", "PAGES=1000,3000", f"{TOUCHER} $PAGES")
    assert [(row["value"], row["runs"]) for row in rows] == [("1000", "2"), ("3000", "2")]
    document = json.loads(compare("-r2", "-f", "json", "--vary", "PAGES=1000,2000,4000",
                                  f"{TOUCHER} $PAGES").stdout)
    assert [change(each, "touching", "minor_faults")["difference"]
            for each in (document, *document["more"])] == pytest.approx([1000, 3000], abs=10)


@pytest.mark.needs_commands("cc")
@pytest.mark.judges_time
def test_scaling_overall_and_by_region(compare, tmp_path):
    built = execute(["cc", "-fopenmp", "-xc", "-", "-o", tmp_path / "team"], input=NAPPING_TEAM)
    assert built.returncode == 0, built.stderr
    options = ["-r2", "-w0", "--vary", "OMP_NUM_THREADS=1,2,4", "./team"]
    points = json.loads(compare(*options, "-f", "json").stdout)["scaling"]
    assert [point["kind"] for point in points] == ["total"] * 3 + ["region"] * 3
    for point, least_ms in zip(points, [300, 180, 120, 240, 120, 60]):
        first = points[0 if point["kind"] == "total" else 3]
        elapsed_ns = point["elapsed_ns"]["mean"]
        assert elapsed_ns >= least_ms * 1e6
        assert point["speedup"] == pytest.approx(first["elapsed_ns"]["mean"] / elapsed_ns)
        assert point["efficiency"] == pytest.approx(point["speedup"] / int(point["value"]))
    # A sum over the four threads would be longer than the whole run.
    assert points[5]["elapsed_ns"]["mean"] < points[2]["elapsed_ns"]["mean"]
    table = compare(*options, "-r1").stdout
    assert re.search(r"^OMP_NUM_THREADS +elapsed +cpu +speedup +efficiency$", table, re.M)
    assert len(table.partition("\nRegion nap")[2].split("\n\n")[1].splitlines()) == 4


def test_several_commands_are_compared_at_each_value(compare):
    table = compare("-r2", "--vary", "MODE=a,b", "true", "echo").stdout
    assert "efficiency" not in table and table.count("for each value of MODE") == 2
    assert all(f"'echo' at MODE={value}" in " ".join(table.split()) for value in "ab")


def test_the_suffix_of_output_tells_the_result_from_the_records(compare, tmp_path):
    assert not compare("-r2", "-o", "kept", "-o", "result.csv", SMALL, LARGE).stdout
    assert (tmp_path / "result.csv").read_text().split("\n")[0].endswith("old_command,new_command")
    assert sorted(path.name for path in (tmp_path / "kept").iterdir()) == ["1", "2"]


def test_progress_is_shown_on_a_terminal(tmp_path):
    shown = shown_on_terminal("compare", "-r2", "true", "true", cwd=tmp_path)
    assert b"run 1 of 6 (warm-up)" in shown and b"run 6 of 6, about " in shown


def test_an_interrupt_gives_the_whole_rounds_so_far(tmp_path):
    fourth_hangs = "echo >>log; [ $(wc -l <log) != 4 ] || { echo hanging; exec sleep 60; }"
    with subprocess.Popen(
            [THREADSTAT, "compare", "-w0", "-okept", "--show-output", "-fjson", "true",
             fourth_hangs], cwd=tmp_path, env=clean_environment(), text=True,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline() == "hanging\n"
        process.terminate()
        stdout, stderr = process.communicate()
    assert process.returncode == -signal.SIGTERM and "stopped after 3 of 10" in stderr
    document = json.loads(stdout)
    assert len(document["old"]["runs"]) == len(document["new"]["runs"]) == 3
    assert not findings(document, "failed_runs")


@pytest.mark.parametrize("arguments, message", [
    ([], "name two commands"),
    ([" "], "command 2 is empty"),
    (["no-such-program"], "no-such-program: command not found"),
    (["--vary", "N=1"], "two or more values"),
    (["--vary", "=1,2"], "two or more values"),
    (["true", "-x"], "in quotes"),
    (["true", "-e", "page-fault"], "page-faults"),
    (["true", "--fail-if", "cpu_ns"], "--fail-if takes"),
    (["true", "--format", "trace"], "--format takes"),
    (["true", "--by", "thread"], "--by name"),
    (["true", "-o", "absent/result.html"], "cannot write"),
    (["true", "--repeat", "0"], "--repeat takes"),
])
def test_mistakes_are_found_before_anything_runs(compare, tmp_path, arguments, message):
    assert message in compare("touch ran", *arguments, status=2).stderr
    assert not (tmp_path / "ran").exists() and not list(tmp_path.glob("**/*.jsonl"))


def test_it_is_refused_under_an_mpi_launcher(compare):
    done = compare("true", "true", status=2, env=clean_environment(OMPI_COMM_WORLD_RANK=0))
    assert "Put the launcher inside" in done.stderr
