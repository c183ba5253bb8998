"""Latency by percentile and by load: who can't keep a rate, and tail losses that the headline hides."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from benchreport.analysis import Analysis
from benchreport.analysis.grid import logarithm, mean
from benchreport.analysis.model import Cell, TestKey, size
from benchreport.report import markdown as md
from benchreport.report.charts import Points
from benchreport.report.matrix import NO_VALUE, ShownRatio, parted_table, show
from benchreport.report.numbers import format_percent, format_value
from benchreport.report.page import Page
from benchreport.report.sentences import (
    FigureLink,
    Span,
    Text,
    all_called,
    amount,
    at_threads,
    called,
    cell_name,
    interval,
    listed,
    magnitude,
    sentence,
    text,
    wording,
)
from benchreport.report.topic import Place, Said, Topic, distinct, is_quiet
from benchreport.results.grouping import grouped
from benchreport.results.histogram import percentile_of
from benchreport.results.metrics import BEHIND, is_latency

_TAIL = 90
# Where the headline lost too, the tail is news only if it lost this much more.
_BEYOND_HEADLINE = 0.25
_CHARTED_AT = (50, 75, 90, 95, 98, 99, 99.5, 99.9, 99.99)
_CHARTED, _OPEN_ROWS = 6, 12


class Overload(NamedTuple):
    variant: str
    test: TestKey
    rate: float | None
    served: float  # as a share of the rate


def find_overloads(analysis: Analysis) -> list[Overload]:
    """The lowest rate first."""
    grid = analysis.study.grid
    if not grid.behind.any():
        return []
    unserved = mean(np.where(grid.of(BEHIND) > 0, grid.of(BEHIND), np.nan)) / 100
    found = [
        Overload(
            grid.variants[variant], test, analysis.declared.test(test.name).rate, 1 - unserved[variant, row]
        )
        for row, test in enumerate(grid.tests)
        for variant in np.flatnonzero(grid.behind[:, row])
    ]
    return sorted(found, key=lambda each: each.rate or 0)


def find_tail_losses(analysis: Analysis) -> list[tuple[str, Cell]]:
    """For each result, the percentile that lost most, if that adds to its headline. The largest first."""
    headlines = {cell[:5]: cell for cell in analysis.cells}
    losses: dict[object, tuple[str, Cell]] = {}
    lost = [
        (metric, cell)
        for metric, cells in analysis.percentiles.items()
        for cell in cells
        if (percentile_of(metric) or 0) >= _TAIL and cell.verdict == "worse" and not cell.past_peak
    ]
    for metric, cell in sorted(lost, key=lambda each: -size(each[1])):
        headline = headlines[cell[:5]]
        if headline.verdict != "worse" or np.log(cell.low or 1) > size(headline) + _BEYOND_HEADLINE:
            losses.setdefault(cell[:5], (metric, cell))
    return list(losses.values())


def tell(analysis: Analysis) -> Said:
    if overloads := find_overloads(analysis):
        alike = all(
            len(same) == len(analysis.variants) for same in grouped(overloads, lambda o: o.test).values()
        )
        leads = not alike or not any(cell.ratio for cell in analysis.cells)
        cells = (
            i
            for i, c in enumerate(analysis.cells)
            for o in overloads
            if c[2:5] == o.test and o.variant in c[:2]
        )
        said = sentence("collapse", *_overloads(analysis, overloads), cells=cells)
        yield Place.LEAD if leads else Place.DOUBT, said
    if losses := find_tail_losses(analysis):
        (metric, cell), info = losses[0], analysis.study.info
        link = _link(metric, cell)
        change = amount(wording(metric), cell.ratio, link, called(info, cell.base, cell.variant))
        first = text(
            f"{called(info, cell.variant)} has ",
            change,
            f" on {cell_name(analysis, cell)}",
            interval(cell, link),
            ".",
        )
        more = (
            text(
                "The tail is also worse in ",
                Span("other results" if losses[2:] else "another result", _link(*losses[1])),
                ".",
            )
            if losses[1:]
            else []
        )
        places = {cell[:5]: index for index, cell in enumerate(analysis.cells)}
        said = sentence("regression", first, more, cells=(places[cell[:5]] for _, cell in losses))
        yield Place.LEAD if is_quiet(analysis) else Place.LOSS, said


def tail_losses(analysis: Analysis) -> str:
    """For lists of posts."""
    if not (losses := find_tail_losses(analysis)):
        return ""
    metric, cell = losses[0]
    worst = f"{called(analysis.study.info, cell.variant)} on {cell_name(analysis, cell)}"
    return (
        f"Losses in tail latency: {len(losses):,}. "
        f"The worst is the {wording(metric).noun} of {worst}, by {magnitude(cell.ratio)}."
    )


def _link(metric: str, cell: Cell) -> FigureLink:
    return FigureLink((metric, *cell[:5]))


def _served(overload: Overload) -> Span:
    return Span(format_percent(overload.served), FigureLink(("served", overload.variant, *overload.test)))


def _overloads(analysis: Analysis, overloads: Sequence[Overload]) -> Iterator[Text]:
    """Each variant at the lowest rate that it can't keep."""
    firsts = [same[0] for same in grouped(overloads, lambda each: each.variant).values()]
    for test, same in grouped(firsts, lambda each: each.test).items():
        rate = f"{same[0].rate:,.10g} events a second" if same[0].rate else "its rate"
        name = analysis.declared.test(test.name).curve or test.name
        served = listed(list(map(_served, same)))
        who, they = (
            all_called(analysis, [each.variant for each in same]),
            "they serve" if same[1:] else "it serves",
        )
        where = text(name, at_threads(analysis, [test.threads]))
        yield text(who, f" can't keep up with {rate} on ", where, f": {they} ", served, " of that.")


def write(page: Page) -> Iterator[str]:
    yield from _by_load(page)
    yield from _behind(page)
    yield from _by_percentile(page)
    yield from _ratios(page)


def _by_load(page: Page) -> Iterator[str]:
    analysis, grid = page.analysis, page.analysis.study.grid
    roles = [analysis.declared.test(test.name) for test in analysis.tests]
    rows = (row for row, role in enumerate(roles) if role.curve)
    curves = grouped(rows, lambda row: page.at(roles[row].curve, analysis.tests[row].threads))
    metric = analysis.metric if is_latency(analysis.metric) else next(reversed(analysis.percentiles), "")
    if not (curves and grid.has(metric)):
        return
    latencies = np.exp(mean(logarithm(grid.of(metric)))).tolist()
    panels = []
    for title, members in list(curves.items())[:_CHARTED]:
        lines = {
            variant: [(roles[row].rate or 0, own[row]) for row in members if own[row] > 0]
            for variant, own in zip(analysis.variants, latencies, strict=True)
        }
        panels.append((title, {variant: points for variant, points in lines.items() if points}))
    if panels := [panel for panel in panels if panel[1]]:
        caption = f"Load and {wording(metric).noun} (ms, log scale). A line ends at the last rate kept."
        yield page.line_chart("load chart", caption, panels, page.notable_first(), "ms", "rate")


def _behind(page: Page) -> Iterator[str]:
    if overloads := find_overloads(page.analysis):
        yield (
            "These could not keep their rate. Behind a queue that never empties, a latency says only how long"
            " the test was, so none is given."
        )
        rows = [
            [
                md.escape(page.label(each.test)),
                md.escape(each.variant),
                show(each.rate),
                md.cited(*_served(each)),
            ]
            for each in overloads
        ]
        yield md.table(["Test", "Variant", "Events a second", "Served"], rows, text_columns=2)


def _by_percentile(page: Page) -> Iterator[str]:
    analysis = page.analysis
    behind = {(each.variant, each.test.name, each.test.threads) for each in find_overloads(analysis)}
    rounds = grouped((each for each in page.run.latencies if each[:3] not in behind), lambda each: each[:3])
    lost = [TestKey(*cell[2:5]) for _, cell in find_tail_losses(analysis)]
    panels: list[tuple[str, dict[str, Points]]] = []
    for test in list(dict.fromkeys([*lost, *analysis.tests]))[:_CHARTED]:
        lines = {
            variant: _typical([each.histogram.percentiles(_CHARTED_AT) for each in own])
            for variant in analysis.variants
            if (own := rounds.get((variant, test.name, test.threads)))
        }
        if lines := {variant: points for variant, points in lines.items() if len(points) > 1}:
            panels.append((page.label(test), lines))
    if panels:
        some = f", for {len(panels)} of {len(analysis.tests)} tests" * (len(analysis.tests) > len(panels))
        caption = f"Latency (ms, log scale) by percentile{some}. Each point is a geometric mean over rounds."
        yield page.line_chart("latency chart", caption, panels, page.notable_first(), "ms", "percentile")


def _typical(rounds: Sequence[dict[str, float]]) -> Points:
    """Of the percentiles that most rounds have the events for."""
    values = {name: [each[name] for each in rounds if name in each] for name in max(rounds, key=len)}
    return [
        (percentile_of(name) or 0, geometric_mean(own))
        for name, own in values.items()
        if 2 * len(own) > len(rounds)
    ]


def _ratios(page: Page) -> Iterator[str]:
    analysis, grid = page.analysis, page.analysis.study.grid
    judged = dict(analysis.percentiles)
    if not judged or (page.large and not find_tail_losses(analysis)):
        return
    if percentile_of(analysis.metric):
        judged[analysis.metric] = [
            analysis.cells[i] for c in analysis.comparisons if not c.rank for i in c.cells
        ]
    metrics = sorted(judged, key=lambda metric: percentile_of(metric) or 0)
    cells = {(metric, *cell[:5]): cell for metric in metrics for cell in judged[metric] if cell.ratio}
    typical = {metric: np.exp(mean(logarithm(grid.of(metric)))) for metric in metrics}

    def own_row(variant: str, test: TestKey) -> list[str]:
        values = (
            typical[metric][grid.variant_index[variant], grid.test_index[test.name, test.threads]]
            for metric in metrics
        )
        return [
            f"{md.escape(variant)} (ms)",
            *(format_value(value) if value > 0 else NO_VALUE for value in values),
        ]

    def ratio_row(variant: str, base: str, test: TestKey) -> list[str]:
        found = ((metric, cells.get((metric, variant, base, *test))) for metric in metrics)
        shown = (ShownRatio.of(c, c.past_peak, _link(m, c)).markdown if c else NO_VALUE for m, c in found)
        return [md.escape(variant), *shown]

    parts = []
    for test in analysis.tests:
        pairs = list(dict.fromkeys(key[1:3] for key in cells if key[3:] == test))
        rows = []
        for base in distinct(base for _, base in pairs):
            rows += [own_row(base, test), *(ratio_row(*pair, test) for pair in pairs if pair[1] == base)]
        parts += [(page.label(test), rows)] if rows else []
    table = parted_table(["Variant", *(f"p{percentile_of(metric):g}" for metric in metrics)], parts)
    key = md.aside(
        "The base’s latency, and each variant’s divided by it, so lower is better."
        f" A percentile is {NO_VALUE} where fewer than ten events lie beyond it."
    )
    shown = sum(len(rows) for _, rows in parts) <= _OPEN_ROWS or find_tail_losses(analysis)
    yield from [table, key] if shown else [md.fold("Ratios at each percentile", table, key)]


def _moves(page: Page) -> str | None:
    """Straight after the ratios, where it is the point."""
    analysis = page.analysis
    return "summary" if is_latency(analysis.metric) or find_tail_losses(analysis) else None


TOPICS = [Topic(95, "latency", "Latency", write, tell, _moves)]
