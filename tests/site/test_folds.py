"""Sections that are folds, and the flame graphs that are loaded when theirs opens."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from tests.report.profiles import profiled
from tests.site.built import hugo, long_table, new_site, serve, write_page

from benchreport.analysis import analyse
from benchreport.report import markdown as md
from benchreport.report.charts.flames import Flames
from benchreport.report.topics.why.findings import find_causes

pytestmark = pytest.mark.real(shares="site")

LONG = "std::__detail::_Map_base<" + "std::pair<unsigned long const, row_t>, " * 12 + ">::at"
DEPTH = 45
UNCOVERED = """() => {
    const {left, top, bottom} = document.activeElement.querySelector('rect').getBoundingClientRect();
    return [top + 2, bottom - 2]
        .every(y => document.activeElement.contains(document.elementFromPoint(left + 2, y)));
}"""


def deep_graph():
    """Higher than the screen. Each frame has a good share of its own, so none is folded into its caller."""
    callers = ("backend", LONG, *(f"level_{number}" for number in range(DEPTH)))
    before = {callers[:depth]: 1 for depth in range(2, len(callers) + 1)}
    before[callers[:2]] = 3
    stacks = {stack: 20 * 0.95 ** len(stack) * weight for stack, weight in before.items()}
    run = profiled(stacks, {stack: 1.5 * time for stack, time in stacks.items()}, rounds=6)
    return Flames(find_causes(analyse(run))[0].found).svg()


def section(title, anchor, *blocks):
    return f"{md.fold(title, *blocks)}\n{{#{anchor} .section}}"


@pytest.fixture(scope="module")
def address(site, tmp_path_factory):
    folder = new_site(tmp_path_factory.mktemp("folds"))
    graphs = [f"![CPU](profiles/{name}.flames.svg)" for name in ("first", "second", "third", "folded")]
    blocks = [
        "See [the listing](#inner).\n\n{{< notes >}}",
        section("Profiles", "profiles", graphs[3]),
        *graphs[:3],
        section(
            "Setup",
            "setup",
            md.heading(3, "Variants", "variants"),
            "![Ratios](charts/point.svg)",
            long_table(12) + "{.ratios .broad}",
            md.fold("The experiment", md.heading(4, "Its text", "inner"), '{{< file "experiment.toml" >}}'),
            md.aside("The last block has attributes of its own."),
        ),
    ]
    post = write_page(folder, "posts/folds", "Folded.", md.join(blocks), retracted="2026-02-01T00:00:00Z")
    shutil.copytree(site / "content/posts/study/charts", post / "charts")
    (post / "experiment.toml").write_text("a = 1\n\n> b\n")
    (post / "notes.md").write_text("## Setup\n")
    (post / "profiles").mkdir()
    graph = deep_graph()
    for name in ("first", "second", "third", "folded"):
        (post / f"profiles/{name}.flames.svg").write_text(graph)
    hugo(folder, "--baseURL", "https://example.org/reports/", "--destination", "public/reports")
    with serve(folder / "public") as origin:
        yield f"{origin}/reports/"


def test_a_folded_section_is_a_heading_that_a_link_into_it_opens(visit):
    page = visit("posts/folds/", 320)
    setup = page.locator("#setup")
    heading = setup.get_by_role("heading", level=2, name="Setup")
    expect(heading).to_have_css(
        "font-size", page.locator(".notes h2").evaluate("h => getComputedStyle(h).fontSize")
    )
    expect(page.locator("#variants")).to_be_hidden()
    page.get_by_role("link", name="the listing").click()
    expect(setup.locator("pre")).to_be_in_viewport()
    assert setup.locator("pre").text_content() == "a = 1\n\n> b\n"
    for part in ("#variants", ".plot.narrow svg", ".broad table", "> .aside"):
        expect(setup.locator(part)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert Axe().run(page, context="#setup > summary").violations_count == 0


def test_folds_open_for_printing_and_close_again(visit):
    page = visit("posts/folds/")
    page.evaluate(
        """addEventListener('beforeprint', () =>
            window.shut = document.querySelectorAll('details:not([open])').length)"""
    )
    page.pdf(page_ranges="1")
    assert page.evaluate("window.shut") == 0
    expect(page.locator("details[open]")).to_have_count(0)


def test_without_a_script_later_graphs_are_pictures_and_folds_still_print(visit):
    page = visit("posts/folds/", java_script_enabled=False)
    kinds = page.locator(".graph > *").evaluate_all("all => all.map(each => each.tagName)")
    assert kinds == ["A", "svg", "svg", "A"]
    picture = page.locator("#profiles img")
    expect(picture).to_be_hidden()
    page.emulate_media(media="print")
    assert picture.evaluate("picture => picture.checkVisibility() && picture.naturalHeight") > 800
    assert picture.bounding_box()["height"] == page.locator(".graph > svg").first.bounding_box()["height"]


def test_a_graph_is_loaded_when_its_fold_opens_and_works_like_the_first(visit):
    page = visit("posts/folds/", 320, color_scheme="dark", has_touch=True)
    expect(page.get_by_role("tree")).to_have_count(3)
    assert page.evaluate("performance.getEntriesByType('resource').filter(e => /folded/.test(e.name))") == []
    late = page.locator("#profiles")
    late.locator("summary").press("Enter")
    ink = page.evaluate("getComputedStyle(document.body).color")
    expect(late.locator("text").first).to_have_css("fill", ink)

    late.get_by_label("Find a function").fill("_Map_base")
    page.keyboard.press("Enter")
    times = late.locator(".times")
    expect(times).to_contain_text("µs in 16 → ")
    expect(times).to_be_in_viewport(ratio=1)
    assert late.locator(".controls").bounding_box()["height"] < 150

    late.get_by_label("Find a function").fill(f"level_{DEPTH - 5}")
    page.keyboard.press("Enter")
    expect(late.locator("[aria-level='2']")).not_to_be_in_viewport()
    while page.evaluate("document.activeElement.ariaLevel") != "1":
        page.keyboard.press("ArrowUp")
        assert page.evaluate(UNCOVERED)
    late.get_by_role("button", name="Zoom out").focus()
    page.evaluate("scrollBy(0, 40)")
    page.keyboard.press("Tab")
    assert page.evaluate(UNCOVERED)
