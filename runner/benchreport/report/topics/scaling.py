"""Throughput as threads are added, and where it collapses."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import size
from benchreport.analysis.scaling import Curve
from benchreport.report import markdown as md
from benchreport.report.matrix import NO_VALUE, PAST_PEAK, parted_table
from benchreport.report.numbers import format_ratio, format_value, plural
from benchreport.report.page import Page
from benchreport.report.sentences import (
    CellLink,
    SectionLink,
    Span,
    Text,
    all_called,
    amount,
    called,
    cell_name,
    joined,
    listed,
    sentence,
    text,
    wording,
)
from benchreport.report.topic import Place, Said, Topic, is_quiet
from benchreport.results.grouping import grouped

# Shares of the peak. A curve that has not collapsed need not have held.
_HOLDING = 0.95
_STEEP = 0.7
_SCALING = SectionLink("scaling")
_CHARTED = 6
_OPEN_ROWS = 12
_MOST_ROWS = 300


class Fall(NamedTuple):
    """On some test, these variants lose throughput as threads are added."""

    after: int  # the most threads that none of them falls at
    fallen: tuple[str, ...]
    holding: tuple[str, ...]  # still near their peak at the most threads


def find_falls(analysis: Analysis) -> dict[str, Fall]:
    curves, falls = analysis.curves, {}
    for test in dict.fromkeys(curve.test for curve in curves if curve.collapsed):
        on_test = [curve for curve in curves if curve.test == test]
        fallen = [curve for curve in on_test if curve.collapsed]
        first = min(curve.collapsed[0] for curve in fallen)
        last = max(curve.collapsed[-1] for curve in fallen)
        holding = tuple(
            curve.variant
            for curve in on_test
            if not curve.collapsed and curve.points.get(last, 0) >= _HOLDING * curve.points[curve.peak]
        )
        after = max(threads for curve in fallen for threads in curve.points if threads < first)
        falls[test] = Fall(after, tuple(curve.variant for curve in fallen), holding)
    return dict(sorted(falls.items(), key=lambda item: (not item[1].holding, item[1].after)))


def tell(analysis: Analysis) -> Said:
    if not (falls := find_falls(analysis)):
        return
    cells, curves = analysis.cells, analysis.curves
    steep = any(c.points[threads] < _STEEP * c.points[c.peak] for c in curves for threads in c.collapsed)
    statements = [
        text(
            "Throughput ",
            Span("collapses" if steep else "drops", _SCALING),
            " ",
            _where(analysis, falls),
            ".",
        )
    ]
    past = [index for index, cell in enumerate(cells) if cell.past_peak]
    held = {(test, variant) for test, fall in falls.items() for variant in fall.holding}
    lopsided = [i for i in past if {(cells[i].test, cells[i].variant), (cells[i].test, cells[i].base)} & held]
    if lopsided:
        cell, info = cells[widest := max(lopsided, key=lambda index: size(cells[index]))], analysis.study.info
        change = amount(
            wording(analysis.metric), cell.ratio, CellLink(widest), called(info, cell.base, cell.variant)
        )
        who = f"{called(info, cell.variant)} gets "
        said = text(who, change, f" on {cell_name(analysis, cell)}, where only one of them is past its peak.")
        yield Place.LEAD if is_quiet(analysis) else Place.LOSS, sentence("collapse", said, cells=[widest])
    if past:
        left_out = Span("past a peak", _SCALING)
        statements[:0] = [
            text(
                "Results ", left_out, " are left out of the counts, since slower code can look faster there."
            )
        ]
    yield Place.DOUBT if past else Place.DETAIL, sentence("collapse", *statements, cells=past)


def _where(analysis: Analysis, falls: dict[str, Fall]) -> Text:
    alike = grouped(falls, falls.__getitem__)
    clauses = []
    for fall, tests in list(alike.items())[:2]:
        if len(fall.fallen) == len(analysis.variants) > 1:
            who = text("every variant")
        elif len(fall.fallen) > 3:
            who = text(f"{len(fall.fallen)} of {len(analysis.variants)} variants")
        else:
            who = all_called(analysis, fall.fallen)
        holding = text(", but not for ", all_called(analysis, fall.holding, 3)) if fall.holding else []
        where = f"past {plural(fall.after, 'thread')}"
        clauses.append(text("on ", listed(tests, 3), " ", where, " for ", who, holding))
    others = sum(len(tests) for tests in list(alike.values())[2:])
    clauses += [text(f"on {plural(others, 'more test')}")] if others else []
    return joined(clauses, ", and ")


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
    yield page.line_chart(
        "scaling chart", md.escape(f"{caption}."), panels, page.notable_first(), analysis.unit
    )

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


TOPICS = [Topic(90, "scaling", "Scaling", write, tell)]
