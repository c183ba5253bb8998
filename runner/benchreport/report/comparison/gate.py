"""The regression gate's outcome, as messages and an exit status."""

from collections.abc import Sequence

from benchreport.analysis.findings import Missing
from benchreport.analysis.gate import check_gate, loss
from benchreport.analysis.model import Analysis, Cell, Group
from benchreport.report.sentences.caveats import missing
from benchreport.report.sentences.numbers import plural
from benchreport.report.sentences.spans import plain
from benchreport.report.sentences.words import cell_name, subject_name

_MOST_LISTED = 10


def judge_gate(analysis: Analysis, percent: float) -> tuple[int, list[str]]:
    """A gate that could not look at everything must not pass as if it had."""
    gate = check_gate(analysis, percent / 100)
    lines = [
        f"regression: {cell.variant} measures 0 on {cell_name(analysis, cell)}, and {cell.base} does not."
        for cell in gate.stopped
    ]
    lines += _listed(analysis, "regression", gate.tripped, f"past the limit of {percent:g}%")
    if any(result.verdict == "single-run" for result in gate.tripped):
        lines.append(
            "warning: the gate tripped on a single run, so the loss may be noise. Repeat it to be sure."
        )
    if gate.doubtful and not gate.tripped:
        lines += _listed(
            analysis, "warning", gate.doubtful, "but that is not settled, so it does not trip the gate"
        )

    gaps = next((finding for finding in analysis.findings if isinstance(finding, Missing)), None)
    uncompared = [
        each.variant for each in analysis.comparisons if not any(group.summary for group in each.groups)
    ]
    failed = gaps is not None and (gaps.status != "complete" or any(gap.cause for gap in gaps.gaps))
    status = (
        1 if gate.tripped or gate.stopped else 3 if failed else 2 if uncompared or not analysis.cells else 0
    )
    if gaps:
        label = "error: the gate can't pass." if status > 1 else "warning: the gate did not see everything."
        lines.append(f"{label} {missing(analysis, gaps).text}")
    elif status == 2:
        lines.append("error: the gate has nothing to compare. Give it two variants that share a test.")
    return status, lines


def _listed(analysis: Analysis, label: str, results: Sequence[Cell | Group], remark: str) -> list[str]:
    lines = []
    for result in results[:_MOST_LISTED]:
        where = plain(subject_name(analysis, result)) or " overall"
        measured = f"{loss(analysis, result):.1%} worse than {result.base}"
        lines.append(f"{label}: {result.variant} measures {measured}{where}, {remark}.")
    if len(results) > _MOST_LISTED:
        lines.append(f"{label}: and {plural(len(results) - _MOST_LISTED, 'more result')}.")
    return lines
