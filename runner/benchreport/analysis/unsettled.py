"""The cells that were too noisy to call, and how many more rounds they need."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from statistics import median

import numpy as np

from benchreport.analysis.findings import Unsettled
from benchreport.analysis.intervals import Question
from benchreport.analysis.model import Analysis
from benchreport.results.model import RunInfo

# An estimate this rough is given in round numbers.
_MORE_ROUNDS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100, 200, 500)
_AFFORDABLE = 10


def find_unsettled(info: RunInfo, analysis: Analysis, questions: Sequence[Question]) -> Unsettled | None:
    """`questions` are those of the comparisons, in order."""
    judged = [
        (index, cell.verdict, cell.high / cell.ratio)
        for comparison in analysis.comparisons
        for index in comparison.overall.cells
        if not comparison.mirrors and (cell := analysis.cells[index]).high and cell.ratio
    ]
    cells = [index for index, verdict, _ in judged if verdict == "inconclusive"]
    if not cells:
        return None
    logs = np.log([analysis.cells[index].ratio or 1 for index in cells])
    # The margin at which each would clear 1, or fit inside the tolerance.
    inside = np.minimum(math.log1p(analysis.tolerance) - logs, logs - math.log1p(-analysis.tolerance))
    needed = np.where(inside < 0, np.abs(logs), inside)

    @cache
    def settled_share(more: int) -> float:
        margins = np.concatenate([question.margins_after(more) for question in questions])
        return float(np.mean(margins[cells] < needed))

    settles_all = settled_share(_AFFORDABLE) == 1
    place = bisect_left(_MORE_ROUNDS, 1 if settles_all else 0.5, key=settled_share)
    return Unsettled(
        tuple(cells),
        len(judged),
        median(margin for _, verdict, margin in judged if verdict == "inconclusive"),
        _MORE_ROUNDS[place] if place < len(_MORE_ROUNDS) else None,
        settles_all,
        info.stopped,
    )
