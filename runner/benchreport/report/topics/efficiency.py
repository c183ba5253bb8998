"""Costs per operation, and which of them move with a change. Nothing here may say why it happened."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, geometric_mean
from typing import Literal, NamedTuple

import numpy as np

from benchreport.analysis import Analysis
from benchreport.analysis.followups import CostChange, judge_costs
from benchreport.analysis.grid import Floats, Grid, logarithm, mean
from benchreport.analysis.model import LARGE, Cell, Group, changed, size
from benchreport.analysis.order import by_base
from benchreport.analysis.study import Study
from benchreport.report import markdown as md
from benchreport.report.matrix import NO_VALUE, ShownRatio, parted_table
from benchreport.report.numbers import format_ratio, format_value
from benchreport.report.page import Page
from benchreport.report.sentences import (
    FigureLink,
    Span,
    Text,
    Wording,
    amount,
    called,
    is_loss,
    listed,
    on_one_scale,
    sentence,
    subject_name,
    text,
)
from benchreport.report.tally import KINDS, pooled
from benchreport.report.topic import Place, Said, Topic, once_per_analysis
from benchreport.report.topics.changes import find_extremes
from benchreport.report.topics.verdict import find_tallies
from benchreport.report.topics.why.findings import find_causes
from benchreport.results.csv_format import records_csv
from benchreport.results.grouping import grouped
from benchreport.results.metrics import is_about_time

# Each cost, with the amount per operation below which it can't matter. Ratios of such amounts are only noise.
NEGLIGIBLE = {
    "cpu_us_per_op": 1e-6,
    "cs_per_op": 0.01,
    "system_us_per_op": 0.1,
    "read_kib_per_op": 0.05,
    "write_kib_per_op": 0.05,
}
_TABLED = ("cpu_us_per_op", "user_us_per_op", *list(NEGLIGIBLE)[1:])
# A scan is one operation that takes seconds, so its IO must also be more than a trickle over time.
_TRICKLE_KIB_S = 100
_MOST_EXPLAINED = 4
_MOST_COMPARED = 3
# Each cost's name, its word for "less", and its unit.
_COSTS = {
    "cpu_us_per_op": ("CPU", "less", " µs"),
    "cs_per_op": ("context switches", "fewer", ""),
    "system_us_per_op": ("system time", "less", " µs"),
    "read_kib_per_op": ("read IO", "less", " KiB"),
    "write_kib_per_op": ("write IO", "less", " KiB"),
}
_COLUMNS = {
    "cpu_us_per_op": ("CPU", "µs"),
    "user_us_per_op": ("User", "µs"),
    "system_us_per_op": ("System", "µs"),
    "cs_per_op": ("Switches", ""),
    "read_kib_per_op": ("Read", "KiB"),
    "write_kib_per_op": ("Written", "KiB"),
}
_ONE_TABLE = 16
Subject = Group | Cell


class Efficiency(NamedTuple):
    """A cost per operation beside the base's. `ratio` is None where the base's is 0."""

    variant: str
    base: str
    test: str
    group: str
    threads: int | None
    metric: str
    value: float
    base_value: float
    ratio: float | None


class Cost(NamedTuple):
    """How a cost per operation behaves beside a change. `ratio` is None where a side has none of it."""

    metric: str
    status: Literal["moves", "opposite", "steady", "unclear"]
    ratio: float | None
    value: float
    base_value: float


class Explained(NamedTuple):
    subject: Subject
    cells: tuple[int, ...]
    costs: tuple[Cost, ...]


def _typical(sides: Floats) -> Floats:
    """The geometric mean over rounds, as for throughput. If a round had no cost, both plain means."""
    return np.where((sides == 0).any(axis=(0, -1)), mean(sides), np.exp(mean(logarithm(sides))))


@once_per_analysis
def find_efficiency(analysis: Analysis) -> list[Efficiency]:
    grid = analysis.study.grid
    costs = {metric: grid.of(metric) for metric in _TABLED if grid.has(metric)}
    return [
        Efficiency(each.variant, each.base, *test, metric, value, base, value / base if base else None)
        for each in analysis.comparisons
        for metric, values in costs.items()
        for typical, of_base in [_typical(values[[grid.variant_index[name] for name in each[:2]]]).tolist()]
        for test, value, base in zip(grid.tests, typical, of_base, strict=True)
        if not math.isnan(value + base)
    ]


def beyond_trickle(grid: Grid, metric: str) -> Floats:
    """Variant × test: KiB per operation, or 0 where that is too little a second to hold anything up."""
    amounts = mean(grid.of(metric))
    return np.where(amounts * mean(grid.of("qps")) < _TRICKLE_KIB_S, 0, amounts)


@once_per_analysis
def find_evidence(analysis: Analysis) -> list[Explained]:
    """For the large changes of means, and for the largest of single tests that those don't cover."""
    study, comparisons = analysis.study, by_base(analysis)[0]
    if len(comparisons) > _MOST_COMPARED:
        ranked = sorted(comparisons, key=lambda each: each.overall.ratio or 1)
        comparisons = [ranked[0], ranked[-1]]
    metrics = [metric for metric in NEGLIGIBLE if study.grid.has(metric)]
    if not metrics or not is_about_time(analysis.unit):
        return []
    subjects: list[tuple[Subject, tuple[int, ...]]] = []
    for comparison in comparisons:
        groups = [group for group in comparison.headline if _large(group)]
        # Of one group's thread counts, the most changed speaks for the rest.
        groups = list({(g.group, (g.ratio or 1) > 1): g for g in sorted(groups, key=size)}.values())
        if (not groups or len(comparison.headline) == 1) and _large(comparison.overall):
            groups = [comparison.overall]
        # As in the table, a group of one test is that test, and one of every test is the whole.
        for group in (comparison.overall if g.cells == comparison.overall.cells else g for g in groups):
            subjects.append((group if group.cells[1:] else analysis.cells[group.cells[0]], group.cells))
    subjects.sort(key=lambda subject: -size(subject[0]))
    results = pooled(find_tallies(analysis)).results if comparisons else {}
    for cell, _ in (each for kind in KINDS[:2] for each in find_extremes(analysis, results.get(kind, []))):
        index = analysis.cells.index(cell)
        if _large(cell) and not any(subject == cell or _covers(subject, cell) for subject, _ in subjects):
            subjects.append((cell, (index,)))

    explained = [
        Explained(subject, cells, costs)
        for subject, cells in subjects
        if (costs := _costs(study, subject, [cell % len(analysis.tests) for cell in cells], metrics))
    ]
    # Where a profile has named the code, "more CPU" would only repeat it.
    causes = [cause for cause in find_causes(analysis) if cause.gist]
    stepped = {cause.cell[2:5] for cause in causes if cause.place is None}
    profiled = {index for index, cell in enumerate(analysis.cells if stepped else ()) if cell[2:5] in stepped}
    profiled |= {cause.place for cause in causes if cause.place is not None}
    explained = [each for each in explained if profiled.isdisjoint(each.cells)]
    fresh = [each for each in explained if not any(_echoes(each, other) for other in explained)]
    return fresh[:_MOST_EXPLAINED]


def _large(result: Subject) -> bool:
    return changed(result, LARGE) and abs((result.ratio or 1) - 1) >= LARGE


def _echoes(change: Explained, other: Explained) -> bool:
    """A test that moves in one variant just as its group does in another, costs and all."""
    cell, group = change.subject, other.subject
    moving = [{cost.metric for cost in each.costs if cost.status == "moves"} for each in (change, other)]
    return (
        isinstance(cell, Cell)
        and isinstance(group, Group)
        and _covers(group, cell._replace(variant=group.variant))
        and moving[0] - {"write_kib_per_op"} == moving[1] - {"write_kib_per_op"}
    )


def _covers(subject: Subject, cell: Cell) -> bool:
    return (
        isinstance(subject, Group)
        and (subject.variant, subject.base) == (cell.variant, cell.base)
        and subject.group in (None, cell.group)
        and ((subject.ratio or 1) > 1) == ((cell.ratio or 1) > 1)
    )


def _costs(study: Study, subject: Subject, rows: Sequence[int], metrics: Sequence[str]) -> tuple[Cost, ...]:
    grid = study.grid
    sides = [grid.variant_index[subject.variant], grid.variant_index[subject.base]]
    floors = {metric: NEGLIGIBLE[metric] for metric in metrics}
    # A loss would go with a higher cost, and a gain with a lower one.
    loss = ((subject.ratio or 1) < 1) == (study.better == "higher")
    costs = []
    for metric, change in judge_costs(study, subject[:2], rows, floors).items():
        members = change.rows
        values, base_values = _typical(grid.of(metric)[sides][:, list(members)])
        comparable = min(values.min(), base_values.min()) >= NEGLIGIBLE[metric]
        ratio = math.exp(np.log(values / base_values).mean()) if comparable else None
        cost = Cost(metric, "unclear", ratio, float(values.mean()), float(base_values.mean()))
        cost = _with_status(cost, change, loss, size(subject))
        trickle = metric.endswith("_kib_per_op") and not beyond_trickle(grid, metric)[sides][:, members].any()
        if cost.status == "steady" or not trickle:
            costs.append(cost)
    return tuple(costs)


def _with_status(cost: Cost, estimate: CostChange, loss: bool, change: float) -> Cost:
    margin = estimate.margin
    # Beside a halving of throughput, 6% more CPU is no evidence.
    if abs(estimate.log) > max(margin, min(math.log1p(LARGE), change / 2), change / 4):
        shown_higher = (cost.ratio > 1) if cost.ratio else cost.value > cost.base_value
        if shown_higher != (estimate.log > 0):
            return cost
        return cost._replace(status="moves" if shown_higher == loss else "opposite")
    return cost._replace(status="steady") if abs(estimate.log) + margin <= math.log1p(LARGE) else cost


def tell(analysis: Analysis) -> Said:
    """More CPU alone would only repeat a loss, so it is no news."""
    for change in find_evidence(analysis):
        if moving := _moving(change):
            news = any(cost.metric != "cpu_us_per_op" for cost in moving)
            said = sentence("evidence", _statement(analysis, change, moving), cells=change.cells)
            yield Place.DETAIL if news else Place.BACKGROUND, said


def _moving(change: Explained) -> list[Cost]:
    moving = [cost for cost in change.costs if cost.status == "moves"]
    metrics = {cost.metric for cost in moving}
    # System time is a part of CPU, and adds something only beside context switches.
    if "cpu_us_per_op" in metrics and "cs_per_op" not in metrics:
        return [cost for cost in moving if cost.metric != "system_us_per_op"]
    return moving


def _statement(analysis: Analysis, change: Explained, costs: Sequence[Cost]) -> Text:
    subject, per = change.subject, " per query" if analysis.metric == "qps" else " per operation"
    loss, clauses = is_loss(analysis, subject.ratio), []
    for cost in costs:
        name, less, unit = _COSTS[cost.metric]
        link = _link(subject, cost.metric)
        if cost.ratio is None:
            amounts = Span(f"{format_value(cost.value)}{unit} against {format_value(cost.base_value)}", link)
            clauses.append((costs[0].ratio, text(f"{'more' if loss else less} {name} (", amounts, ")")))
        else:
            clauses.append((cost.ratio, amount(Wording("", name, less), cost.ratio, link, named=True)))
    several = sum(not each.rank for each in analysis.comparisons) > 1
    whose = f"{called(analysis.study.info, subject.variant)}'s" if several else "The"
    what = text(f"{whose} {'loss' if loss else 'gain'}", subject_name(analysis, subject))
    return text(what, " goes with ", listed(on_one_scale(clauses)), per, ".")


def _link(subject: Subject, metric: str) -> FigureLink:
    which = subject[2:5] if isinstance(subject, Cell) else subject.cells
    return FigureLink(("cost", subject.variant, subject.base, which, metric))


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    costs = _Costs(page)
    if not costs.metrics:
        return
    yield (
        "The cost of one operation, divided by the base’s, so lower is better: CPU time (user and system),"
        " context switches on the whole host, and storage IO. A cost that moves with a result is evidence,"
        " not proof of a cause, and these ratios have no verdict of their own."
    )
    comparisons = [comparison for comparison in analysis.comparisons if not comparison.mirrors]
    overall: list[Subject] = [each.overall for each in comparisons if len(each.overall.cells) > 1]
    groups: list[Subject] = [
        group
        for each in comparisons
        for group in each.headline
        if 1 < len(group.cells) < len(each.overall.cells)
    ]
    cells: list[Subject] = [analysis.cells[index] for each in comparisons for index in each.cells]
    cited = [each.subject for each in find_evidence(analysis)]

    if len(overall + groups + cells) <= _ONE_TABLE:
        yield costs.table(overall + groups + cells)
    else:
        few = len(overall + groups) <= _ONE_TABLE
        shown = overall + groups if few else overall
        yield costs.table([*shown, *(subject for subject in cited if subject not in shown)] or cells)
        if groups and not few:
            yield md.fold("Each group", costs.table(groups))
        if (shown or cited) and not page.large:
            yield md.fold("Each test", costs.table(cells))
    download = page.download("efficiency.csv", records_csv(Efficiency._fields, find_efficiency(analysis)))
    yield md.aside(
        "Over several tests, a ratio is their geometric mean. The amounts under a ratio are the base’s and"
        f" then the variant’s. A dash is a cost too small to matter. {download} has every figure."
    )


class _Costs:
    def __init__(self, page: Page) -> None:
        self._page = page
        efficiency = find_efficiency(page.analysis)
        self._by_key = {(c.variant, c.base, c.test, c.threads, c.metric): c for c in efficiency}
        self._cut_at_peak = {(cell.group, cell.threads) for cell in page.analysis.cells if cell.past_peak}
        present = {cost.metric for cost in efficiency if _matters(cost)}
        self.metrics = [metric for metric in _COLUMNS if metric in present]

    def table(self, subjects: Sequence[Subject]) -> str:
        by_title = grouped((subject for subject in subjects if subject.ratio), self._title)
        parts = [(title, [self._row(each) for each in members]) for title, members in by_title.items()]
        headers = ["Variant", "Result", *(_COLUMNS[metric][0] for metric in self.metrics)]
        return parted_table(headers, parts) if parts else ""

    def _title(self, subject: Subject) -> str:
        page = self._page
        if isinstance(subject, Cell):
            return page.at(subject.test, subject.threads)
        if subject.group is None:
            return "All tests, up to the peak" if self._cut_at_peak else "All tests"
        title = page.at(page.group_title(subject.group), subject.threads)
        return f"{title}, up to the peak" if (subject.group, subject.threads) in self._cut_at_peak else title

    def _row(self, subject: Subject) -> list[str]:
        analysis = self._page.analysis
        cells = [subject] if isinstance(subject, Cell) else [analysis.cells[index] for index in subject.cells]
        keys = [(cell.variant, cell.base, cell.test, cell.threads) for cell in cells]
        name = f"{subject.variant} ÷ {subject.base}" if len(self._page.panels) > 1 else subject.variant
        figures = (
            md.cited(
                _table_cell([cost for key in keys if (cost := self._by_key.get((*key, metric)))]),
                _link(subject, metric),
            )
            for metric in self.metrics
        )
        return [md.escape(name), ShownRatio.of(subject, subject.past_peak).markdown, *figures]


def _matters(cost: Efficiency) -> bool:
    return max(cost.value, cost.base_value) > NEGLIGIBLE.get(cost.metric, 0)


def _table_cell(costs: Sequence[Efficiency]) -> str:
    """One cost over one test or several: its ratio, and the amounts wherever the ratio is not enough."""
    if not any(map(_matters, costs)):
        return "–" if costs else NO_VALUE
    metric = costs[0].metric
    amounts = fmean(cost.base_value for cost in costs), fmean(cost.value for cost in costs)
    change = f"{' → '.join(map(format_value, amounts))} {_COLUMNS[metric][1]}".rstrip()
    # Divided by next to nothing, any amount looks enormous.
    if min(min(cost.value, cost.base_value) for cost in costs) <= NEGLIGIBLE.get(metric, 0):
        return f"*{change}*"
    ratio = format_ratio(geometric_mean(cost.value / cost.base_value for cost in costs))
    return f"{ratio} *{change}*" if len(costs) == 1 else ratio


TOPICS = [Topic(60, "efficiency", "Why: efficiency", write, tell)]
