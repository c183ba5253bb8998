"""What every part of an analysis starts from."""

from dataclasses import dataclass

import numpy as np

from benchreport.analysis.grid import Flags, Grid
from benchreport.analysis.intervals import Estimate
from benchreport.analysis.model import Verdict
from benchreport.analysis.noise import Contrast
from benchreport.results.model import Better, RunInfo


@dataclass(frozen=True)
class Study:
    info: RunInfo
    grid: Grid
    past_peak: Flags  # variant × test

    @property
    def better(self) -> Better:
        return self.info.metrics[self.grid.metric].better

    def judge(self, estimate: Estimate) -> tuple[float | None, float | None, Verdict]:
        return estimate.judge(self.better, self.info.tolerance)

    def either_past_peak(self, variant: str, base: str) -> Flags:
        index = self.grid.variant_index
        return np.asarray(self.past_peak[index[variant]] | self.past_peak[index[base]])

    def comparable(self, variant: str, base: str) -> list[int]:
        """The tests that have a ratio and are not past the peak."""
        measured = ~np.isnan(Contrast.between(self.grid, variant, base).estimates())
        return list(np.flatnonzero(measured & ~self.either_past_peak(variant, base)).tolist())
