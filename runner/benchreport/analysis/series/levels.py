"""Ratios multiplied from run to run, and what is known of their error."""

import math
from collections.abc import Sequence

from benchreport.analysis.intervals import Estimate
from benchreport.analysis.series.entry import Ratio


class Level:
    """Where a variant stands in each group: one measured ratio away from its base, which is its parent."""

    def __init__(self, ratios: Sequence[Ratio], parent: "Level | None" = None) -> None:
        self.ratios = ratios
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        above = parent.totals if parent else [Estimate(0, 0)] * len(ratios)
        # Against the first base of all.
        self.totals: list[Estimate] = [
            Estimate(total.log + ratio.log, math.hypot(total.margin, _margin(ratio)))
            for total, ratio in zip(above, ratios, strict=True)
        ]

    @classmethod
    def origin(cls, groups: int) -> "Level":
        return cls([Ratio(0, 0)] * groups)

    def against(self, other: "Level", group: int) -> Estimate:
        """Only the ratios on the way from one to the other add to the margin; the rest cancel."""
        deep, shallow, margin = self, other, 0.0
        while deep is not shallow:
            if deep.depth < shallow.depth:
                deep, shallow = shallow, deep
            margin = math.hypot(margin, _margin(deep.ratios[group]))
            assert deep.parent
            deep = deep.parent
        return Estimate(self.totals[group].log - other.totals[group].log, margin)


def _margin(ratio: Ratio) -> float:
    return math.nan if ratio.margin is None else ratio.margin
