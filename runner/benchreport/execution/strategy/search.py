"""Where along a history a test changes. The search is worked out afresh from its rounds each time.

So it resumes by itself, and a round that contradicts an earlier one sends it back.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from benchreport.analysis.history import Level, believed_steps, confirmation, levels
from benchreport.analysis.model import FIRST_LOOK, Cell
from benchreport.execution.strategy.line import History, Point
from benchreport.execution.strategy.stopping import settled
from benchreport.results.model import Layout, Outcome, Run, Step

_MOST_OF_A_PAIR, _MOST_OF_A_POINT, _AFTER_A_MISTAKE = 40, 12, 3
# Of the change that no step explains yet. With none as large, that change is gradual.
_LEAST_STEP = 0.2
# The steps that a line is expected to have, and the least odds of one in any gap.
_STEPS, _LEAST_ODDS = 1.5, 0.01
# Between points that don't build, others are tried until this share of the stretch is the longest unknown.
_BROKEN_GRAIN, _SHORT_STRETCH = 0.25, 6


class Unmeasured(Exception):
    """The search can't go on without a round of these."""

    def __init__(self, *points: Point) -> None:
        self.points = points


class Search:
    """`build_cost` is in rounds. With other rounds `running`, it picks points other than theirs."""

    def __init__(self, run: Run, history: History, build_cost: float = 1, running: int = 0) -> None:
        self._run, self._history, self._running = run, history, running
        # A wrong turn costs a build, so the dearer those are, the surer it must be.
        self._certainty = min(1 - 0.1 / (1 + build_cost), 0.995)
        info = run.info
        self._worked = {block.variant for block in info.finished}
        self._broken = {failure.variant for failure in info.failures} - self._worked
        self._tries = Counter(name for order in info.order for name in order)
        self._files = {each.name: each.build.installed for each in info.variants if each.build}
        self.steps: list[Step] = []
        self.compared: dict[str, Point] = {}
        # Where the step that it is after seems to be.
        self.suspects: Sequence[Point] = ()

    def outcome(self) -> Outcome:
        """Raises Unmeasured until there is one."""
        history, info = self._history, self._run.info
        if (ends := self._compared(history.good, history.bad)) != "differ":
            return "no-change" if ends == "alike" else "unsettled"
        if (trial := history.first_try(info)) and trial.name not in self._worked | self._broken:
            raise Unmeasured(history.good, trial, history.bad)
        finished = self._search(history.points(info))
        return "found" if self.steps else "gradual" if finished else "unsettled"

    def _search(self, line: Sequence[Point]) -> bool:
        """Of a line whose ends differ. Gives whether it came to an end, and did not give up."""
        found = levels(self._run, [point.name for point in line])
        gaps = [line[left.place : right.place + 1] for left, right in pairwise(found)]
        odds = [max(_STEPS * (len(gap) - 1) / (len(line) - 1), _LEAST_ODDS) for gap in gaps]
        explained: set[int] = set()
        if len(line) == 2:
            self._add_step(line)
            return True
        while gaps:
            belief = believed_steps(found, odds)
            changes = {index: change for index, (_, change) in enumerate(belief) if index not in explained}
            rest, tolerance = abs(sum(changes.values())), self._run.info.tolerance
            if explained and rest < tolerance:
                return True
            index = max(changes, key=lambda index: abs(changes[index]))
            least, gap = max(_LEAST_STEP * rest, 0.75 * tolerance), gaps[index]
            if abs(changes[index]) < least and len(gaps) > 1:
                # Noise can smear a step over several gaps.
                self._measure_again(line, [each for each in found if each.variance > (least / 2) ** 2])
                return True
            self.suspects = gap[1:]
            if belief[index][0] < self._certainty:
                self._measure_again(line, found[index : index + 2])
            if candidate := self._candidate(gap):
                raise Unmeasured(line[0], candidate, line[-1])
            if (verdict := self._compared(gap[0], gap[-1])) == "unknown":
                return False
            self.suspects = ()
            if verdict == "differ":
                self._add_step(gap)
            if verdict == "differ" or not odds[index]:
                explained.add(index)
            else:
                self._measure_again(line, found[index : index + 2], _AFTER_A_MISTAKE)
                odds[index] = 0
            if len(explained) == len(gaps):
                return True
        return False

    def _measure_again(
        self, line: Sequence[Point], doubtful: Sequence[Level], most: int = _MOST_OF_A_POINT
    ) -> None:
        inner = [each for each in doubtful if 0 < each.place < len(line) - 1 and each.rounds < most]
        # A point that has begun to fail gains no rounds, however often it is tried.
        inner = [each for each in inner if self._tries[line[each.place].name] < 3 * _MOST_OF_A_PAIR]
        if inner:
            raise Unmeasured(line[0], line[min(inner, key=lambda each: each.rounds).place], line[-1])

    def _candidate(self, gap: Sequence[Point]) -> Point | None:
        """In the longest untried stretch. Beside points that don't build, their edges are found first."""
        broken = [place for place, point in enumerate(gap[1:-1], 1) if self._is_spent(point)]
        stretches = [range(left + 1, right) for left, right in pairwise([0, *broken, len(gap) - 1])]
        span = broken[-1] - broken[0] if broken else 0
        inner = [
            each for each in stretches[1:-1] if span <= _SHORT_STRETCH or len(each) > _BROKEN_GRAIN * span
        ]
        if not (longest := max(stretches[0], stretches[-1], key=len) or max(inner, key=len, default=None)):
            return None
        return gap[longest[int(len(longest) * (0.5, 0.25, 0.75)[self._running % 3])]]

    def _is_spent(self, point: Point) -> bool:
        """For one that has no level: it failed, or keeps giving nothing, as when it measures 0."""
        return point.name in self._broken or self._tries[point.name] >= _MOST_OF_A_POINT

    def _compared(self, before: Point, after: Point) -> str:
        """On fresh rounds: "differ", "alike" or "unknown"."""
        self.compared |= {before.name: before, after.name: after}
        if self._files.get(before.name) and self._files[before.name] == self._files.get(after.name):
            return "alike"
        cell, info = self._cell(before, after), self._run.info
        if not (cell and cell.rounds >= FIRST_LOOK and settled(cell, info)):
            names = {before.name, after.name}
            if names & self._broken:
                return "unknown"
            if sum(set(order) == names for order in info.order) < _MOST_OF_A_PAIR:
                raise Unmeasured(before, after)
            if not cell or cell.verdict not in ("better", "worse"):
                return "unknown"
        return "differ" if cell.verdict in ("better", "worse") else "alike"

    def _cell(self, before: Point, after: Point) -> Cell | None:
        return confirmation(self._run, before.name, after.name)

    def _direction(self, before: Point, after: Point) -> float:
        return math.copysign(1, cell.ratio - 1) if (cell := self._cell(before, after)) and cell.ratio else 0

    def _add_step(self, gap: Sequence[Point]) -> None:
        before, after, known = gap[0], gap[-1], len(self.steps)
        changes = [self._history.describe(point, self._run.info) for point in gap[1:]]
        step = Step(before=before.name, after=after.name, changes=changes)
        # It stands, should the time run out while it is looked into.
        self.steps.append(step)
        for line in self._history.branches(before, after) if len(gap) == 2 else ():
            if self._compared(line[0], line[-1]) == "differ" and self._direction(
                line[0], line[-1]
            ) == self._direction(before, after):
                self._search(line)
        if self.steps[known + 1 :]:
            del self.steps[known]
            for inner in self.steps[known:]:
                inner.merged_by = after.name
        else:
            step.layout = self._layout(before, after)

    def _layout(self, before: Point, after: Point) -> Layout:
        old, new = (self._history.in_another_layout(point) for point in (before, after))
        if not (old and new):
            return "untried"
        verdict = self._compared(old, new)
        if verdict == "unknown" or self._files.get(new.name) == self._files.get(after.name):
            return "untried"
        return (
            "holds"
            if verdict == "differ" and self._direction(old, new) == self._direction(before, after)
            else "vanishes"
        )
