"""The regression gate: is anything worse by more than a limit? As messages and an exit status."""

from collections.abc import Sequence

from benchreport.analysis import Analysis
from benchreport.analysis.model import Cell, Group
from benchreport.report.numbers import plural
from benchreport.report.sentences import cell_name, plain, subject_name
from benchreport.report.topics.missing import find_missing, say_missing

_MOST_LISTED = 10


def _loss(analysis: Analysis, result: Cell | Group) -> float:
    """0.1 for 10% less throughput, or for 10% more latency."""
    change = (result.ratio or 1) - 1
    return -change if analysis.better == "higher" else change


def _watched(analysis: Analysis) -> tuple[list[Cell], list[Group]]:
    # Past the base's peak slower code can look faster. A variant that collapses alone has regressed.
    excused = {(each.variant, each.test, threads) for each in analysis.curves for threads in each.collapsed}
    cells: list[Cell] = []
    means: list[Group] = []
    for comparison in analysis.comparisons:
        if not comparison.mirrors:
            own = (analysis.cells[index] for index in comparison.cells)
            cells += [cell for cell in own if (cell.base, cell.test, cell.threads) not in excused]
            distinct = {group.cells: group for group in comparison.means}
            # The mean of single runs is past the limit only if one of them is.
            means += [g for g in distinct.values() if len(g.cells) > 1 and g.verdict != "single-run"]
    return cells, means


def judge_gate(analysis: Analysis, percent: float) -> tuple[int, list[str]]:
    """A gate that could not look at everything must not pass as if it had."""
    cells, means = _watched(analysis)
    results: list[Cell | Group] = [*cells, *means]
    past = [result for result in results if _loss(analysis, result) > percent / 100 + 1e-9]
    past.sort(key=lambda result: -_loss(analysis, result))
    tripped = [result for result in past if result.verdict in ("worse", "single-run")]
    doubtful = [result for result in past if result.verdict in ("inconclusive", "same")]
    zeros = [cell for cell in cells if cell.reason == "zero" and analysis.better == "higher"]
    stopped = [cell for cell in zeros if analysis.values.get((cell.base, cell.test, cell.threads))]
    lines = [
        f"regression: {cell.variant} measures 0 on {cell_name(analysis, cell)}, and {cell.base} does not."
        for cell in stopped
    ]
    lines += _listed(analysis, "regression", tripped, f"past the limit of {percent:g}%")
    if any(result.verdict == "single-run" for result in tripped):
        lines.append(
            "warning: the gate tripped on a single run, so the loss may be noise. Repeat it to be sure."
        )
    if doubtful and not tripped:
        lines += _listed(
            analysis, "warning", doubtful, "but that is not settled, so it does not trip the gate"
        )

    gaps = find_missing(analysis)
    uncompared = any(not any(group.summary for group in each.groups) for each in analysis.comparisons)
    failed = gaps is not None and (gaps.status != "complete" or any(gap.cause for gap in gaps.gaps))
    status = 1 if tripped or stopped else 3 if failed else 2 if uncompared or not analysis.cells else 0
    if gaps:
        label = "error: the gate can't pass." if status > 1 else "warning: the gate did not see everything."
        lines.append(f"{label} {say_missing(analysis, gaps).text}")
    elif status == 2:
        lines.append("error: the gate has nothing to compare. Give it two variants that share a test.")
    return status, lines


def _listed(analysis: Analysis, label: str, results: Sequence[Cell | Group], remark: str) -> list[str]:
    lines = []
    for result in results[:_MOST_LISTED]:
        where = plain(subject_name(analysis, result)) or " overall"
        measured = f"{_loss(analysis, result):.1%} worse than {result.base}"
        lines.append(f"{label}: {result.variant} measures {measured}{where}, {remark}.")
    if len(results) > _MOST_LISTED:
        lines.append(f"{label}: and {plural(len(results) - _MOST_LISTED, 'more result')}.")
    return lines
