"""Throughput as threads are added: each curve's peak, and where it collapses."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchreport.analysis.grid import Flags, Grid
from benchreport.analysis.intervals import Estimate, Question, answer_together
from benchreport.analysis.noise import Contrast

# Shares of the peak.
_COLLAPSED = 0.85
_PLAINLY_COLLAPSED = 0.4


class Curve(NamedTuple):
    """One variant's throughput on one test as threads are added."""

    variant: str
    test: str
    points: dict[int, float]
    peak: int  # the thread count with the most throughput
    collapsed: tuple[int, ...]  # thread counts at which it has clearly fallen from there


def find_curves(grid: Grid, alpha: float) -> list[Curve]:
    rows: dict[str, dict[int, int]] = defaultdict(dict)
    for index, test in enumerate(grid.tests):
        if test.threads is not None:
            rows[test.name][test.threads] = index
    # Every way in which a curve could fall, since the peak is only chosen afterwards.
    steps = [
        (by_threads[fewer], by_threads[more])
        for by_threads in rows.values()
        for fewer, more in itertools.combinations(sorted(by_threads), 2)
    ]
    if not steps:
        return []
    place = {step: index for index, step in enumerate(steps)}
    fewer, more = map(list, zip(*steps, strict=True))
    curves = []
    for variant, typical in zip(grid.variants, grid.typical, strict=True):
        falls = None
        if (typical[more] < _COLLAPSED * typical[fewer]).any():
            falls = Question(Contrast.among_tests(grid, variant, more, fewer), 1)
            answer_together([falls], alpha / len(grid.variants))
        values = typical.tolist()
        for name, by_threads in rows.items():
            points = {t: values[row] for t, row in sorted(by_threads.items()) if values[row] > 0}
            if len(points) < 2:
                continue
            peak = max(points, key=points.__getitem__)
            collapsed = tuple(
                threads
                for threads, value in points.items()
                if falls
                and threads > peak
                and _collapsed(value / points[peak], falls[place[by_threads[peak], by_threads[threads]],])
            )
            curves.append(Curve(variant, name, points, peak, collapsed))
    return curves


def _collapsed(share: float, fall: Estimate) -> bool:
    beyond_noise = math.isnan(fall.margin) or -fall.log > fall.margin
    return share < _PLAINLY_COLLAPSED or (share < _COLLAPSED and beyond_noise)


def past_peak(grid: Grid, curves: Sequence[Curve]) -> Flags:
    """Variant × test."""
    flags = np.zeros(grid.typical.shape, dtype=bool)
    for curve in curves:
        for threads in curve.collapsed:
            flags[grid.variant_index[curve.variant], grid.test_index[curve.test, threads]] = True
    return flags
