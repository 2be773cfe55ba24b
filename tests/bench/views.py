"""The pages, at a usual size and ten times that: the cost to write them, and to open them.

Usage: python3 tests/bench/views.py. Exits 1 if a page is too large or too slow to open.
"""

import resource
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from browser import chromium  # noqa: E402
from page_records import build, explained, mpi_ranks  # noqa: E402
from records import threadstat  # noqa: E402
from timed_records import crowd, letters  # noqa: E402

MOST_SECONDS, MOST_MEGABYTES = 2, 5
SHAPES = [
    (10_000, "threads in one role", "report", crowd),
    (10_000, "roles, 10 a rank", "report", lambda size: crowd(size, size // 10, letters)),
    (10_000, "roles", "diff", lambda size: crowd(size, name=letters)),
    (1000, "files of a build", "report", build),
    (1000, "ranks with MPI time", "report", lambda size: mpi_ranks([300] * (size - 1) + [900])),
    (100, "threads, 500 functions", "report", lambda size: explained(size, 500)),
    (1000, "functions, 50 threads", "diff", lambda size: explained(50, size)),
]
UNTIL_DRAWN = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    threadstat(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def seconds_to_open(browser, page):
    browser.get("about:blank")
    browser.get(page.as_uri())
    return browser.execute_async_script(UNTIL_DRAWN) / 1000


def measure(browser, subcommand, run):
    """The CPU time to write the page and the table, the page's size, and the time to open it."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [subcommand, *[run.write(scratch)] * (2 if subcommand == "diff" else 1)]
        page = Path(scratch, "page.html")
        return (min(cpu_seconds(*command, "--output", page) for _ in range(3)),
                min(cpu_seconds(*command) for _ in range(3)), page.stat().st_size / 1e6,
                sorted(seconds_to_open(browser, page) for _ in range(3))[1])


def main():
    print(f"{'':<42}{'write':>8}{'/ table':>9}{'size':>10}{'open':>8}")
    all_fit = True
    with chromium() as browser:
        for usual, title, subcommand, make in SHAPES:
            for size in usual, 10 * usual:
                writing, table, megabytes, opening = measure(browser, subcommand, make(size))
                fits = megabytes < MOST_MEGABYTES and opening < MOST_SECONDS
                all_fit = all_fit and fits
                print(f"{f'{subcommand}: {size:,} {title}':<42}{writing:>7.3f}s"
                      f"{writing / table:>9.1f}{megabytes:>7.2f} MB{opening:>7.2f}s"
                      f"{'' if fits else '  TOO MUCH'}", flush=True)
    return 0 if all_fit else 1


if __name__ == "__main__":
    sys.exit(main())
