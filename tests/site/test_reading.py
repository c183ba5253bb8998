"""Reading a post: following its links, scrolling its tables, stepping through its charts, and finding it."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from tests.site.built import OPEN_FOLDS, hugo, long_table, new_site, serve, write_page

pytestmark = pytest.mark.real(shares="site")

SMALL, PHONE, DESKTOP = 320, 375, 1280
# A cell must show whole, with nothing over its corners. Of anything larger, the start will do.
TARGET_SHOWS = """hash => {
    const target = document.querySelector(hash + ':target');
    if (!target) return false;
    const {left, right, top, bottom} = target.getBoundingClientRect();
    const corners = [[left + 3, top + 3], ...(target.matches('td') ? [[right - 3, bottom - 3]] : [])];
    const marked = target.matches('details') ? target.firstElementChild : target;
    return getComputedStyle(marked).outlineStyle === 'solid'
        && corners.every(([x, y]) => target.contains(document.elementFromPoint(x, y)));
}"""
# Words and numbers that are on two lines, or reach out of their cell.
BROKEN_WORDS = r"""() => [...document.querySelectorAll('th, td')].flatMap(cell => {
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
    const frame = cell.getBoundingClientRect();
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/[a-z]+|[\d.,]*\d|[▲▼?†]/gi)) {
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            const boxes = [...range.getClientRects()].filter(box => box.width);
            const outside = boxes.some(box => box.left < frame.left - 1 || box.right > frame.right + 1);
            if (outside || (boxes.length > 1 && word[0].length <= 16)) broken.push(word[0]);
        }
    }
    return broken;
})"""


def follow(page, link):
    link.click()
    address = link.get_attribute("href")
    # Not wait_for_function, whose polling the content security policy forbids.
    for _ in range(100):
        if page.evaluate(TARGET_SHOWS, address):
            return page.locator(address)
        page.wait_for_timeout(50)
    pytest.fail(f"{address} is hidden or unmarked.")


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("post", ["study", "builds"])
def test_each_link_of_the_tldr_shows_and_marks_its_target(visit, post, width):
    page = visit(f"posts/{post}/", width)
    links = page.locator("#tldr + ul a[href^='#']").all()
    assert len(links) > 3
    for link in links:
        target = follow(page, link)
        if re.search(r"\d", link.inner_text()):
            assert target.evaluate("target => target.tagName") == "TD", link.inner_text()


@pytest.mark.parametrize("post", ["study", "builds"])
def test_a_small_phone_splits_no_word_and_clips_no_digit(visit, post):
    page = visit(f"posts/{post}/", SMALL)
    page.evaluate(OPEN_FOLDS)
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= SMALL


@pytest.mark.parametrize(
    ("path", "touch", "least"), [("", True, 44), ("posts/pg-15-19/", True, 44), ("", False, 24)]
)
def test_navigation_is_large_enough_to_hit(visit, path, touch, least):
    page = visit(path, SMALL, has_touch=touch, is_mobile=touch)
    sizes = page.locator(":is(nav, header, footer, .tags, .retraction, h2) a, summary").evaluate_all(
        """all => all.filter(each => each.checkVisibility())
            .map(each => [each.textContent, each.offsetWidth, each.offsetHeight])"""
    )
    assert len(sizes) > 10
    assert [name for name, *size in sizes if min(size) < least] == []


def test_the_first_key_offers_to_skip_the_header(visit):
    page = visit("")
    skip = page.get_by_role("link", name="Skip to the content")
    expect(skip).not_to_be_in_viewport()
    page.keyboard.press("Tab")
    expect(skip).to_be_in_viewport(ratio=1)
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("main a").first).to_be_focused()


def test_a_chart_is_read_by_keyboard(visit):
    page = visit("posts/study/")
    plot = page.locator(".plot.wide[data-spec*='/point.']")
    tooltip, spoken = page.locator(".tooltip"), page.locator(".spoken")
    plot.locator("..").get_by_role("link").focus()
    page.keyboard.press("Shift+Tab")
    expect(plot).to_be_focused()
    expect(spoken).to_contain_text(re.compile(r"Ratio 0\.80 .*; 1 of \d+\. Arrow keys"), timeout=20_000)
    count = plot.locator(".mark-symbol.role-mark path").count()
    heard = set()
    for number in range(2, count + 1):
        page.keyboard.press("ArrowRight")
        expect(tooltip).to_contain_text(f"{number} of {count}")
        heard.add(spoken.text_content().rpartition(";")[0])
    assert len(heard) == count - 1
    expect(tooltip).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    expect(tooltip).to_be_hidden()
    expect(plot).not_to_be_focused()


def test_a_tooltip_names_the_nearest_of_close_lines(visit):
    page = visit("posts/study/")
    page.evaluate(OPEN_FOLDS)
    plot = page.locator(".plot.wide[data-spec*='/scaling-chart.']").first
    plot.click()
    expect(plot.locator(".vega-embed")).to_be_visible(timeout=20_000)
    marks = (
        plot.locator(".mark-symbol.role-mark")
        .first.locator("path")
        .evaluate_all(
            """marks => marks.map(mark => {
            const {x, y, width, height} = mark.getBoundingClientRect();
            return [x + width / 2, y + height / 2, mark.__data__.datum.variant];
        })"""
        )
    )
    gaps = [min(abs(x - a) + abs(y - b) for a, b, other in marks if other != name) for x, y, name in marks]
    close = [mark for mark, gap in zip(marks, gaps, strict=True) if 0.5 < gap < 8]
    assert close
    for x, y, name in close:
        page.mouse.move(x, y)
        expect(page.locator(".tooltip")).to_contain_text(f"Variant {name}")


def test_the_header_leads_to_the_tags_and_the_home_page_has_a_share_title(visit):
    page = visit("")
    assert page.get_attribute("meta[property='og:title']", "content") == "Benchmark reports"
    page.get_by_role("navigation", name="Site").get_by_role("link", name="Tags").click()
    page.locator(".tags a").first.click()
    expect(page.locator(".posts > li").first).to_be_visible()


def test_the_sitemap_is_xml_and_leaves_out_a_retracted_post(site):
    listed = [
        each.text for each in ElementTree.parse(site / "public/reports/sitemap.xml").iterfind("*/{*}loc")
    ]
    assert "https://example.org/reports/posts/study/" in listed
    assert "https://example.org/reports/posts/pg-15-19/" not in listed


def test_a_build_without_the_sites_address_warns_once_and_says_the_fix(tmp_path):
    def warnings(*arguments):
        built = subprocess.run(["hugo", "build", *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert built.returncode == 0, built.stderr
        return re.findall("WARN.*", built.stdout + built.stderr)

    config = new_site(tmp_path) / "hugo.toml"
    (warning,) = warnings()
    assert "set baseURL" in warning
    assert warnings("--baseURL", "https://example.org/") == []
    config.write_text('ignoreLogs = ["no-base-url"]\n' + config.read_text())
    assert warnings() == []


class TestPagesWrittenByHand:
    """The theme's side of the front matter and of cells.json, with tables larger than any screen."""

    @pytest.fixture(scope="class")
    @staticmethod
    def address(tmp_path_factory):
        site = new_site(tmp_path_factory.mktemp("by-hand"))
        folded = "".join(
            f"> {line}\n" for line in (long_table(24) + '{.ratios .terse cells="0"}').splitlines()
        )
        post = write_page(
            site,
            "posts/compilers",
            "PostgreSQL 16 doesn't lose.",
            "## tl;dr {#tldr}\n\n- [23% less](#far), [1 more](#near), and [the rest](#rest).\n\n"
            f"> [!NOTE]- Wide\n>\n{folded}\n## Rest\n\n{long_table(1)}{{#narrow}}\n",
            keywords=["PostgreSQL 16.4", "gcc 14.3.0"],
            tldr=["PostgreSQL 16 doesn't lose.", "Point queries gain, and range scans don’t."],
            subjects=["compiler"],
            engines=["postgres"],
            losses="It is slower on 4 of 10 tests.",
            headline="Mind <the> gap",
            glance={
                "caption": "Throughput",
                "marks": [
                    {"label": "gcc", "figure": "−40%", "remark": "on insert", "verdict": "worse"},
                    {
                        "label": "cc",
                        "figure": "−4%",
                        "remark": "on <a_b>",
                        "verdict": "worse",
                        "beside": "+28% in all",
                    },
                ],
            },
        )
        far = {"value": "0.77", "detail": "<0.79", "verdict": "worse", "quoted": "23% <less> (21–25%)"}
        cells = {
            "40.20": far | {"id": "far"},
            "50.1": {"id": "near"},
            "0.1": {"value": "2", "pastPeak": True},
        }
        (post / "cells.json").write_text(json.dumps([cells]))
        write_page(site, "series/releases", "It gains.", keywords=["PostgreSQL 14.2", "PostgreSQL 17.10"])
        releases = (
            "| Test | 5.7 (queries/s) | 8.0 | 8.4 | 9 |\n|:--|--:|--:|--:|--:|\n"
            f"| random-points_range=100 | 24,003 |{' 0.76 |' * 3}\n"
            '{.ratios cells="0"}'
        )
        tuning = write_page(
            site, "series/tuning", "Vacuum matters.", releases, engines=["postgres"], byline=["1 run"]
        )
        loss = {"value": "0.76", "detail": "0.745–0.784", "verdict": "worse"}
        (tuning / "cells.json").write_text(json.dumps([dict.fromkeys(("0.2", "0.3", "0.4"), loss)]))
        hugo(site)
        with serve(site / "public") as origin:
            yield f"{origin}/"

    @pytest.mark.parametrize(("width", "scheme"), [(SMALL, "dark"), (DESKTOP, "light")])
    def test_a_link_finds_its_cell_in_a_fold_every_time(self, visit, width, scheme):
        page = visit("posts/compilers/", width, color_scheme=scheme)
        far, near, rest = page.locator("#tldr + ul a").all()
        for _ in range(2):
            cell = follow(page, far)
            expect(cell).to_have_text("0.77 ▼ <0.79 23% <less> (21–25%)", use_inner_text=True)
            page.evaluate("document.querySelector('.scroll').scrollLeft = 1e4")
            page.evaluate("document.querySelector('details').open = false")
        expect(follow(page, near)).to_have_text("1.00")
        expect(cell.locator(".quoted")).to_be_hidden()
        expect(cell).to_have_attribute("title", "<0.79")
        expect(page.locator("td.past-peak")).to_have_text("† 2")
        follow(page, rest)
        assert page.evaluate(BROKEN_WORDS) == []
        assert visit("posts/compilers/#far", width).evaluate(TARGET_SHOWS, "#far")

    @pytest.mark.parametrize("table", [".terse", "#narrow"])
    def test_a_long_table_keeps_its_header_in_view(self, visit, table):
        page = visit("posts/compilers/", PHONE)
        page.evaluate(OPEN_FOLDS)
        page.locator(f"{table} tbody tr").nth(30).evaluate("row => row.scrollIntoView()")
        expect(page.locator(f"{table} thead th").nth(1)).to_be_in_viewport(ratio=0.9)
        assert page.evaluate("document.elementFromPoint(30, 9).closest('th').scope") == "col"
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE

    def test_a_small_phone_shows_a_base_and_three_variants_whole(self, visit):
        page = visit("series/tuning/", SMALL)
        expect(page.locator("td").last).to_be_in_viewport(ratio=1)
        assert page.evaluate(BROKEN_WORDS) == []

    def test_a_table_that_cannot_fit_says_that_it_scrolls(self, visit):
        page = visit("posts/compilers/", SMALL)
        page.evaluate(OPEN_FOLDS)
        expect(page.locator(".terse")).to_contain_class("scrolls")
        signs = "tables => tables.map(table => getComputedStyle(table, '::before').content)"
        wide, narrow = page.locator(".table").evaluate_all(signs)
        assert ("Scroll sideways" in wide, narrow) == (True, "none")

    def test_a_list_gives_the_answer_then_the_losses_then_the_authors_words(self, visit):
        page = visit("", SMALL)
        assert page.locator(".posts > li > p:not(.byline)").all_inner_texts() == [
            "PostgreSQL 16 doesn't lose.",
            "It is slower on 4 of 10 tests.",
            "The author’s headline: Mind <the> gap",
        ]
        expect(page.locator(".glance dd")).to_have_text(["−40% ▼ on insert", "−4% ▼ on <a_b>", "+28% in all"])
        expect(page.locator(".beside")).to_have_css(
            "color", page.evaluate("getComputedStyle(document.body).color")
        )
        expect(page.locator(".posts .tags a").first).to_have_text("subject compiler")
        assert page.evaluate("document.documentElement.scrollWidth") <= SMALL
        feed = ElementTree.fromstring(page.request.get(page.url + "index.xml").body())
        assert feed.findtext("*/item/description").endswith("range scans don’t.</li></ul>")

    def test_search_knows_releases_phrases_and_curly_quotes(self, visit):
        page = visit("search/")
        for query, titles in {
            "PostgreSQL 17": ["releases"],
            "postgresql 16 gcc 14": ["compilers"],
            "postgresql 14": ["releases"],
            "postgresql vacuum": ["tuning"],
            "queries point": ["compilers"],
            '"queries point"': [],
            "doesn’t": ["compilers"],
            "postgres 17": ["releases"],
            "postgresql 1": [],
            "“range scans\" don't": ["compilers"],
        }.items():
            page.fill("#query", query)
            expect(page.locator("#results h2"), query).to_have_text(titles)
        expect(page.locator("#results p:not(.byline)")).to_have_text(
            ["PostgreSQL 16 doesn't lose.", "Point queries gain, and range scans don’t."]
        )
