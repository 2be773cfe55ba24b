"""The finding that names a role's bound, from the counts of the group `topdown`."""

import configparser

import pytest

from harness import ROOT
from records import Run, as_json, cpu, findings

EVENTS = ("slots", "retiring_slots", "bad_speculation_slots", "frontend_slots", "unblocked_slots")


def slots(bad_speculation, frontend, backend):
    retiring = 100 - bad_speculation - frontend - backend
    shares = (100, retiring, bad_speculation, frontend, 100 - backend)
    return {event: share * 10**7 for event, share in zip(EVENTS, shares)}


def bounds(directory, *threads):
    group = configparser.ConfigParser(strict=False)
    group.read(ROOT / "config/groups/topdown.ini")
    run = Run()
    process = run.process(events=EVENTS, metrics=dict(group["metrics"]))
    for name, counts in threads:
        process.thread(name, counts)
    process.exit()
    return findings(as_json("report", run.write(directory)), "pipeline_bound")


@pytest.mark.parametrize("shares, words", [
    ((5, 10, 62), "threads are back-end bound, 62.0%"),
    ((5, 40, 30), "threads are front-end bound, 40.0%"),
    ((35, 10, 20), "threads are bound by bad speculation, 35.0%"),
])
def test_the_largest_loss_is_named(tmp_path, shares, words):
    (text,) = bounds(tmp_path, *[("solver", cpu(500) | slots(*shares))] * 2)
    assert f"solver {words}" in text


@pytest.mark.parametrize("threads", [
    [("solver", cpu(500) | slots(5, 10, 15))],
    [("solver", cpu(2) | slots(5, 10, 62))],
    [("solver", cpu(900) | slots(1, 1, 1)), ("logger", cpu(30) | slots(5, 10, 62))],
    [("solver", cpu(500) | slots(5, 10, 62) | {"frontend_slots": None})],
], ids=["efficient", "brief", "minor", "incomplete"])
def test_no_bound_is_named_without_grounds(tmp_path, threads):
    assert bounds(tmp_path, *threads) == []
