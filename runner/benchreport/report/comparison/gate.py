"""The regression gate: is anything worse by more than a limit? As messages and an exit status."""

import re
from collections.abc import Iterator, Sequence

from benchreport.analysis import Analysis
from benchreport.analysis.comparisons import FELL_BEHIND
from benchreport.analysis.model import Cell, Group, is_real
from benchreport.report.chooser import in_full
from benchreport.report.names import test_name
from benchreport.report.numbers import format_tolerance, plural
from benchreport.report.sentences import listed
from benchreport.report.topic import distinct
from benchreport.report.topics import missing
from benchreport.report.topics.caveats import within_stated_noise
from benchreport.report.topics.failed_work import hidden_losses
from benchreport.report.topics.latency import find_overloads, find_tail_losses
from benchreport.report.topics.missing import Result, result_of
from benchreport.results.grouping import grouped
from benchreport.results.metrics import is_about_time
from benchreport.results.model import NO_BASE

_MOST_LISTED = 10


def _loss(analysis: Analysis, result: Cell | Group) -> float:
    """0.1 for 10% less throughput, or for 10% more latency."""
    change = (result.ratio or 1) - 1
    return -change if analysis.better == "higher" else change


def _watched(analysis: Analysis) -> tuple[list[Cell], list[Cell], list[Group]]:
    """The cells that count, those that are excused, and the means."""
    # Past the base's peak slower code can look faster. A variant that collapses alone has regressed.
    collapsed = {(each.variant, each.test, threads) for each in analysis.curves for threads in each.collapsed}
    cells: list[Cell] = []
    excused: list[Cell] = []
    means: list[Group] = []
    for comparison in analysis.comparisons:
        if not comparison.mirrors:
            for cell in (analysis.cells[index] for index in comparison.cells):
                (excused if (cell.base, cell.test, cell.threads) in collapsed else cells).append(cell)
            distinct = {group.cells: group for group in comparison.means}
            # The mean of single runs is past the limit only if one of them is.
            means += [g for g in distinct.values() if len(g.cells) > 1 and g.verdict != "single-run"]
    return cells, excused, means


def judge_gate(analysis: Analysis, percent: float, *, live: bool = False) -> tuple[int, list[str]]:
    """It passes only if every test was compared and none lost. A `live` run was measured for this gate."""
    if doubt := next((each for each in analysis.run.info.notices if each.kind == NO_BASE), None):
        return 2, [f"error: the gate can't tell a loss from a gain. {doubt.text} Say which is with --base."]
    cells, excused, means = _watched(analysis)

    out_of_time = live and analysis.run.info.stopped == "budget"

    def past_limit(results: Sequence[Cell | Group], *, settled: bool) -> list[Cell | Group]:
        past = [r for r in results if _loss(analysis, r) > percent / 100 + 1e-9 and is_settled(r) == settled]
        return sorted(past, key=lambda result: -_loss(analysis, result))

    def is_settled(result: Cell | Group) -> bool:
        if result.verdict == "single-run":
            return not (out_of_time or within_stated_noise(analysis, result))
        # No measuring could rule out the slightest loss, so a limit of 0 leaves it to the tolerance.
        return is_real(result) if percent else result.verdict == "worse"

    tripped = past_limit([*cells, *means], settled=True)
    stopped = [
        line
        for find in (_stopped, _no_longer_free, _timed_out, _fell_behind)
        for line in find(analysis, cells + excused)
    ]
    stopped += _fails_more(analysis, cells + excused, percent)
    doubtful = past_limit([*cells, *means], settled=False)
    least = percent / 100 or analysis.tolerance
    untold = [each for each in doubtful if out_of_time and _loss(analysis, each) > least]
    lines = stopped[:_MOST_LISTED] + _listed(
        analysis, "regression", tripped, f"past the limit of {percent:g}%"
    )
    if any(result.verdict == "single-run" for result in tripped):
        lines.append(
            "warning: the gate tripped on a single run, so the loss may be noise. Repeat it to be sure."
        )
    if untold and not tripped:
        lines += _listed(analysis, "error", untold, "but the time ran out before that was settled")
        lines.append(
            f"error: the gate could not tell whether the loss is over {format_tolerance(least)}. "
            "Raise the budget."
        )
    elif not tripped:
        lines += _listed(
            analysis, "warning", doubtful, "but that is not settled, so it does not trip the gate"
        )
        beyond = past_limit(excused, settled=True)
        lines += _listed(
            analysis, "warning", beyond, "but the base is past its peak, so that is no regression"
        )

    lines += [
        f"warning: {cell.variant} has {cell.ratio or 1:.2f} times the {metric} of {cell.base} on "
        f"{test_name(analysis, cell)}. Gate on that with --metric {metric}."
        for metric, cell in find_tail_losses(analysis)[:_MOST_LISTED]
    ]

    for base, new in grouped(_new(analysis), lambda cell: cell.base).items():
        names = listed(distinct(cell.test for cell in new), _MOST_LISTED)
        lines.append(f"warning: {base} has no result for {names}. A new test is left out.")
    unseen = list(_unseen(analysis))
    if owed := distinct(cell.test for cell in cells if cell.owed_long_round and cell.low):
        unseen.append(f"There was no long round of {listed(owed, 3)}. Raise the budget.")
    failed = has_failures(analysis) or bool(untold or owed)
    status = 1 if tripped or stopped else 3 if failed else 2 if unseen else 0
    label = "error: the gate can't pass." if status > 1 else "warning: the gate did not see everything."
    return status, lines + [f"{label} {reason}" for reason in unseen]


def has_failures(analysis: Analysis) -> bool:
    """Other than a base's on a test that is new."""
    info, excused = analysis.study.info, _excused(analysis)
    if info.status != "partial" or not info.failures:
        return info.status != "complete" or bool(info.failures)
    return any((each.variant, each.test, each.threads) not in excused for each in info.failures)


def _new(analysis: Analysis) -> list[Cell]:
    """Tests that the base lacks, beside others that it has. A server that fails is simply broken."""
    info, values = analysis.study.info, analysis.values
    servers = {each.name for each in info.variants if "engine" in each.facts}
    broken = {
        each.variant
        for each in info.failures
        if not each.test or each.kind not in ("error", "timeout") or each.variant in servers
    }
    sound = {cell.base for cell in analysis.cells if cell.ratio} - broken
    cells = (cell for cell in analysis.cells if cell.base in sound and result_of(cell) in values)
    return [cell for cell in cells if result_of(cell, cell.base) not in values and cell.reason != FELL_BEHIND]


def _excused(analysis: Analysis) -> set[Result]:
    """What can't have regressed: a new test, and a cost other than time that has fallen to 0."""
    is_count = analysis.better == "lower" and _counts_things(analysis)
    fallen = [key for key in map(result_of, analysis.cells) if is_count and analysis.values.get(key) == 0]
    return {*fallen, *(result_of(cell, cell.base) for cell in _new(analysis))}


def _counts_things(analysis: Analysis) -> bool:
    """A time of 0 is a clock that is too coarse, or a test that did nothing."""
    unit = analysis.study.info.metrics[analysis.metric].unit
    return not (is_about_time(unit) or re.match(r"[nµu]s\b", unit))


def _no_longer_free(analysis: Analysis, cells: Sequence[Cell]) -> list[str]:
    return [
        f"regression: {cell.base} measures 0 on {test_name(analysis, cell)}, and {cell.variant} does not."
        for cell in cells
        if analysis.better == "lower" and cell.reason == "zero base" and _counts_things(analysis)
    ]


def _timed_out(analysis: Analysis, cells: Sequence[Cell]) -> list[str]:
    failures = analysis.study.info.failures
    slow = {(each.variant, each.test, each.threads) for each in failures if each.kind == "timeout"}
    finishing = analysis.values.keys() - slow
    return [
        f"regression: {cell.variant} times out on {test_name(analysis, cell)}, and {cell.base} does not."
        for cell in cells
        if result_of(cell) in slow - analysis.values.keys() and result_of(cell, cell.base) in finishing
    ]


def _stopped(analysis: Analysis, cells: Sequence[Cell]) -> list[str]:
    """A zero enters no ratio, so it is looked for here: no throughput is the worst loss of all."""
    grid, lines = analysis.study.grid, []
    values = grid.of(grid.metric)
    if analysis.better == "lower" or not (zeros := values <= 0).any():
        return []
    for cell in cells:
        row = grid.test_index[cell.test, cell.threads]
        own, base = (grid.variant_index[name] for name in (cell.variant, cell.base))
        if zeros[own, row].any() and not zeros[base, row].any() and (values[base, row] > 0).any():
            count, rest = zeros[own, row].sum(), (values[own, row] > 0).sum()
            when = f" in {count} of {count + rest} rounds" if rest else ""
            where = test_name(analysis, cell)
            lines.append(f"regression: {cell.variant} measures 0 on {where}{when}, and {cell.base} does not.")
    return lines


def _fell_behind(analysis: Analysis, cells: Sequence[Cell]) -> list[str]:
    behind = {(each.variant, *each.test) for each in find_overloads(analysis)}
    return [
        f"regression: {cell.variant} can't keep the rate on {test_name(analysis, cell)}, and {cell.base} can."
        for cell in cells
        if (cell.variant, *cell[2:5]) in behind and cell[1:5] not in behind
    ]


def _fails_more(analysis: Analysis, cells: Sequence[Cell], percent: float) -> list[str]:
    return [
        f"regression: {cell.variant} fails {own.share:.1%} of its transactions on "
        f"{test_name(analysis, cell)}, and so serves {loss:.1%} less of its work than {cell.base}."
        for _, cell, own, loss in hidden_losses(analysis)
        if cell in cells and loss > percent / 100
    ]


def _unseen(analysis: Analysis) -> Iterator[str]:
    """Sentences on what was not compared."""
    info = analysis.study.info
    if gaps := list(missing.find(analysis, _excused(analysis)))[:_MOST_LISTED]:
        yield " ".join(in_full(analysis, each).text for each in gaps)
    if analysis.cells and all(cell.reason == FELL_BEHIND for cell in analysis.cells):
        yield "No test has a variant and a base that both kept their rate."
    if killed := distinct(failure.variant for failure in info.failures if failure.kind == "memory"):
        yield f"The kernel killed {listed(killed, 3)} for lack of memory."
    compared = {(test.name, test.threads) for test in analysis.tests}
    if others := [row for row in analysis.run.measurements if (row.test, row.threads) not in compared]:
        names = listed(distinct(row.test for row in others), 3)
        own = info.test_metrics.get(others[0].test, others[0].metric)
        yield f"{names} can't be compared by {analysis.metric}. Gate on it with --metric {own}."
    paired = {name for each in analysis.comparisons for name in (each.variant, each.base)}
    if not analysis.cells:
        yield "It has nothing to compare. Give it two variants that share a test."
    elif alone := [name for name in analysis.variants if name not in paired]:
        yield f"There is no like variant to compare with {listed(alone, 3)}."


def _listed(analysis: Analysis, label: str, results: Sequence[Cell | Group], remark: str) -> list[str]:
    lines = []
    for result in results[:_MOST_LISTED]:
        where = (
            " overall"
            if result.group is None and len(analysis.tests) > 1
            else f" on {test_name(analysis, result)}"
        )
        measured = f"{_loss(analysis, result):.1%} worse than {result.base}"
        lines.append(f"{label}: {result.variant} measures {measured}{where}, {remark}.")
    if len(results) > _MOST_LISTED:
        lines.append(f"{label}: and {plural(len(results) - _MOST_LISTED, 'more result')}.")
    return lines
