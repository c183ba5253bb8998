"""Plain runs of some programs, to see whether their CPU time tells the same story as their elapsed time."""

import math
from collections import defaultdict
from itertools import combinations
from statistics import fmean, stdev

from benchreport.execution.measure.batch import Batch
from benchreport.execution.measure.runnable import Runnable
from benchreport.execution.strategy import Choice, Known, Strategy
from benchreport.execution.strategy.bisect import require_working
from benchreport.experiment.plan import Plan
from benchreport.results.metrics import RUNNABLE
from benchreport.results.model import Run
from benchreport.results.ways import Key

# A wait that comes in one run of five is seen nine times in ten.
MOST_ROUNDS = 12
FEWEST_ROUNDS = 4
# The share of its time that a program may be asleep and still take turns.
_MOST_WAITING = 0.1


class PlainRuns(Strategy):
    """It takes up to `seconds`, or twice that for the fewest rounds. All its variants may have to work."""

    def __init__(self, plan: Plan, seconds: float, most: int, *, must_work: bool) -> None:
        self._plan, self._seconds, self._most, self._must_work = plan, seconds, most, must_work

    def next(self, known: Known) -> Choice:
        plan, run, taken = self._plan, known.run, known.rounds("verdict")
        if self._must_work:
            require_working(known)
        spent = sum(filter(None, taken.values()))
        is_dear = taken and spent * (1 + 1 / len(taken)) > 2 * self._seconds
        if len(taken) >= self._most or is_dear or has_failed(run):
            return Choice()
        if len(taken) >= FEWEST_ROUNDS:
            is_plain = any(gap > run.info.tolerance + 4 * error for gap, error in _gaps(run))
            if is_plain or _waits(run) or spent > self._seconds:
                return Choice()
        number = next(number for number in range(1, MOST_ROUNDS + 1) if number not in taken)
        instruments = dict.fromkeys(plan.tests, (Runnable,))
        return Choice(
            Batch(number, plan.order_in(number), plan.tests, plan.schedule, instruments=instruments)
        )


def has_failed(run: Run) -> bool:
    """A test that a variant lacks altogether fails in any schedule, and says nothing of the others."""
    ran = {(row.variant, row.test, row.threads) for row in run.measurements}
    return any(
        each.kind != "error" or not each.test or (each.variant, each.test, each.threads) in ran
        for each in run.info.failures
    )


def cpu_time_is_faithful(run: Run, tolerance: float) -> bool:
    """Elapsed time is CPU time ÷ the threads that can run. So all variants must have as many of those."""
    alike = [gap <= tolerance / 2 + 2 * error and error <= tolerance for gap, error in _gaps(run)]
    return bool(alike) and all(alike) and not _waits(run)


def cpu_time_may_be_faithful(run: Run, tolerance: float) -> bool:
    """Nothing speaks against it. The count of a program's threads is too rough on a busy host to say more."""
    gaps = _gaps(run)
    return (
        bool(gaps) and all(gap <= tolerance + 3 * error < math.inf for gap, error in gaps) and not _waits(run)
    )


def _runnable(run: Run) -> dict[Key, dict[str, list[float]]]:
    found: dict[Key, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in run.measurements:
        if row.metric == RUNNABLE:
            found[row.test, row.threads][row.variant].append(max(row.value, 1e-3))
    return found


def _waits(run: Run) -> bool:
    return any(max(own) < 1 - _MOST_WAITING for test in _runnable(run).values() for own in test.values())


def _gaps(run: Run) -> list[tuple[float, float]]:
    """For each test and pair of variants: how far apart their logarithms are, and its standard error."""
    gaps = []
    for test in _runnable(run).values():
        for pair in combinations(([*map(math.log, own)] for own in test.values()), 2):
            errors = [stdev(own) / math.sqrt(len(own)) if own[1:] else math.inf for own in pair]
            gaps.append((abs(fmean(pair[0]) - fmean(pair[1])), math.hypot(*errors)))
    return gaps
