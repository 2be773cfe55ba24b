"""`threadstat list` and `threadstat doctor` tell the truth about this machine."""

import re
import resource
import shutil

import pytest

import machine
from harness import THREADSTAT, clean_environment, execute, program

pytestmark = pytest.mark.uses_papi


def names(user, *arguments):
    return user.execute([user.threadstat, "list", "--names", *arguments]).stdout.split()


def test_what_is_listed_is_counted_and_the_rest_is_not(user):
    listed = names(user)
    refused = [name for name in names(user, "--all") if name not in listed]
    assert "cpu_ns" in listed and refused
    # Both ends, so that each vocabulary has its turn.
    first = listed.index("peak_rss_bytes") + 1
    chosen = ["read_bytes", *listed[first:first + 12], *listed[-3:]]
    for name in {*chosen, *refused[:3], *refused[-3:]}:
        record = user.measure(["true"], events=name, output=re.sub(r"\W", "_", name)).record
        [event] = [event for line in record.of_type("process") for event in line["events"]
                   if event["name"] == name]
        assert (event["source"] is not None) == (name in listed), name


def test_a_pattern_is_a_part_or_a_glob(unprivileged):
    assert "minor_faults" in names(unprivileged, "FAULT")
    assert "voluntary_switches" in names(unprivileged, "blocked")
    assert names(unprivileged, "m*_faults") == ["minor_faults", "major_faults"]
    done = execute([THREADSTAT, "list", "nothing-is-called-so"])
    assert done.returncode == 1 and "no group or event matches" in done.stderr


def test_the_list_has_groups_descriptions_and_the_counters():
    has_pmu = machine.pmu_obstacle() is None
    text = execute([THREADSTAT, "list"]).stdout
    assert (int(re.match(r"Hardware counters for each thread: (\d+)", text)[1]) > 0) == has_pmu
    assert re.search(r"^  sched +(whole|part) +Waiting for a core", text, re.M)
    assert bool(re.search(r"^  ipc ", text, re.M)) == has_pmu
    assert re.search(r"^  ipc ", execute([THREADSTAT, "list", "--all", "ipc"]).stdout, re.M)


def verdicts(text):
    return {line[7:27].strip(): line[:7].strip() for line in text.splitlines() if line[:1].strip()}


def test_the_doctor_agrees_with_the_machine(user):
    done = user.execute([user.threadstat, "doctor"],
                        clean_environment(THREADSTAT_DELAY="1h", THREADSTAT_INCLUDE="nothing"))
    assert (done.returncode, done.stderr) == (0, "")
    found = verdicts(done.stdout)
    assert {"virtual machine", "seccomp", "NMI watchdog", "descriptor limit"} <= found.keys()
    assert re.search(rf"perf_event_paranoid +{machine.paranoid_level()}\b", done.stdout)
    assert re.search(rf"PAPI +{machine.papi()['version'][:3]}\b", done.stdout)
    assert found["OS columns"] == "ok"
    assert (found["PMU"] == "ok") == (machine.pmu_obstacle() is None)
    may_count = not machine.perf_events_obstacle() and machine.paranoid_level() <= 2
    if may_count:
        assert found["kernel, software"] == found["PAPI, software"] == "ok"
        assert found["watcher, software"] == "ok" or "does not report" in done.stdout
    assert user.uid == 0 or found["attach"] == "note"
    assert {"wait reasons", "tracepoints", "/proc"} <= found.keys()
    assert done.stdout.count("Remedy:") >= done.stdout.count("\nlimit ")
    assert not list(user.directory.iterdir())


def test_a_low_descriptor_limit_gets_its_remedy():
    done = execute([THREADSTAT, "doctor"],
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512)))
    assert verdicts(done.stdout)["descriptor limit"] == "limit" and "nofile" in done.stdout


@pytest.mark.parametrize("action, words", [("deny", "denies"), ("kill", "kills")])
def test_a_seccomp_filter_is_found_and_survived(action, words):
    done = execute([program("without_perf_events"), action, THREADSTAT, "doctor"])
    assert done.returncode == 0 and re.search(rf"limit +seccomp +a filter {words}", done.stdout)
    assert verdicts(done.stdout)["OS columns"] == "ok"
    done = execute([program("without_perf_events"), action, THREADSTAT, "list", "--all"])
    assert done.returncode == 0 and "seccomp" in done.stdout


def test_the_self_test_fails_without_a_shim(tmp_path):
    done = execute([shutil.copy(THREADSTAT, tmp_path), "doctor"])
    assert done.returncode == 1 and "FAILED" in done.stdout and "libthreadstat.so" in done.stderr
