"""A load generator that runs apart: how busy it was, how far away, and what the server spent."""

from collections.abc import Iterator
from statistics import median

from benchreport.analysis.grid import mean
from benchreport.report import markdown as md
from benchreport.report.matrix import NO_VALUE, ShownRatio, parted_table, show
from benchreport.report.numbers import format_ratio, format_value
from benchreport.report.page import Page
from benchreport.report.topic import Topic
from benchreport.report.topics.efficiency import find_efficiency
from benchreport.results.metrics import CLIENT_CPU, ROUND_TRIP

_OPEN_ROWS = 16


def write(page: Page) -> Iterator[str]:
    analysis, grid = page.analysis, page.analysis.study.grid
    if not (grid.has(CLIENT_CPU) or grid.has(ROUND_TRIP)) or any(each.placement for each in page.info.trials):
        return
    if trips := [row.value for row in page.run.measurements if row.metric == ROUND_TRIP]:
        yield (
            f"The load generator reached the server over TCP. A round trip took {format_value(median(trips))}"
            " ms. That time is the same for every variant, so it pulls a ratio towards 1. The server’s CPU"
            " time for each operation is not diluted in that way."
        )
    else:
        yield "The load generator ran apart from the server."
    costs = {each[:5]: each for each in find_efficiency(analysis) if each.metric == "cpu_us_per_op"}
    busy = mean(grid.of(CLIENT_CPU)).tolist()

    def client(variant: str, row: int) -> str:
        percent = busy[grid.variant_index[variant]][row]
        return f"{percent:.0f}%" if percent >= 0 else NO_VALUE

    parts = []
    for row, test in enumerate(analysis.tests):
        rows: list[list[str]] = []
        for panel in (panel for panel in page.panels if not panel.rank):
            cells = [analysis.cells[each.cells[row]] for each in panel.comparisons]
            own = show(analysis.values.get((panel.base, test.name, test.threads)))
            first = next(filter(None, (costs.get(cell[:5]) for cell in cells)), None)
            usual = f"{format_value(first.base_value)} µs" if first else NO_VALUE
            rows.append(
                [md.escape(panel.base), f"{own} {md.escape(analysis.unit)}", usual, client(panel.base, row)]
            )
            for cell in cells:
                cost = costs.get(cell[:5])
                cpu = (
                    f"{format_ratio(cost.ratio)} *{format_value(cost.value)} µs*"
                    if cost and cost.ratio
                    else NO_VALUE
                )
                rows.append(
                    [md.escape(cell.variant), ShownRatio.of(cell).markdown, cpu, client(cell.variant, row)]
                )
        parts += [(page.label(test), rows)] if rows else []
    if parts and not page.large:
        label = md.escape(page.metric_label[:1].upper() + page.metric_label[1:])
        table = parted_table(["Variant", label, "Server CPU per operation", "Client CPU"], parts)
        key = md.aside("Client CPU is a share of the cores that the load generator’s threads could use.")
        few = sum(len(rows) for _, rows in parts) <= _OPEN_ROWS
        yield from [table, key] if few else [md.fold("Each test", table, key)]


TOPICS = [Topic(45, "client", "The client and the network", write)]
