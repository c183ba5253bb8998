"""The regression gate: is anything worse by more than a limit?"""

from dataclasses import dataclass

from benchreport.analysis.model import Analysis, Cell, Group


@dataclass(frozen=True)
class Gate:
    """Each list has its largest loss first."""

    tripped: list[Cell | Group]  # shown to be worse, or single runs, with a loss past the limit
    doubtful: list[Cell | Group]  # a measured loss past the limit that is not settled
    stopped: list[Cell]  # no throughput at all, where the base has some


def loss(analysis: Analysis, result: Cell | Group) -> float:
    """0.1 for 10% less throughput, or for 10% more latency."""
    change = (result.ratio or 1) - 1
    return -change if analysis.better == "higher" else change


def check_gate(analysis: Analysis, limit: float) -> Gate:
    # Past the base's peak slower code can look faster. A variant that collapses alone has regressed.
    excused = {(each.variant, each.test, threads) for each in analysis.curves for threads in each.collapsed}
    cells: list[Cell] = []
    means: list[Group] = []
    for comparison in analysis.comparisons:
        if not comparison.mirrors:
            own = (analysis.cells[index] for index in comparison.cells)
            cells += [cell for cell in own if (cell.base, cell.test, cell.threads) not in excused]
            distinct = {group.cells: group for group in (comparison.overall, *comparison.headline)}
            # The mean of single runs is past the limit only if one of them is.
            means += [g for g in distinct.values() if len(g.cells) > 1 and g.verdict != "single-run"]
    results: list[Cell | Group] = [*cells, *means]
    past = [result for result in results if loss(analysis, result) > limit + 1e-9]
    past.sort(key=lambda result: -loss(analysis, result))
    return Gate(
        tripped=[result for result in past if result.verdict in ("worse", "single-run")],
        doubtful=[result for result in past if result.verdict in ("inconclusive", "same")],
        stopped=[
            cell
            for cell in cells
            if analysis.better == "higher"
            and cell.reason == "zero"
            and analysis.values.get((cell.base, cell.test, cell.threads))
        ],
    )
