"""What a new user comes for, with the commands that the README and the reports suggest."""

import csv
import re
import subprocess

import pytest

from harness import THREADSTAT, clean_environment, execute, program
from records import as_json, findings, threadstat
from terminals import shown_on_terminal

# Work is measured out in CPU time, so that a loaded machine changes nothing.
BURN = """#include <stdlib.h>
#include <time.h>
static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}
static void burn(double ms) { for (double end = cpu_ms() + ms; cpu_ms() < end;); }
"""

JAVA = """public class Shop {
    public static void main(String[] words) {
        var clock = java.lang.management.ManagementFactory.getThreadMXBean();
        for (int i = 0; i < 4; i++) {
            long ns = i == 2 ? 600_000_000 : 100_000_000;
            new Thread(() -> { while (clock.getCurrentThreadCpuTime() < ns); }, "order-" + i)
                .start();
        }
    }
}
"""

OPENMP = BURN + """int main(void) {
#pragma omp parallel for schedule(static) num_threads(2)
    for (int i = 0; i < 8; i++) burn(10);
#pragma omp parallel for schedule(static) num_threads(2) /* uneven */
    for (int i = 0; i < 8; i++) burn(10 * i);
}
"""

MAKEFILE = """app: main.o parser.o tables.o util.o
\t$(CC) -o $@ $^
%.o: %.c
\t$(CC) -O2 $(foreach n,$(shell seq 100),-I/usr/include/a/long/path/$n) -c $< -o $@
"""


def succeed(directory, *command):
    done = execute(command, cwd=directory)
    assert done.returncode == 0, done.stderr


def summary_of(directory, *arguments):
    """Without its line breaks."""
    return " ".join(threadstat("run", *arguments, cwd=directory).stderr.split())


@pytest.mark.needs_commands("javac", "java")
@pytest.mark.judges_time
def test_the_slow_thread_of_a_jvm(tmp_path):
    (tmp_path / "Shop.java").write_text(JAVA)
    succeed(tmp_path, "javac", "Shop.java")
    summary = summary_of(tmp_path, "--", "java", "Shop")
    assert "threads of order-0..3 share their work unevenly: the busiest, order-2 (tid" in summary
    rows = as_json("report", "--by", "thread", "--filter", "order", cwd=tmp_path)["rows"]
    assert rows[0]["name"] == "order-2"
    assert rows[0]["counts"]["cpu_ns"] == pytest.approx(600e6, rel=0.1)


@pytest.mark.parametrize("compiler", [
    pytest.param(name, marks=pytest.mark.needs_commands(name, "make"))
    for name in ("gcc", "clang")])
def test_the_costly_file_of_a_build(tmp_path, compiler):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\n")
    for name, functions in ("parser", 2), ("tables", 300), ("util", 2):
        (tmp_path / f"{name}.c").write_text("".join(
            f"int {name}{n}(int *a, int n) {{ int s = 0; while (n--) s += a[n] % {n + 3}; "
            "return s; }\n" for n in range(functions)))
    summary = summary_of(tmp_path, "--", "make", "-j2", f"CC={compiler}")
    assert re.search(r"The busiest thread is that of \S+ \(pid \d+\) on tables\.c: ", summary)
    table = threadstat("report", "--by", "process", "--top", "3", cwd=tmp_path).stdout
    assert table.splitlines()[4].endswith("  ... tables.c")
    rows = as_json("report", "--by", "process", "--sort", "cpu", cwd=tmp_path)["rows"]
    assert rows[0]["file"] == "tables.c"


@pytest.mark.parametrize("compiler", [
    pytest.param(name, marks=pytest.mark.needs_commands(name)) for name in ("gcc", "clang")])
@pytest.mark.judges_time
def test_the_imbalance_of_an_openmp_program(tmp_path, compiler):
    (tmp_path / "app.c").write_text(OPENMP)
    succeed(tmp_path, compiler, "-O2", "-g", "-fopenmp", "app.c", "-o", "app")
    line = OPENMP[:OPENMP.index("uneven")].count("\n") + 1
    summary = summary_of(tmp_path, "./app")
    assert f"(app.c:{line})" in summary
    document = as_json("report", cwd=tmp_path)
    assert {row["name"] for row in document["rows"]} == {"app", "OpenMP worker"}
    uneven, even = document["regions"]
    assert uneven["name"] == f"main (app.c:{line})"
    assert uneven["saving_ns"] == pytest.approx(80e6, rel=0.1) and even["saving_ns"] < 8e6
    # On a crowded machine the saving is too small a part of the run to be a finding.
    if uneven["saving_ns"] > 0.03 * document["run"]["elapsed_ns"]:
        assert uneven["name"] in findings(document, "uneven_region")[0]


@pytest.mark.needs_commands("gcc")
@pytest.mark.parametrize("flags, command", [
    ([], "exec ./app {}"), (["-static"], "exec ./app {}"), (["-static"], "./app {}; true")],
    ids=["dynamic", "static by exec", "static child"])
@pytest.mark.judges_time
def test_a_gate_fails_a_regression_and_passes_no_change(unprivileged, flags, command):
    directory = unprivileged.directory
    (directory / "app.c").write_text(BURN + "int main(int n, char **w) { burn(atoi(w[n - 1])); }")
    succeed(directory, "gcc", *flags, "app.c", "-o", "app")
    for output, ms in ("old", 100), ("same", 100), ("slower", 110):
        done = unprivileged.execute([THREADSTAT, "run", "--repeat", 5, "--output", output, "--",
                                     "sh", "-c", command.format(ms)])
        assert done.returncode == 0, done.stderr
    for new, status, verdict in ("same", 0, "pass"), ("slower", 1, "FAIL"):
        done = unprivileged.execute([THREADSTAT, "diff", "old", new, "--fail-if", "cpu_ns>5%"])
        assert (done.returncode, done.stdout.splitlines()[-1][:4]) == (status, verdict), done.stdout


def test_a_read_only_directory_still_gets_its_report_and_record(unprivileged):
    (read_only := unprivileged.directory / "read-only").mkdir(0o555)
    done = unprivileged.execute([THREADSTAT, "run", program("toucher"), 1000], cwd=read_only)
    assert done.returncode == 0 and re.search(r"^total +2 ", done.stderr, re.M)
    again = unprivileged.execute([THREADSTAT, "report"], cwd=read_only)
    assert re.search(r"^total +2 ", again.stdout, re.M)


@pytest.mark.parametrize("command", [["sleep 1"], ["NAME=value", "true"]])
def test_shell_syntax_for_a_command_is_explained(tmp_path, command):
    assert "use sh -c" in threadstat("run", "--", *command, cwd=tmp_path, status=127).stderr


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    directory = tmp_path_factory.mktemp("journey")
    threadstat("run", "-o", directory, "sh", "-c", "for n in $(seq 300); do env true; done")
    return directory


@pytest.mark.parametrize("name, start", [
    ("out.html", "<!"), ("OUT.JSON", "{"), ("out.csv", ("name,", "kind,")),
    ("out.txt", ("sh -c", "old: "))])
def test_an_outputs_suffix_chooses_its_format(record, tmp_path, name, start):
    for command in ["report", record], ["diff", record, record]:
        threadstat(*command, "-o", tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)
    threadstat("report", record, "-o", tmp_path / name, "--format", "json")
    assert (tmp_path / name).read_text().startswith("{")


def test_a_csv_is_rectangular_and_sums_to_the_total(record, tmp_path):
    threadstat("report", record, "--by", "thread", "-o", tmp_path / "threads.csv")
    headings, *rows = csv.reader((tmp_path / "threads.csv").read_text().splitlines())
    assert len(set(headings)) == len(headings) and {len(row) for row in rows} == {len(headings)}
    total = sum(int(row[headings.index("cpu_ns")]) for row in rows)
    assert total == as_json("report", record)["total"]["counts"]["cpu_ns"]


@pytest.mark.parametrize("by", ["name", "thread", "process"])
@pytest.mark.parametrize("columns", [40, 60, 80])
def test_a_narrow_terminal_is_not_overrun(record, by, columns):
    shown = shown_on_terminal("report", record, "--by", by, columns=columns, NO_COLOR="1").decode()
    table = shown[:shown.index("Record:")]
    assert max(map(len, table.splitlines())) <= columns and "cpu" in table


def test_a_reader_that_leaves_early_causes_no_message(record):
    with subprocess.Popen([THREADSTAT, "report", record, "--by", "thread", "-f", "json"],
                          env=clean_environment(), stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"{\n"
        process.stdout.close()
        assert process.stderr.read() == b""
