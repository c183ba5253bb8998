"""What each operation cost, relative to the base."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from benchreport.analysis.model import Cell, Efficiency
from benchreport.report import markdown as md
from benchreport.report.downloads import records_csv
from benchreport.report.matrix import NO_VALUE, Estimate
from benchreport.report.page import Page, grouped
from benchreport.report.sentences.numbers import format_ratio, format_value

_COLUMNS = {
    "cpu_us_per_op": ("CPU", "µs"),
    "user_us_per_op": ("User", "µs"),
    "system_us_per_op": ("System", "µs"),
    "cs_per_op": ("Switches", ""),
    "read_kib_per_op": ("Read", "KiB"),
    "write_kib_per_op": ("Written", "KiB"),
}
_ONE_TABLE = 18

# One cell's costs, by metric.
Costs = dict[str, Efficiency]


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    by_cell = grouped(analysis.efficiency, lambda cost: (cost.variant, cost.base, cost.test, cost.threads))
    costs = {
        index: {cost.metric: cost for cost in by_cell[key]}
        for index, cell in enumerate(analysis.cells)
        if (key := (cell.variant, cell.base, cell.test, cell.threads)) in by_cell
    }
    metrics = list(dict.fromkeys(c.metric for c in analysis.efficiency if c.value or c.base_value))
    if not costs or not metrics:
        return
    yield (
        "What one operation cost, relative to the base, so lower is better: the measured process’s CPU time,"
        " context switches on the whole host, and storage IO. A cost that moves with a result goes with it;"
        " it is not proof of a cause."
    )
    tables = _Tables(page, metrics, costs)
    if len(analysis.tests) > len({(test.group, test.threads) for test in analysis.tests}):
        yield from tables.of_groups()
        yield from tables.of_tests(folded=True)
    else:
        yield from tables.of_tests(folded=len(costs) > _ONE_TABLE)
    download = page.download("efficiency.csv", records_csv(Efficiency._fields, analysis.efficiency))
    yield md.aside(f"A dash is a cost that neither side had. Every figure is in {download}.")


class _Tables:
    def __init__(self, page: Page, metrics: Sequence[str], costs: dict[int, Costs]) -> None:
        self._page, self._metrics, self._costs = page, metrics, costs
        self._cells = page.analysis.cells
        titles = [_COLUMNS.get(metric, (metric, ""))[0] for metric in metrics]
        self._headers = ["Variant", "Result", *map(md.escape, titles)]

    def of_groups(self) -> Iterator[str]:
        page, rows = self._page, []
        groups = [group for group in page.analysis.groups if self._costs.keys() & group.cells]
        for (name, threads), members in grouped(groups, lambda group: (group.group, group.threads)).items():
            title = page.at(page.group_title(name or ""), threads)
            lines = []
            for whole in members:
                group = whole.before_peak or whole
                costs = [self._costs[index] for index in group.cells if index in self._costs]
                lines.append(
                    [
                        self._name(group.variant, group.base),
                        Estimate.of(group.ratio, group, group.past_peak).markdown,
                        *(_mean([each[m] for each in costs if m in each]) for m in self._metrics),
                    ]
                )
            rows.append((title, lines))
        yield md.aside("Geometric means over each group’s tests.")
        if len(groups) <= _ONE_TABLE:
            yield self._table(rows)
        else:
            yield from (md.fold(md.escape(title), self._table([(title, lines)])) for title, lines in rows)

    def of_tests(self, folded: bool) -> Iterator[str]:
        page, indexes, title = self._page, list(self._costs), "Each test"
        if page.large:
            cited = {index for s in page.sentences if len(s.cells) <= _ONE_TABLE for index in s.cells}
            indexes, title = [index for index in indexes if index in cited], "The tests that the tl;dr names"
        by_test = grouped(indexes, lambda index: page.at(self._cells[index].test, self._cells[index].threads))
        rows = [
            (test, [self._line(self._cells[index], self._costs[index]) for index in members])
            for test, members in by_test.items()
        ]
        if rows:
            blocks = md.aside("Under each ratio: the base’s cost → the variant’s."), self._table(rows)
            yield from [md.fold(title, *blocks)] if folded else blocks

    def _line(self, cell: Cell, costs: Costs) -> list[str]:
        figures = (_figure(costs[metric]) if metric in costs else NO_VALUE for metric in self._metrics)
        return [self._name(cell.variant, cell.base), Estimate.of_cell(cell).markdown, *figures]

    def _name(self, variant: str, base: str) -> str:
        return md.escape(f"{variant} ÷ {base}" if len(self._page.panels) > 1 else variant)

    def _table(self, parts: Sequence[tuple[str, list[list[str]]]]) -> str:
        rows = []
        for title, lines in parts:
            rows += [[md.subheading(md.escape(title)), *[""] * (len(self._headers) - 1)], *lines]
        return md.table(self._headers, rows, styles=["ratios"])


def _figure(cost: Efficiency) -> str:
    if not cost.value and not cost.base_value:
        return "–"
    unit = _COLUMNS.get(cost.metric, ("", ""))[1]
    change = f"{format_value(cost.base_value)} → {format_value(cost.value)} {unit}".rstrip()
    return f"{'∞' if cost.ratio is None else format_ratio(cost.ratio)} *{change}*"


def _mean(costs: Sequence[Efficiency]) -> str:
    """A zero can't enter a geometric mean, so say how many tests this one rests on."""
    ratios = [cost.ratio for cost in costs if cost.ratio]
    if not ratios:
        if not any(cost.value or cost.base_value for cost in costs):
            return "–" if costs else NO_VALUE
        return "from 0" if any(cost.value for cost in costs) else "to 0"
    mean = format_ratio(geometric_mean(ratios))
    return mean if len(ratios) == len(costs) else f"{mean} *{len(ratios)} of {len(costs)} tests*"
