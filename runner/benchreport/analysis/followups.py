"""Questions that a post asks only once it has its verdicts, and knows which change it has to explain."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from benchreport.analysis import Analysis, claims
from benchreport.analysis.comparisons import Comparer, Pair
from benchreport.analysis.grid import Floats
from benchreport.analysis.intervals import Question, answer_together
from benchreport.analysis.model import Cell, Comparison, Judgement
from benchreport.analysis.noise import Contrast
from benchreport.analysis.study import Study

# A variant and its base.
Sides = tuple[str, str]


def judge_releases(analysis: Analysis, releases: Sequence[str]) -> list[tuple[Comparison, list[Cell]]]:
    """Each against the one before it, unless that is a base. With no change to trace, only the newest."""
    study, established = analysis.study, any(cell.verdict in ("better", "worse") for cell in analysis.cells)
    steps = [(later, earlier) for earlier, later in pairwise(releases if established else releases[-2:])]
    comparers = [
        Comparer(study, Pair(*step, 1, {}, False)) for step in steps if step[1] not in analysis.bases
    ]
    alpha = analysis.look * (claims.ARRIVAL if established else claims.NEWEST_ALONE)
    for part in (comparers[:-1], comparers[-1:]):
        answer_together([each.question for each in part], alpha, study.level)
    return [(each.comparison(0), each.cells) for each in comparers]


def judge_costs(
    study: Study, sides: Sides, row: int, floors: Mapping[str, float]
) -> dict[str, tuple[float, float]]:
    """For each metric in `floors`, below which it counts as nothing: its log ratio, and its margin."""
    asked = {}
    for metric, floor in floors.items():
        contrast = Contrast.between(study.grid, *sides, np.log(np.maximum(study.grid.of(metric), floor)))
        if contrast.rounds[row]:
            asked[metric] = Question(
                contrast, 0, [((row,), claims.CPU_COST if metric == "cpu_us_per_op" else 1)]
            )
    answer_together(asked.values(), claims.COSTS)
    return {
        metric: (each[row,].log, float(np.nan_to_num(each[row,].margin))) for metric, each in asked.items()
    }


def judge_peaks(
    analysis: Analysis, pairs: Iterable[Sides], logs: Floats, tolerance: float
) -> dict[Sides, Judgement]:
    """`logs` has each variant's peak memory in each round."""
    grid = analysis.study.grid
    questions = {pair: Question(Contrast.between(grid, *pair, logs[:, None]), 1) for pair in pairs}
    answer_together(questions.values(), analysis.memory_alpha)
    return {pair: question[0,].judge("lower", tolerance) for pair, question in questions.items()}
