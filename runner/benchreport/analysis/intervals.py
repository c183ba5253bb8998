"""Each ratio's interval, and the stricter test that lets many ratios share one chance of a false claim."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchreport.analysis import claims
from benchreport.analysis.grid import Floats
from benchreport.analysis.model import Judgement, loss_bound
from benchreport.analysis.noise import Contrast, Noise, narrowest, steadiest
from benchreport.results.model import Better

_NORMAL_95 = 1.96
# exp() of this is still a number that can be printed.
_WIDEST = math.log(1e6)

Members = tuple[int, ...]


class Estimate(NamedTuple):
    """A log ratio and its margins, which are NaN without repetition."""

    log: float
    # What it must clear to be claimed as a difference, among all the post's claims.
    margin: float
    # Of its own interval, if it has one.
    own_margin: float | None = None

    @property
    def ratio(self) -> float:
        return math.exp(self.log)

    def judge(self, better: Better, tolerance: float) -> Judgement:
        """The interval, and the verdict that follows from it and nothing else."""
        if math.isnan(self.margin):
            return Judgement(self.ratio, None, None, "single-run")
        log, margin = self.log, min(self.own_margin or self.margin, max(_WIDEST, 2 * abs(self.log)))
        low, high = math.exp(log - margin), math.exp(min(log + margin, 700))
        if abs(log) <= self.margin:
            # Among many intervals, some would leave out 1 by chance.
            low, high = min(low, 1.0), max(high, 1.0)
        if low >= 1 - tolerance and high <= 1 + tolerance:
            return Judgement(self.ratio, low, high, "same")
        if low <= 1 <= high or abs(self.ratio - 1) <= tolerance:
            return Judgement(self.ratio, low, high, "inconclusive")
        return Judgement(self.ratio, low, high, "better" if (low > 1) == (better == "higher") else "worse")

    def loss_bound(self, better: Better, tolerance: float) -> float | None:
        """Its interval's worse end, or more if that is so wide that luck could hide twice the tolerance."""
        if (bound := loss_bound(self.judge(better, tolerance), better)) is None:
            return None
        margin = min(claims.TWICE_THE_TOLERANCE * (self.own_margin or self.margin), _WIDEST)
        wider = -math.expm1(self.log - margin) if better == "higher" else math.expm1(self.log + margin)
        return max(bound, wider - tolerance) if bound <= tolerance else bound


class Question:
    """What is asked of one contrast: each test's ratio, and the mean ratio of some sets of tests.

    `tests_weight` and the sets' weights divide this contrast's part of the chance of a false claim.
    If no test has a part, only the sets get margins.
    `floor` is, for each test, a margin that no amount of agreement between rounds can go below.
    """

    def __init__(
        self,
        contrast: Contrast,
        tests_weight: float,
        sets: Sequence[tuple[Members, float]] = (),
        floor: Floats | None = None,
    ) -> None:
        logs = contrast.estimates
        self.rounds = contrast.rounds
        repeated = self.rounds > 1
        self._repeated = np.flatnonzero(repeated)
        self._noises = [Noise([arm[repeated] for arm in arms]) for arms in contrast.arms if repeated.any()]
        self._by_turns = np.sqrt(np.nan_to_num(contrast.turn_variance[repeated]) / self.rounds[repeated])

        # A set of one test is that test, and equal sets are one claim: they must get one answer.
        test_weights = np.where(repeated, tests_weight / max(repeated.sum(), 1), 0)
        set_weights: dict[Members, float] = defaultdict(float)
        for members, weight in sets:
            if len(members) == 1:
                test_weights[members[0]] += weight
            elif members:
                set_weights[members] += weight
        self._place = {members: len(logs) + index for index, members in enumerate(set_weights)}
        shares = np.zeros((len(set_weights), len(logs)))
        for row, members in zip(shares, set_weights, strict=True):
            row[list(members)] = 1 / len(members)

        # A set is judged by its repeated tests, if they are half of it. The rest are as noisy as one round.
        known = shares[:, repeated].sum(axis=1)
        self._judged = np.flatnonzero(known > 0.499)
        known = known[self._judged]
        self._members = shares[self._judged][:, repeated] / known[:, None]
        self._means = [noise.of_means(self._members) for noise in self._noises]
        self._widening = known + (1 - known) * np.sqrt(self._members @ self.rounds[repeated])

        floor = np.zeros(len(logs)) if floor is None else np.nan_to_num(floor)
        self._floor = np.concatenate([floor, shares @ floor])
        self.logs = np.concatenate([logs, shares @ np.nan_to_num(logs)])
        self.weights = np.concatenate([test_weights, list(set_weights.values())])
        self.margins = self.own_margins = np.full(len(self.logs), np.nan)
        self._sets = len(logs) + self._judged
        self._asked = np.concatenate([self._repeated, self._sets])
        self._tests_weight, self._tests_asked = tests_weight, bool(test_weights.any())
        self._heaviest = float(self.weights.max(initial=0))

    def __getitem__(self, members: Members) -> Estimate:
        index = members[0] if len(members) == 1 else self._place[members]
        return Estimate(float(self.logs[index]), float(self.margins[index]), float(self.own_margins[index]))

    def of_tests(self) -> list[Estimate]:
        tests = len(self.rounds)
        return list(map(Estimate, *(a[:tests].tolist() for a in (self.logs, self.margins, self.own_margins))))

    def open_weight(self) -> float:
        """The weight of what could still be a false claim."""
        settled = np.abs(self.logs) > self.margins
        return float(self.weights[self._asked][~settled[self._asked]].sum())

    def answer(self, level_per_weight: float, lenient: float) -> None:
        levels = np.where(
            self.weights > 0, np.minimum(self.weights * level_per_weight, claims.INTERVAL), claims.INTERVAL
        )
        strict = min(self._heaviest * level_per_weight, claims.INTERVAL) or claims.INTERVAL
        self.margins = self._margins(levels, strict, max(strict, lenient))

    def bound(self, level: float) -> None:
        """Set the margins of the intervals, each of which misses the truth with this chance."""
        self.own_margins = np.minimum(
            self._margins(np.full(len(self.logs), level), level, level), self.margins
        )
        tests = self._repeated
        if self._tests_asked and len(self._noises) == 1:
            whole = self._noises[0].of_whole_tests.margin(level)
            self.own_margins[tests] = np.clip(whole, self._floor[tests], self.own_margins[tests])
        # A few rounds may agree by luck, but the truth can't be known more closely than their turns allow.
        self.own_margins[tests] = np.maximum(self.own_margins[tests], _NORMAL_95 * self._by_turns)

    def _margins(self, levels: Floats, *shift_levels: float) -> Floats:
        margins, sets, tests = np.full(len(self.logs), np.nan), self._sets, self._repeated
        strict, lenient = (narrowest([noise.shift for noise in self._noises], each) for each in shift_levels)

        shifted = self._noises[0].shifted

        def with_shift(places: NDArray[np.intp], own: Floats, part: Floats) -> Floats:
            """The shift is one accident for all, so each need not pay for it. Nor can it single one out."""
            return np.hypot(own, part * np.where(self._leads[places] > own, lenient, strict))

        margins[sets] = self._widening * with_shift(
            sets, narrowest(self._means, levels[sets]), self._members @ shifted
        )
        if self._tests_asked:
            margins[tests] = with_shift(
                tests, steadiest([n.of_tests for n in self._noises], levels[tests]), shifted
            )
        if self._tests_weight:
            # If every test is inside its margin then so is their mean, at no further cost.
            margins[sets] = np.minimum(margins[sets], self._widening * (self._members @ margins[tests]))
        return np.asarray(np.maximum(margins, self._floor))

    @cached_property
    def _leads(self) -> Floats:
        """How far each stands out, in its own direction, from both the median and the mean of the tests."""
        tests = self.logs[self._repeated]
        middles = np.array([[median(tests.tolist())], [self._noises[-1].weights @ tests]])
        return np.asarray(((self.logs - middles) * np.sign(self.logs)).min(axis=0))


def answer_together(questions: Iterable[Question], alpha: float, level: float = claims.INTERVAL) -> None:
    """Set every margin so that the chance of any false claim among them is about `alpha`.

    This is Holm's procedure with weights: what is clearly a change hands its part on to the rest.
    `level` is the chance that one interval misses the truth.
    """
    asked = [question for question in questions if question.open_weight() > 0]
    remaining = math.inf
    while 0 < (weight := sum(question.open_weight() for question in asked)) < remaining:
        remaining = weight
        for question in asked:
            question.answer(alpha / weight, claims.STANDING_OUT / len(asked))
    for question in asked:
        question.bound(level)
