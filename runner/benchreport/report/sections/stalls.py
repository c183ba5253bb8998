"""Throughput over time, where an average hides that it dropped out."""

from collections.abc import Iterator

from benchreport.report import markdown as md
from benchreport.report.charts.lines import LineChart
from benchreport.report.page import Page
from benchreport.report.sentences.numbers import format_percent
from benchreport.report.timeline import timeline_panel
from benchreport.results.grouping import grouped

_CHARTED = 3
_OPEN_ROWS = 10


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    if not analysis.stalls:
        return
    yield "A stall is a sample, about a second long, with under half of the test’s usual throughput."
    worst = [same[0] for same in grouped(analysis.stalls, lambda s: (s.test, s.threads)).values()][:_CHARTED]
    panels = [timeline_panel(page, analysis.metric, s.test, s.threads, s.round) for s in worst]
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
