"""Questions that a post asks only once it has its verdicts, and knows which change it has to explain."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchreport.analysis import Analysis, claims
from benchreport.analysis.comparisons import Comparer, Pair
from benchreport.analysis.grid import Floats
from benchreport.analysis.intervals import Question, answer_together
from benchreport.analysis.model import Cell, Comparison, Judgement
from benchreport.analysis.noise import Contrast
from benchreport.analysis.order import up_to_newest
from benchreport.analysis.study import Study

# A variant and its base.
Sides = tuple[str, str]


class CostChange(NamedTuple):
    rows: tuple[int, ...]
    log: float
    # What its logarithm must clear. 0 for a single run.
    margin: float


def judge_steps(study: Study, steps: Iterable[Sides], rows: tuple[int, ...]) -> dict[Sides, Judgement]:
    """The mean of these tests."""
    questions = {step: Question(study.contrast(*step), 0, [(rows, 1)]) for step in steps}
    answer_together(questions.values(), claims.ARRIVAL)
    return {step: study.judge(question[rows]) for step, question in questions.items()}


def newest_pair(analysis: Analysis) -> Sides | None:
    """The newest release and the one before it, unless that is a base already."""
    releases = up_to_newest(analysis)
    return (releases[-1], releases[-2]) if releases and releases[-2] not in analysis.bases else None


def judge_newest(analysis: Analysis, newest: str, previous: str) -> tuple[Comparison, list[Cell]]:
    study, comparer = analysis.study, Comparer(analysis.study, Pair(newest, previous, 1, {}, False))
    established = any(cell.verdict in ("better", "worse") for cell in analysis.cells)
    alpha = analysis.look * (claims.ARRIVAL if established else claims.NEWEST_ALONE)
    answer_together([comparer.question], alpha, study.level)
    return comparer.comparison(0), comparer.cells


def judge_costs(
    study: Study, sides: Sides, rows: Sequence[int], floors: Mapping[str, float]
) -> dict[str, CostChange]:
    """For each metric in `floors`, below which it counts as nothing: its mean over the tests that have it."""
    asked = {}
    for metric, floor in floors.items():
        contrast = Contrast.between(study.grid, *sides, np.log(np.maximum(study.grid.of(metric), floor)))
        if own := tuple(row for row in rows if contrast.rounds[row]):
            asked[metric] = (
                own,
                Question(contrast, 0, [(own, claims.CPU_COST if metric == "cpu_us_per_op" else 1)]),
            )
    answer_together([question for _, question in asked.values()], claims.COSTS)
    return {
        metric: CostChange(own, question[own].log, float(np.nan_to_num(question[own].margin)))
        for metric, (own, question) in asked.items()
    }


def judge_peaks(
    analysis: Analysis, pairs: Iterable[Sides], logs: Floats, tolerance: float
) -> dict[Sides, Judgement]:
    """`logs` has each variant's peak memory in each round."""
    grid = analysis.study.grid
    questions = {pair: Question(Contrast.between(grid, *pair, logs[:, None]), 1) for pair in pairs}
    answer_together(questions.values(), analysis.memory_alpha)
    return {pair: question[0,].judge("lower", tolerance) for pair, question in questions.items()}
