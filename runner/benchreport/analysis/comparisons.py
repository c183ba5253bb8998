"""One variant against one base: its cells and groups."""

import math
from itertools import filterfalse

import numpy as np

from benchreport.analysis.bases import Pair
from benchreport.analysis.duets import BROKEN
from benchreport.analysis.intervals import Members, Question
from benchreport.analysis.model import Cell, Comparison, Group
from benchreport.analysis.study import Study
from benchreport.analysis.summary import summarise

NO_SHARED_ROUND = "missing a shared round"

# How a comparison divides its chance of a false claim. With few tests, their mean is the best hope.
_GROUPS_WEIGHT = 0.15
_OVERALL_WEIGHT = 0.33
_OVERALL_WEIGHT_OF_FEW = 0.4
_FEW_TESTS = 10


class Comparer:
    """Poses the question first, and builds the result once all the post's questions have been answered."""

    def __init__(self, study: Study, pair: Pair) -> None:
        self._study, self._pair = study, pair
        grid = study.grid
        contrast = study.contrast(pair.variant, pair.base)
        self._past_peak: list[bool] = study.either_past_peak(pair.variant, pair.base).tolist()
        self._overall = tuple(study.comparable(pair.variant, pair.base))
        missing = set(np.flatnonzero(np.isnan(contrast.estimates)).tolist())
        self._groups = {
            key: tuple(filterfalse(missing.__contains__, rows)) for key, rows in grid.groups.items()
        }

        sets = [members for group in self._groups.values() for members in {group, self._before_peak(group)}]
        sets = [members for members in sets if members]
        overall = _OVERALL_WEIGHT_OF_FEW if len(self._overall) <= _FEW_TESTS else _OVERALL_WEIGHT
        self.question = Question(
            contrast,
            1 - _GROUPS_WEIGHT - overall,
            [*((members, _GROUPS_WEIGHT / len(sets)) for members in sets), (self._overall, overall)],
            grid.rounding[grid.variant_index[pair.variant]] + grid.rounding[grid.variant_index[pair.base]],
        )

    def _before_peak(self, members: Members) -> Members:
        return tuple(filterfalse(self._past_peak.__getitem__, members))

    def cells(self) -> list[Cell]:
        variant, base = self._pair.variant, self._pair.base
        cells = []
        better, tolerance = self._study.better, self._study.info.tolerance
        for row, (test, rounds, estimate) in enumerate(
            zip(self._study.grid.tests, self.question.rounds.tolist(), self.question.of_tests(), strict=True)
        ):
            if rounds:
                judged = estimate.judge(better, tolerance)
                cells.append(
                    Cell(variant, base, *test, estimate.ratio, *judged, rounds, self._past_peak[row])
                )
            else:
                reason = self._reason(row)
                cells.append(Cell(variant, base, *test, None, None, None, "unavailable", 0, reason=reason))
        return cells

    def _reason(self, row: int) -> str:
        grid = self._study.grid
        test = grid.tests[row]
        if any(grid.withheld[grid.variant_index[name], row] for name in self._pair[:2]):
            return BROKEN
        for name, whose in ((self._pair.variant, ""), (self._pair.base, " base")):
            value = grid.typical[grid.variant_index[name], row]
            if value == 0:
                return f"zero{whose}"
            if math.isnan(value):
                failed = any(
                    failure.variant == name
                    and failure.test in (None, test.name)
                    and failure.threads in (None, test.threads)
                    for failure in self._study.info.failures
                )
                return f"{'failed' if failed else 'missing'}{whose}"
        return NO_SHARED_ROUND

    def comparison(self, start: int) -> Comparison:
        """`start` is the index of its first cell."""
        tests = self._study.grid.tests
        groups = []
        for key, members in self._groups.items():
            group, before = self._group(*key, members, start), self._before_peak(members)
            if before != members:
                rest = self._group(*key, before, start) if before else None
                group = group._replace(past_peak=not before, before_peak=rest)
            groups.append(group)
        variant, base, rank, levels, mirrors = self._pair
        overall = self._group(None, None, self._overall, start)
        cells = range(start, start + len(tests))
        return Comparison(variant, base, rank, levels, cells, tuple(groups), overall, mirrors)

    def _group(self, name: str | None, threads: int | None, members: Members, start: int) -> Group:
        who = self._pair.variant, self._pair.base, name, threads
        if not members:
            return Group(*who, (), None, None, None, "unavailable")
        summary = summarise(list(map(math.exp, self.question.logs[list(members)].tolist())))
        cells = tuple([start + row for row in members])
        return Group(*who, cells, summary, *self._study.judge(self.question[members]))
