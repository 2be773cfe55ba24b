"""Counts of work of a known size, from each source."""

import json
import os
import subprocess

import pytest

import machine
from harness import (ACCOUNTS, ROOT, SHIM, Record, execute, measure, program, shim_environment)
from unharmed import in_namespaces

CREW = program("crew")
FEW = 12  # faults of a thread's own stack and code


@pytest.mark.parametrize("ending", ["", ",exit", ",stay"])
def test_each_thread_gets_its_own_faults(tmp_path, engine, ending):
    sizes = {"none": 0, "small": 1000, "large": 20000}
    # The first pthread_exit loads the unwinder, which is not the work under test.
    jobs = ["1*first,exit"] + [f"{name},pages={size}{ending}" for name, size in sizes.items()]
    run = measure(tmp_path, [CREW, *jobs, "main,pages=300"], **engine.settings)
    assert (run.status, run.stdout) == (0, "")
    for name, size in sizes.items():
        thread = run.record.thread(name)
        assert size <= thread["counts"][engine.faults] <= size + FEW
        assert size <= thread["counts"]["minor_faults"] <= size + FEW
        assert thread.get("alive", False) == (ending == ",stay")
    assert 300 <= run.record.thread("main")["counts"][engine.faults] < 400
    if engine.name != "os":
        assert run.record.event(engine.faults)["source"] == engine.name


def test_a_cancelled_thread_is_recorded(tmp_path, engine):
    run = measure(tmp_path, [CREW, "1*first,exit", "victim,pages=1000,cancel"], **engine.settings)
    assert 1000 <= run.record.thread("victim")["counts"][engine.faults] <= 1000 + FEW
    assert "alive" not in run.record.thread("victim")


def test_a_reused_event_set_starts_from_zero(tmp_path, engine):
    run = measure(tmp_path, [CREW, "1*big,pages=5000", "50*next,pages=100"], **engine.settings)
    faults = [thread["counts"][engine.faults] for thread in run.record.threads(name="next")]
    assert len(faults) == 50 and 100 <= min(faults) and max(faults) <= 100 + FEW


@pytest.mark.uses_papi
@pytest.mark.parametrize("engine_name", ["auto", "papi", "kernel"])
@pytest.mark.judges_time
def test_sources_agree_and_never_give_a_false_zero(user, engine_name):
    events = ["perf::CONTEXT-SWITCHES", "context-switches", "perf::PAGE-FAULTS", "page-faults",
              "task-clock", "cpu-migrations"]
    run = user.measure([CREW, "w,sleeps=50,cpu=30,pages=500,read=700"],
                       engine=engine_name, events=",".join(events))
    counts = run.record.thread("w")["counts"]
    switches = counts["voluntary_switches"] + counts["involuntary_switches"]
    assert 45 <= counts["voluntary_switches"] <= 55
    for name in events[:2]:
        assert counts[name] == pytest.approx(switches, abs=4)
    for name in events[2:4] + ["minor_faults"]:
        assert 1200 <= counts[name] <= 1200 + FEW
    assert 30e6 <= counts["cpu_ns"] <= counts["wall_ns"]
    assert counts["user_ns"] + counts["system_ns"] == counts["cpu_ns"]
    assert counts["task-clock"] == pytest.approx(counts["cpu_ns"], rel=0.5)
    if user.uid != 0 and machine.paranoid_level() >= 2 and not machine.perf_events_obstacle():
        assert counts["cpu-migrations"] is None
        assert "perf_event_paranoid" in run.record.event("cpu-migrations")["missing"]
        assert run.record.event("context-switches")["source"] == "os"
        assert run.stderr.count("cpu-migrations") == 1


@pytest.mark.needs_perf_events
@pytest.mark.parametrize("events", [
    "task-clock,cpu-clock,page-faults:u", "page-faults:u,cpu-clock,task-clock",
    pytest.param("perf::PAGE-FAULTS:u=1,perf::CPU-CLOCK,perf::TASK-CLOCK",
                 marks=pytest.mark.needs_papi)])
def test_task_clock_needs_no_counter_beside_other_software_events(tmp_path, events):
    name = {event.lower().removeprefix("perf::")[:4]: event for event in events.split(",")}
    settings = {"events": events, "engine": "auto" if "perf::" in events else "kernel"}
    run = measure(tmp_path, [CREW, "w,cpu=30,nap=100,pages=500", "s,cpu=30,pages=500,stay"],
                  **settings)
    for thread in run.record.thread("w"), run.record.thread("s"):
        counts = thread["counts"]
        assert "estimated" not in thread and 500 <= counts[name["page"]] <= 500 + FEW
        assert counts[name["task"]] > 29e6
        assert counts[name["task"]] == pytest.approx(counts[name["cpu-"]], rel=0.05)
    listing = measure(tmp_path / "fds", ["ls", "-l", "/proc/self/fd/"], **settings).stdout
    assert listing.count("[perf_event]") == 2


@pytest.mark.needs_perf_events
def test_events_that_the_os_columns_hold_need_no_counter(tmp_path):
    events = "task-clock,page-faults,context-switches"
    run = measure(tmp_path, [CREW, "w,sleeps=50,cpu=30,pages=500"], events=events)
    counts = run.record.thread("w")["counts"]
    assert {run.record.event(name)["source"] for name in events.split(",")} == {"os"}
    assert counts["task-clock"] >= 30e6 and counts["context-switches"] >= 45
    assert 500 <= counts["page-faults"] <= 500 + FEW
    listing = measure(tmp_path / "fds", ["ls", "-l", "/proc/self/fd/"], events=events).stdout
    assert "/proc" in listing and "[perf_event]" not in listing
    sampled = measure(tmp_path / "sampled", ["true"], events=events, interval="1s")
    assert sampled.record.event("task-clock")["source"] == "kernel"


@pytest.mark.uses_papi
@pytest.mark.needs_perf_events
def test_generic_events_have_papi_sets_on_any_cpu(tmp_path):
    run = measure(tmp_path, [CREW, "w,pages=500"], events="perf::PAGE-FAULTS,perf::TASK-CLOCK")
    if machine.paranoid_level() <= 2:
        assert run.record.event("perf::TASK-CLOCK")["source"] == "papi"
    assert 500 <= run.record.thread("w")["counts"]["perf::PAGE-FAULTS"] <= 500 + FEW


@pytest.mark.needs_perf_events
def test_a_modifier_chooses_the_domain(user):
    run = user.measure([CREW, "w,pages=500,read=700"], events="page-faults:u")
    assert 500 <= run.record.thread("w")["counts"]["page-faults:u"] <= 500 + FEW


@pytest.mark.uses_papi
@pytest.mark.needs_perf_events
def test_turning_off_one_mode_leaves_the_other(tmp_path):
    sizes = {"perf::PAGE-FAULTS:k=0": 500}
    if os.geteuid() == 0 or machine.paranoid_level() < 2:
        sizes["perf::PAGE-FAULTS:u=0"] = 700
    run = measure(tmp_path, [CREW, "w,pages=500,read=700"], events=",".join(sizes))
    for name, size in sizes.items():
        assert size <= run.record.thread("w")["counts"][name] <= size + FEW


def test_a_clock_of_one_mode_is_that_part_of_the_time(tmp_path):
    run = measure(tmp_path, [CREW, "w,cpu=30,pages=5000"], events="task-clock:u,task-clock:k")
    counts = run.record.thread("w")["counts"]
    assert (counts["task-clock:u"], counts["task-clock:k"]) == (counts["user_ns"],
                                                                counts["system_ns"])
    heading, cells = (next(line for line in run.stderr.splitlines() if word in line).split()
                      for word in ("task-clock:u", "w  "))
    assert cells[heading.index("task-clock:u")].endswith("s")


def test_our_own_reads_are_not_the_threads_input(tmp_path, engine):
    settings = engine.settings | {"groups": "io"}
    run = measure(tmp_path, [CREW, "idle,nap=1", "stays,stay", "w,read=700"], **settings)
    counts = {name: run.record.thread(name)["counts"] for name in ("idle", "stays", "w")}
    assert counts["w"]["read_bytes"] == 700 * os.sysconf("SC_PAGESIZE")
    assert counts["idle"]["read_bytes"] == counts["stays"]["read_bytes"] == 0


def test_reading_counters_for_regions_is_not_the_threads_input(tmp_path, engine):
    run = measure(tmp_path, [program("regions"), "nested"], groups="io", **engine.settings)
    tids = {line["tid"] for line in run.record.of_type("region")}
    assert {thread["counts"]["read_bytes"] for thread in run.record.threads()
            if thread["tid"] in tids} == {0}


def test_a_time_namespace_adds_no_time(tmp_path):
    run = measure(tmp_path, [*in_namespaces("--time", "--monotonic=100000", "--fork"), "true"])
    assert len(run.record.threads()) == 3
    assert all(line.get("time_ns", 0) < 1000e9 for line in run.record.lines)


def test_waiting_for_a_core_is_measured(tmp_path):
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})}
    run = measure(tmp_path, [CREW, "3+rival,cpu=100"], options=one_core)
    rivals = run.record.threads(name="rival")
    assert len(rivals) == 3
    for thread in rivals:
        counts = thread["counts"]
        assert counts["run_queue_ns"] > 100e6
        assert counts["run_queue_ns"] + counts["cpu_ns"] <= counts["wall_ns"]


def test_a_wait_before_exec_is_not_charged_again(tmp_path):
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})}
    script = f"""{CREW} 4+rival,cpu=150 & while kill -0 $! 2>&-; do :; done
                 exec sh -c 'sleep 0.5; read _ waited _ </proc/self/schedstat; echo $waited'"""
    run = measure(tmp_path, ["bash", "-c", script], options=one_core)
    pid = run.record.lines[0]["pid"]
    before, after = (thread["counts"]["run_queue_ns"] for thread in run.record.threads(pid=pid))
    assert before > 100e6 and before + after < int(run.stdout) + before / 2


def test_rows_add_up_to_what_the_kernel_says(tmp_path, engine):
    child = subprocess.Popen([CREW, "4+w,pages=3000,cpu=20", "200*short", "late,pages=50,stay"],
                             env=shim_environment(summary="none", output=tmp_path,
                                                  **engine.settings))
    usage = os.wait4(child.pid, 0)[2]
    child.returncode = 0
    record = Record.read(tmp_path)
    (end,) = record.of_type("exit")
    for column, total in end["total"].items():
        threads = sum(thread["counts"][column] for thread in record.threads())
        assert threads + sum(end.get(name, {}).get(column, 0) for name in ACCOUNTS) == total
    assert end["total"]["minor_faults"] == pytest.approx(usage.ru_minflt, abs=FEW)
    assert 80e6 < end["total"]["cpu_ns"] <= (usage.ru_utime + usage.ru_stime) * 1e9 + 1e4
    assert end["overhead"]["minor_faults"] > 0


@pytest.mark.needs_commands("perf")
@pytest.mark.needs_perf_events
def test_total_matches_perf_stat(tmp_path, engine):
    command = [CREW, "4+w,pages=10000"]
    reference = execute(["perf", "stat", "-x,", "-e", "page-faults", "--", *command])
    if reference.returncode != 0:
        pytest.skip(f"perf stat does not work here: {reference.stderr.strip()[:80]}")
    run = measure(tmp_path, command, **engine.settings)
    ours = sum(thread["counts"][engine.faults] for thread in run.record.threads())
    assert ours == pytest.approx(int(reference.stderr.split(",")[0]), abs=150)


@pytest.mark.uses_papi
@pytest.mark.parametrize("name, advice", [
    ("page-fautls", "did you mean page-faults?"),
    ("PAPI_TOT_INZ", "did you mean PAPI_TOT_INS?"),
    ("PAPI_TOT_INS:k", "a preset takes no modifiers"),
    ("perf::PAGE-FAULTS:cpu=0", "drop that modifier"),
    ("perf::PAGE-FAULTS:mg=1", "drop that modifier"),
    ("perf::PAGE-FAULTS:u=0:k=0", "drop that modifier"),
    ("cpu_nss", "did you mean cpu_ns?"),
    ("perf::PAGE-FAULTS:nonsense", "masks or modifiers"),
    ("nowhere:::thing", "no component"),
    ("zzzzzzzzzzzzzzzzzzzzz", "no such event"),
])
def test_a_bad_event_costs_only_itself(tmp_path, name, advice):
    run = measure(tmp_path, [CREW, "w,pages=1000"], events=f"{name}, page-faults")
    counts = run.record.thread("w")["counts"]
    assert counts[name] is None and 1000 <= counts["page-faults"] <= 1000 + FEW
    (message,) = [line for line in run.stderr.splitlines() if name in line]
    assert advice in message and advice in run.record.event(name)["missing"]


def test_defaults_count_what_the_machine_has(tmp_path):
    run = measure(tmp_path, [CREW, "w,cpu=5"], env={"LD_DEBUG": "files"})
    instructions = run.record.thread("w")["counts"]["PAPI_TOT_INS"]
    if machine.pmu_obstacle():
        assert instructions is None and run.record.event("PAPI_TOT_INS")["missing"]
        assert "libpapi" not in run.stderr
    else:
        assert instructions > 1e6 and " ipc" in run.stderr


@pytest.mark.needs_commands("xz")
def test_xz_with_the_shipped_settings(tmp_path):
    (tmp_path / "big.file").write_bytes(os.urandom(4096) * 3000)
    run = measure(tmp_path, ["xz", "-1", "-T2", "-k", "big.file"],
                  config=ROOT / "config/threadstat.ini")
    assert (run.status, run.stdout) == (0, "")
    assert execute(["xz", "-t", tmp_path / "big.file.xz"]).returncode == 0
    workers = [thread for thread in run.record.threads() if "creator" in thread]
    assert len(workers) == 2 and all("lzma" in thread["module"] for thread in workers)
    assert "3 threads" in run.stderr


def test_a_mistake_in_the_settings_is_reported_once_for_a_tree(tmp_path):
    (tmp_path / "a.ini").write_text("[threadstat]\nevents = page-faults\nsumary = none\n")
    script = f"cd /; {CREW} w,pages=100; exec {CREW} v"
    run = measure(tmp_path, ["sh", "-c", script], config="a.ini")
    assert run.status == 0 and run.stderr.count("a.ini:3") == 1
    assert 100 <= run.record.thread("w")["counts"]["page-faults"] <= 100 + FEW


def test_relative_paths_are_fixed_at_the_start(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    run = measure(tmp_path, ["sh", "-c", f"cd elsewhere; {CREW} w; :"],
                  output="deep/er", summary="table.txt")
    assert run.stderr == "" and list((tmp_path / "elsewhere").iterdir()) == []
    assert len(Record.read(tmp_path / "deep/er").threads(name="w")) == 1
    assert "total" in (tmp_path / "table.txt").read_text()
    (file,) = (tmp_path / "deep/er").iterdir()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_output_none_keeps_nothing(tmp_path):
    run = measure(tmp_path, [CREW, "w"], output="none")
    assert list(tmp_path.iterdir()) == [] and "2 threads" in run.stderr


def test_runs_share_a_directory_without_mixing(tmp_path):
    for _ in range(2):
        run = measure(tmp_path, [CREW, "w"], output="out")
    assert len({line["run"] for line in run.record.of_type("process")}) == 2
    assert len(list((tmp_path / "out").iterdir())) == 2


def test_a_plan_from_another_host_is_not_trusted(tmp_path):
    first = measure(tmp_path / "a", ["env", "-0"], events="page-faults", engine="kernel",
                    output=tmp_path / "out")
    inherited = dict(entry.split("=", 1) for entry in first.stdout.split("\0") if entry)
    host = os.uname().nodename
    inherited["THREADSTAT_RUN"] = inherited["THREADSTAT_RUN"].replace(
        f"{len(host) + 1},{host}", "6,other", 1)
    # The same plan, but for counter 1, the task clock, in place of counter 2.
    plan = inherited["THREADSTAT_PLAN"]
    inherited["THREADSTAT_PLAN"] = plan.replace("1,0,0,1,0,0,0,0,2,", "1,0,0,1,0,0,0,0,1,")
    if inherited["THREADSTAT_PLAN"] == plan:
        pytest.skip("page faults come from the OS columns here, on any host")
    assert execute([CREW, "w,pages=1000"], inherited).stderr == ""
    counts = Record.read(tmp_path / "out").thread("w")["counts"]
    assert 1000 <= counts["page-faults"] <= 1000 + FEW


def test_any_name_or_argument_stays_valid_json(tmp_path):
    names = {b'q"\\\x01\x1b[2J\n': 'q"\\\x01\x1b[2J\n', b"bad\xff\xc3": "bad\ufffd\ufffd",
             "日本語日本語".encode(): "日本語日本", b"a) R (b": "a) R (b"}
    jobs = [os.fsdecode(name) + ending for name in names for ending in ("", ",stay")]
    run = measure(tmp_path, [CREW, *jobs], env={"LC_ALL": "C.UTF-8"})
    for expected in names.values():
        assert len(run.record.threads(name=expected)) == 2
    assert "\x1b" not in run.stderr and run.stderr.encode("utf-8")
    assert run.record.of_type("process")[0]["command"][1] == 'q"\\\x01\x1b[2J\n'


def test_a_long_command_is_cut_and_says_so(tmp_path):
    (start,) = measure(tmp_path, ["true", *["\x01" * 999] * 100]).record.of_type("process")
    assert start["command_cut"] and 30 < len(start["command"]) < 40


def test_the_start_routine_is_named_by_file_and_offset(tmp_path):
    thread = measure(tmp_path, [CREW, "w"]).record.thread("w")
    assert thread["module"] == str(CREW) and thread["creator"] == thread["pid"]
    found = execute(["addr2line", "-f", "-e", thread["module"], hex(thread["offset"])])
    assert found.stdout.split()[0] == "work"


def test_the_shim_exports_its_list_and_needs_only_libc():
    listed = (ROOT / "preload/exports.list").read_text()
    expected = {word[:-1] for word in listed.split() if word.endswith(";")}
    symbols = execute(["nm", "-D", "--defined-only", SHIM]).stdout.splitlines()
    assert {line.split()[-1].split("@")[0] for line in symbols if " A " not in line} == expected
    needed = [line for line in execute(["readelf", "-d", SHIM]).stdout.splitlines()
              if "NEEDED" in line]
    allowed = ("libc.so", "ld-linux", "libdl.so", "libpthread.so", "libinih.so")
    assert all(any(name in line for name in allowed) for line in needed), needed
    imported = execute(["nm", "-D", "--undefined-only", SHIM]).stdout
    assert not {"calloc", "strdup", "strtok", "getenv", "setenv", "qsort"} & {
        line.split()[-1].split("@")[0] for line in imported.splitlines()}


def test_many_events_fit_in_one_line_and_one_environment(tmp_path):
    spellings = ["".join(c.upper() if number >> i & 1 else c for i, c in enumerate("faults"))
                 + ":" * (1 + number) for number in range(20)]
    run = measure(tmp_path, ["sh", "-c", f"{CREW} w,pages=100; :"], events=",".join(spellings))
    counts = run.record.thread("w")["counts"]
    assert all(100 <= counts[name] <= 100 + FEW for name in spellings), json.dumps(counts)
