"""The manual's examples run, and its links lead somewhere."""

import os
import re

import pytest

from harness import BUILD, ROOT, SHIM, clean_environment, execute

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def examples(page):
    """The page's `sh` blocks as one script, less any line that would run these tests again."""
    blocks = [text for language, text in FENCED.findall(page.read_text()) if language == "sh"]
    return re.sub(r"^tests/run\b.*\n", "", "".join(blocks), flags=re.M)


@pytest.mark.parametrize("page", filter(examples, PAGES), ids=lambda page: page.name)
def test_examples_run(page, installed, tmp_path):
    (tmp_path / "big.file").write_text("".join(f"{number}\n" for number in range(1_000_000)))
    if page.parent == ROOT:
        # The README's reader stands in a checkout.
        for directory in (ROOT / "tools", ROOT / "config"):
            (tmp_path / directory.name).symlink_to(directory)
        (tmp_path / "build").symlink_to(BUILD)
    environment = clean_environment(
        PATH=f"{installed / 'bin'}:{os.environ['PATH']}",
        LD_LIBRARY_PATH=installed / SHIM.parent.relative_to(BUILD),
        CPATH=installed / "include",
        OMPI_ALLOW_RUN_AS_ROOT=1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1,
        OMPI_MCA_rmaps_base_oversubscribe=1)
    done = execute(["bash", "-exc", examples(page)], environment, timeout=300, cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "cannot be preloaded" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", FENCED.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
