"""Tests during which throughput dropped out, which a mean over the test hides."""

from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, found
from benchreport.report.numbers import format_percent
from benchreport.report.page import Page, timeline_panel
from benchreport.report.sentences import SectionLink, Span
from benchreport.report.topic import Topic, once_per_analysis
from benchreport.report.topics.caveats import scope_of
from benchreport.results.grouping import grouped

_FEWEST_SAMPLES = 5
# With only a few operations in a sample, an empty one is chance.
_LOWEST_RATE = 20
_STALLED = 0.5
# One slow sample is a hiccup of the host, unless it is close to a full stop.
_STOPPED = 0.1
_CHARTED = 3

_STALLED_IN = "Throughput {link}{tests?: during {tests}}{only?: in {only}}."


class Stall(NamedTuple):
    """The round in which a variant's throughput on a test dropped out for longest."""

    variant: str
    test: str
    threads: int | None
    round: int
    samples: int  # in that round's timeline
    stalled: int  # of them, under half of the usual rate
    lowest: float  # as a share of the usual rate


@once_per_analysis
def _stalls(analysis: Analysis) -> list[Stall]:
    """The worst first."""
    samples, stalls = (each for each in analysis.run.timeline if each.metric == analysis.metric), []
    for key, own in grouped(samples, lambda sample: sample[:4]).items():
        rates = [sample.value for sample in own]
        usual = median([rate for rate in rates if rate > 0] or [0])
        if len(rates) < _FEWEST_SAMPLES or usual < _LOWEST_RATE:
            continue
        stalled, lowest = sum(rate < _STALLED * usual for rate in rates), min(rates) / usual
        if stalled > max(1, len(rates) / 100) or lowest < _STOPPED:
            stalls.append(Stall(*key, len(rates), stalled, lowest))
    stalls.sort(key=lambda stall: (-stall.stalled / stall.samples, stall.lowest))
    return [same[0] for same in grouped(stalls, lambda stall: stall[:3]).values()]


def find(analysis: Analysis) -> Iterator[Finding]:
    if stalls := _stalls(analysis):
        link, scope = (
            Span("stalled", SectionLink("stalls")),
            scope_of(analysis, [stall[:2] for stall in stalls]),
        )
        yield found("caveat", Place.CAVEAT, _STALLED_IN, facts=scope, link=link)


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    if not (stalls := _stalls(analysis)):
        return
    yield "A stall is a sample, about a second long, with under half of the test’s usual throughput."
    worst = [same[0] for same in grouped(stalls, lambda s: (s.test, s.threads)).values()][:_CHARTED]
    panels = [timeline_panel(page, analysis.metric, s.test, s.threads, s.round) for s in worst]
    if analysis.absolute and all(lines for _, lines in panels):
        variants = page.notable_first([stall.variant for stall in worst])
        caption = f"Over time: {page.with_unit(page.metric_label)}, in the rounds with the worst stalls."
        yield page.line_chart("stalls chart", caption, panels, variants, analysis.unit, "time")
    rows = []
    for stall in stalls:
        figures = str(stall.round), f"{stall.stalled:,} of {stall.samples:,}", format_percent(stall.lowest)
        rows.append([page.at(stall.test, stall.threads), stall.variant, *figures])
    yield md.table(["Test", "Variant", "Round", "Stalled samples", "Lowest ÷ usual"], rows, text_columns=2)


TOPICS = [Topic(110, "stalls", "Stalls", write, find)]
