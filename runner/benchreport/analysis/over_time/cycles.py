"""How many checkpoint cycles each test that writes has covered."""

from typing import NamedTuple

import numpy as np

from benchreport.analysis import Analysis
from benchreport.analysis.model import TestKey
from benchreport.results.metrics import CYCLE, FEWEST_CYCLES, MEASURED

# Of a test's time.
_MOST_LEFT_OVER = 0.1


class Coverage(NamedTuple):
    """In a variant's longest round of a test."""

    variant: str
    test: TestKey
    seconds: float
    cycle: float

    @property
    def cycles(self) -> float:
        return self.seconds / self.cycle

    @property
    def is_whole(self) -> bool:
        nearest = max(round(self.cycles), FEWEST_CYCLES)
        return abs(self.cycles - nearest) <= _MOST_LEFT_OVER * self.cycles


def find_coverage(analysis: Analysis) -> list[Coverage]:
    grid = analysis.study.grid
    if not grid.has(CYCLE):
        return []
    cycles = grid.of(CYCLE)
    seconds = np.where(cycles > 0, np.nan_to_num(grid.of(MEASURED)), 0)
    longest = [(*place, seconds[place].argmax()) for place in np.ndindex(seconds.shape[:2])]
    return [
        Coverage(grid.variants[at[0]], grid.tests[at[1]], float(seconds[at]), float(cycles[at]))
        for at in longest
        if seconds[at]
    ]
