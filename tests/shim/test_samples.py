"""Counts over time: `interval`, `signal` and `delay`."""

import os
import select
import signal
import statistics
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import Record, execute, measure, program, shim_environment
from unharmed import compare, in_namespaces

CREW = program("crew")


@contextmanager
def running(directory, command, **settings):
    """The command under the shim, once it has said a line."""
    environment = shim_environment(summary="none", output=directory, **settings)
    with subprocess.Popen(command, env=environment, cwd=directory,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            yield child
        finally:
            child.kill()


def wait_for(directory, wanted):
    """The samples that satisfy `wanted`, as soon as there are some."""
    for _ in range(3000):
        try:
            if found := [s for s in Record.read(directory).of_type("sample") if wanted(s)]:
                return found
        except ValueError:  # a line that is just being written
            pass
        time.sleep(0.01)
    pytest.fail("no such sample came")


@pytest.mark.judges_time
def test_samples_are_cumulative_and_on_a_fixed_grid(tmp_path, engine):
    steps = ",pages=500,cpu=15" * 30
    run = measure(tmp_path, [CREW, "w" + steps], interval="50ms", **engine.settings)
    final = run.record.thread("w")
    samples = run.record.of_type("sample", tid=final["tid"])
    assert len(samples) >= 6 and run.record.lines.index(samples[-1]) < run.record.lines.index(final)
    for column in ("cpu_ns", engine.faults):
        series = [line["counts"][column] for line in samples + [final]]
        assert series == sorted(series) and series[0] < series[-2]
    assert len({sample["time_ns"] // 50_000_000 for sample in samples}) >= len(samples) - 1
    assert statistics.median(sample["time_ns"] % 50_000_000 for sample in samples) < 35e6


def test_idle_threads_add_nothing(tmp_path):
    run = measure(tmp_path, [CREW, "20+idle,nap=500", "main,cpu=300"], interval="10ms")
    idle = {thread["tid"] for thread in run.record.threads(name="idle")}
    samples = run.record.of_type("sample")
    assert len([s for s in samples if s["tid"] in idle]) <= 5 * len(idle)
    assert len([s for s in samples if s["tid"] not in idle]) >= 10


def test_sigkill_loses_at_most_an_interval(tmp_path, engine):
    with running(tmp_path, [CREW, "40+w,pages=1000,say,listen"], interval="20ms",
                 **engine.settings) as child:
        for _ in range(39):
            child.stdout.readline()
        whole = set()
        while len(whole) < 40:
            whole = {s["tid"] for s in wait_for(
                tmp_path, lambda s: 1000 <= s["counts"].get(engine.faults, 0) <= 1020
                and s["tid"] not in whole)} | whole
    assert Record.read(tmp_path).threads() == []


def children(pid):
    return [stat.parent for stat in Path("/proc").glob("[0-9]*/stat")
            if read_or_nothing(stat).rpartition(")")[2].split()[1:2] == [str(pid)]]


def read_or_nothing(path):
    try:
        return path.read_text()
    except OSError:
        return ""


@pytest.mark.parametrize("settings, threads, helpers", [
    ({}, 1, 0), ({"interval": "1s"}, 1, 1), ({"delay": "1h"}, 1, 1), ({"signal": "USR2"}, 2, 0)])
def test_only_a_signal_needs_a_thread_of_ours(tmp_path, settings, threads, helpers):
    with running(tmp_path, [CREW, "main,say,listen"], **settings) as child:
        assert len(os.listdir(f"/proc/{child.pid}/task")) == threads
        found = children(child.pid)
        assert len(found) == helpers
        child.stdin.close()
        assert child.wait() == 0 and not any(helper.exists() for helper in found)
    assert Record.read(tmp_path).of_type("exit")


def test_the_sampler_does_not_keep_a_killed_programs_files_open(tmp_path):
    with running(tmp_path, [CREW, "main,say,listen"], interval="1h") as child:
        child.kill()
        assert select.select([child.stdout], [], [], 20)[0] and child.stdout.read() == b""
        assert Record.read(tmp_path).of_type("process")


def test_a_hung_process_leaves_ever_rarer_signs_of_life(tmp_path):
    with running(tmp_path, [CREW, "main,say,listen"], interval="4ms"):
        wait_for(tmp_path, lambda sample: sample["counts"]["wall_ns"] > 800e6)
    assert len(Record.read(tmp_path).of_type("sample")) < 100


def test_a_thread_that_wakes_among_idle_ones_is_sampled(tmp_path):
    with running(tmp_path, [CREW, "50+idle,nap=60000", "w,say,nap=300,pages=1000,nap=60000"],
                 interval="10ms"):
        assert wait_for(tmp_path, lambda s: s["counts"].get("minor_faults", 0) >= 1000)


@pytest.mark.judges_time
def test_a_busy_threads_samples_never_show_more_than_one_core(tmp_path):
    run = measure(tmp_path, [CREW, "main,cpu=400"], interval="10ms")
    counts = [sample["counts"] for sample in run.record.of_type("sample")]
    rates = [(b["cpu_ns"] - a["cpu_ns"]) / (b["wall_ns"] - a["wall_ns"])
             for a, b in zip(counts, counts[1:])]
    assert len(rates) > 10 and statistics.median(rates) < 1.05


def test_the_sampler_is_not_charged_to_the_program(tmp_path):
    run = measure(tmp_path, [CREW, "main,cpu=5,nap=600"], interval="1ms")
    (thread,), (end,) = run.record.threads(), run.record.of_type("exit")
    assert thread["counts"]["voluntary_switches"] < 15
    assert end["overhead"]["voluntary_switches"] > 20 > end["unattributed"]["voluntary_switches"]


def test_the_sampler_is_never_taken_for_a_thread_of_the_program(tmp_path):
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})}
    script = "for i in $(seq 200); do /bin/true; done"
    run = measure(tmp_path, ["sh", "-c", script], interval="1s", options=one_core)
    assert len(run.record.threads()) > 200 and run.record.threads(foreign=True) == []


def test_the_sampler_does_not_keep_the_process_alive(tmp_path):
    run = measure(tmp_path, [CREW, "w,nap=50", "main,exit"], interval="1h", options={"timeout": 20})
    assert run.status == 0 and len(run.record.threads()) == 2


def test_a_forked_child_is_sampled_too(tmp_path):
    script = ("import os, time\n"
              "if os.fork() == 0:\n"
              "    while time.process_time() < 0.2: pass\n"
              "    os._exit(0)\n"
              "os.wait()")
    run = measure(tmp_path, [sys.executable, "-c", script], interval="20ms")
    (child,) = run.record.of_type("process", first=False)
    assert len(run.record.of_type("sample", key=child["key"])) >= 4


def test_a_signal_takes_a_sample_and_interrupts_nothing(tmp_path, engine):
    # `nap` fails if its sleep is cut short.
    with running(tmp_path, [CREW, "w,pages=1000,say,nap=400,listen", "main,nap=400"], signal="USR2",
                 **engine.settings) as child:
        child.send_signal(signal.SIGUSR2)
        (sample,) = wait_for(tmp_path, lambda s: s["tid"] != child.pid)
        assert 1000 <= sample["counts"][engine.faults] <= 1020
        child.stdin.close()
        assert child.wait() == 0


def test_a_program_that_handles_the_signal_keeps_it(tmp_path):
    script = ("import os, signal\n"
              "signal.signal(signal.SIGUSR2, lambda *_: print('mine'))\n"
              "os.kill(os.getpid(), signal.SIGUSR2)\n"
              "import time; time.sleep(0.3)")
    run = measure(tmp_path, [sys.executable, "-c", script], signal="USR2")
    assert run.stdout == "mine\n" and "so it keeps it" in run.stderr


def python(script):
    return [sys.executable, "-c", "import os, signal, threading, time\n"
            "USR2 = signal.SIGUSR2\n" + textwrap.dedent(script)]


@pytest.mark.parametrize("command", [
    pytest.param(["bash", "-c", "trap 'echo got' USR2; kill -USR2 $$; sleep 0.1; echo end"],
                 id="a handler set between saving and restoring the mask"),
    pytest.param(["bash", "-c", "env -i grep SigBlk /proc/self/status; :"],
                 id="an unmeasured child's mask"),
    pytest.param(python("""
        os.posix_spawn('/bin/grep', ['grep', 'SigBlk', '/proc/self/status'], {})
        os.wait()"""), id="the mask of an unmeasured child of posix_spawn"),
    pytest.param(python("""
        print(signal.pthread_sigmask(signal.SIG_BLOCK, [USR2]))
        signal.signal(USR2, lambda *_: print('got'))
        os.kill(os.getpid(), USR2)
        time.sleep(0.1)
        print(signal.sigpending())
        print(signal.pthread_sigmask(signal.SIG_UNBLOCK, [USR2]))"""), id="its own block"),
    pytest.param(python("""
        signal.pthread_sigmask(signal.SIG_BLOCK, [USR2])
        print(signal.sigtimedwait([USR2], 0))
        time.sleep(0.2)
        os.kill(os.getpid(), USR2)
        time.sleep(0.1)
        print(signal.sigtimedwait([USR2], 10).si_signo)"""), id="sigtimedwait"),
    pytest.param(python("""
        def show(): print(signal.pthread_sigmask(signal.SIG_BLOCK, []))
        for step in (signal.SIG_UNBLOCK, signal.SIG_BLOCK, signal.SIG_UNBLOCK):
            signal.pthread_sigmask(step, [USR2])
            thread = threading.Thread(target=show)
            thread.start()
            thread.join()"""), id="the masks of threads"),
])
def test_the_signal_for_samples_is_not_noticed(tmp_path, command):
    bare = execute(command)
    run = measure(tmp_path, command, signal="USR2")
    assert bare.stdout and (run.status, run.stdout) == (0, bare.stdout) and run.record.threads()


@pytest.mark.parametrize("script, said", [
    ("kill -USR2 $$; echo alive", "alive\n"), ("trap 'echo got' USR2; kill -USR2 $$; :", "got\n")])
def test_a_program_that_is_left_out_is_safe_from_the_signal(tmp_path, script, said):
    run = measure(tmp_path, ["sh", "-c", 'bash -c "$0"; :', script], signal="USR2", exclude="bash")
    assert run.stdout == said and run.record.threads()


@pytest.mark.needs_commands("setpriv")
@pytest.mark.skipif(os.geteuid() != 0, reason="the tests are not running as root")
def test_the_sampler_lets_a_program_drop_privileges(tmp_path):
    run = measure(tmp_path, "setpriv --reuid 65534 --regid 65534 --clear-groups id -u".split(),
                  interval="1s")
    assert (run.status, run.stdout) == (0, "65534\n") and run.record.threads()


def test_the_sampler_lets_a_program_make_namespaces(tmp_path):
    script = 'for i in $(seq 100); do "$@" || exit; done'
    command = ["sh", "-c", script, "-", *in_namespaces(), "true"]
    run = measure(tmp_path, command, interval="1s")
    assert run.status == 0 and len(run.record.of_type("process", program="unshare")) == 100


def test_samples_and_the_warm_up_go_on_after_the_sampler_is_restarted(tmp_path):
    run = measure(tmp_path, python("""
        import ctypes
        while time.process_time() < 0.6:
            ctypes.CDLL(None).setns(-1, 0)
            sum(range(100000))"""), interval="20ms", delay="100ms")
    (thread,) = run.record.threads()
    assert len(run.record.of_type("sample")) >= 5 and run.record.of_type("exit")[0]["excluded"]
    assert run.status == 0 and thread["counts"]["cpu_ns"] > 200e6


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests are not running as root")
def test_the_sampler_gives_up_root_with_the_program(tmp_path):
    command = python("""
        os.setgid(65534)
        os.setuid(65534)
        print(flush=True)
        while True: pass""")
    with running(tmp_path, command, interval="10ms") as child:
        (helper,) = children(child.pid)
        assert "Uid:\t65534\t65534\t65534" in (helper / "status").read_text()
        cpu_ns = wait_for(tmp_path, bool)[-1]["counts"]["cpu_ns"]
        assert wait_for(tmp_path, lambda s: s["counts"]["cpu_ns"] > cpu_ns + 30e6)


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests are not running as root")
def test_samples_go_on_under_a_root_without_proc(tmp_path):
    run = measure(tmp_path, python("""
        os.chroot('.')
        start = time.process_time()
        while time.process_time() < start + 0.2: pass"""), interval="10ms")
    assert len({sample["counts"]["cpu_ns"] for sample in run.record.of_type("sample")}) > 5


@pytest.mark.parametrize("options", ["0", "0x40000000"], ids=["plain", "__WALL"])
@pytest.mark.judges_time
def test_a_wait_for_all_children_ends_and_samples_go_on(tmp_path, options):
    run = measure(tmp_path, python(f"""
        try: os.waitpid(-1, {options})
        except ChildProcessError: print('none')
        start = time.process_time()
        while time.process_time() < start + 0.2: pass"""), interval="10ms")
    final = run.record.threads()[0]["counts"]["cpu_ns"]
    assert run.stdout == "none\n"
    assert [s for s in run.record.of_type("sample") if s["counts"]["cpu_ns"] > final - 150e6]


@pytest.mark.parametrize("close", [
    pytest.param("libc.unshare(0x400); os.close(w)", id="unshare"),
    pytest.param("libc.syscall(436, w, w, 2) and os.close(w)", id="close_range")])
def test_the_sampler_keeps_no_file_that_the_program_closes_in_a_table_of_its_own(tmp_path, close):
    run = measure(tmp_path, python(f"""
        import ctypes, select
        libc = ctypes.CDLL(None)
        r, w = os.pipe()
        {close}
        print(select.select([r], [], [], 0)[0] == [r])"""), interval="1h")
    assert run.stdout == "True\n" and run.record.threads()


def test_samples_amid_threads_and_forks_cost_no_count(tmp_path, engine):
    run = compare(tmp_path, engine, [program("load"), "forks_amid_threads", 100], stray=1000,
                  interval="1ms")
    assert run.workers() == {"child:10": 100} and run.record.of_type("sample")


@pytest.mark.judges_time
def test_samples_go_on_after_a_failed_exec(tmp_path):
    (tmp_path / "junk").write_text("junk")
    (tmp_path / "junk").chmod(0o755)
    run = measure(tmp_path, python("""
        try: os.execv('./junk', ['junk'])
        except OSError: pass
        start = time.process_time()
        while time.process_time() < start + 0.2: pass"""), interval="10ms")
    final = run.record.threads()[0]["counts"]["cpu_ns"]
    assert [s for s in run.record.of_type("sample") if s["counts"]["cpu_ns"] > final - 150e6]


def test_a_warm_up_that_cannot_be_left_out_is_reported(tmp_path):
    run = measure(tmp_path, [*in_namespaces("--pid", "--fork"), "true"], delay="1h")
    assert run.status == 0 and "the warm-up is counted too" in run.stderr


def test_the_sampler_ends_even_if_no_signal_can_be_queued(tmp_path):
    command = ["bash", "-c", 'ulimit -i 0; exec "$0" w main,exit', CREW]
    run = measure(tmp_path, command, signal="USR2", options={"timeout": 30})
    assert run.status == 0 and run.record.thread("w")


def test_a_request_to_the_group_spares_a_shells_children(tmp_path):
    script = "echo; for i in $(seq 300); do /bin/true || exit 1; done"
    with subprocess.Popen(["sh", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE,
                          env=shim_environment(signal="USR2", summary="none", output=tmp_path),
                          start_new_session=True) as shell:
        shell.stdout.readline()
        while shell.poll() is None:
            os.killpg(shell.pid, signal.SIGUSR2)
            time.sleep(0.005)
    assert shell.returncode == 0 and Record.read(tmp_path).of_type("process", program="true")


@pytest.mark.needs_commands("valgrind")
def test_valgrind_finds_no_fault_in_the_shim(tmp_path, engine):
    run = measure(tmp_path, ["valgrind", "-q", "--error-exitcode=9", "--leak-check=full",
                             CREW, "3+w,cpu=20,nap=200"],
                  interval="10ms", **engine.settings)
    assert run.status == 0, run.stderr[:2000]
    assert run.record.of_type("sample", tid=run.record.threads(name="w")[0]["tid"])


def test_delay_leaves_the_warm_up_out(tmp_path, engine):
    run = measure(tmp_path, [CREW, "early,pages=700", "w,pages=3000,nap=1500,pages=1000"],
                  delay="700ms", **engine.settings)
    assert 1000 <= run.record.thread("w")["counts"][engine.faults] <= 1020
    assert run.record.threads(name="early") == []
    assert 3700 <= run.record.of_type("exit")[0]["excluded"]["minor_faults"] < 3800


@pytest.mark.needs_commands("strace")
def test_a_child_forked_after_the_warm_up_leaves_its_parents_sampler_alone(tmp_path):
    variables = [f"-E{name}={value}" for name, value in shim_environment(
        delay="1ms", output=tmp_path).items() if name.startswith(("LD_PRELOAD", "THREADSTAT_"))]
    done = execute(["strace", "-f", "-qq", "-e", "trace=kill", "-e", "signal=none", *variables,
                    *python("time.sleep(0.1); os.wait() if os.fork() else os._exit(0)")])
    assert len(Record.read(tmp_path).of_type("exit")) == 2 and done.stderr.count("kill(") <= 1


def test_a_program_that_ends_in_its_warm_up_says_so(tmp_path):
    run = measure(tmp_path, [CREW, "w,pages=1000"], delay="1h")
    assert run.record.threads() == [] and "ended before its `delay`" in run.stderr
    assert run.record.of_type("exit")[0]["excluded"]["minor_faults"] >= 1000


@pytest.mark.needs_commands("go", "cc")
def test_samples_give_a_go_program_its_counts(tmp_path):
    (tmp_path / "main.go").write_text(
        'package main\nimport "C"\nimport "time"\n'
        "func main() { for end := time.Now().Add(400 * time.Millisecond); "
        "time.Now().Before(end); {} }\n")
    subprocess.run(["go", "build", "-o", "spin", "main.go"], cwd=tmp_path, check=True,
                   env={"HOME": str(tmp_path)} | os.environ)
    run = measure(tmp_path, ["./spin"], interval="20ms")
    latest = {sample["tid"]: sample["counts"]["cpu_ns"] for sample in run.record.of_type("sample")}
    assert run.status == 0 and sum(latest.values()) > 30e6
