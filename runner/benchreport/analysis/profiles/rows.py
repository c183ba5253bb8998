"""A difference between two sides that were profiled in the same rounds, and its interval."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchreport.analysis import claims
from benchreport.analysis.grid import Floats
from benchreport.analysis.noise import critical_t

# Of a row's own size: what a copy of the same program may differ by in every round.
_LASTING_NOISE = 0.01


class Row(NamedTuple):
    name: str
    base: float
    variant: float
    change: float
    low: float
    high: float

    @property
    def settled(self) -> bool:
        return self.low > 0 or self.high < 0


class Series(NamedTuple):
    """Side × round, the base first."""

    values: Floats
    # The variance that comes from counting samples.
    chance: Floats | float = 0

    @classmethod
    def counted(cls, counts: Floats, weight: Floats) -> "Series":
        # A count of none has noise too.
        return cls(counts * weight, (counts + 1 / counts.shape[1]) * weight**2)

    def plus(self, other: "Series") -> "Series":
        return Series(self.values + other.values, self.chance + other.chance)


def plain_row(name: str, values: Floats, among: int = 1) -> Row:
    """From its own rounds alone."""
    differences = values[1] - values[0]
    error = differences.std(ddof=1) / math.sqrt(len(differences))
    return _row(name, values, float(error * critical_t(len(differences) - 1, claims.PROFILE / among)))


def pooled_rows(series: Mapping[str, Series], total: Series | None) -> list[Row]:
    """A few rounds say little of one row's noise, but much of all the rows' together.

    A row's noise has three parts: counting, which is known; a share of its size, which is estimated from
    all the rows; and what moves the `total`, which falls on each row by its size and is only one accident.
    """
    if not series:
        return []
    values = np.array([each.values for each in series.values()])
    rounds, sizes = values.shape[2], np.maximum(values.mean(axis=(1, 2)), 1e-12)
    differences, shared = values[:, 1] - values[:, 0], np.zeros(len(series))
    # Two rows can't tell what they share from what they don't.
    if total and len(series) > 2:
        drift = (total.values[1] - total.values[0]) / total.values.mean()
        differences = differences - np.outer(sizes, drift)
        shared = sizes * drift.std(ddof=1) / math.sqrt(rounds) * critical_t(rounds - 1, claims.PROFILE)
    own = differences.var(axis=1, ddof=1)
    chance = np.array([np.sum(each.chance) / rounds for each in series.values()])
    share = max((np.maximum(own - chance, -chance) / sizes).sum() / sizes.sum(), 0)
    estimated = share * sizes**2
    variance = np.maximum(chance + estimated, own)

    # Satterthwaite's rule, where only the estimated part is uncertain.
    behind_it = (rounds - 1) * sizes.sum() ** 2 / (sizes**2).sum()
    df = np.minimum(
        behind_it * ((chance + estimated) / (estimated + 1e-3 * chance + 1e-30)).clip(1) ** 2, 1e3
    )
    level = claims.PROFILE / len(series)
    margins = np.sqrt(
        critical_t(df, level) ** 2 * variance / rounds
        + (critical_t(1e3, level) * _LASTING_NOISE * sizes) ** 2
        + shared**2
    )
    return largest_first(map(_row, series, values, margins.tolist()))


def beyond_counting(counts: Sequence[int], weights: Sequence[float]) -> bool:
    """Whether two sides' samples, each of its weight, differ by more than counting them could give."""
    error = math.hypot(
        *(weight * math.sqrt(count + 0.5) for count, weight in zip(counts, weights, strict=True))
    )
    return abs(counts[1] * weights[1] - counts[0] * weights[0]) >= claims.FLAME_ERRORS * error


def largest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-abs(row.change), row.name))


def _row(name: str, values: Floats, margin: float) -> Row:
    base, variant = values.mean(axis=1).tolist()
    return Row(name, base, variant, variant - base, variant - base - margin, variant - base + margin)
