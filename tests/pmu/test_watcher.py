"""Hardware counts from outside, on the emulated PMUs."""

import shlex

import pytest

from harness import THREADSTAT, program

WATCHED = program("watched")
MILLION = 1_000_000
# From outside, a thread is also counted while libc starts and ends it.
THREAD_START = 20_000
PROGRAM_START = 400_000
STEPS = [f"thread-instructions={30 * MILLION}", f"instructions={10 * MILLION}"]


def run(guest, *command, flags=(), events="instructions", **options):
    result = guest.execute([THREADSTAT, "run", "-o", "record", "-e", events, *flags, "--",
                            *command], **options)
    assert result.status == 0, result.stderr
    return result.record


def assert_exact(thread, expected, slack, event="instructions"):
    assert event not in thread.get("estimated", {}) and not thread.get("late")
    assert expected <= thread["counts"][event] <= expected + slack


def assert_later_thread(thread, event="instructions", slack=THREAD_START):
    """For one that gets its counters only once the watcher has heard of it."""
    assert 0 < thread["counts"][event] <= 30 * MILLION + slack
    assert thread.get("late") or thread["counts"][event] >= 30 * MILLION


@pytest.mark.parametrize("root", [True, False])
def test_a_command_is_exact(guest, root):
    record = run(guest, WATCHED, *STEPS, flags=("--collector", "outside"), root=root,
                 events="PAPI_TOT_INS")
    assert_exact(record.thread("counted"), 30 * MILLION, THREAD_START, "PAPI_TOT_INS")
    assert_exact(record.thread("watched"), 10 * MILLION, PROGRAM_START, "PAPI_TOT_INS")


def test_a_program_that_the_shim_passes_on_is_exact(guest):
    record = run(guest, WATCHED, f"instructions={50 * MILLION}", "bare-exec", WATCHED, *STEPS)
    before, after = record.threads(name="watched")
    assert_exact(record.thread("counted"), 30 * MILLION, THREAD_START)
    assert_exact(before, 50 * MILLION, PROGRAM_START)
    assert_exact(after, 10 * MILLION, PROGRAM_START)


def test_no_counter_is_held_twice(guest):
    """These fill the PMU, so a second set would make them estimates."""
    events = "instructions,cycles,r10,r12,r1,r3,r4"
    record = run(guest, WATCHED, "bare-exec", WATCHED, "sleep=100", *STEPS, "sleep=100",
                 events=events, flags=("--interval", "20ms"))
    assert_exact(record.thread("counted"), 30 * MILLION, THREAD_START)
    assert_exact(record.threads(name="watched")[-1], 10 * MILLION, PROGRAM_START)


def test_more_events_than_counters_are_estimates(guest):
    record = run(guest, WATCHED, f"thread-instructions={200 * MILLION}",
                 flags=("--collector", "outside"),
                 events="instructions,cycles,r10,r12,r1,r3,r4,r2,r5,r9,r16,r17")
    thread = record.thread("counted")
    assert "instructions" in thread["estimated"]
    assert thread["counts"]["instructions"] == pytest.approx(200 * MILLION, rel=0.03)


def test_attach(guest):
    app = shlex.join([guest.translate(WATCHED), f"instructions={50 * MILLION}", "meet", *STEPS])
    result = guest.run_script(f"""
        mkfifo go here
        {app} < go > here & app=$!
        exec 3> go
        read line < here
        {guest.translate(THREADSTAT)} attach -o record -e instructions --interval 50ms $app &
        until grep -qs sample record/*; do sleep 0.1; done
        echo >&3
        wait""")
    assert_exact(result.record.thread("watched"), 10 * MILLION, THREAD_START)
    assert_later_thread(result.record.thread("counted"))


@pytest.mark.uses_papi
def test_a_hybrid_cpu(boot):
    """This guest also counts some of the kernel's work, and may not report ended threads."""
    guest = boot("adl")
    for cpu in (0, 1):
        record = run(guest, "taskset", "-c", cpu, WATCHED, *STEPS, flags=("--collector", "outside"),
                     events="cycles")
        assert_exact(record.thread("watched"), 10 * MILLION, 3 * MILLION, "cycles")
        assert_later_thread(record.thread("counted"), "cycles", MILLION)


def test_a_cgroup_quota_is_in_the_record(guest):
    """This and the next test change the kernel's settings, so they too need a guest."""
    command = shlex.join(map(guest.translate, [THREADSTAT, "run", "-o", "record", "--", WATCHED,
                                               "burn=150"]))
    result = guest.run_script(f"""
        mount -t cgroup2 none /sys/fs/cgroup
        echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
        mkdir -p /sys/fs/cgroup/slow/inner
        echo 20000 100000 > /sys/fs/cgroup/slow/cpu.max
        sh -c 'echo $$ > /sys/fs/cgroup/slow/inner/cgroup.procs; exec {command}'""")
    assert result.record.of_type("command")[0]["throttled_ns"] > 400 * MILLION
    assert "quota" in result.stderr


def test_waits_say_what_yama_withholds(guest):
    threadstat, waiters = guest.translate(THREADSTAT), guest.translate(program("waiters"))
    guest.run_script("echo 1 > /proc/sys/kernel/yama/ptrace_scope")
    try:
        attached = guest.execute(["sh", "-c", f"{waiters} kinds 1500 & sleep 0.2; "
                                  f"{threadstat} attach -g waits -o record $!; wait"],
                                 root=False)
        ran = guest.execute([THREADSTAT, "run", "-g", "waits", "-o", "record", "--",
                             program("waiters"), "kinds", "1000"], root=False)
    finally:
        guest.run_script("echo 0 > /proc/sys/kernel/yama/ptrace_scope")

    def kinds(result, name):
        line, = result.record.of_type("waits", tid=result.record.thread(name)["tid"])
        return max(line["polls"], key=line["polls"].get)

    assert "Yama" in attached.stderr and "Yama" not in ran.stderr
    for name in ("socket", "pipe", "poll", "sleep", "child"):
        assert kinds(attached, name) == kinds(ran, name) == f"wait_{name}_ns"
    assert (kinds(attached, "mutex"), kinds(ran, "mutex")) == ("wait_other_ns", "wait_mutex_ns")
