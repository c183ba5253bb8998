"""Throughput as threads are added, and where it collapses."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import size
from benchreport.analysis.scaling import Curve
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, Wordings, found
from benchreport.report.matrix import NO_VALUE, PAST_PEAK, parted_table
from benchreport.report.numbers import format_ratio, format_value, plural
from benchreport.report.page import Page
from benchreport.report.sentences import CellLink, Change, SectionLink, Span, Who
from benchreport.report.topic import Topic, is_quiet
from benchreport.results.grouping import grouped

# Shares of the peak. A curve that has not collapsed need not have held.
_HOLDING = 0.95
_STEEP = 0.7
_CHARTED = 6

_LOPSIDED = "{who} {gets} {amount} {than} {base} on {test}, where only {fallen} is past its peak."
_FALLS = (
    "Past {after} {after:thread|threads}, throughput {falls} on {tests} in {who}"
    "{holding?: but not in {holding}}{others?:, and it falls on {others} more {others:test|tests} too}."
)
_LEFT_OUT = "Results past a peak are left out of the counts, since slower code can look faster there."


class Fall(NamedTuple):
    """On some test, these variants lose throughput as threads are added."""

    after: int  # the most threads that none of them falls at
    fallen: Who
    holding: Who  # still near their peak at the most threads


def find_falls(analysis: Analysis) -> dict[str, Fall]:
    curves, falls = analysis.curves, {}
    for test in dict.fromkeys(curve.test for curve in curves if curve.collapsed):
        on_test = [curve for curve in curves if curve.test == test]
        fallen = [curve for curve in on_test if curve.collapsed]
        first = min(curve.collapsed[0] for curve in fallen)
        last = max(curve.collapsed[-1] for curve in fallen)
        holding = Who(
            curve.variant
            for curve in on_test
            if not curve.collapsed and curve.points.get(last, 0) >= _HOLDING * curve.points[curve.peak]
        )
        after = max(threads for curve in fallen for threads in curve.points if threads < first)
        falls[test] = Fall(after, Who(curve.variant for curve in fallen), holding)
    return dict(sorted(falls.items(), key=lambda item: (not item[1].holding, item[1].after)))


def find(analysis: Analysis) -> Iterator[Finding]:
    if not (falls := find_falls(analysis)):
        return
    cells, curves = analysis.cells, analysis.curves
    past = [index for index, cell in enumerate(cells) if cell.past_peak]
    held = {(test, variant) for test, fall in falls.items() for variant in fall.holding}
    lopsided = [i for i in past if {(cells[i].test, cells[i].variant), (cells[i].test, cells[i].base)} & held]
    if lopsided:
        widest = max(lopsided, key=lambda index: size(cells[index]))
        change, cell = Change(cells[widest], CellLink(widest)), cells[widest]
        place, losses = Place.LEAD if is_quiet(analysis) else Place.LOSS, [change] * analysis.is_loss(cell)
        fallen = Who(name for name in cell[:2] if (cell.test, name) not in held)
        yield found("collapse", place, _LOPSIDED, change, losses=losses, fallen=fallen)
    steep = any(c.points[threads] < _STEEP * c.points[c.peak] for c in curves for threads in c.collapsed)
    fall, tests = next(iter(grouped(falls, falls.__getitem__).items()))
    who = "every variant" if len(fall.fallen) == len(analysis.variants) > 1 else fall.fallen
    facts = {**fall._asdict(), "who": who, "tests": tests, "others": len(falls) - len(tests)}
    place, said = (
        (Place.DOUBT, Wordings(_FALLS, then=_LEFT_OUT)) if past else (Place.DETAIL, Wordings(_FALLS))
    )
    link = Span("collapses" if steep else "drops", SectionLink("scaling"))
    yield found("collapse", place, said, cells=past, facts=facts, falls=link)


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    by_test = grouped((curve for curve in analysis.curves if len(curve.points) > 1), lambda curve: curve.test)
    if not by_test or not analysis.absolute:
        return
    tests = _most_telling_first(page, by_test)
    charted = tests[:_CHARTED]
    panels = [(test, {c.variant: sorted(c.points.items()) for c in by_test[test]}) for test in charted]
    caption = f"Threads (log scale) and {page.with_unit(page.metric_label)}"
    if len(tests) > len(charted):
        caption += f", for {len(charted)} of {len(tests)} tests: any that collapse, then some from each group"
    yield page.line_chart("scaling chart", f"{caption}.", panels, page.notable_first(), analysis.unit)
    counts = sorted({threads for curve in analysis.curves for threads in curve.points})
    parts = {
        test: [[curve.variant, *(_point(curve, threads) for threads in counts)] for curve in by_test[test]]
        for test in (charted if page.large else tests)
    }
    yield parted_table(["Variant", *(plural(threads, "thread") for threads in counts)], parts)
    yield md.aside(
        f"Under each value is its ratio to that variant’s own peak. {PAST_PEAK} has clearly fallen."
    )


def _most_telling_first(page: Page, by_test: dict[str, list[Curve]]) -> list[str]:
    group_of = {test.name: test.group for test in page.analysis.tests}
    in_turn = list(filter(None, chain(*zip_longest(*grouped(by_test, group_of.get).values()))))
    tests = in_turn if len(by_test) > _CHARTED else list(by_test)
    return sorted(tests, key=lambda test: not any(curve.collapsed for curve in by_test[test]))


def _point(curve: Curve, threads: int) -> str:
    if threads not in curve.points:
        return NO_VALUE
    value, peak = curve.points[threads], curve.points[curve.peak]
    share = "peak" if threads == curve.peak or not peak else format_ratio(value / peak)
    return md.stacked(format_value(value) + (f" {PAST_PEAK}" if threads in curve.collapsed else ""), share)


TOPICS = [Topic(90, "scaling", "Scaling", write, find)]
