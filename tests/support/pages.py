"""Fixtures that open the pages of the command in Chromium."""

import contextlib
import importlib.util

import pytest

from browser import chromium
from records import SECOND, Run, threadstat

NEEDS_BROWSER = [pytest.mark.needs_commands("chromium", "chromedriver"),
                 pytest.mark.skipif(not importlib.util.find_spec("selenium"),
                                    reason="not installed: selenium")]


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def open(self, *arguments, status=0):
        threadstat(*arguments, "--format", "html", "--output", self.path, status=status)
        self.browser.get(self.path.as_uri())

    def report(self, run, *options):
        self.open("report", run.write(self.path.parent / "record"), *options)

    def each(self, selector, expression="e.textContent.trim()"):
        return self.browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector)

    def shown(self, section, rows="tbody tr"):
        """The cells' texts, of the rows that are displayed."""
        found = self.each(f"{section} {rows}", "e.checkVisibility() && "
                          "[...e.children].map(cell => cell.textContent.trim())")
        return [row for row in found if row]

    def find(self, selector):
        return self.browser.find_elements("css selector", selector)

    def click(self, selector, text):
        next(e for e in self.find(selector) if e.is_displayed() and e.text == text).click()

    @contextlib.contextmanager
    def width(self, pixels, media="screen"):
        command = self.browser.execute_cdp_cmd
        command("Emulation.setDeviceMetricsOverride",
                {"width": pixels, "height": 800, "deviceScaleFactor": 1, "mobile": False})
        command("Emulation.setEmulatedMedia", {"media": media})
        try:
            yield
        finally:
            command("Emulation.clearDeviceMetricsOverride", {})
            command("Emulation.setEmulatedMedia", {"media": ""})

    def rates(self, column):
        return self.each(f"[data-column={column}] output", "e.dataset.bins")[0].split()


@pytest.fixture(scope="module", name="browser")
def browser_fixture():
    with chromium() as started:
        yield started


@pytest.fixture(name="page")
def page_fixture(browser, tmp_path):
    yield Page(browser, tmp_path / "page.html")
    # Faults of the script, of an SVG path, and attempts to load anything all end up here.
    assert browser.get_log("browser") == []


def one_process(*threads, **fields):
    run = Run()
    process = run.process(**fields)
    for name, counts, more in threads:
        process.thread(name, {"wall_ns": SECOND} | counts, **more)
    process.exit()
    return run
