"""The largest regressions and gains."""

import math
from collections.abc import Iterator

from benchreport.analysis.model import Cell
from benchreport.report import markdown as md
from benchreport.report.matrix import Estimate
from benchreport.report.page import Page
from benchreport.report.values import show
from benchreport.results.grouping import grouped

_SHOWN = 5
# A reader can find the extremes of fewer ratios than this at a glance.
_WORTH_SORTING = 13


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    first = [comparison for comparison in analysis.comparisons if comparison.rank == 0]
    cells = [analysis.cells[index] for comparison in first for index in comparison.cells]
    if len(cells) < _WORTH_SORTING or len(analysis.tests) < 2:
        return
    changed = sorted((cell for cell in cells if _changed(page, cell)), key=_size, reverse=True)
    if not changed:
        return
    yield md.aside(
        "Each test is listed once, where it changed most."
        + (" Results past the throughput peak are left out." if any(c.past_peak for c in cells) else "")
    )
    by_gain = grouped(changed, lambda cell: ((cell.ratio or 1) > 1) == (analysis.better == "higher"))
    for gain, title in ((False, "Losses"), (True, "Gains")):
        if gain in by_gain:
            largest = [same[0] for same in grouped(by_gain[gain], lambda cell: cell.test).values()]
            yield _table(page, title, largest[:_SHOWN], len({comparison.base for comparison in first}) > 1)


def _changed(page: Page, cell: Cell) -> bool:
    if cell.past_peak or cell.ratio is None:
        return False
    if cell.verdict == "single-run":
        return abs(cell.ratio - 1) > page.analysis.tolerance
    return cell.verdict in ("better", "worse")


def _size(cell: Cell) -> float:
    return round(abs(math.log(cell.ratio or 1)), 9)


def _table(page: Page, title: str, cells: list[Cell], name_base: bool) -> str:
    analysis = page.analysis
    headers = [title, "Variant", "Ratio"]
    if analysis.absolute:
        base = "Base" if name_base else cells[0].base
        headers += [md.escape(page.with_unit(name)) for name in (base, "Variant")]
    rows = []
    for cell in cells:
        variant = f"{cell.variant} ÷ {cell.base}" if name_base else cell.variant
        row = [
            md.escape(page.at(cell.test, cell.threads)),
            md.escape(variant),
            Estimate.of_cell(cell).markdown,
        ]
        if analysis.absolute:
            row += [
                show(analysis.values.get((name, cell.test, cell.threads)))
                for name in (cell.base, cell.variant)
            ]
        rows.append(row)
    return md.table(headers, rows, text_columns=2, styles=["ratios"])
