"""What each operation cost, relative to the base."""

from collections.abc import Iterator, Sequence
from statistics import fmean, geometric_mean

from benchreport.analysis.efficiency import NEGLIGIBLE
from benchreport.analysis.findings import Evidence
from benchreport.analysis.model import Cell, Efficiency, Group
from benchreport.report import markdown as md
from benchreport.report.downloads import records_csv
from benchreport.report.matrix import NO_VALUE, Estimate, parted_table
from benchreport.report.page import Page
from benchreport.report.sentences.numbers import format_ratio, format_value
from benchreport.results.grouping import grouped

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
    cited = [each.subject for f in analysis.findings if isinstance(f, Evidence) for each in f.changes]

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
    download = page.download("efficiency.csv", records_csv(Efficiency._fields, analysis.efficiency))
    yield md.aside(
        "Over several tests, a ratio is their geometric mean. Amounts read base → variant, and stand alone"
        f" where a side has next to none. A dash is a cost too small to matter. {download} has every figure."
    )


class _Costs:
    def __init__(self, page: Page) -> None:
        self._page = page
        efficiency = page.analysis.efficiency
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
            _figure([cost for key in keys if (cost := self._by_key.get((*key, metric)))])
            for metric in self.metrics
        )
        return [md.escape(name), Estimate.of(subject.ratio, subject, subject.past_peak).markdown, *figures]


def _matters(cost: Efficiency) -> bool:
    return max(cost.value, cost.base_value) > NEGLIGIBLE.get(cost.metric, 0)


def _figure(costs: Sequence[Efficiency]) -> str:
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
