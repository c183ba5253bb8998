"""The samples taken during a test, as lines to chart."""

from benchreport.report.charts.lines import Points
from benchreport.report.page import Page
from benchreport.results.grouping import grouped

_MOST_POINTS = 300


def timeline_panel(
    page: Page, metric: str, test: str, threads: int | None, round_: int
) -> tuple[str, dict[str, Points]]:
    """A title, and each variant's points."""
    wanted = (test, threads, round_, metric)
    samples = (s for s in page.run.timeline if (s.test, s.threads, s.round, s.metric) == wanted)
    lines = {
        variant: _thinned(sorted((sample.second, sample.value) for sample in members))
        for variant, members in grouped(samples, lambda sample: sample.variant).items()
        if variant in page.analysis.variants
    }
    return f"{page.at(test, threads)}, round {round_}", lines


def _thinned(points: Points) -> Points:
    """The lowest and highest of each stretch, since averaging would smooth stalls and peaks away."""
    if len(points) <= _MOST_POINTS:
        return points
    stride = 2 * len(points) // _MOST_POINTS + 1
    stretches = (points[start : start + stride] for start in range(0, len(points), stride))
    return sorted({pick(part, key=lambda point: point[1]) for part in stretches for pick in (min, max)})
