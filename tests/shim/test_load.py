"""Under load nothing hangs, grows or is miscounted."""

import json
import resource

import pytest

from harness import measure, program
from unharmed import compare

LOAD = program("load")
PATIENT = {"timeout": 600}


def test_100000_short_threads_with_flat_memory_and_descriptors(tmp_path, engine):
    run = compare(tmp_path, engine, [LOAD, "short_threads", 100000], options=PATIENT)
    assert run.workers() == {"short:1": 100000}
    assert run.stdout == "0 more descriptors\n0 more megabytes\n"


def test_2000_live_threads(tmp_path, engine):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 4096:
        pytest.skip("the hard limit on descriptors is below 4096")
    run = compare(tmp_path, engine, [LOAD, "live_threads", 2000])
    assert run.workers() == {"live:10": 2000}


def test_a_live_threads_counters_take_little_memory(tmp_path, engine):
    def peak_bytes(name, **settings):
        (tmp_path / name).mkdir()
        run = measure(tmp_path / name, [LOAD, "live_threads", 500], **settings)
        return run.record.of_type("exit")[0]["peak_rss_bytes"]

    more = peak_bytes("with", **engine.settings) - peak_bytes("without", events="cpu_ns")
    # PAPI's tables take a few megabytes, and each of its sets would take 133 KB.
    assert more < 12e6 + 500 * 30e3


def test_no_thread_gains_an_arena(tmp_path, engine):
    run = compare(tmp_path, engine, [LOAD, "count_arenas", 16])
    assert run.stdout == "1\n" and run.workers() == {"live:10": 16}


def test_threads_fit_under_a_memory_limit_and_are_counted(tmp_path, engine):
    run = compare(tmp_path, engine, [LOAD, "fill_address_space", 1000], may_miss="descriptor")
    assert run.workers() == {"live:10": 1000}
    counted = [thread for thread in run.record.threads() if thread["counts"][engine.faults]]
    assert len(counted) > 300


def test_1000_forks_amid_thread_churn(tmp_path, engine):
    run = compare(tmp_path, engine, [LOAD, "forks_amid_threads", 1000], options=PATIENT)
    assert run.workers() == {"child:10": 1000} and run.endings() == ["exit 0"] * 1001


@pytest.mark.parametrize("seed, settings", [(1, {}), (2, {}), (3, {}), (4, {"interval": "1ms"})])
def test_a_random_mix_of_create_cancel_fork_exec_and_signal(tmp_path, engine, seed, settings):
    run = compare(tmp_path, engine, [LOAD, "random_mix", seed], **settings)
    assert run.workers() == json.loads(run.stdout)
