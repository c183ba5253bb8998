"""More rounds, of the tests that are still open, while the budget lasts. One of them is a long round."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from statistics import harmonic_mean
from typing import NamedTuple

from benchreport.analysis import Analysis, analyse
from benchreport.analysis.long_rounds import find_doubts
from benchreport.analysis.model import FIRST_LOOK
from benchreport.analysis.over_time.cycles import are_whole
from benchreport.api import Test
from benchreport.execution.measure.batch import Batch
from benchreport.execution.record.recorder import Standing
from benchreport.execution.strategy import Choice, Known, Strategy
from benchreport.execution.strategy.fixed import Fixed
from benchreport.execution.strategy.lengths import (
    after_their_writes,
    best_length,
    in_whole_cycles,
    key_of,
    lasting,
    long_length,
    longest_cycle,
    possible_length,
    trials_of,
)
from benchreport.execution.strategy.pricing import measuring_seconds
from benchreport.execution.strategy.shortcuts import (
    manners_of,
    with_background_seen,
    with_bursts_seen,
    with_doubts,
)
from benchreport.execution.strategy.stopping import Goal, answered, gated, open_tests, sized, wide_tests
from benchreport.experiment.plan import Plan
from benchreport.results.model import Run, RunInfo, Stop
from benchreport.results.ways import Key, Manner

_Rounds = Mapping[int, float | None]
# Long turns need a longer test, to show the noise between them.
_LEAST_IN_LONG_TURNS, _LEAST_WITH_BURSTS = 0.5, 2
# An extended run has another long round if that can be this many times as long.
_MUCH_LONGER = 3


class LongRound(NamedTuple):
    # Of the budget.
    share: float = 1 / 3
    # For each test and variant.
    most_seconds: float = math.inf


class Budget(Strategy):
    """It works towards the first of its `goals` that some result has yet to meet."""

    def __init__(
        self, plan: Plan, goals: Sequence[Goal] = (answered, sized), long_round: LongRound | None = None
    ) -> None:
        self._plan, self._goals, self._long_round = plan, goals, long_round or LongRound()
        self._variants = len(plan.experiment.variants)

    @classmethod
    def for_gate(cls, plan: Plan, limit: float) -> "Budget":
        return cls(plan, [partial(gated, limit=limit)])

    def next(self, known: Known) -> Choice:
        run = with_bursts_seen(with_background_seen(known.run, self._plan), self._plan)
        analysis = analyse(run) if run.measurements else None
        if analysis and (doubted := with_doubts(run, find_doubts(analysis))) is not run:
            run, analysis = doubted, analyse(doubted)
        if unfinished := Fixed(self._plan).next(known).batch:
            return Choice(self._as_recorded(unfinished, run.info), {"verdict": Standing(run.info.ways)})
        chosen = self._another(run, analysis, known.rounds("verdict"))
        if isinstance(chosen, Batch):
            return Choice(chosen, {"verdict": Standing(run.info.ways)})
        return Choice(None, {"verdict": Standing(run.info.ways, chosen)})

    def _as_recorded(self, batch: Batch, info: RunInfo) -> Batch:
        """Some of its variants may have done it already, so one that was begun stays as it was."""
        trials = {(each.test, each.threads): each for each in info.trials if each.round == batch.round}
        if not trials:
            manners = manners_of(self._plan, info)
            tests = [self._at_least(test, manners[key_of(test)], info) for test in batch.tests]
            return replace(batch, tests=tests, manners=manners)
        return replace(
            batch,
            tests=[lasting(t, trials[key_of(t)].seconds) for t, _ in after_their_writes(batch.tests, trials)],
            manners={
                key: Manner(*(getattr(each, name) for name in Manner._fields)) for key, each in trials.items()
            },
        )

    def _another(self, run: Run, analysis: Analysis | None, taken: _Rounds) -> Batch | Stop | None:
        plan, info = self._plan, run.info
        last = max([len(info.order), *taken])
        ended = last - sum(seconds is None for seconds in taken.values())
        fewest = max(plan.experiment.keys.rounds, FIRST_LOOK)
        budget, spent = info.budget_seconds or 0, info.seconds or 0
        overhead, manners = self._overhead(info, taken), manners_of(plan, info)
        tests = [self._at_least(test, manners[key_of(test)], info) for test in plan.tests]
        batch = Batch(last + 1, plan.order_in(last + 1), tests, plan.schedule, manners=manners)

        def fits(batch: Batch, share: float = 1) -> bool:
            return spent + overhead + measuring_seconds(batch) <= share * budget

        if ended and not (run.measurements or info.finished):
            # Every variant failed, and would go on failing for the rest of the night.
            return None if fits(batch) else "budget"
        # A few short rounds come first if there is time, for it to be set against.
        is_due = ended >= FIRST_LOOK or (ended and not fits(batch, 1 / 3))
        if is_due and (long := self._long(batch, run, overhead)):
            batch = long
        elif ended >= fewest and analysis:
            wanted = (_open_tests(analysis, fewest, goal) for goal in self._goals)
            if not (shares := next(filter(None, wanted), None)):
                return "settled"
            whole, batch = batch, self._for_open_tests(batch, shares, info)
            grown = self._grown(batch, shares, run, overhead)
            batch = next(filter(fits, (_with_riders(grown, whole, analysis, overhead), grown)), batch)
        return batch if fits(batch) else "budget"

    def _long(self, batch: Batch, run: Run, overhead: float) -> Batch | None:
        """None if every test has had one."""
        info, tests = run.info, self._plan.tests
        if not (flexible := [test for test in tests if test.flexible]):
            return None
        manners = {key: m._replace(long=None if m.long is None else True) for key, m in batch.manners.items()}
        batch, budget = replace(batch, manners=manners), info.budget_seconds or 0
        left = budget - (info.seconds or 0)
        fixed = overhead + measuring_seconds(replace(batch, tests=[t for t in tests if not t.flexible]))
        a_second = measuring_seconds(replace(batch, tests=[replace(t, seconds=1) for t in flexible]))
        seconds = min(
            (min(self._long_round.share * budget, left / 2) - fixed) / a_second,
            # A test that turns out to need long rounds must have the time for enough of them.
            (left / FIRST_LOOK - 2 * overhead) / (a_second / len(flexible)),
            self._long_round.most_seconds,
        )
        # Whole checkpoint cycles may take the round up to half of the time that is left.
        writes = sum(bool(test.changes_data) for test in flexible) / len(flexible) or 1
        most = min(
            seconds + ((left / 2 - fixed) / a_second - seconds) / writes, self._long_round.most_seconds
        )
        lengths = {}
        for test, planned in zip(tests, batch.tests, strict=True):
            if test.flexible:
                length = possible_length(test, in_whole_cycles(test, seconds - test.warmup, most, run), run)
                length = int(length) if batch.manner(test).bursts else length
                lengths[key_of(test)] = max(length, planned.seconds - test.warmup)
        if not (owed := [key_of(t) for t in flexible if self._is_owed(t, lengths[key_of(t)], run)]):
            return None
        return replace(
            batch,
            tests=[lasting(test, lengths.get(key_of(test))) for test, _ in after_their_writes(tests, owed)],
            news=f"Round {batch.round} is a long one, with tests of up to {max(lengths.values()):g} s.",
        )

    def _is_owed(self, test: Test, seconds: float, run: Run) -> bool:
        info, cycle = run.info, longest_cycle(test, run)
        long = [each for each in trials_of(test, info) if each.long and not each.set_aside]
        # The first may have shown that a checkpoint cycle is longer than the short rounds made out.
        had = (long[0].seconds or 0) if cycle and len(long) == 1 else 0
        if had and not are_whole(had / cycle) and are_whole(seconds / cycle):
            return True
        enough = [each for each in long if (each.seconds or 0) * _MUCH_LONGER > seconds]
        took_part = {name for each in enough for name in info.order[each.round - 1]}
        return any(variant.name not in took_part for variant in self._plan.experiment.variants)

    def _for_open_tests(self, batch: Batch, shares: Mapping[Key, float], info: RunInfo) -> Batch:
        """Each at its shortest, among the writes that it follows."""
        chosen = [test for test, _ in after_their_writes(self._plan.tests, shares)]
        lengths, manners = {key_of(test): test.seconds for test in batch.tests}, {**batch.manners}
        tests: list[Test] = []
        before_a_long_one = False
        for test in reversed(chosen):
            key = key_of(test)
            if key in shares:
                before_a_long_one |= bool(manners[key].long)
                test = replace(test, seconds=lengths[key])
            elif test.flexible:
                # It is there for what it writes, which must be what a long test found in its long round.
                manners[key] = manners[key]._replace(long=before_a_long_one, bursts=False)
                test = lasting(test, long_length(test, info)) if before_a_long_one else test
            tests.insert(0, test)
        return replace(batch, tests=tests, manners=manners)

    def _grown(self, batch: Batch, shares: Mapping[Key, float], run: Run, overhead: float) -> Batch:
        grows = [t for t in batch.tests if t.flexible and key_of(t) in shares and not batch.manner(t).long]
        others = replace(batch, tests=[test for test in batch.tests if test not in grows])
        cost = (overhead + measuring_seconds(others)) / self._variants / max(len(grows), 1)
        firsts, tests = {key_of(test): test for test in self._plan.tests}, []
        for test in batch.tests:
            if test in grows:
                first = firsts[key_of(test)]
                best = possible_length(first, best_length(first, shares[key_of(test)], cost, run.info), run)
                test = lasting(test, max(best, test.seconds - test.warmup))
            tests.append(test)
        return replace(batch, tests=tests)

    def _at_least(self, test: Test, manner: Manner, info: RunInfo) -> Test:
        """At the shortest that suits its manner."""
        if manner.long:
            return lasting(test, long_length(test, info))
        if test.flexible and manner.background:
            least = _LEAST_WITH_BURSTS if manner.bursts else _LEAST_IN_LONG_TURNS
            return lasting(test, max(test.seconds - test.warmup, least))
        return test

    def _overhead(self, info: RunInfo, taken: _Rounds) -> float:
        """What the latest round took beyond its tests' own lengths."""
        ended = [(number, seconds) for number, seconds in taken.items() if seconds is not None]
        whole = Batch(0, self._plan.experiment.variants, self._plan.tests, self._plan.schedule)
        if not ended:
            return max(self._plan.round_seconds - measuring_seconds(whole), 0)
        number, seconds = max(ended)
        return max(seconds - measuring_seconds(self._as_recorded(replace(whole, round=number), info)), 0)


def _with_riders(batch: Batch, whole: Batch, analysis: Analysis, overhead: float) -> Batch:
    """With the answered reads whose intervals are widest, for up to the time that its starts take anyway."""
    own = {key_of(test): test for test in batch.tests}
    # One behind a write that this round leaves out would find fresher data than it should.
    reachable = takewhile(lambda test: test.changes_data is False or key_of(test) in own, whole.tests)
    reads = {key_of(t): t for t in reachable if t.flexible and not whole.manner(t).long}
    for key in wide_tests(analysis):
        if key in reads and key not in own:
            overhead -= measuring_seconds(replace(whole, tests=[reads[key]]))
            if overhead > 0:
                own[key] = reads[key]
    chosen = after_their_writes(whole.tests, own)
    return replace(batch, tests=[replace(own[key_of(t)], settle_first=t.settle_first) for t, _ in chosen])


def _open_tests(analysis: Analysis, fewest_rounds: int, goal: Goal) -> dict[Key, float]:
    """Each with the part of its variance that longer tests would remove: a half, where that is unknown."""
    contrasts = [analysis.study.contrast(each.variant, each.base) for each in analysis.comparisons]
    shares = {}
    for test in open_tests(analysis, fewest_rounds, goal):
        row = analysis.tests.index(test)
        known = [share for each in contrasts if (share := float(each.turn_share[row])) > 0]
        shares[test.name, test.threads] = harmonic_mean(known or [0.5])
    return shares
