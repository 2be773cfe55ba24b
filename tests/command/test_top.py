"""`threadstat top` in a real terminal: tmux, on a socket of its own."""

import json
import re
import shlex
import tempfile
import time
from pathlib import Path

import pytest

from harness import THREADSTAT, Record, clean_environment, execute, program
from records import MS, SECOND, Run, threadstat
from timed_records import crowd, phases
from watching import started, wait_for_text

pytestmark = pytest.mark.needs_commands("tmux")

# So long that a record's last interval stays on the screen for the whole test.
INTERVAL = 1000 * SECOND


class Terminal:
    def __init__(self, socket, directory):
        self.socket, self.directory = socket, directory

    def tmux(self, *arguments):
        done = execute(["tmux", "-u", "-S", self.socket, "-f", "/dev/null", *arguments],
                       clean_environment(LC_ALL="C.UTF-8", SHELL="/bin/sh"))
        assert done.returncode == 0, done.stderr
        return done.stdout

    def top(self, *arguments, before="", after=""):
        command = shlex.join(map(str, (THREADSTAT, "top", *arguments)))
        script = f"trap : INT; {before} {command} {after}; echo status $?; stty -a; read line"
        self.tmux("new-session", "-d", "-x", 150, "-y", 60, "-c", self.directory, script)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, pattern, without=None):
        """The screen, once it matches."""
        deadline = time.monotonic() + 60
        while True:
            screen = self.tmux("capture-pane", "-p")
            if re.search(pattern, screen, re.M) and not (without and without in screen):
                return screen
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)

    def row(self, label):
        """By heading. The history is last, and cut to what is drawn."""
        screen = self.wait_for(rf"^{re.escape(label)}  (.|\n)*q leave")
        lines = screen.splitlines()
        line = next(line for line in lines if line.startswith(label + "  "))
        numbers = lines[3][:lines[3].rindex("  ", 0, lines[3].index(", last"))]
        cells = {word.group().strip("▼▲"): line[:word.end() + 1].split("  ")[-1].strip()
                 for word in list(re.finditer(r"\S+", numbers))[1:]}
        return cells | {"history": line[len(numbers):].strip()}

    def step(self, *files):
        for name in files:
            (self.directory / name).touch()


@pytest.fixture
def terminal(tmp_path):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as private:
        opened = Terminal(Path(private) / "socket", tmp_path)
        yield opened
        opened.step("thread", "process", "end")
        if opened.socket.exists():
            opened.tmux("kill-server")


def running(directory, threads, **fields):
    """A run that has just passed its first interval, with these counts by thread name."""
    run = Run(origin=time.time_ns() - INTERVAL - SECOND)
    process = run.process(interval_ns=INTERVAL, **fields)
    for tid, (name, counts) in enumerate(threads.items(), 100):
        process.sample(name, tid, INTERVAL, {"wall_ns": INTERVAL} | counts)
    return run.write(directory)


@pytest.fixture
def pool(terminal):
    def counts(cores, faults):
        return {"cpu_ns": int(cores * INTERVAL), "minor_faults": faults * 1000,
                "ins": int(3 * cores * INTERVAL), "cyc": int(2 * cores * INTERVAL)}

    threads = {"pool-1": counts(0.5, 10), "pool-2": counts(0.25, 30), "io": counts(0.125, 200)}
    path = running(terminal.directory / "record", threads, events=("ins", "cyc"),
                   metrics={"ipc": "ins / cyc"})
    terminal.top("record")
    terminal.wait_for("^io")
    return path


def append(path, line):
    with path.open("a") as file:
        file.write(line if isinstance(line, str) else json.dumps(line) + "\n")


def sample(name, tid, counts):
    return {"type": "sample", "pid": 10, "key": "10-a", "tid": tid, "name": name, "start_ns": 0,
            "time_ns": INTERVAL + SECOND, "counts": counts}


def test_it_shows_rates_metrics_and_history(terminal, pool):
    row = terminal.row("pool-1")
    assert [row[name] for name in ("tid", "cpu", "ipc", "ins/s", "faults/s", "history")] == [
        "100", "50.0%", "1.50", "1.50G", "10", "█"]
    assert terminal.row("pool-2")["history"] == "▄"
    assert terminal.row("total")["cpu"] == "87.5%"


def test_keys_sort_fold_filter_and_total(terminal, pool):
    terminal.wait_for(r"▼cpu.*\ntotal.*\npool-1 .*\npool-2 .*\nio ")
    terminal.press("r")
    terminal.wait_for(r"▲cpu.*\ntotal.*\nio .*\npool-2 .*\npool-1 ")
    terminal.press("r", *">>>>>")
    terminal.wait_for(r"▼faults/s.*\ntotal.*\nio .*\npool-2 .*\npool-1 ")
    terminal.press(*["Left"] * 6)
    terminal.wait_for(r"^thread▲.*\ntotal.*\nio .*\npool-1 ")
    terminal.press("f")
    assert [terminal.row("pool-1..2")[name] for name in ("threads", "cpu")] == ["2", "75.0%"]
    terminal.press("/", "i", "o", "q", "BSpace", "Enter")
    terminal.wait_for("only 'io'(.|\n)*q leave", without="pool")
    assert terminal.row("total")["cpu"] == "12.5%"
    terminal.press("Escape")
    terminal.wait_for("^pool")
    terminal.press("t")
    terminal.wait_for(r"totals since the start(.|\n)*^pool-1..2 .* 750s .* 40000 ")
    terminal.press("?")
    terminal.wait_for("Reverse the order")
    terminal.press("x", "q")
    screen = terminal.wait_for("status 0(.|\n)*icanon")
    assert " echo " in screen and "-icanon" not in screen


def test_a_pause_holds_the_view_and_loses_nothing(terminal, pool):
    terminal.press("p")
    terminal.wait_for("PAUSED")
    append(pool, sample("newcomer", 200, {"cpu_ns": MS}))
    time.sleep(0.5)
    terminal.press("r")
    assert "newcomer" not in terminal.wait_for("▲cpu")
    terminal.press("p")
    terminal.wait_for("^newcomer", without="PAUSED")


def test_it_reads_only_what_the_record_gains(terminal, pool):
    pool.open("r+b").write(b"#" * pool.stat().st_size)
    line = json.dumps(sample("newcomer", 200, {"cpu_ns": MS})) + "\n"
    append(pool, line[:30])
    time.sleep(0.5)
    append(pool, line[30:])
    assert "damaged" not in terminal.wait_for("^newcomer")
    assert terminal.row("pool-1")["cpu"] == "50.0%"


def test_it_finds_the_files_of_hosts_that_come_later(terminal, pool):
    for name in ("r1", "another"):
        run = Run(name, host="n2", origin=json.loads(pool.open().readline())["origin_unix_ns"])
        run.process(interval_ns=INTERVAL).sample(f"of-{name}", 7, INTERVAL, {"cpu_ns": MS})
        run.write(pool.parent)
    assert "of-another" not in terminal.wait_for("^of-r1")


def test_a_column_that_was_not_read_keeps_its_own_time(terminal):
    run = phases(INTERVAL, finished=False)
    run.lines.pop()
    run.lines[0]["origin_unix_ns"] = time.time_ns() - 9 * INTERVAL - SECOND
    terminal.top(run.write(terminal.directory))
    assert [terminal.row("late")[name] for name in ("cpu", "faults/s", "history")] == [
        "50.0%", "~50", "▄▄▄"]
    assert [terminal.row("early")[name] for name in ("cpu", "faults/s", "history")] == [
        "0.0%", "0", "████"]


def test_a_long_list_scrolls_to_its_end(terminal):
    threads = {f"t{n}": {"cpu_ns": (5000 - n) * MS} for n in reversed(range(5000))}
    terminal.top(running(terminal.directory, threads))
    terminal.wait_for(r"5000 threads(.|\n)*^t0 .*\nt1 ")
    terminal.press("PageDown")
    terminal.wait_for(r"^t99 .*\nt100 ")
    terminal.press("End")
    terminal.wait_for(r"^t4998 .*\nt4999 ")


def test_it_scrolls_and_survives_any_size(terminal):
    threads = {f"t{n}": {"cpu_ns": (100 - n) * SECOND} for n in range(100)}
    terminal.top(running(terminal.directory, threads))
    terminal.wait_for("^t0 ", without="t99")
    terminal.press("End")
    terminal.wait_for("^t99 ", without="t0 ")
    terminal.press("Home")
    for columns, rows in ((1, 1), (10, 3), (300, 5)):
        terminal.tmux("resize-window", "-x", columns, "-y", rows)
        time.sleep(0.2)
    terminal.tmux("resize-window", "-x", 44, "-y", 10)
    terminal.wait_for(r"^t0 .*10.0%(.|\n)*^t3 .*\n<> sort")
    terminal.tmux("resize-window", "-x", 120, "-y", 110)
    terminal.wait_for(r"^t0 (.|\n)*^t99 ")


@pytest.mark.parametrize("locale, wide, block", [("C.UTF-8", "计算", "█"), ("C", "????", "#")])
def test_names_stay_text(terminal, locale, wide, block):
    threads = {name: {"cpu_ns": INTERVAL} for name in ("\x1b[2J\x1b]0;x\a%s", "计算")}
    terminal.top(running(terminal.directory, threads), before=f"LC_ALL={locale}")
    screen = terminal.wait_for(rf"^{re.escape(wide)} .*100.0% +{block}$")
    assert "?[2J?]0;x?%s " in screen


def test_a_finished_record_shows_totals_however_many_threads(terminal):
    terminal.top(crowd(20_000).write(terminal.directory), "--by", "name")
    assert [terminal.row("total")[name] for name in ("threads", "cpu", "faults")] == [
        "20000", "20.0s", "140k"]
    terminal.wait_for("^ended after 20.0s")


def test_a_killed_run_is_marked_and_a_detached_server_goes_on(terminal):
    run = phases(INTERVAL, finished=False)
    run.command({"wall_ns": 10 * INTERVAL}, how="signal", signal=9)
    path = run.write(terminal.directory)
    terminal.top(path)
    terminal.wait_for(r"^ended after(.|\n)*^early +11 +66\.7min\+ ")
    append(path, sample("late", 12, {"cpu_ns": 3 * INTERVAL}) | {"time_ns": 11 * INTERVAL + SECOND})
    terminal.wait_for(r"rates over(.|\n)*^late +12 +99\.9%")


def test_a_run_killed_without_samples_is_marked(terminal):
    run = Run()
    run.process().thread("done", {"cpu_ns": SECOND})
    run.command(how="signal", signal=9)
    terminal.top(run.write(terminal.directory))
    terminal.wait_for(r"not counted to its end(.|\n)*^total +1\.00s\+")


def test_a_thread_that_calls_exec_counts_once(terminal):
    run = Run()
    for name, how in ("sh", "exec"), ("cc", "exit"):
        run.process(name).main({"cpu_ns": SECOND}, name).exit(how=how)
    terminal.top(run.write(terminal.directory), "--by", "process")
    terminal.wait_for(r"^ended after .*, 1 thread;(.|\n)*^cc +10 +1 +2\.00s")


def test_without_an_interval_it_says_what_it_cannot_see(terminal):
    run = Run(origin=time.time_ns())
    run.process().thread("done", {"cpu_ns": SECOND}, time_ns=2 * SECOND)
    terminal.top(run.write(terminal.directory))
    terminal.press("t")
    terminal.wait_for(r"Without --interval(.|\n)*^total +1\.00s\+")


def test_a_signal_or_a_lost_record_gives_the_terminal_back(terminal, pool):
    pool.unlink()
    assert "-icanon" not in terminal.wait_for("no longer be read\nstatus 2(.|\n)*icanon")
    terminal.top(phases().write(terminal.directory))
    terminal.wait_for("^early")
    terminal.press("C-c")
    assert "-icanon" not in terminal.wait_for("status 130(.|\n)*icanon")


def test_it_runs_a_command_and_follows_its_threads_and_processes(terminal):
    terminal.top("--output", "record", "--", program("stages"))
    assert "late" not in terminal.wait_for(r"^early +\d+ +\d+\.\d%(.|\n)*^Output: to stderr")
    terminal.step("thread")
    terminal.wait_for("^late ")
    terminal.step("process")
    terminal.wait_for("^offspring ")
    terminal.step("end")
    screen = terminal.wait_for("status 7")
    assert re.search(r"to stdout\nto stderr\nthe last words\n(.|\n)*^early (.|\n)*Record: record",
                     screen, re.M)
    record = Record.read(terminal.directory / "record")
    assert len(record.threads()) == 4 and record.of_type("command")[0]["status"] == 7


def test_leaving_the_view_leaves_the_command_running(terminal):
    terminal.top("--", program("stages"))
    terminal.wait_for("^early ")
    terminal.press("q")
    assert "status" not in terminal.wait_for("to stderr\n.*goes on")
    terminal.step("thread", "process", "end")
    terminal.wait_for("the last words(.|\n)*status 7")


def test_ctrl_c_reaches_the_command_and_still_reports(terminal):
    terminal.top("--", program("stages"))
    terminal.wait_for("^early ")
    terminal.press("C-c")
    assert "-icanon" not in terminal.wait_for(r"^early (.|\n)*status 130(.|\n)*icanon")


def test_redirected_streams_stay_the_commands(terminal):
    terminal.top("--", "sh", "-c", "cat >&2", before="echo piped |", after="2>errors")
    terminal.wait_for("status 0")
    assert (terminal.directory / "errors").read_text().startswith("piped\n")


@pytest.mark.parametrize("arguments, before, message", [
    (["--sort", "cpu_nz"], "", "did you mean 'cpu_ns'"),
    ([], "TERM=dumb", "cannot draw on a terminal with TERM=dumb"),
    ([], "TERM=no-such", "cannot draw on a terminal with TERM=no-such"),
])
def test_mistakes_are_refused_before_the_command_starts(terminal, arguments, before, message):
    terminal.top(*arguments, "--", "touch", "started", before=before)
    assert message in terminal.wait_for("status 2")
    assert list(terminal.directory.iterdir()) == []


def test_a_missing_command_is_explained(terminal):
    terminal.top("--", "./absent")
    assert "absent" in terminal.wait_for("status 127")


@pytest.mark.parametrize("arguments, message", [
    (["--", "true"], "needs a terminal"),
    (["make", "all"], "put -- before it"),
    (["record", "--", "true"], "not both"),
    (["--by", "region"], "whole threads"),
    (["absent"], "cannot read absent"),
])
def test_usage_errors(tmp_path, arguments, message):
    assert message in threadstat("top", *arguments, status=2, cwd=tmp_path).stderr


def test_ncurses_is_not_loaded_for_other_subcommands():
    done = execute([THREADSTAT, "report", "--help"], clean_environment(LD_DEBUG="files"))
    assert "threadstat report" in done.stdout
    assert "libc.so" in done.stderr and "curses" not in done.stderr
    assert "tinfo" not in done.stderr


def test_a_failed_exec_counts_nothing_twice(terminal, pool):
    last = sample("io", 102, {"cpu_ns": INTERVAL // 8}) | {"type": "thread"}
    ending = {"type": "exit", "pid": 10, "key": "10-a", "time_ns": INTERVAL + SECOND, "how": "exec"}
    append(pool, last)
    append(pool, ending)
    terminal.wait_for(r"^io \(ended\)")
    taken_back = pool.read_bytes().replace(b'"thread"', b'"sample"').replace(b'"exit"', b'"undo"')
    with pool.open("r+b") as file:
        file.write(taken_back)
    append(pool, sample("renamed", 102, {"cpu_ns": INTERVAL // 8}))
    assert "3 threads" in terminal.wait_for("^renamed ", without="(ended)")


def test_it_attaches_and_shows_waits(terminal):
    with started(program("waiters"), "convoy", 120_000) as app:
        terminal.top("--pid", app.pid, "-g", "waits", "--by", "name")
        terminal.wait_for(r"^db-worker +8 .* ~\d\d\d\.\d%")
        terminal.press("q")
        terminal.wait_for("detached after(.|\n)*status 0")
        assert app.poll() is None


@pytest.mark.needs_perf_events
def test_it_shows_the_hottest_function_of_a_program_counted_from_outside(terminal):
    terminal.top("--collector", "outside", "--profile", "cpu", "-e", "task-clock", "--",
                 program("watched"), f"instructions={10 ** 12}")
    terminal.wait_for(r"^watched +\d+ +\d+\.\d% +\d+\.\d%.* (step|run)_instructions")
    terminal.press("C-c")
    terminal.wait_for("status 130")


def test_it_waits_for_the_commands_children(terminal):
    terminal.top("-o", "record", "--", "sh", "-c", "sleep 0.4 & sleep 0.3")
    terminal.wait_for("status 0")
    wait_for_text(terminal.directory, '"0.4"')
    time.sleep(0.3)
    record = Record.read(terminal.directory / "record")
    command, = record.of_type("command")
    child = next(line for line in record.of_type("process") if "0.4" in line["command"][-1:])
    ending = record.of_type("exit", key=child["key"])[-1:]
    # On a busy machine the child may outlast the wait, or not have begun in time to be seen.
    if (child["start_ns"] < command["counts"]["wall_ns"] - 150 * MS
            and ending and ending[0]["time_ns"] < command["counts"]["wall_ns"] + 300 * MS):
        assert record.lines[-1] == command
