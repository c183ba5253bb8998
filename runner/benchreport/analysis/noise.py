"""How far the ratios of one side to another can be off, judged from how they vary between rounds.

All values are logarithms. docs/method.md gives the reasoning and the measured error rates.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from benchreport.analysis import claims
from benchreport.analysis.grid import Floats, Grid, mean
from benchreport.results.metrics import TURN_NOISE

# "paired": both sides were measured together, so only their differences mean anything.
# "either": they share rounds, which may or may not have moved them together.
Pairing = Literal["paired", "either", "unpaired"]

# What the other tests may count for in one test's noise, in degrees of freedom and against its own.
_BORROWED_DF, _MOST_BORROWED = 9.0, 3.5
FEWEST_TO_SHARE = 3
# A test with more than this many times the typical variance is taken to be noisy in its own right.
_NOISY = 2.5
# And with more than this many times, it counts for no more in what is typical.
_OUTLYING = 8.0
# Of the variance that the tests' own noise gives their mean: the least that is believed.
_LUCKIEST = 0.1
_TINY = 1e-18


class Spread(NamedTuple):
    """The variance of some estimates, and the degrees of freedom behind each."""

    variance: Floats
    df: Floats

    def margin(self, level: Floats | float) -> Floats:
        return np.asarray(critical_t(self.df, level) * np.sqrt(self.variance))


def critical_t(df: Floats | float, level: Floats | float) -> Floats:
    """What Student's |t| exceeds with the chance `level`."""
    from scipy.special import stdtrit

    return np.asarray(-stdtrit(df, level / 2))


def narrowest(spreads: Sequence[Spread], level: Floats | float) -> Floats:
    """Each way of judging the noise has a part of the level, so the best of them may be taken."""
    parts = (claims.PAIRED, claims.UNPAIRED) if len(spreads) > 1 else (1,)
    return reduce(np.minimum, (each.margin(part * level) for each, part in zip(spreads, parts, strict=True)))


def steadiest(spreads: Sequence[Spread], level: Floats) -> Floats:
    """One way for all the tests. Among many that choice owes nothing to luck, so it has the whole level."""
    if len(level) < FEWEST_TO_SHARE:
        return narrowest(spreads, level)
    return min((spread.margin(level) for spread in spreads), key=lambda each: np.log(each).sum())


class Contrast:
    """Two sides, each an array of test × round with NaN where there is no value."""

    def __init__(
        self, side: Floats, base: Floats, pairing: Pairing, turn_variance: Floats | None = None
    ) -> None:
        self.side, self.base, self.pairing = side, base, pairing
        # For each test, the variance of one round's ratio that its turns predict. NaN where it had none.
        self.turn_variance = np.full(len(side), np.nan) if turn_variance is None else turn_variance

    @classmethod
    def between(cls, grid: Grid, variant: str, base: str, logs: Floats | None = None) -> "Contrast":
        """Of the compared metric, unless other `logs` are given."""
        places = [grid.variant_index[variant], grid.variant_index[base]]
        by_turns = mean(((grid.of(TURN_NOISE)[places] / 100) ** 2).sum(axis=0)) if logs is None else None
        logs = grid.logs if logs is None else logs
        side, other = logs[places]
        schedules = grid.schedules[variant] | grid.schedules[base]
        if "unpaired" in schedules:
            return cls(side, other, "unpaired")
        if np.isnan(side - other).all():
            # The host may have changed between them, but not between each and a third that ran beside both.
            for name in (grid.base, *grid.beside(variant, base)):
                third = logs[grid.variant_index[name]]
                if not (np.isnan(side - third).all() or np.isnan(other - third).all()):
                    return cls(side - third, other - third, "unpaired")
            # Other rounds may stand in for shared ones, unless they ran on other machines or in other duets.
            if not grid.several_machines and "duet" not in schedules:
                return cls(side, other, "unpaired")
        return cls(side, other, "either") if "blocks" in schedules else cls(side, other, "paired", by_turns)

    @classmethod
    def among_tests(cls, grid: Grid, variant: str, tests: list[int], others: list[int]) -> "Contrast":
        """Some of one variant's tests against as many of its others."""
        logs = grid.logs[grid.variant_index[variant]]
        return cls(
            logs[tests], logs[others], "unpaired" if "unpaired" in grid.schedules[variant] else "either"
        )

    @classmethod
    def stacked(cls, contrasts: Sequence["Contrast"]) -> "Contrast":
        pairings = {contrast.pairing for contrast in contrasts}
        return cls(
            np.vstack([contrast.side for contrast in contrasts]),
            np.vstack([contrast.base for contrast in contrasts]),
            "unpaired" if "unpaired" in pairings else "either" if "either" in pairings else "paired",
        )

    def only(self, rows: Sequence[int]) -> "Contrast":
        return Contrast(self.side.take(rows, 0), self.base.take(rows, 0), self.pairing)

    @cached_property
    def arms(self) -> list[list[Floats]]:
        """For each way of judging the noise, the independent series whose variances add up."""
        difference = self.side - self.base
        if self.pairing == "paired":
            return [[difference]]
        if self.pairing == "unpaired":
            return [[self.side, self.base]]
        unmatched = 0 * difference
        return [[difference], [self.side + unmatched, self.base + unmatched]]

    @cached_property
    def estimates(self) -> Floats:
        if self.pairing == "unpaired":
            return mean(self.side) - mean(self.base)
        return mean(self.side - self.base)

    @cached_property
    def rounds(self) -> Floats:
        return np.asarray(reduce(np.minimum, [(~np.isnan(arm)).sum(axis=1) for arm in self.arms[0]]))

    @cached_property
    def turn_share(self) -> Floats:
        """For each test, the part of its variance that longer tests would remove. NaN where unknown."""
        differences = self.side - self.base
        seen = mean((differences - mean(differences)[:, None]) ** 2) * self.rounds
        return np.asarray(self.turn_variance * (self.rounds - 1) / (seen + _TINY))


class Noise:
    """The noise of repeated tests, split into what a server start does to all of them and each one's own."""

    def __init__(self, arms: Sequence[Floats]) -> None:
        scaled, counts = zip(*map(_residuals, arms), strict=True)
        self._residuals = np.concatenate(scaled, axis=1)
        self._df = _welch_df(scaled, counts)
        self._rounds = reduce(np.minimum, counts)

        total = _squares(self._residuals)
        weights = 1 / np.maximum(total, _NOISY * median(total.tolist()))
        self.weights: Floats = weights / weights.sum()
        self._common = self.weights @ self._residuals
        # The tests' own noise is in it too. Two rounds find a shift mostly by luck, so they get no floor.
        floor = _LUCKIEST * (self.weights**2 @ total) * (self._rounds.min() > 2)
        self.shift = Spread(np.maximum(_squares(self._common), floor), np.asarray(self.weights @ self._df))
        # For each test, its part of that shift. One that stayed for more rounds has averaged more of it away.
        self.shifted: Floats = np.sqrt(np.minimum(1 / (self.weights @ (1 / self._rounds)) / self._rounds, 1))

    @cached_property
    def of_tests(self) -> Spread:
        # A test that dropped out early has fewer rounds, so it is one round's variance that they share.
        expected = self._rounds.mean() / self._rounds
        variance = self._beyond_shift(self._residuals, self.shifted)
        moderated = _moderate(Spread(variance / expected, self._df))
        return Spread(moderated.variance * expected, moderated.df)

    @cached_property
    def of_whole_tests(self) -> Spread:
        """With the shift, and Satterthwaite's degrees of freedom for the two together."""
        own, shift = self.of_tests, self.shift.variance * self.shifted**2
        variance = own.variance + shift
        return Spread(variance, variance**2 / (own.variance**2 / own.df + shift**2 / self.shift.df))

    def of_means(self, members: Floats) -> Spread:
        """For rows of weights over the tests. However many tests it has, a mean has one sample a round."""
        variance = self._beyond_shift(members @ self._residuals, members @ self.shifted)
        return Spread(variance, members @ self._df)

    def _beyond_shift(self, residuals: Floats, shifted: Floats) -> Floats:
        """Never so little that, with the shift, it comes to less than the variance that was seen."""
        beyond = _squares(residuals - shifted[:, None] * self._common)
        return np.maximum(beyond, _squares(residuals) - shifted**2 * self.shift.variance)


def _residuals(arm: Floats) -> tuple[Floats, Floats]:
    """Scaled so that the squares along a row add up to the variance of that row's mean; and its count."""
    present = ~np.isnan(arm)
    count = present.sum(axis=1)
    return np.where(present, arm - mean(arm)[:, None], 0) / np.sqrt(count * (count - 1))[:, None], count


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i", rows, rows) + _TINY)


def _welch_df(residuals: Sequence[Floats], counts: Sequence[Floats]) -> Floats:
    """Satterthwaite's degrees of freedom, with each side's share of the variance averaged over the tests."""
    variances = list(map(_squares, residuals))
    shares = [(variance / sum(variances)).mean() for variance in variances]
    return np.asarray(1 / sum(share**2 / (count - 1) for share, count in zip(shares, counts, strict=True)))


def _moderate(own: Spread) -> Spread:
    """Pull each test's variance towards the typical one, as limma does: three rounds say little alone."""
    from scipy.special import polygamma

    tests = len(own.variance)
    if tests < FEWEST_TO_SHARE:
        return own
    typical = np.minimum(own.variance, _OUTLYING * median(own.variance.tolist())).mean()
    # Taking out the common shift used up one test's worth of information.
    available = (tests - 2) * own.df.mean()
    # Tests whose variances differ by more than chance explains say less about each other.
    by_chance = polygamma(1, own.df / 2).mean()
    unlikeness = np.log(own.variance + typical / 100).var(ddof=1) - by_chance
    worth = 1 / (max(1, unlikeness) ** 2 / _BORROWED_DF + 1 / available)
    borrowed = np.minimum(worth, _MOST_BORROWED * own.df) * np.minimum(1, _NOISY * typical / own.variance)
    variance = (own.df * own.variance + borrowed * typical) / (own.df + borrowed)
    return Spread(variance, own.df + borrowed)
