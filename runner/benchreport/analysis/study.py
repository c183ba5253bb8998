"""What every part of an analysis starts from."""

import numpy as np

from benchreport.analysis import claims
from benchreport.analysis.grid import Flags, Grid
from benchreport.analysis.intervals import Estimate
from benchreport.analysis.model import Judgement
from benchreport.analysis.noise import FEWEST_TO_SHARE, Contrast
from benchreport.results.model import RunInfo


class Study:
    def __init__(self, info: RunInfo, grid: Grid, past_peak: Flags) -> None:
        self.info, self.grid = info, grid
        self.past_peak = past_peak  # variant × test
        self.better = info.metrics[grid.metric].better
        by_luck = info.looked and len(grid.tests) < FEWEST_TO_SHARE
        self.level = claims.INTERVAL_WITH_LOOKS if by_luck else claims.INTERVAL
        self.memory_is_the_point = any(
            factor.memory and len({variant.factors.get(name) for variant in info.variants}) > 1
            for name, factor in info.declared.factors.items()
        )
        self._contrasts: dict[tuple[str, str], Contrast] = {}

    def judge(self, estimate: Estimate) -> Judgement:
        return estimate.judge(self.better, self.info.tolerance)

    def contrast(self, variant: str, base: str) -> Contrast:
        if (variant, base) not in self._contrasts:
            self._contrasts[variant, base] = Contrast.between(self.grid, variant, base)
        return self._contrasts[variant, base]

    def either_past_peak(self, variant: str, base: str) -> Flags:
        index = self.grid.variant_index
        return np.asarray(self.past_peak[index[variant]] | self.past_peak[index[base]])

    def comparable(self, variant: str, base: str) -> list[int]:
        """The tests that have a ratio and are not past the peak."""
        unusable = np.isnan(self.contrast(variant, base).estimates) | self.either_past_peak(variant, base)
        return list(np.flatnonzero(~unusable).tolist())
