"""The pages of `report` and `diff`, as Chromium shows them."""

import importlib.util

import pytest

from browser import chromium
from harness import measure, program
from records import MS, SECOND, Run, threadstat
from timed_records import HOSTILE, crowd, hostile, letters, phases

pytestmark = [pytest.mark.needs_commands("chromium", "chromedriver"),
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

    def rates(self, column):
        return self.each(f"[data-column={column}] output", "e.dataset.bins")[0].split()


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, tmp_path):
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


def test_a_real_run_shows_its_known_work(page, tmp_path):
    for step in ("thread", "process", "end"):
        (tmp_path / step).touch()
    record = measure(tmp_path, [program("stages")], interval="10ms", output="record").record
    page.open("report", tmp_path / "record", "--by", "thread", "--columns", "minor_faults")
    faults = {row[0]: int(row[-1]) for row in page.shown("#table")}
    assert faults == {line["name"]: line["counts"]["minor_faults"] for line in record.threads()}
    assert page.each(".facts dd")[0] == "exit 7"
    assert len(page.shown("#lifetimes", ".lane")) == 2


def test_findings_come_first_and_nothing_is_fetched(page):
    page.report(one_process(("hog-0", {"cpu_ns": SECOND}, {}),
                            *[(f"hog-{n}", {"cpu_ns": 200 * MS}, {}) for n in range(1, 4)]))
    assert page.each("section", "e.id") == ["findings", "bars", "time", "lifetimes", "table"]
    assert "hog" in page.each("#findings li")[0]
    assert page.each("[src], [href], link, iframe") == []
    assert "http:" not in page.path.read_text() and "https:" not in page.path.read_text()


def test_bars_are_in_proportion_for_the_chosen_count(page):
    page.report(one_process(("a", {"cpu_ns": 400 * MS, "minor_faults": 10}, {}),
                            ("b", {"cpu_ns": 100 * MS, "minor_faults": 20}, {})))

    def bars():
        widths = [width for width in page.each("#bars .bar", "e.offsetWidth") if width]
        return [row[0][0] for row in page.shown("#bars")], widths[1] / widths[0]

    assert bars() == (["a", "b"], pytest.approx(0.25, abs=0.01))
    page.click("#bars label", "faults")
    assert bars() == (["b", "a"], pytest.approx(0.5, abs=0.01))


def test_charts_put_each_count_where_it_happened(page):
    page.report(phases())
    assert page.rates("cpu_ns") == ["1.00"] * 120 + ["0"] * 60 + ["0.500"] * 120
    assert page.rates("minor_faults") == ["100"] * 120 + ["0"] * 60 + ["~50"] * 120
    assert page.rates("ipc") == ["2.00"] * 120 + ["-"] * 60 + ["2.00"] * 120
    assert page.each("[data-column=minor_faults] .guess", "e.style.left") == ["60%"]
    assert page.each("[data-column=cpu_ns] .guess") == []


def test_the_cursor_reads_the_charts(page):
    from selenium.webdriver import ActionChains
    page.report(phases())
    plot, = page.find("[data-column=cpu_ns] .plot")
    ActionChains(page.browser).move_to_element_with_offset(plot, 300, 0).perform()
    assert page.each("[data-column=cpu_ns] output") == ["0.500 cores"]
    ActionChains(page.browser).move_to_element(page.find("h1")[0]).perform()
    assert page.each("[data-column=cpu_ns] output") == ["6.00s"]


def test_a_window_and_a_filter_apply_to_the_charts(page):
    page.report(phases(), "--from", "3s", "--to", "9s")
    assert page.rates("cpu_ns") == ["1.00"] * 50 + ["0"] * 100 + ["0.500"] * 150
    page.report(phases(), "--filter", "late")
    assert page.rates("cpu_ns") == ["0"] * 180 + ["0.500"] * 120
    assert page.each(".selection") == ["Only what matches 'late'"]


def test_a_short_thread_makes_no_peak_beyond_the_cores(page):
    run = phases()
    ending = run.lines.pop()
    brief = {"start_ns": 6 * SECOND, "time_ns": 6100 * MS, "name": "brief", "tid": 13,
             "counts": {"wall_ns": 100 * MS, "cpu_ns": 100 * MS}}
    run.lines += [run.lines[-1] | brief, ending]
    page.report(run)
    assert page.rates("cpu_ns")[180:211] == ["0.600"] * 30 + ["0.500"]


def test_lifetimes_span_their_part_of_the_run(page):
    page.report(one_process(("a", {"cpu_ns": MS}, {}),
                            ("b", {"cpu_ns": MS}, {"start_ns": 250 * MS, "time_ns": 750 * MS})))
    spans = page.each("#lifetimes rect.life", "[e.x.baseVal.value, e.width.baseVal.value]")
    assert spans == [[0, 900], [225, 450]]


def test_estimates_and_gaps_show_in_shape_and_text(page):
    scaled = {"estimated": {"ins": {"raw": 50, "enabled_ns": 2, "running_ns": 1}}}
    events = ["ins", {"name": "flops", "source": None, "missing": "no such event"}]
    page.report(one_process(("a", {"cpu_ns": MS, "ins": 100, "flops": None}, scaled),
                            events=events))
    assert page.each("#bars s", "[e.textContent, e.title]").count(["flops", "no such event"]) == 1
    assert "no samples" in page.each("#time .caption")[0]
    assert all(rate.startswith("~") for rate in page.rates("cpu_ns"))
    page.click("#bars label", "ins")
    assert page.shown("#bars")[0][2] == "~100"
    assert len(page.each("#bars .bar.estimated")) == 1

    page.report(phases(finished=False))
    assert page.shown("#bars")[0][2] == "4.00s+"
    assert page.each("#bars .bar.open")
    assert 360 in page.each("#lifetimes rect.gap", "e.x.baseVal.value")


def test_a_parent_that_was_killed_in_its_sleep_has_no_zero_and_hides_no_cores(page):
    run = phases(finished=False)
    run.process("waiter", pid=9, interval_ns=SECOND)
    run.command({"wall_ns": 12 * SECOND, "cpu_ns": MS}, how="signal", signal=9)
    page.report(run)
    assert page.shown("#bars")[-1] == ["2 more", "", "-", "-"]
    assert dict(page.shown(".facts", "div"))["cores busy"].startswith("0.500")
    assert page.each("[data-column=cpu_ns] .gap", "e.x.baseVal.value") == [750]


def test_the_table_sorts_by_value_and_finds_rows(page):
    page.report(one_process(("a", {"cpu_ns": 900 * MS, "minor_faults": None}, {}),
                            ("c", {"cpu_ns": 2 * SECOND, "minor_faults": 9}, {}),
                            ("b", {"cpu_ns": 30_000, "minor_faults": 200_000}, {})))

    def after_click(heading):
        page.click("#table th", heading)
        return "".join(row[0] for row in page.shown("#table"))

    assert [after_click(h) for h in ("cpu", "cpu", "name", "faults", "faults")] == [
        "cab", "bac", "abc", "bca", "cba"]
    assert page.shown("#table", "tfoot tr")[0][0] == "total"
    page.find(".search")[0].send_keys("B")
    assert [row[0] for row in page.shown("#table")] == ["b"]


@pytest.mark.parametrize("ranks, cells", [(8, 8), (1000, 63)])
def test_the_heat_map_singles_out_one_slow_rank(page, ranks, cells):
    run = Run()
    for rank in range(ranks):
        run.process(pid=10 + rank, rank=rank).main(
            {"cpu_ns": (2 if rank == 5 else 1) * 100 * MS}).exit()
    page.report(run)
    marked = page.each(".heat tbody td[title]", "e.textContent.includes('▲') && e.title")
    assert len(marked) == cells
    assert [title.split(":")[0] for title in marked if title] == ["rank 5 on n1"]


def test_regions_show_their_imbalance(page):
    run = Run()
    process = run.process()
    for tid, ms in ((1, 100), (2, 100), (3, 400)):
        counts = {"wall_ns": ms * MS, "cpu_ns": ms * MS}
        process.region("solve", tid, counts, kind="openmp", wait={"wall_ns": (400 - ms) * MS})
        process.thread("worker", counts, tid=tid)
    process.exit()
    page.report(run)
    assert page.shown("#regions") == [["solve×3", "3", "", "600ms", "", "2.00", "600ms", "200ms"]]
    assert page.each(".spread > *", "e.style.width || e.style.left") == ["25%", "50%"]


@pytest.mark.parametrize("command", ["report", "diff"])
def test_hostile_names_stay_text(page, tmp_path, command):
    record = hostile().write(tmp_path / HOSTILE[1])
    page.open(command, *[record] * (1 + (command == "diff")), "--filter", "*")
    assert page.browser.execute_script("return window.hit") is None
    assert len(page.each("script")) == 1 and page.each("img, [onmouseover], [onerror]") == []
    assert set(HOSTILE) <= set(page.each("td"))


def test_control_characters_and_bad_bytes_do_not_reach_the_page(tmp_path):
    path = one_process(("a\x1b[2J\u202eBYTE", {"cpu_ns": MS}, {})).write(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"BYTE", b"\\ud800"))
    text = threadstat("report", path, "--format", "html").stdout
    assert "a?[2J?" in text and "\x1b" not in text and "\u202e" not in text
    text.encode()


def test_it_is_light_or_dark_as_the_reader_likes_and_fits_a_phone(page):
    page.report(phases())
    colours = {}
    for scheme in ("dark", "light"):
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        colours[scheme] = page.each("body", "['backgroundColor', 'color'].map(property => "
                                    "Number(getComputedStyle(e)[property].match(/\\d+/)))")[0]
    assert colours["dark"][0] < 64 < 192 < colours["dark"][1]
    assert colours["light"][1] < 64 < 192 < colours["light"][0]
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 400, "height": 800, "deviceScaleFactor": 1, "mobile": False})
    overflow = page.each("html", "e.scrollWidth - e.clientWidth")
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert overflow == [0]


@pytest.mark.parametrize("shape", [{}, {"name": letters, "processes": 10_000}],
                         ids=["one role", "all different"])
def test_100000_threads_fold_and_lose_nothing(page, shape):
    page.report(crowd(100_000, **shape), "--by", "thread", "--columns", "cpu_ns,minor_faults")
    assert page.path.stat().st_size < 5_000_000
    assert len(page.each("*", "0")) < 50_000
    rest, total = page.shown("#table", "tfoot tr")[:2]
    assert (rest[0], total[0], total[-1]) == ("(99500 more)", "total", "700k")
    assert set(page.rates("cpu_ns")[1:-1]) == {"1.00"}


def test_a_run_without_threads_still_has_a_page(page):
    run = Run()
    run.command({"wall_ns": SECOND, "cpu_ns": 5 * MS}, unmeasured="it is static")
    page.report(run)
    assert "it is static" in page.each("#findings")[0]
    assert page.shown("#table", "tfoot tr") == [["whole command", "5.00ms", "1.00s"]]


def test_diff_shows_gates_changes_and_noise(page, tmp_path):
    for side, ms in (("old", 100), ("new", 150)):
        for repeat in range(3):
            run = one_process(("solver", {"cpu_ns": (ms + repeat) * MS}, {}),
                              (f"only-{side}", {"cpu_ns": MS}, {}), run=f"r{repeat}")
            run.name = f"r{repeat}"
            run.command(series="s", repeat=repeat + 1)
            run.write(tmp_path / side)
    page.open("diff", tmp_path / "old", tmp_path / "new", "--fail-if", "cpu_ns>5%", status=1)
    assert page.each("#gates b") == ["Fail"]
    solver, *others = page.shown("#rows")
    assert solver == ["solver", "", "101ms", "151ms", "50.0ms", "+49.5%", "±2.2%", "higher"]
    assert [row[-1] for row in others] == ["only in new", "only in old"]
    page.click("#rows th", "name")
    assert [row[0] for row in page.shown("#rows")] == ["only-new", "only-old", "solver"]
