"""The manual's examples run, the guide shows what they print, and links lead somewhere."""

import re

import pytest

from harness import ROOT
from machine import perf_events_obstacle
from manual import FENCED, GUIDE, WITH_OUTPUT, examples, run_examples

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# These depend on the machine, or give way to hardware counters and long values.
OPTIONAL_HEADINGS = {"min", "mean", "max", "wall", "elapsed", "user", "system", "queued", "faults",
                     "major", "sleeps", "preempts", "peak memory", "cpus", "condition", "other",
                     "unknown"}
# These come and go with the machine's cores and its load.
PASSING_FINDINGS = "Threads waited", "One thread does", "Most of the", "# threads", "# busy"


def headings(output):
    """Those of each table, under the first of them."""
    lines = re.findall(r"(?<=\n\n)[a-z]\D*?  \D*?(?=\n)", output)
    tables = {}
    for first, *others in (re.split("  +", line) for line in lines):
        tables.setdefault(first, set()).update(others)
    return tables


def findings(output):
    """How each starts, with no numbers."""
    starts = [" ".join(re.sub(r"\d[\d.]*", "#", line).split()[:3])
              for line in re.findall(r"^> (.*)", output, re.M)]
    return {start for start in starts if not start.startswith(PASSING_FINDINGS)}


def differs(shown, real):
    return not findings(shown) <= findings(real) or any(
        not others - OPTIONAL_HEADINGS <= headings(real).get(first, set())
        for first, others in headings(shown).items())


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page) and page != GUIDE],
                         ids=lambda page: page.name)
def test_examples_run(page, installed, tmp_path):
    assert "cannot be preloaded" not in "".join(run_examples(page, installed, tmp_path))


def test_the_guide_shows_what_its_examples_print(installed, tmp_path_factory):
    unseen = dict(WITH_OUTPUT.findall(GUIDE.read_text()))
    assert len(unseen) == GUIDE.read_text().count("```text") and all(map(headings, unseen.values()))
    if perf_events_obstacle():
        unseen = {example: shown for example, shown in unseen.items() if "--profile" not in example}
    # A burst of other work can make an imbalance too small a part of the run to be a finding.
    for _ in range(3):
        outputs = run_examples(GUIDE, installed, tmp_path_factory.mktemp("guide"))
        printed = dict(zip(examples(GUIDE), outputs))
        unseen = {example: shown for example, shown in unseen.items()
                  if differs(shown, printed[example])}
        if not unseen:
            return
    pytest.fail("".join(example + printed[example] for example in unseen))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", FENCED.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
