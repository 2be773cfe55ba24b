"""The manual's examples run, the guide shows what they print, and links lead somewhere."""

import re

import pytest

from harness import ROOT
from manual import FENCED, GUIDE, WITH_OUTPUT, examples, run_examples

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# These depend on the machine, or give way to hardware counters and long values.
OPTIONAL_HEADINGS = {"min", "mean", "max", "wall", "elapsed", "user", "system", "queued", "faults",
                     "major", "sleeps", "preempts", "peak memory", "cpus", "condition", "other",
                     "unknown"}
# These come and go with the machine's cores and its load.
PASSING_FINDINGS = "Threads waited", "One thread does", "Most of the CPU", "# threads", "# busy"


def headings(output):
    """Those of each table, under the first of them."""
    lines = re.findall(r"(?<=\n\n)[a-z]\D*?  \D*?(?=\n)", output)
    tables = {}
    for first, *others in (re.split("  +", line) for line in lines):
        tables.setdefault(first, set()).update(others)
    return tables


def findings(output):
    """How each starts, with no numbers."""
    starts = [" ".join(re.sub(r"\d[\d.]*", "#", line).split()[:4])
              for line in re.findall(r"^> (.*)", output, re.M)]
    return {start for start in starts if not start.startswith(PASSING_FINDINGS)}


@pytest.mark.parametrize("page", filter(examples, PAGES), ids=lambda page: page.name)
def test_examples_run(page, installed, tmp_path):
    printed = dict(zip(examples(page), run_examples(page, installed, tmp_path)))
    assert "cannot be preloaded" not in "".join(printed.values())
    for example, shown in WITH_OUTPUT.findall(page.read_text()) if page == GUIDE else ():
        real = printed[example]
        assert headings(shown) and findings(shown) <= findings(real), real
        for first, others in headings(shown).items():
            assert others - OPTIONAL_HEADINGS <= headings(real).get(first, set()), real


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", FENCED.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
