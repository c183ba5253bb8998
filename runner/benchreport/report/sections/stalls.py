"""Throughput over time, where an average hides that it dropped out."""

from collections.abc import Iterator

from benchreport.analysis.model import Stall
from benchreport.report import markdown as md
from benchreport.report.charts.lines import LineChart, Points
from benchreport.report.page import Page, grouped
from benchreport.report.sentences.numbers import format_percent

_CHARTED = 3
_OPEN_ROWS = 10
_MOST_POINTS = 300


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    if not analysis.stalls:
        return
    yield "A stall is a sample, about a second long, with under half of the test’s usual throughput."
    worst = [same[0] for same in grouped(analysis.stalls, lambda s: (s.test, s.threads)).values()][:_CHARTED]
    panels = [(f"{page.at(s.test, s.threads)}, round {s.round}", _lines(page, s)) for s in worst]
    if analysis.absolute and all(lines for _, lines in panels):
        variants = page.notable_first([stall.variant for stall in worst])
        chart = LineChart(panels, variants, analysis.unit, over_time=True)
        caption = f"Over time: {page.with_unit(page.metric_label)}, in the rounds with the worst stalls."
        yield page.chart(page.anchor("stalls chart"), chart, md.escape(caption))
    rows = [
        [
            md.escape(page.at(stall.test, stall.threads)),
            md.escape(stall.variant),
            str(stall.round),
            f"{stall.stalled:,} of {stall.samples:,}",
            format_percent(stall.lowest),
        ]
        for stall in analysis.stalls
    ]
    table = md.table(["Test", "Variant", "Round", "Stalled samples", "Lowest ÷ usual"], rows, text_columns=2)
    yield table if len(rows) <= _OPEN_ROWS else md.fold("Every stall, the worst first", table)


def _lines(page: Page, stall: Stall) -> dict[str, Points]:
    wanted = (stall.test, stall.threads, stall.round, page.analysis.metric)
    samples = (s for s in page.run.timeline if (s.test, s.threads, s.round, s.metric) == wanted)
    return {
        variant: _thinned(sorted((sample.second, sample.value) for sample in members))
        for variant, members in grouped(samples, lambda sample: sample.variant).items()
        if variant in page.analysis.variants
    }


def _thinned(points: Points) -> Points:
    """The lowest and highest of each stretch, since averaging would smooth the stalls away."""
    if len(points) <= _MOST_POINTS:
        return points
    stride = 2 * len(points) // _MOST_POINTS + 1
    stretches = (points[start : start + stride] for start in range(0, len(points), stride))
    return sorted({pick(part, key=lambda point: point[1]) for part in stretches for pick in (min, max)})
