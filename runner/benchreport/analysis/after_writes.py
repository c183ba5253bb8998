"""Read tests after random writes, against the same tests on freshly loaded data."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from benchreport.analysis.intervals import Members, Question
from benchreport.analysis.model import Summary, Verdict, summarise
from benchreport.analysis.noise import Contrast
from benchreport.analysis.study import Study


class Twin(NamedTuple):
    """A read test after random writes ÷ the same test before them."""

    test: str  # the one after the writes
    ratio: float
    low: float | None
    high: float | None
    verdict: Verdict


class AfterWrites(NamedTuple):
    variant: str
    threads: int | None
    twins: tuple[Twin, ...]
    summary: Summary
    low: float | None
    high: float | None
    verdict: Verdict
    # Where given, each ratio is also divided by this variant's, so that the host's drift cancels.
    base: str | None = None

    @property
    def ratio(self) -> float:
        return self.summary.geomean


def twin_rows(study: Study) -> dict[int, int]:
    """For each test measured after writes, the row of its twin from before them."""
    index = study.grid.test_index
    return {
        index[after, threads]: row
        for (name, threads), row in index.items()
        if (after := study.info.declared.test(name).twin) and (after, threads) in index
    }


class TwinContrast:
    def __init__(
        self, study: Study, variant: str, base: str | None, twins: dict[int, int], weight: float
    ) -> None:
        self._study, self._variant, self._base = study, variant, base
        self._tests = [study.grid.tests[row] for row in twins]
        contrast = Contrast.among_tests(study.grid, variant, list(twins), list(twins.values()))
        if base:
            of_base = Contrast.among_tests(study.grid, base, list(twins), list(twins.values()))
            contrast = Contrast(contrast.side - of_base.side, contrast.base - of_base.base, "paired")
        self._sets: dict[int | None, Members] = defaultdict(tuple)
        for row in np.flatnonzero(contrast.rounds).tolist():
            self._sets[self._tests[row].threads] += (row,)
        rounding = study.grid.rounding[study.grid.variant_index[variant]]
        self.question = Question(
            contrast,
            weight / 2,
            [(members, weight / 2 / len(self._sets)) for members in self._sets.values()],
            rounding[list(twins)] + rounding[list(twins.values())],
        )

    def results(self) -> list[AfterWrites]:
        results = []
        for threads, members in sorted(self._sets.items(), key=lambda item: item[0] or 0):
            twins = tuple(
                Twin(self._tests[row].name, *self._study.judge(self.question[row,])) for row in members
            )
            summary = summarise([twin.ratio for twin in twins])
            judged = self._study.judge(self.question[members])[1:]
            results.append(AfterWrites(self._variant, threads, twins, summary, *judged, self._base))
        return results
