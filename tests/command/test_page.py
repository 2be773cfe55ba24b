"""The pages of `report` and `diff`, as Chromium shows them."""

import pytest

from harness import measure, program
from page_records import mpi_ranks
from pages import NEEDS_BROWSER, browser_fixture, one_process, page_fixture  # noqa: F401
from records import MS, SECOND, Run, threadstat
from timed_records import HOSTILE, crowd, hostile, letters, phases

pytestmark = NEEDS_BROWSER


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
    assert page.each("[data-column=cpu_ns] .gap", "e.x.baseVal.value") == [825]


def test_the_table_sorts_by_value_and_finds_rows(page):
    page.report(one_process(("a", {"cpu_ns": 900 * MS, "minor_faults": None}, {}),
                            ("c", {"cpu_ns": 2 * SECOND, "minor_faults": 9}, {}),
                            ("b", {"cpu_ns": 30_000, "minor_faults": 200_000}, {})))

    def after_click(heading):
        page.click("#table th", heading)
        return "".join(row[0] for row in page.shown("#table"))

    assert [after_click(h) for h in ("cpu", "cpu", "name", "faults", "faults")] == [
        "bac", "cab", "abc", "bca", "cba"]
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
    assert page.shown("#regions") == [
        ["solve ×3", "3", "400ms", "", "600ms", "", "2.00", "600ms", "200ms"]]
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


def test_it_is_light_or_dark_as_the_reader_likes(page):
    page.report(phases())
    colours = {}
    for scheme in ("dark", "light"):
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        colours[scheme] = page.each("body", "['backgroundColor', 'color'].map(property => "
                                    "Number(getComputedStyle(e)[property].match(/\\d+/)))")[0]
    assert colours["dark"][0] < 64 < 192 < colours["dark"][1]
    assert colours["light"][1] < 64 < 192 < colours["light"][0]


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


def test_compare_shows_its_headline_and_scaling(page):
    page.open("compare", "-r2", "-o", "none", "true", "echo", "pwd")
    assert len(page.each(".headline")) == 2
    assert page.each(".sides code") == ["true", "echo", "true", "pwd"]
    assert len(page.shown("#rows")) == len(page.shown("#rows-2")) == 1
    page.open("compare", "-r2", "-o", "none", "--vary", "N=1,2", "true")
    first, second = page.shown(".scaling")
    assert (first[0], first[3], first[-1], second[0]) == ("1", "1.00", "100.0%", "2")


def test_each_role_has_a_stacked_bar_of_its_states(page):
    kinds = "blocked_ns", "wait_mutex_ns", "wait_socket_ns", "wait_other_ns"
    run = one_process(("db", {"cpu_ns": 150 * MS, "run_queue_ns": 50 * MS, "blocked_ns": 800 * MS},
                       {"tid": 11}), events=[{"name": name, "source": "os"} for name in kinds])
    run.side_line("waits", 10, 11, polls={"wait_mutex_ns": 70, "wait_socket_ns": 10})
    page.report(run)
    parts = page.each("#states .stack i", "[e.title, e.offsetWidth / e.parentNode.offsetWidth, "
                      "getComputedStyle(e).backgroundColor]")
    titles, widths, colours = zip(*parts)
    assert titles == ("running: 15.0%", "queued: 5.0%", "mutex: ~70.0%", "socket: ~10.0%")
    assert widths == pytest.approx([0.15, 0.05, 0.7, 0.1], abs=0.005)
    assert page.each("#states .swatch", "getComputedStyle(e).backgroundColor") == list(colours)
    assert len(set(colours)) == 4
    assert page.shown("#states") == [["db", "", "mutex ~70.0%, running 15.0%, socket ~10.0%"]]


def test_each_busy_role_lists_its_functions(page):
    run = one_process(("solver", {"cpu_ns": 400 * MS}, {"tid": 11}),
                      ("writer", {"cpu_ns": 100 * MS}, {"tid": 12}))
    for tid, functions in (11, {"solve": 300, "exp": 100}), (12, {"deflate": 100}):
        run.side_line("profile", 10, tid, event="cpu_ns", functions=[
            {"name": name, "library": "app", "samples": ms, "count": ms * MS}
            for name, ms in functions.items()])
    page.report(run)
    assert page.each("#functions figcaption") == ["solver", "writer"]
    assert page.shown("#functions") == [["solve app", "", "~300ms", "~75.0%"],
                                        ["exp app", "", "~100ms", "~25.0%"],
                                        ["deflate app", "", "~100ms", "~100.0%"]]


def test_each_rank_shows_compute_against_mpi(page):
    page.report(mpi_ranks([900, 100]))
    assert page.shown("#mpi") == [["rank 0", "", "900ms", "100ms", "10.0%"],
                                  ["rank 1", "", "100ms", "900ms", "90.0%"]]
    assert page.each("#mpi .stack i", "e.style.width") == ["90%", "10%", "10%", "90%"]
    assert dict(page.shown("#mpi", ".facts div"))["load balance"] == "55.6%"


def test_one_late_rank_stands_out_among_10000(page):
    page.report(mpi_ranks([900 if rank == 7123 else 300 for rank in range(10_000)]))
    columns = page.each("#mpi .compute-most:is(rect)",
                        "[e.getBoundingClientRect().height, e.parentNode.textContent]")
    (height, title), (next_height, _) = sorted(columns, reverse=True)[:2]
    assert height == pytest.approx(3 * next_height, rel=0.01) and title.endswith("(rank 7123)")
    rows = page.shown("#mpi")
    assert rows[0][0] == "rank 7123" and len(rows) < 10 and len(columns) <= 150


def test_a_filter_on_a_region_leaves_out_the_charts(page):
    run = Run()
    counts = {"wall_ns": MS, "cpu_ns": MS}
    run.process().region("solve", 10, counts).main(counts).exit()
    page.report(run, "--filter", "region=solve")
    assert page.shown("#regions") and not page.each("#time, #lifetimes")
