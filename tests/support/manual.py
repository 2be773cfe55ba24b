"""Runs the manual's examples. In the guide, a `text` block is the output of the `sh` block above.

Usage: python3 tests/support/manual.py. Replaces those outputs with the ones of this build.
"""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, ROOT, SHIM, clean_environment

GUIDE = ROOT / "docs/guide.md"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
WITH_OUTPUT = re.compile(r"^```sh\n([^`]*)```\n\n```text\n(.*?)^```$", re.M | re.S)
SEPARATOR = "next-example"
# What the guide says that it leaves out, with the lines that each is wrapped to.
CLOSING_LINES = re.compile(
    r"^(Records?:|(threadstat: |- )No count of|threadstat: PAPI_).*\n( .*\n)*", re.M)


def examples(page):
    """The page's `sh` blocks, less any line that would run the tests again."""
    return [re.sub(r"^tests/run\b.*\n", "", text, flags=re.M)
            for language, text in FENCED.findall(page.read_text()) if language == "sh"]


def run_examples(page, prefix, directory):
    """Runs them in one shell, with the product under `prefix`. Returns what each printed."""
    (directory / "big.file").write_text("".join(f"{number}\n" for number in range(1_000_000)))
    shutil.copytree(ROOT / "docs/examples", directory, dirs_exist_ok=True)
    if page.parent == ROOT:
        # The README's reader stands in a checkout.
        for name in "tools", "config":
            (directory / name).symlink_to(ROOT / name)
        (directory / "build").symlink_to(BUILD)
    environment = clean_environment(
        PATH=f"{prefix / 'bin'}:{os.environ['PATH']}", XDG_STATE_HOME=directory / "state",
        LD_LIBRARY_PATH=prefix / SHIM.parent.relative_to(BUILD), CPATH=prefix / "include",
        OMPI_ALLOW_RUN_AS_ROOT=1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1,
        OMPI_MCA_rmaps_base_oversubscribe=1)
    script = f"echo {SEPARATOR}\n".join(examples(page))
    with tempfile.TemporaryFile("w+", errors="replace") as log, subprocess.Popen(
            ["bash", "-ec", script], cwd=directory, env=environment, stdin=subprocess.DEVNULL,
            stdout=log, stderr=log, start_new_session=True) as shell:
        try:
            status = shell.wait(timeout=300)
        finally:
            # An example that fails may leave its server running.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        log.seek(0)
        outputs = log.read().split(f"{SEPARATOR}\n")
    assert status == 0, examples(page)[len(outputs) - 1] + outputs[-1][-3000:]
    return outputs


def refresh_guide():
    with tempfile.TemporaryDirectory() as directory:
        printed = dict(zip(examples(GUIDE), run_examples(GUIDE, BUILD, Path(directory))))

    def with_new_output(match):
        output = CLOSING_LINES.sub("", printed[match[1]]).strip()
        return f"```sh\n{match[1]}```\n\n```text\n{output}\n```"

    GUIDE.write_text(WITH_OUTPUT.sub(with_new_output, GUIDE.read_text()))


if __name__ == "__main__":
    refresh_guide()
