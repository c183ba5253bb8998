"""How many checkpoint cycles each test that writes has covered."""

from typing import NamedTuple

import numpy as np

from benchreport.analysis import Analysis
from benchreport.analysis.model import TestKey
from benchreport.results.metrics import CYCLE, FEWEST_CYCLES, MEASURED

# Of a test's time.
_MOST_LEFT_OVER = 0.1


class Coverage(NamedTuple):
    """In a variant's longest round of a test, unless another had whole cycles."""

    variant: str
    test: TestKey
    seconds: float
    cycle: float

    @property
    def cycles(self) -> float:
        return self.seconds / self.cycle


def are_whole(cycles: float) -> bool:
    return abs(cycles - max(round(cycles), FEWEST_CYCLES)) <= _MOST_LEFT_OVER * cycles


def find_coverage(analysis: Analysis) -> list[Coverage]:
    grid = analysis.study.grid
    if not grid.has(CYCLE):
        return []
    # A short test mostly sees the log's busy start, and so too short a cycle.
    cycles, lengths = np.nan_to_num(grid.of(CYCLE)).max(axis=2), np.nan_to_num(grid.of(MEASURED))
    found = []
    for variant, test in np.argwhere(cycles * lengths.max(axis=2)).tolist():
        place, cycle = (grid.variants[variant], grid.tests[test]), float(cycles[variant, test])
        rounds = (Coverage(*place, seconds, cycle) for seconds in lengths[variant, test].tolist())
        found.append(max(rounds, key=lambda each: (are_whole(each.cycles), each.seconds)))
    return found
