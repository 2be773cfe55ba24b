"""`threadstat run`: settings, signals, statuses, repeats, and programs without the shim."""

import os
import pty
import re
import shutil
import signal
import struct
import subprocess

import pytest

from harness import (BUILD, ROOT, SHIM, THREADSTAT, Measured, Record, clean_environment, execute,
                     program)
from terminals import shown_on_terminal

TOUCHER = program("toucher")


def run(directory, *arguments, command=THREADSTAT, options=None, **variables):
    done = execute([command, "run", *arguments], clean_environment(**variables), cwd=directory,
                   **(options or {}))
    return Measured(done.returncode, done.stdout, done.stderr, Record.read(directory))


def words(text):
    return " ".join(text.split())


def command_line(result):
    [line] = result.record.of_type("command")
    return line


def touched(result):
    return result.record.thread("touching")["counts"]["minor_faults"]


def test_one_report_covers_the_whole_tree(tmp_path, engine):
    flags = [f"--{key}={value}" for key, value in engine.settings.items()]
    result = run(tmp_path, *flags, "sh", "-c", "$0 1000; $0 3000; echo out", TOUCHER)
    assert (result.status, result.stdout) == (0, "out\n")
    counts = [thread["counts"][engine.faults] for thread in result.record.threads(name="touching")]
    assert counts == pytest.approx([1010, 3010], abs=10)
    assert result.stderr.count("Record:") == 1 and "touching" in result.stderr
    line = command_line(result)
    directory = tmp_path / f"state/threadstat/{line['run']}.sh"
    assert str(directory) in result.stderr
    assert directory.stat().st_mode & 0o777 == 0o700
    assert {process["run"] for process in result.record.of_type("process")} == {line["run"]}
    assert line["counts"]["minor_faults"] > 4000


def test_flags_beat_variables_beat_the_file(tmp_path):
    (tmp_path / "a.ini").write_text("events = cycles\noutput = file\n[metrics]\nm = cpu_ns / 2")
    result = run(tmp_path, "-c", "a.ini", "-e", "task-clock", "-e", "page-faults", "true",
                 THREADSTAT_EVENTS="branches", THREADSTAT_OUTPUT="variable")
    [process] = Record.read(tmp_path / "variable").of_type("process")
    assert [event["name"] for event in process["events"]] == ["task-clock", "page-faults"]
    assert (result.status, process["metrics"]) == (0, {"m": "cpu_ns / 2"})


@pytest.mark.parametrize("flag", ["--config", "--groups"])
def test_settings_from_a_pipe_reach_the_shim(tmp_path, flag):
    script = f'"$0" run {flag} <(echo events = page-faults) true'
    assert execute(["bash", "-c", script, THREADSTAT], cwd=tmp_path).returncode == 0
    assert Record.read(tmp_path).event("page-faults")


@pytest.mark.parametrize("arguments, message", [
    (["-e", "page-fautls"], "page-fautls: no such event; did you mean page-faults?"),
    (["-e", "PAPI_TOT_IN"], "did you mean PAPI_TOT_INS?"),
    (["-g", "cahce"], "--groups: unknown group 'cahce'; did you mean 'cache'?"),
    (["--interval", "100"], "--interval: bad interval '100'"),
    (["--config", "absent.ini"], "absent.ini: cannot read"),
    (["--repeat", "0"], "--repeat takes a whole number"),
    (["--evnts", "x"], "did you mean --events?"),
    (["--output", "/dev/null/record"], "/dev/null/record"),
    (["--summary", "absent/table"], "cannot write the summary to absent/table"),
])
def test_a_mistake_starts_nothing(tmp_path, arguments, message):
    result = run(tmp_path, *arguments, "--", "touch", "started")
    assert result.status == 2 and result.stderr.count(message) == 1
    assert not (tmp_path / "started").exists() and not list(tmp_path.glob("**/*.jsonl"))


@pytest.mark.parametrize("summary", ["stderr", "none"])
def test_an_event_that_cannot_be_counted_is_only_reported(tmp_path, summary):
    result = run(tmp_path, "-e", "PAPI_CSR_FAL", "--summary", summary, "true")
    reason = result.record.event("PAPI_CSR_FAL").get("missing")
    if not reason:
        pytest.skip("this CPU counts failed store-conditionals")
    assert result.status == 0 and words(result.stderr).count(reason) == 1


def test_output_none_leaves_nothing_and_names_no_record(tmp_path):
    result = run(tmp_path, "--output", "none", TOUCHER, 10, TMPDIR=tmp_path)
    assert "touching" in result.stderr and "Record" not in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_read_only_directory_does_not_cost_the_record(unprivileged):
    unprivileged.directory.chmod(0o555)
    done = unprivileged.execute([unprivileged.threadstat, "run", TOUCHER, 10])
    assert done.returncode == 0 and "Record:" in done.stderr and "touching" in done.stderr


def test_the_summary_goes_where_it_is_sent(tmp_path):
    result = run(tmp_path, "--summary", "table", TOUCHER, 10)
    assert (result.stdout, result.stderr) == ("", "")
    assert (tmp_path / "table").read_text().count("Record:") == 1


def test_the_command_inherits_what_it_would_have(tmp_path):
    def odd_signals():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    for command in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        result = run(tmp_path, "--summary=table", "--include=nothing", *command,
                     options={"preexec_fn": odd_signals})
        unmeasured = execute(command, preexec_fn=odd_signals)
        assert (result.status, result.stdout) == (0, unmeasured.stdout)


def test_another_preload_is_kept_and_ours_is_not_doubled(tmp_path):
    result = run(tmp_path, "printenv", "LD_PRELOAD", LD_PRELOAD=f"libm.so.6 {SHIM}")
    assert result.stdout == f"libm.so.6:{SHIM}\n"


def test_a_run_inside_a_run_is_its_own(tmp_path):
    run(tmp_path, "-o", "outer", THREADSTAT, "run", "-o", "inner", TOUCHER, 10)
    assert Record.read(tmp_path / "inner").threads(name="touching")
    assert not Record.read(tmp_path / "outer").threads(name="touching")


@pytest.mark.parametrize("script, status, fields", [
    ("exit 42", 42, {"how": "exit", "status": 42}),
    ("ulimit -c 0; kill -SEGV $$", -signal.SIGSEGV, {"how": "signal", "signal": signal.SIGSEGV}),
])
def test_the_end_is_passed_on(tmp_path, script, status, fields):
    result = run(tmp_path, "sh", "-c", script)
    assert result.status == status and result.record.of_type("command", **fields)
    assert "Record:" in result.stderr


def test_sigkill_still_gives_finished_threads_and_totals(tmp_path):
    result = run(tmp_path, TOUCHER, 2000, "kill")
    assert result.status == -signal.SIGKILL and 2000 <= touched(result) < 2020
    assert command_line(result)["counts"]["minor_faults"] > 2000
    assert "touching" in result.stderr and "incomplete" in result.stderr


def test_a_command_that_cannot_start_has_the_shells_status(tmp_path):
    (tmp_path / "plain").write_text("")
    (tmp_path / "orphan").write_text("#!/absent/interpreter\n")
    (tmp_path / "orphan").chmod(0o755)
    for name, status, message in [("absent", 127, "command not found"),
                                  ("orphan", 127, "did you mean ./orphan?"),
                                  ("./orphan", 127, "interpreter"),
                                  ("./plain", 126, "Permission denied")]:
        result = run(tmp_path, name)
        assert result.status == status and message in result.stderr
    assert not list(tmp_path.glob("**/*.jsonl"))


def start_signal_log(directory, *flags, **options):
    process = subprocess.Popen([THREADSTAT, "run", *flags, program("signal_log")], cwd=directory,
                               env=clean_environment(), stdout=subprocess.PIPE,
                               stderr=subprocess.PIPE, text=True, **options)
    assert process.stdout.readline() == "ready\n"
    return process


def test_signals_are_passed_on(tmp_path):
    with start_signal_log(tmp_path) as process:
        for number in (signal.SIGINT, signal.SIGUSR1, signal.SIGRTMIN + 1, signal.SIGTERM):
            process.send_signal(number)
            assert process.stdout.readline() == f"{number:d}\n"
        assert process.wait() == 7 and "signal_log" in process.stderr.read()


def test_a_terminals_interrupt_arrives_once(tmp_path):
    master, terminal = pty.openpty()
    with start_signal_log(tmp_path, start_new_session=True,
                          preexec_fn=lambda: os.open(os.ttyname(terminal), os.O_RDWR)) as process:
        os.write(master, b"\x03")
        assert process.stdout.readline() == f"{signal.SIGINT:d}\n"
        process.terminate()
        assert process.stdout.read() == f"{signal.SIGTERM:d}\n"
    os.close(terminal)
    os.close(master)


def test_repeats_are_runs_of_one_series_with_the_same_input(tmp_path):
    (tmp_path / "input").write_text("line\n")
    with open(tmp_path / "input") as stdin:
        result = run(tmp_path, "--repeat", 3, "sh", "-c", "cat; exit 1", options={"stdin": stdin})
    assert (result.status, result.stdout) == (1, "line\n" * 3)
    lines = result.record.of_type("command")
    assert [line["repeat"] for line in lines] == [1, 2, 3]
    assert len({line["run"] for line in lines}) == 3
    assert len({line["series"] for line in lines}) == 1
    assert "totals of 3 runs" in result.stderr and "\033" not in result.stderr


ONE_SLURM_TASK = {"SLURM_PROCID": 0, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 1}


@pytest.mark.parametrize("launch", [
    {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 2},
    {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 1},
    {"PMI_RANK": 0, "MPI_LOCALRANKID": 0, "PMI_SIZE": 1},
    ONE_SLURM_TASK | {"SLURM_STEP_NUM_TASKS": 4},
    ONE_SLURM_TASK | {"PMI_RANK": 0},
])
def test_repeats_are_refused_under_an_mpi_launcher(tmp_path, launch):
    result = run(tmp_path, "--repeat", 3, "-o", "record", "touch", "ran", **launch)
    assert result.status == 2 and not list(tmp_path.iterdir())
    assert "'threadstat run --repeat 3 -- mpirun ...'" in result.stderr


def test_one_task_of_srun_without_mpi_may_repeat(tmp_path):
    result = run(tmp_path, "--repeat", 2, "-o", "record", "echo", "ran", **ONE_SLURM_TASK)
    assert (result.status, result.stdout) == (0, "ran\n" * 2)


@pytest.mark.needs_commands("mpirun.mpich")
def test_both_ways_to_repeat_a_launch_work(tmp_path):
    launch = ["mpirun.mpich", "-n", 2]
    assert run(tmp_path, "--repeat", 2, "-o", "inside", "--", *launch, TOUCHER, 10).status == 0
    for _ in range(2):
        execute([*launch, THREADSTAT, "run", "-o", "outside", TOUCHER, 10], cwd=tmp_path)
    for record in "inside", "outside":
        report = execute([THREADSTAT, "report", record, "--run", "all"], cwd=tmp_path).stdout
        assert "2 ranks" in report and "totals of 2 runs" in report


@pytest.mark.parametrize("flag", ["--max-size", "--max_size"])
def test_a_flag_takes_dashes_or_the_underscores_of_its_key(tmp_path, flag):
    result = run(tmp_path, flag, "5MB", "-o", "none", "printenv", "THREADSTAT_MAX_SIZE")
    assert result.stdout == "5MB\n"


def test_a_request_to_end_stops_the_series(tmp_path):
    with start_signal_log(tmp_path, "--repeat=5") as process:
        process.terminate()
        assert "stopped after 1 of 5 runs" in process.stderr.read()
        assert process.wait() == -signal.SIGTERM


def test_repeats_show_progress_on_a_terminal(tmp_path):
    shown = shown_on_terminal("run", "-r2", "--summary=table", "true", cwd=tmp_path)
    assert b"run 1 of 2" in shown and b"run 2 of 2, about " in shown


@pytest.mark.parametrize("name", ["with space", "with:colon"])
def test_a_tree_works_where_ld_preload_cannot_name_it(tmp_path, name):
    for file in (THREADSTAT, SHIM):
        copy = tmp_path / name / file.relative_to(BUILD)
        copy.parent.mkdir(parents=True)
        shutil.copy(file, copy)
    for output in ("first", "second"):
        result = run(tmp_path, "-o", output, TOUCHER, 500, TMPDIR=tmp_path,
                     command=tmp_path / name / "bin/threadstat")
        assert "ld.so" not in result.stderr
        assert Record.read(tmp_path / output).threads(name="touching")


def test_a_missing_shim_is_named(tmp_path):
    result = run(tmp_path, "true", command=shutil.copy(THREADSTAT, tmp_path))
    assert result.status == 2 and "libthreadstat.so" in result.stderr


def compile_toucher(directory, *flags):
    built = execute(["cc", "-D_GNU_SOURCE", "-pthread", *flags, "-o", directory / "app",
                     ROOT / "tests/programs/toucher.c"])
    if built.returncode or execute([directory / "app", 1]).returncode:
        pytest.skip(f"cc {' '.join(flags)} gives no working program here")


def assert_explained(result, cause):
    assert result.status == 0 and cause in command_line(result)["unmeasured"]
    report = words(result.stderr.partition("Record:")[0])
    assert report.count(cause) == 1 and "ld.so" not in report
    assert command_line(result)["counts"]["cpu_ns"] > 0


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_gets_the_kernels_totals(tmp_path, flag):
    compile_toucher(tmp_path, flag)
    result = run(tmp_path, "--collector=inside", "./app", 5000)
    assert_explained(result, "statically linked")
    assert 5000 < command_line(result)["counts"]["minor_faults"] < 5300


def test_a_script_is_judged_by_its_interpreter(tmp_path):
    compile_toucher(tmp_path, "-static")
    (tmp_path / "script").write_text("#! ./app\n")
    (tmp_path / "script").chmod(0o755)
    assert_explained(run(tmp_path, "--collector=inside", "./script"), "statically linked")


def test_a_32_bit_program_runs_without_the_shim(tmp_path):
    exit_zero = bytes.fromhex("b801000000" "31db" "cd80")
    base, size = 0x8048000, 84 + len(exit_zero)
    header = struct.pack("<16s2H5I3H6x", b"\x7fELF\1\1\1", 2, 3, 1, base + 84, 52, 0, 0, 52, 32, 1)
    segment = struct.pack("<8I", 1, 0, base, base, size, size, 5, 4096)
    (tmp_path / "app").write_bytes(header + segment + exit_zero)
    (tmp_path / "app").chmod(0o755)
    try:
        execute([tmp_path / "app"], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this kernel runs no i386 programs")
    assert_explained(run(tmp_path, "--collector=inside", "./app"), "32-bit")


def test_a_setuid_program_is_explained(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    shutil.copy(shutil.which("id"), tmp_path / "app")
    os.chown(tmp_path / "app", 65534, -1)
    (tmp_path / "app").chmod(0o4755)
    if execute([tmp_path / "app", "-u"]).stdout != "65534\n":
        pytest.skip("setuid has no effect here")
    assert_explained(run(tmp_path, "--collector=inside", "./app"), "setuid")


@pytest.mark.needs_commands("go")
@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_a_go_program_is_explained(tmp_path, mode):
    (tmp_path / "app.go").write_text("package main\nfunc main() {}\n")
    execute(["go", "build", f"-buildmode={mode}", "app.go"], cwd=tmp_path, check=True,
            env=clean_environment(GOCACHE=tmp_path / "cache", CGO_ENABLED=0))
    assert_explained(run(tmp_path, "--collector=inside", "./app"), "Go program")


def test_a_program_with_address_sanitizer_is_measured(tmp_path):
    compile_toucher(tmp_path, "-fsanitize=address")
    result = run(tmp_path, "sh", "-c", "./app 1000", ASAN_OPTIONS="detect_leaks=0")
    assert result.status == 0 and touched(result) >= 1000


@pytest.mark.needs_commands("strace")
def test_a_preset_is_checked_without_loading_papi(tmp_path):
    done = execute(["strace", "-o", "calls", THREADSTAT, "run", "-e", "PAPI_L2_DCM", "true"],
                   cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    starts = re.findall(r"^(?:clone3?|v?fork)\(.*", (tmp_path / "calls").read_text(), re.M)
    assert len([call for call in starts if "CLONE_THREAD" not in call]) == 1


@pytest.mark.needs_commands("strace")
@pytest.mark.parametrize("summary", ["stderr", "none"])
def test_papi_is_loaded_once_for_its_generic_events(tmp_path, summary):
    done = execute(["strace", "-f", "-o", "calls", THREADSTAT, "run", "--summary", summary,
                    "-e", "perf::TASK-CLOCK,PAPI_TOT_INS", "true"], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"openat\(.*/libpapi\.so", (tmp_path / "calls").read_text())) == 1


def test_a_child_that_ends_just_after_the_command_is_waited_for(tmp_path):
    script = "mkfifo up; (: >up; exec sleep 0.05) >&- 2>&- & : <up"
    result = run(tmp_path, "sh", "-c", script)
    assert "incomplete" not in result.stderr
    assert result.record.lines[-1]["type"] == "command" and result.record.thread("sleep")


def test_a_daemon_is_not_waited_for(tmp_path):
    script = "mkfifo up; (: >up; exec sleep 1000) >&- 2>&- & : <up; echo $!"
    result = run(tmp_path, "sh", "-c", script)
    os.kill(int(result.stdout), signal.SIGKILL)
    assert result.status == 0 and "incomplete" in result.stderr
