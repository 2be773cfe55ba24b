"""Pages of 100,000 threads: their size, and the time to write them and for Chromium to draw them.

Usage: python3 tests/bench/views.py. Exits 1 if a page misses a goal.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from browser import chromium  # noqa: E402
from records import threadstat  # noqa: E402
from timed_records import crowd, letters  # noqa: E402

GOAL_SECONDS, GOAL_MEGABYTES = 2, 5
SHAPES = {
    "10 threads": lambda: crowd(10),
    "100,000 in one role": lambda: crowd(100_000),
    "100,000 roles, 10,000 ranks": lambda: crowd(100_000, 10_000, letters),
}
UNTIL_DRAWN = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def seconds_to_report(record, *options):
    start = time.perf_counter()
    threadstat("report", record, *options)
    return time.perf_counter() - start


def seconds_to_open(browser, page):
    browser.get("about:blank")
    browser.get(page.as_uri())
    return browser.execute_async_script(UNTIL_DRAWN) / 1000


def main():
    print(f"{'':<30}{'write':>8}{'/ table':>9}{'size':>10}{'open':>8}{'/ small':>9}  "
          f"goal: {GOAL_MEGABYTES} MB, {GOAL_SECONDS} s")
    all_met, smallest = True, None
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        for title, make in SHAPES.items():
            record, page = make().write(scratch), Path(scratch, "page.html")
            writing = seconds_to_report(record, "--format", "html", "--output", page)
            megabytes = page.stat().st_size / 1e6
            opening = sorted(seconds_to_open(browser, page) for _ in range(3))[1]
            smallest = smallest or opening
            met = megabytes < GOAL_MEGABYTES and opening < GOAL_SECONDS
            all_met = all_met and met
            print(f"{title:<30}{writing:>7.2f}s{writing / seconds_to_report(record):>9.1f}"
                  f"{megabytes:>7.2f} MB{opening:>7.2f}s{opening / smallest:>9.1f}  "
                  f"{'met' if met else 'MISSED'}", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
