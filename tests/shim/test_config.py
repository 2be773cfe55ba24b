"""Settings through the real preload. The parser's own tests are in tests/unit."""

import os
import re

from harness import ROOT, SHIM, execute, measure


def test_a_mistake_is_reported_once_and_the_program_still_runs(tmp_path):
    (tmp_path / "a.ini").write_text("events = page-faults\nengin = papi\n")
    result = measure(tmp_path, ["sh", "-c", "/bin/echo ran; /bin/true; exit 3"], config="a.ini")
    assert (result.status, result.stdout) == (3, "ran\n")
    assert result.stderr.count("a.ini:2: unknown key 'engin'; did you mean 'engine'?") == 1
    assert result.record.event("page-faults")


def test_a_pipe_without_a_writer_does_not_hold_the_program_up(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    result = measure(tmp_path, ["echo", "ran"], config="fifo")
    assert result.stdout == "ran\n" and "has no writer" in result.stderr


def test_the_shipped_file_is_sound_with_every_example_in_force(tmp_path):
    shipped = (ROOT / "config/threadstat.ini").read_text()
    (tmp_path / "all.ini").write_text(re.sub(r"^#(?=\w+ =)", "", shipped, flags=re.M))
    result = measure(tmp_path, ["true"], config="all.ini", include="true")
    assert "all.ini" not in result.stderr and (tmp_path / "counts").is_dir()
    [process] = result.record.of_type("process")
    assert {"ipc", "faults_per_ms", "branch_miss_pct"} <= process["metrics"].keys()


def test_none_of_inihs_options_is_shared_with_the_program():
    symbols = execute(["nm", "-D", SHIM], check=True).stdout
    assert "pthread_create" in symbols
    assert set(re.findall(r"\bini_\w+", symbols)) <= {"ini_parse_stream"}
