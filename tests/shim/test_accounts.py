"""The exit line's figures, checked against what the kernel tells the parent."""

import json
import os
import subprocess
import sys

import pytest

from harness import ACCOUNTS, THREADSTAT, Record, execute, measure, program, shim_environment

CREW = program("crew")
MS = 1_000_000


def waited_for(tmp_path, command, **settings):
    """The record, and the usage that wait4 gives."""
    environment = shim_environment(output="record", summary="none", **settings)
    child = subprocess.Popen([str(word) for word in command], env=environment, cwd=tmp_path)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    assert status == 0
    return Record.read(tmp_path), {"cpu_ns": round((usage.ru_utime + usage.ru_stime) * 1e9),
                                   "minor_faults": usage.ru_minflt,
                                   "voluntary_switches": usage.ru_nvcsw}


def rows_and_accounts(record, column):
    return (sum(thread["counts"][column] for thread in record.threads())
            + sum(line.get(account, {}).get(column, 0)
                  for line in record.of_type("exit") for account in ACCOUNTS))


def assert_close_below(recorded, kernel):
    """What follows the exit line, such as freeing the memory, is in the kernel's figure alone."""
    assert 0.8 * kernel["cpu_ns"] - 30 * MS <= recorded["cpu_ns"] <= kernel["cpu_ns"] + 10_000
    assert kernel["minor_faults"] - 100 <= recorded["minor_faults"] <= kernel["minor_faults"]
    assert recorded["voluntary_switches"] <= kernel["voluntary_switches"]


@pytest.mark.parametrize("command", [
    [CREW, "a,cpu=60,pages=2000,sleeps=20", "b,cpu=30"],
    [CREW, "300*short-%,pages=20", "a,cpu=50"],
    ["env", "env", CREW, "a,cpu=60,pages=2000"],
    ["sh", "-c", f"{CREW} a,cpu=40,pages=500; {CREW} b,cpu=40; :"],
], ids=["threads", "churn", "execs", "children"])
def test_rows_and_totals_agree_with_wait4(tmp_path, engine, command):
    record, kernel = waited_for(tmp_path, command, **engine.settings)
    exits = record.of_type("exit")
    totals = {name: sum(line["total"][name] for line in exits) for name in kernel}
    assert_close_below(totals, kernel)
    assert_close_below({name: rows_and_accounts(record, name) for name in kernel}, kernel)


def test_the_sampler_is_overhead_and_no_child(tmp_path):
    record, kernel = waited_for(tmp_path, [CREW, "a,cpu=300"], interval="1ms")
    (ending,) = record.of_type("exit")
    assert_close_below(ending["total"], kernel)
    assert record.of_type("sample")
    assert ending.get("children", {"cpu_ns": 0})["cpu_ns"] < ending["overhead"]["cpu_ns"]


SPAWNS = {"vfork": "subprocess.run(command, env={})",
          "posix_spawn": "os.waitpid(os.posix_spawn(command[0], command, {}), 0)",
          "another user": "subprocess.run(command, user=65534)"}


@pytest.mark.parametrize("way", SPAWNS)
def test_a_child_that_loses_the_shim_is_named_and_marks_the_totals(tmp_path, way):
    if way == "another user" and os.geteuid() != 0:
        pytest.skip("only root can become another user")
    command = ["/bin/sh", "-c", "i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done"]
    script = f"import os, subprocess; command = {command}; {SPAWNS[way]}"
    run = measure(tmp_path, [sys.executable, "-S", "-c", script], output="record")
    assert [line["program"] for line in run.record.of_type("unmeasured")] == ["/bin/sh"]
    assert "1 program could not be measured" in run.stderr
    shown = execute([THREADSTAT, "report", "--format", "json", tmp_path / "record"]).stdout
    report = json.loads(shown)
    assert report["total"]["marks"]["cpu_ns"] == ["incomplete"]
    assert "/bin/sh" in json.dumps(report["findings"])


def test_the_descriptor_that_outlives_a_change_of_user_cannot_read(tmp_path):
    script = """if True:
        import os
        for number in range(3, 2000):
            link = f"/proc/self/fd/{number}"
            if os.path.islink(link) and os.readlink(link).endswith(".jsonl"):
                flags = open(f"/proc/self/fdinfo/{number}").read().split()[3]
                print(int(flags, 8) & os.O_ACCMODE == os.O_WRONLY, oct(os.stat(link).st_mode))"""
    assert measure(tmp_path, [sys.executable, "-c", script]).stdout == "True 0o100600\n"


def test_the_children_that_were_waited_for_belong_to_one_program(tmp_path):
    record, kernel = waited_for(tmp_path, ["sh", "-c", f"env -i {CREW} a,cpu=80; exec true"])
    shell, last = record.of_type("exit", pid=record.lines[0]["pid"])
    assert 80 * MS <= shell["children"]["cpu_ns"] <= kernel["cpu_ns"] and "children" not in last


def peaks(record):
    programs = {line["key"]: line["program"] for line in record.of_type("process")}
    return {programs[line["key"]]: line["peak_rss_bytes"] for line in record.of_type("exit")}


def test_peak_memory_is_each_programs_own(tmp_path):
    """After vfork and exec, getrusage would give the child the peak of its parent."""
    script = "import subprocess; big = b'x' * 100_000_000; subprocess.run('true'); del big"
    found = peaks(measure(tmp_path, [sys.executable, "-c", script]).record)
    assert found.pop("true") < 20_000_000
    assert [100_000_000 < peak < 150_000_000 for peak in found.values()] == [True]


def test_threads_have_their_placement(tmp_path):
    cpu = max(os.sched_getaffinity(0))
    script = f"""if True:
        import os, threading, time
        def work(pinned, seconds):
            os.sched_setaffinity(0, {{{cpu}}})
            pinned.set()
            time.sleep(seconds)
        for seconds in 0, 60:
            pinned = threading.Event()
            threading.Thread(target=work, args=(pinned, seconds), daemon=bool(seconds)).start()
            pinned.wait()"""
    threads = measure(tmp_path, [sys.executable, "-c", script]).record.threads()
    workers = [thread for thread in threads if thread["tid"] != thread["pid"]]
    assert [(thread["cpus"], thread["last_cpu"]) for thread in workers] == [(str(cpu), cpu)] * 2
    assert all("cpus" in thread for thread in threads)


def test_a_title_is_recorded_only_where_one_is_set(tmp_path):
    script = 'fork or $0 = "server: writer", exit; wait'
    threads = measure(tmp_path, ["perl", "-e", script]).record.threads()
    assert [thread.get("title") for thread in threads] == ["server: writer", None]


def test_a_program_started_through_the_loader_is_the_module(tmp_path):
    with open("/proc/self/maps") as maps:
        loader = next(line.split()[-1] for line in maps if "/ld-" in line)
    direct = measure(tmp_path / "direct", [CREW, "a"]).record.thread("a")
    record = measure(tmp_path / "loaded", [loader, CREW, "a"]).record
    for field in "module", "offset", "build_id":
        assert record.thread("a")[field] == direct[field]
    assert record.of_type("process")[0]["program"] == "crew"


def test_bytes_are_the_threads_own(tmp_path):
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1000", "count=3000", "status=none"]
    run = measure(tmp_path, command, events="read_bytes written_bytes", env={"LC_ALL": "C"})
    (counts,) = (thread["counts"] for thread in run.record.threads())
    assert counts["written_bytes"] == 3_000_000 and "3.00MB" in run.stderr
    assert counts["read_bytes"] == 3_000_000


def test_a_daemon_left_by_a_program_without_the_shim_marks_the_totals(tmp_path):
    run = measure(tmp_path, ["env", "-i", "/bin/sh", "-c", f"{CREW} a,cpu=50 &"], output="record")
    [lost] = run.record.of_type("unmeasured")
    assert lost["out_of_reach"]
    gate = execute([THREADSTAT, "diff", "record", "record", "--fail-if", "cpu_ns>5%"], cwd=tmp_path)
    assert gate.returncode == 2 and "incomplete" in gate.stdout + gate.stderr
