"""The pages can be read, searched and sorted: on a desk, on a phone and on paper."""

import pytest

from page_records import FLAGS, build
from pages import NEEDS_BROWSER, browser_fixture, one_process, page_fixture  # noqa: F401
from records import MS, SECOND, Run
from timed_records import crowd, letters, phases

pytestmark = NEEDS_BROWSER

METHOD = ("simulation::solver::ConjugateGradient<double, std::vector<double, "
          "std::allocator<double> > >::iterate(int, std::vector<double> const&)")

# Whether some of an element's own text lies outside its box, or outside a box that clips it.
IS_CUT = """(() => {
  const text = [...e.childNodes].find(node => node.nodeType == 3 && node.data.trim());
  if (!text || !e.checkVisibility()) return false;
  const range = document.createRange();
  range.selectNode(text);
  const right = range.getBoundingClientRect().right;
  for (let box = e; box != document.body; box = box.parentNode) {
    const style = getComputedStyle(box);
    if (style.overflowX == 'auto') return false;
    if (style.display != 'inline' && right > box.getBoundingClientRect().right + 1.5)
      return text.data;
  }
  return false;
})()"""
BOX = "(({left, right, top, bottom}) => ({left, right, top, bottom}))(e.getBoundingClientRect())"


def solver(ranks=12, slowdown=1):
    run = Run(f"r{slowdown}")
    for rank in range(ranks):
        process = run.process(pid=10 + rank, rank=rank)
        counts = {"wall_ns": SECOND, "cpu_ns": slowdown * (rank + 1) * 12_345_678,
                  "minor_faults": 1234 * rank}
        for line in 6, 8:
            process.region(f"{METHOD} (cg.cpp:{line})", 77 + rank, counts, kind="openmp",
                           wait={"wall_ns": MS})
        process.thread("a thread with a rather long name", counts, tid=77 + rank)
        process.main(counts).exit()
    return run


def open_diff(page, old, new, *options):
    page.open("diff", old.write(page.path.parent / "old"), new.write(page.path.parent / "new"),
              *options)


def cut_texts(page):
    return [text for text in page.each("section *:not(svg *, .ruler *)", IS_CUT) if text]


def search(page, words):
    box, = page.find(".search")
    box.clear()
    box.send_keys(words)
    return page.each(".finder output")[0]


@pytest.mark.parametrize("pixels, media", [(1440, "screen"), (390, "screen"), (700, "print")])
@pytest.mark.parametrize("command", ["report", "diff"])
def test_no_text_is_cut(page, command, pixels, media):
    with page.width(pixels, media):
        if command == "report":
            page.report(solver(), "--by", "region")
        else:
            open_diff(page, solver(), solver(slowdown=2))
        assert cut_texts(page) == []
        assert page.each("html", "e.scrollWidth - e.clientWidth") == [0]
        assert sorted(row[0].removesuffix(" ×12") for row in page.shown("#regions")) == [
            f"{METHOD} (cg.cpp:{line})" for line in (6, 8)]


def test_an_endless_name_keeps_both_its_ends(page):
    run = Run()
    counts = {"cpu_ns": MS}
    run.process().region("start" + "é" * 900 + "end", 10, counts).main(counts).exit()
    page.report(run)
    name = page.shown("#regions")[0][0]
    assert name.startswith("starté") and name.endswith("éend") and len(name) < 700


def test_commands_that_are_alike_show_what_differs_and_open_whole(page):
    page.report(build(), "--by", "process", "--top", "3")
    assert page.each("#table .panel summary", "e.checkVisibility() && e.textContent")[:3] == [
        f"cc1 … src/file{number}.c …" for number in (29, 28, 27)]
    whole = " ".join(["cc1", *FLAGS, "src/file29.c", *FLAGS])
    assert page.each("#table details")[0].endswith(whole)


def test_on_a_phone_labels_stand_above_their_bands(page):
    with page.width(390):
        page.report(phases())
        assert len(page.each(".lane")) == 2
        for label, band in zip(page.each(".lane > span", BOX), page.each(".lane .plot", BOX),
                               strict=True):
            assert label["bottom"] <= band["top"] and band["right"] - band["left"] > 340


def test_on_a_phone_a_name_stays_in_view_with_its_figures(page):
    with page.width(390):
        page.report(solver())
        assert all(cell["right"] <= 390 for cell in page.each("#ranks td", BOX))
        page.report(solver(ranks=40))
        for table in "#ranks", "#table":
            page.each(f"{table} .scroll", "e.scrollLeft = 10000")
            names = page.each(f"{table} tbody tr > :first-child", f"e.checkVisibility() && {BOX}")
            assert any(page.each(f"{table} .scroll", "e.scrollLeft"))
            assert all(0 <= name["left"] < 20 for name in names if name)
        open_diff(page, solver(), solver(slowdown=2))
        assert all(0 <= cell["left"] <= cell["right"] <= 390 for cell in page.each("td", BOX))
        assert page.each("#regions data", "e.checkVisibility() && e.textContent").count("0.0%") == 2


def test_printing_keeps_every_column_under_its_heading(page):
    events = [f"event_{letters(number)}" for number in range(30)]
    run = one_process(("a", {"cpu_ns": MS} | dict.fromkeys(events, 123_456), {}), events=events)
    with page.width(700, "print"):
        page.report(run)
        headings, cells = (page.each(f"#table {part}", BOX) for part in ("th", "tbody td"))
    assert len(cells) > 30 and all(cell["right"] <= 700 for cell in cells)
    assert [cell["right"] for cell in cells] == [heading["right"] for heading in headings]


def test_a_folded_table_says_what_sorting_and_search_cannot_see(page):
    page.report(crowd(600), "--by", "thread")
    note, = page.each("#table .folded")
    assert "500 of 600" in note and "--top all" in note
    assert search(page, "worker-599") == "No row matches, of those that this page holds."
    page.report(crowd(600), "--by", "thread", "--top", "all")
    assert not page.each(".folded") and search(page, "worker-599") == "1 row matches."
    open_diff(page, crowd(150, name=letters), crowd(150, name=letters))
    assert "100 of 150" in page.each("#rows .folded")[0]


def test_a_builds_pictures_name_files_and_leave_out_wrappers(page):
    page.report(build())
    assert [row[0] for row in page.shown("#bars figure:last-child")][:2] == [
        "cc1 src/file29.c", "cc1 src/file28.c"]
    lanes = page.shown("#lifetimes", ".lane")
    assert [lane[0] for lane in lanes] == [
        "make 2", *[f"cc1 src/file{number}.c" for number in range(30)], "60 more"]
    assert page.each("#lifetimes .panel:first-of-type .lane > span",
                     "e.style.getPropertyValue('--depth')")[:3] == ["0", "1", "1"]
    page.report(build(files=2))
    assert len(page.shown("#lifetimes", ".lane")) == 7


def test_search_takes_words_in_any_order_and_points_to_other_tabs(page):
    page.report(build())
    assert search(page, "nothing") == "No row matches."
    assert search(page, " FILE7.c  cc1") == "No row matches.1 in processes"
    page.find(".finder button")[0].click()
    assert [row[0] for row in page.shown("#table")] == ["cc1"]
    assert page.each(".finder output") == ["1 row matches."]


def test_search_keeps_a_match_under_its_group(page):
    page.report(solver(ranks=2), "--by", "rank,name")
    search(page, "rather")
    assert [row[0][:8] for row in page.shown("#table")] == ["1", "a thread", "0", "a thread"]
    assert not page.each("#table .grouped th button")


def test_the_page_of_diff_can_be_searched(page):
    open_diff(page, solver(), solver(slowdown=2))
    assert search(page, "iterate cpp:8") == "1 row matches."
    assert not page.shown("#rows") and len(page.shown("#regions")) == 1 and page.shown("#total")


def test_search_is_in_step_after_back(page):
    page.report(build(), "--by", "program")
    search(page, "cc1")
    page.browser.get("about:blank")
    page.browser.back()
    assert page.each(".search", "e.value") == ["cc1"]
    assert [row[0] for row in page.shown("#table")] == ["cc1"]


@pytest.mark.parametrize("options, arrow", [
    ([], ["cpu", "descending"]),
    (["--sort", "faults", "--reverse"], ["faults", "ascending"]),
    (["--sort", "name"], ["name", "ascending"]),
])
def test_the_sorted_column_has_its_arrow_from_the_start(page, options, arrow):
    page.report(solver(), *options)
    arrows = page.each("[aria-sort]", "e.checkVisibility() && [e.textContent, e.ariaSort]")
    assert list(filter(None, arrows)) == [arrow]


def tap(page, selector, share=0.5):
    page.each(selector, "e.scrollIntoView({block: 'center'})")
    box = page.each(selector, BOX)[-1]
    point = {"x": box["left"] + share * (box["right"] - box["left"]),
             "y": (box["top"] + box["bottom"]) / 2}
    for kind, points in ("touchStart", [point]), ("touchEnd", []):
        page.browser.execute_cdp_cmd("Input.dispatchTouchEvent",
                                     {"type": kind, "touchPoints": points})


def test_a_tap_gives_a_reading_that_stays(page):
    with page.width(390):
        page.report(phases())
        tap(page, "[data-column=cpu_ns] .plot", share=0.8)
        assert page.each("[data-column=cpu_ns] output") == ["0.500 cores"]
        tap(page, ".facts [data-of=elapsed] data")
        assert page.each("[data-column=cpu_ns] output") == ["6.00s"]
        assert page.each(".tip") == ["10,000,000,000 ns"]


def test_hovering_gives_the_exact_value_with_its_unit(page):
    page.report(one_process(("a", {"cpu_ns": 1_234_567, "minor_faults": 2**60 + 1}, {}),
                            ("b", {"cpu_ns": 3 * 1_234_567, "minor_faults": 0}, {})))
    titles = page.each("data", "(e.dispatchEvent(new Event('pointerover', {bubbles: true})), "
                       "e.title)")
    assert {"1,234,567 ns", "25%", "1,152,921,504,606,846,977 faults", "2 threads"} <= set(titles)
    assert not [title for title in titles if title[-1].isdigit()]
