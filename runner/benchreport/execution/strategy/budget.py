"""More rounds, of the tests that are still open, while the budget lasts."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import harmonic_mean

from benchreport.api import Test
from benchreport.execution.measure.batch import Batch
from benchreport.execution.strategy import Choice, Known, Strategy
from benchreport.execution.strategy.fixed import Fixed
from benchreport.experiment.plan import Plan
from benchreport.results.model import Run, RunInfo, Stop

# A test's name and threads.
_Key = tuple[str, int | None]
_Rounds = Mapping[int, float | None]
# A test's length doubles at most this often. Past that, more rounds are the safer buy.
_DOUBLINGS = 4
# However little a few rounds show of it, each start is taken to add as much noise as a test has at this many
# times its first length.
_MOST_GAIN = 4
# What a brief turn costs, with its lead-in and changing over, for each second that is measured.
_COST_IN_TURNS = 1.5


def as_planned(plan: Plan) -> Strategy:
    return Budget(plan) if plan.experiment.keys.budget else Fixed(plan)


class Budget(Strategy):
    def __init__(self, plan: Plan) -> None:
        self._plan, self._variants = plan, len(plan.experiment.variants)
        self._cost = _COST_IN_TURNS if plan.schedule == "turns" else 1

    def next(self, known: Known) -> Choice:
        chosen = Fixed(self._plan).next(known).batch or self._another(known.run, known.rounds("verdict"))
        if isinstance(chosen, Batch):
            return Choice(chosen, {"verdict": None})
        return Choice(None, {"verdict": chosen})

    def _another(self, run: Run, taken: _Rounds) -> Batch | Stop | None:
        # Here, since numpy would slow the start of every other run.
        from benchreport.analysis.model import FIRST_LOOK

        plan, info = self._plan, run.info
        last = max([len(info.order), *taken])
        ended = last - sum(seconds is None for seconds in taken.values())
        fewest = max(plan.experiment.keys.rounds, FIRST_LOOK)
        overhead, tests = self._overhead(info, taken), plan.tests
        if ended >= fewest and run.measurements:
            if not (shares := _open_tests(run, fewest)):
                return "settled"
            tests = [*self._for_open_tests(shares, info, overhead)]
        if (info.seconds or 0) + max(overhead + self._measuring(tests), 0) > (info.budget_seconds or 0):
            return "budget"
        if ended and not info.finished:
            # Every variant failed, and would go on failing for the rest of the night.
            return None
        return Batch(last + 1, plan.order_in(last + 1), tests, plan.schedule)

    def _measuring(self, tests: Sequence[Test]) -> float:
        return self._variants * sum(test.seconds * (self._cost if test.flexible else 1) for test in tests)

    def _overhead(self, info: RunInfo, taken: _Rounds) -> float:
        """What the latest round took beyond its tests' own lengths."""
        ended = [(number, seconds) for number, seconds in taken.items() if seconds is not None]
        if not ended:
            return self._plan.round_seconds - self._measuring(self._plan.tests)
        number, seconds = max(ended)
        lengths = {(each.test, each.threads): each.seconds for each in info.trials if each.round == number}
        tests = [_lasting(test, lengths[_key(test)]) for test in self._plan.tests if _key(test) in lengths]
        return seconds - self._measuring(tests or self._plan.tests)

    def _for_open_tests(self, shares: Mapping[_Key, float], info: RunInfo, overhead: float) -> Iterator[Test]:
        cost = max(overhead, 0) / self._variants / self._cost / len(shares)
        for test, is_needed in after_their_writes(self._plan.tests, shares):
            # A later test must find the same data in every round, so what comes before it keeps its length.
            grows = test.flexible and not is_needed
            yield _lasting(test, _best_length(test, shares[_key(test)], cost, info) if grows else None)


def after_their_writes(tests: Sequence[Test], wanted: Collection[_Key]) -> Iterator[tuple[Test, bool]]:
    """The wanted tests, among the writes that they follow in a whole round. True marks such a write."""
    last, settle = max(place for place, test in enumerate(tests) if _key(test) in wanted), False
    for place, test in enumerate(tests[: last + 1]):
        settle = settle or test.settle_first
        is_needed = test.changes_data is not False and place < last
        if is_needed or _key(test) in wanted:
            yield replace(test, settle_first=settle), is_needed
            settle = False


def _open_tests(run: Run, fewest_rounds: int) -> dict[_Key, float]:
    """Each with the part of its variance that longer tests would remove: a half, where that is unknown."""
    from benchreport.analysis import analyse
    from benchreport.execution.strategy.stopping import open_tests

    analysis = analyse(run)
    contrasts = [analysis.study.contrast(each.variant, each.base) for each in analysis.comparisons]
    shares = {}
    for test in open_tests(analysis, fewest_rounds):
        row = analysis.tests.index(test)
        known = [share for each in contrasts if (share := float(each.turn_share[row])) > 0]
        shares[test.name, test.threads] = harmonic_mean(known or [0.5])
    return shares


def _best_length(test: Test, share: float, cost: float, info: RunInfo) -> float:
    """Kalibera and Jones's rule: a round that costs more to start, or adds less noise, gets longer tests."""
    first = test.seconds - test.warmup
    trials = [each for each in info.trials if (each.test, each.threads) == _key(test)]
    so_far = harmonic_mean([each.seconds or first for each in trials] or [first])
    # The length at which its own noise would equal that of a start.
    even = min(so_far * share / (1 - share) if share < 1 else math.inf, _MOST_GAIN * first)
    best = math.sqrt((cost + test.warmup) * even)
    # A runner may count in whole seconds, unless its first length shows otherwise.
    shortest = 0.5 if first % 1 else 1
    return first * 2.0 ** min(round(math.log2(max(best / first, shortest))), _DOUBLINGS)


def _lasting(test: Test, seconds: float | None) -> Test:
    return replace(test, seconds=seconds + test.warmup) if seconds else test


def _key(test: Test) -> _Key:
    return test.name, test.threads
