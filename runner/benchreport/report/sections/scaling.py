"""Throughput as threads are added."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from benchreport.analysis.model import Curve
from benchreport.report import markdown as md
from benchreport.report.charts.lines import LineChart
from benchreport.report.matrix import NO_VALUE, PAST_PEAK, parted_table
from benchreport.report.page import Page
from benchreport.report.sentences.numbers import format_ratio, format_value, plural
from benchreport.results.grouping import grouped

_CHARTED = 6
_OPEN_ROWS = 12
_MOST_ROWS = 300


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
    chart = LineChart(panels, page.notable_first(), analysis.unit)
    yield page.chart(page.anchor("scaling chart"), chart, md.escape(f"{caption}."))

    if sum(map(len, by_test.values())) > _MOST_ROWS:
        collapsed = [test for test in tests if any(curve.collapsed for curve in by_test[test])]
        tests = list(dict.fromkeys([*charted, *collapsed]))
    curves = [curve for test in tests for curve in by_test[test]]
    key = "Under each value is its ratio to that variant’s own peak."
    if any(curve.collapsed for curve in curves):
        key += f" {PAST_PEAK} has clearly fallen from that peak."
    blocks = md.aside(key), _table(page, curves)
    if len(curves) <= _OPEN_ROWS:
        yield from blocks
    else:
        yield md.fold("The table" if len(tests) == len(by_test) else "The table for these tests", *blocks)


def _most_telling_first(page: Page, by_test: dict[str, list[Curve]]) -> list[str]:
    group_of = {test.name: test.group for test in page.analysis.tests}
    in_turn = [
        test for turn in zip_longest(*grouped(by_test, group_of.get).values()) for test in turn if test
    ]
    tests = in_turn if len(by_test) > _CHARTED else list(by_test)
    return sorted(tests, key=lambda test: not any(curve.collapsed for curve in by_test[test]))


def _table(page: Page, curves: Sequence[Curve]) -> str:
    counts = sorted({threads for curve in curves for threads in curve.points})
    parts = [
        (test, [[md.escape(c.variant), *(_point(c, threads) for threads in counts)] for c in members])
        for test, members in grouped(curves, lambda curve: curve.test).items()
    ]
    return parted_table(["Variant", *(plural(threads, "thread") for threads in counts)], parts)


def _point(curve: Curve, threads: int) -> str:
    if threads not in curve.points:
        return NO_VALUE
    value, peak = curve.points[threads], curve.points[curve.peak]
    share = "peak" if threads == curve.peak or not peak else format_ratio(value / peak)
    return f"{format_value(value)}{f' {PAST_PEAK}' if threads in curve.collapsed else ''} *{share}*"
