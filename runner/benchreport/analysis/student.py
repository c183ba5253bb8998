"""Student's t and the trigamma function. Importing scipy for them takes longer than a whole analysis."""

import math
from functools import lru_cache
from statistics import NormalDist

_NORMAL = NormalDist()
# From here up, Hill's approximation is good to five figures.
_APPROXIMATE_DF = 4


@lru_cache(maxsize=2**14)
def critical_t(df: float, level: float) -> float:
    """What |t| exceeds with the chance `level`. For a `df` of 1 or more, and a `level` up to 0.2."""
    return _hill(df, level) if df >= _APPROXIMATE_DF else _by_series(df, level)


def _hill(df: float, level: float) -> float:
    """G. W. Hill's algorithm 396, with his names."""
    a = 1 / (df - 0.5)
    b = 48 / a**2
    c = ((20700 * a / b - 98) * a - 16) * a + 96.36
    d = ((94.5 / (b + c) - 3) / b + 1) * math.sqrt(a * math.pi / 2) * df
    y = math.pow(d * level, 2 / df)
    if y <= 0.05 + a:
        near = 1 / (((df + 6) / (df * y) - 0.089 * d - 0.822) * (df + 2) * 3) + 0.5 / (df + 4)
        return math.sqrt(df * ((near * y - 1) * (df + 1) / (df + 2) + 1 / y))
    x = _NORMAL.inv_cdf(level / 2)
    if df < 5:
        c += 0.3 * (df - 4.5) * (x + 0.6)
    c += (((0.05 * d * x - 5) * x - 7) * x - 2) * x + b
    y = (((((0.4 * x**2 + 6.3) * x**2 + 36) * x**2 + 94.5) / c - x**2 - 3) / b + 1) * x
    return math.sqrt(df * math.expm1(a * y**2))


def _by_series(df: float, level: float) -> float:
    """Newton's method on the tail's power series in x = df / (df + t²), which is small for a small df."""
    half = df / 2
    beta = math.exp(math.lgamma(half) + math.lgamma(0.5) - math.lgamma(half + 0.5))
    x, step = math.pow(level * half * beta, 1 / half), 1.0
    while abs(step) > 1e-5:
        total, term, power = 0.0, 1.0, 0
        while term > 1e-10:
            total += term / (half + power)
            power += 1
            term *= x * (power - 0.5) / power
        step = math.log(x**half * total / beta / level) * total * math.sqrt(1 - x)
        x *= math.exp(-step)
    return math.sqrt(df * (1 / x - 1))


@lru_cache(maxsize=2**10)
def trigamma(x: float) -> float:
    """Eight steps of the recurrence, then the asymptotic series."""
    far = x + 8
    tail = 1 / far + 1 / (2 * far**2) + 1 / (6 * far**3) - 1 / (30 * far**5) + 1 / (42 * far**7)
    return tail + sum(1 / (x + step) ** 2 for step in range(8))
