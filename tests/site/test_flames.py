import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from tests.site.conftest import HOSTILE

pytestmark = pytest.mark.real(shares="site")


def frame(page, name):
    return page.locator(".flames .graph > svg > svg").filter(has=page.locator(f'text:text-is("{name}")'))


def share(page, name):
    width = "element => element.querySelector('rect').getBoundingClientRect().width"
    return frame(page, name).evaluate(width) / frame(page, "all").evaluate(width)


@pytest.mark.parametrize(("width", "scheme"), [(375, "dark"), (1280, "light")])
def test_the_graph_reads_without_a_script_and_symbols_stay_text(visit, width, scheme):
    page = visit("posts/profiled/", width, color_scheme=scheme, java_script_enabled=False)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert HOSTILE in page.locator(".flames text").all_text_contents()
    assert HOSTILE in page.locator("#tldr + ul").inner_text()
    ink = frame(page, "all").locator("text").evaluate("text => getComputedStyle(text).fill")
    assert ink == page.evaluate("getComputedStyle(document.body).color")
    assert page.locator(".flames .gone text").all_text_contents() == ["retired"]


def test_it_zooms_and_searches_by_mouse_and_by_keyboard(visit):
    page = visit("posts/profiled/")
    narrow = share(page, "step_1")
    assert 0.05 < narrow < 0.2
    frame(page, "step_1").locator("rect").click(position={"x": 2, "y": 2})
    assert share(page, "step_1") == pytest.approx(1)
    expect(frame(page, "step_2")).to_be_hidden()
    page.keyboard.press("Escape")
    assert share(page, "step_1") == pytest.approx(narrow)

    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowUp")
    expect(page.locator(".flames .status")).to_contain_text("serve: ")
    page.get_by_label("Find a function").fill("RETIRED")
    expect(page.locator(".flames .status")).to_contain_text("1 frame matches")
    page.keyboard.press("Enter")
    expect(frame(page, "retired")).to_be_focused()
    assert share(page, "retired") == pytest.approx(1)
    assert Axe().run(page, context=".flames").violations_count == 0


def test_enter_and_the_buttons_reach_every_match_from_inside_a_zoom(visit):
    page = visit("posts/profiled/")
    status = page.locator(".flames .status")
    frame(page, "step_2").locator("rect").click(position={"x": 2, "y": 2})
    names = [name for name in page.locator(".flames text").all_text_contents() if "step_1" in name]
    assert len(names) > 2
    page.get_by_label("Find a function").fill("step_1")
    expect(status).to_contain_text(f"{len(names)} outside this zoom")
    reached = []
    for _ in names:
        page.keyboard.press("Enter")
        reached.append(page.evaluate("document.activeElement.querySelector('text').textContent"))
    assert sorted(reached) == sorted(names)
    page.get_by_role("button", name="Next match").click()
    assert share(page, reached[0]) == pytest.approx(1)
    page.get_by_role("button", name="Previous match").click()
    expect(status).to_contain_text(f"Match {len(names)} of {len(names)}. {reached[-1]}: ")
