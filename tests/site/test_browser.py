import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from tests.site import awkward
from tests.site.built import OPEN_FOLDS

from benchreport.analysis import analyse
from benchreport.report.topics import tldr

pytestmark = pytest.mark.real(shares="site")

PHONE, DESKTOP = 375, 1280
MARKS = ".mark-symbol.role-mark path, .mark-rect.role-mark path[fill^=rgba]"
MEASURE_CHARTS = """marks => [...document.querySelectorAll('figure.chart')].map(figure => {
    const shown = [...figure.querySelectorAll('svg')].filter(svg => svg.checkVisibility());
    const frame = shown[0].getBoundingClientRect();
    const texts = [...shown[0].querySelectorAll('text')].filter(text => text.textContent.trim());
    const outside = ({left, right, top, bottom}) =>
        Math.max(frame.left - left, right - frame.right, frame.top - top, bottom - frame.bottom) > 3;
    return {
        shown: shown.length,
        marks: [...shown[0].querySelectorAll(marks)].filter(mark => mark.getBBox().width).length,
        scale: frame.width / shown[0].viewBox.baseVal.width,
        clipped: texts.filter(text => outside(text.getBoundingClientRect()) || text.textContent.endsWith('…'))
            .map(text => text.textContent),
        inks: [...new Set(texts.map(text => getComputedStyle(text).fill))],
    };
})"""


@pytest.mark.parametrize(("width", "scheme"), [(PHONE, "light"), (PHONE, "dark"), (DESKTOP, "dark")])
@pytest.mark.parametrize("post", ["study", "builds", "awkward"])
def test_charts_are_drawn_whole_and_the_page_fits(visit, post, width, scheme):
    page = visit(f"posts/{post}/", width, color_scheme=scheme, java_script_enabled=False)
    page.evaluate(OPEN_FOLDS)
    ink = page.evaluate("getComputedStyle(document.body).color")
    assert (int(re.search(r"\d+", ink)[0]) > 128) == (scheme == "dark")
    charts = page.evaluate(MEASURE_CHARTS, MARKS)
    assert len(charts) >= 3
    for chart in charts:
        assert chart["shown"] == 1
        assert chart["marks"] >= 2
        assert chart["scale"] > 0.9
        assert chart["clipped"] == []
        assert chart["inks"] == [ink]
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(
    ("path", "scheme"),
    [
        ("", "light"),
        ("search/?q=slower", "dark"),
        ("series/postgresql-on-cached-sysbench/", "dark"),
        ("posts/pg-15-19/", "light"),
        ("posts/study/", "light"),
        ("posts/study/", "dark"),
        ("posts/builds/", "dark"),
        ("posts/failed/", "light"),
        ("posts/failed/", "dark"),
    ],
)
def test_axe_finds_nothing_serious(visit, path, scheme):
    page = visit(path, PHONE, color_scheme=scheme)
    page.evaluate(OPEN_FOLDS)
    violations = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    assert [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] != "minor"] == []


def point_at_first_mark(page, plot):
    mark = plot.locator(MARKS).first
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize(
    ("post", "chart", "expected"),
    [
        ("study", "point", r"Test point-query\.pre, 1 thread.*Variant 8\.0.*Ratio 0\.80 \(0\.7\d+–0\.8\d+\)"),
        ("study", "scaling-chart", r"Variant \d\.\d.*Threads 1.*Result [\d,]+ queries/s"),
        ("builds", "point", r"Variant gcc_Os.*Verdict worse"),
        ("awkward", "tests", re.escape(awkward.VARIANTS[1]).replace("/", r"\/")),
    ],
)
def test_pointing_at_a_mark_loads_vega_and_shows_a_tooltip(visit, post, chart, expected):
    page = visit(f"posts/{post}/")
    page.evaluate(OPEN_FOLDS)
    loaded = "performance.getEntriesByType('resource').filter(entry => entry.name.includes('vega')).length"
    assert page.evaluate(loaded) == 0
    plot = page.locator(".plot.wide" + ("" if post == "awkward" else f"[data-spec*='/{chart}.']")).first
    before = plot.bounding_box()["height"], plot.locator(MARKS).count()
    page.mouse.move(*point_at_first_mark(page, plot))
    expect(page.locator(".tooltip")).to_contain_text(re.compile(expected), timeout=20_000)
    expect(page.locator(".tooltip")).to_be_visible()
    assert page.evaluate(loaded) == 1
    assert (plot.bounding_box()["height"], plot.locator(MARKS).count()) == pytest.approx(before, abs=2)
    page.mouse.move(0, 0)
    expect(page.locator(".tooltip")).to_be_hidden()


def test_tapping_a_mark_shows_its_tooltip_within_the_screen(visit):
    page = visit("posts/study/", PHONE, has_touch=True, is_mobile=True)
    tooltip = page.locator(".tooltip")
    for _ in ("loads Vega", "finds it loaded"):
        page.touchscreen.tap(*point_at_first_mark(page, page.locator(".plot.narrow").first))
        expect(tooltip).to_be_visible(timeout=20_000)
        box = tooltip.bounding_box()
        assert 0 <= box["x"] <= PHONE - box["width"]
        page.touchscreen.tap(2, 2)
        expect(tooltip).to_be_hidden()


def test_a_wide_table_shows_its_intervals_by_keyboard_with_no_script(visit):
    page = visit("posts/builds/", java_script_enabled=False)
    table = page.locator(".terse").first
    expect(table.locator("small").first).to_be_hidden()
    table.locator("input").press("Space")
    expect(table.locator("small").first).to_be_visible()


def test_a_verdict_has_a_symbol_a_name_and_a_colour(visit):
    cell = visit("posts/study/").locator("#point-table td.worse").first
    expect(cell).to_have_text(re.compile(r"0\.80 ▼ 0\.7\d+–0\.8\d+"))
    expect(cell.get_by_role("img", name="worse")).to_be_visible()


def test_notes_follow_the_tldr_and_take_no_anchor_of_the_post(visit):
    page = visit("posts/study/")
    expect(page.locator("#tldr + ul + .notes")).to_contain_text("The author wrote this about --threads.")
    expect(page.locator(".notes #setup")).to_have_count(0)


def test_users_text_arrives_as_typed_and_does_nothing(visit):
    page = visit("posts/awkward/")

    def texts(selector):
        return page.locator(selector).all_text_contents()

    assert texts("h1") == [awkward.TITLE]
    assert page.title().startswith(awkward.TITLE)
    assert awkward.TEXTS[6] in texts(".byline")[0]
    assert texts("#tldr + ul li") == [sentence.text for sentence in tldr(analyse(awkward.awkward()))]
    assert texts("figcaption span")[0].startswith(f"{awkward.TEXTS[4]}, 1 thread")
    for selector in ("tbody th", "td", "#warnings + ul > li", ".box p"):
        assert set(awkward.TEXTS) - {text.strip() for text in texts(selector)} == set(), selector
    assert set(awkward.VARIANTS) <= set(texts("thead th"))
    assert f"{awkward.TEXTS[8]}, 1 thread" in texts("h3")
    assert f"{awkward.TEXTS[4]}, 2 threads" in texts("h3")
    assert awkward.LOG + "\n" in texts("pre")
    for layout in ("wide", "narrow"):
        drawn = "".join("".join(texts(f".plot.{layout} text")).split())
        assert [text for text in awkward.TEXTS if "".join(text.split()) not in drawn] == []
    assert texts("main :is(script, img, del, a[href*='example.org'], a[href^='/'])") == ["subject regression"]
    assert page.evaluate("window.ran") is None
    assert awkward.TITLE in visit("").locator(".posts h2").all_text_contents()
