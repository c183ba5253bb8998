"""Every panel of a line chart has numbers on both of its axes."""

import pytest

from benchreport.report.charts.drawing import render
from benchreport.report.charts.lines import LineChart

pytestmark = pytest.mark.real(shares="site")

RANGES = [
    (0.37, 0.49),
    (1.001, 1.004),
    (2.1, 4.9),
    (0.00002, 0.00003),
    (0.3, 40_000),
    (9.7, 10.2),
    (3e7, 9e7),
]
LABELS = """cells => cells.map(cell => [...cell.querySelectorAll('.role-axis-label')].map(axis =>
    [...axis.children].filter(text => text.getAttribute('opacity') !== '0').map(text => text.textContent)))"""


@pytest.mark.parametrize(("across", "places"), [("percentile", (50, 75)), ("threads", (1, 2))])
def test_each_panel_has_a_scale_whatever_its_range(browser, across, places):
    panels = [
        (f"{low}", {"a": list(zip(places, (low, high), strict=True))}) for low, high in [*RANGES, (3.3, 3.3)]
    ]
    drawn = render(LineChart(panels, ["a"], "ms", across))
    with browser.new_page() as page:
        page.set_content(drawn[".svg"] + drawn[".narrow.svg"])
        cells = page.locator(".cell > g").evaluate_all(LABELS)
    assert len(cells) == 2 * len(panels)
    for number, (along, up) in enumerate(cells):
        # Equal values need only their own.
        least = 1 if number % len(panels) == len(RANGES) else 2
        assert len(set(along)) >= 2, along
        assert len(set(up)) == len(up) >= least, up
