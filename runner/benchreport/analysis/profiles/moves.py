"""Time that only moved, to another function, task or name of a wait, must not pass for new time.

Each search gives, for every name that is to be counted under another, that other.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations

from benchreport.analysis.profiles.calls import Calls, is_one_sided
from benchreport.analysis.profiles.rows import Row
from benchreport.results.model import IN_KERNEL

# Only so many of the largest changes are matched. The rest can't reach a table.
_CANDIDATES = 60
# The smaller of two opposite changes ÷ the larger, for one to be the other's time. The less that ties
# them together, the more alike they must be.
_CLOSE, _NEAR, _APART = 0.25, 0.6, 0.75
# Of the net change. Among smaller changes than this, a like size is no evidence.
_LARGE = 0.2
# Of a task's change: the part that another task must have done, or taken over.
_SHARED = 0.3
# Of all the CPU: a smaller change in a task that both sides have is not looked into.
_LEAST_TASK_CHANGE = 0.02


class _Groups:
    """Rows that count as one."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.rows = {row.name: row for row in rows}
        self._members = {name: [row] for name, row in self.rows.items()}
        self._real = {name: _real_change([row]) for name, row in self.rows.items()}

    def join(self, name: str, other: str) -> None:
        if self._members[name] is not self._members[other]:
            group = self._members[name] + self._members[other]
            self._members |= {row.name: group for row in group}
            self._real |= dict.fromkeys((row.name for row in group), _real_change(group))

    def match(self, least_likeness: Callable[[Row, Row], float]) -> None:
        """Join opposite changes, the most alike in size first, for as long as any is left unexplained."""
        changed = [row for row in self.rows.values() if self._real[row.name]][:_CANDIDATES]
        pairs = [
            (one, other, least)
            for one, other in combinations(changed, 2)
            if one.change * other.change < 0 and (least := least_likeness(one, other)) <= 1
        ]
        while fits := [
            (likeness, one.name, other.name)
            for one, other, least in pairs
            if (likeness := self._likeness(one, other)) > least
        ]:
            self.join(*max(fits)[1:])

    def moves(self) -> dict[str, str]:
        heads = {name: _head(group).name for name, group in self._members.items()}
        return {name: head for name, head in heads.items() if name != head}

    def _likeness(self, *pair: Row) -> float:
        # What is left of each, if that still goes its way.
        small, large = sorted(self._real[row.name] * math.copysign(1, row.change) for row in pair)
        return small / large if small > 0 else 0


def _head(group: Sequence[Row]) -> Row:
    """The row that has what is left of the change. If that is little or gone, the largest or the newer."""
    left = sum(row.change for row in group)
    cause = max(group, key=lambda row: (row.change * left, row.name))
    if cause.variant and abs(left) > _CLOSE * abs(cause.change):
        return cause
    return max(group, key=lambda row: (max(row.base / 2, row.variant), row.name))


def _real_change(rows: Sequence[Row]) -> float:
    """0 if it may well be noise. A margin allows for hundreds of rows, so half of it will do for one."""
    base, variant = sum(row.base for row in rows), sum(row.variant for row in rows)
    noise = math.hypot(*(row.high - row.change for row in rows)) / 2
    return variant - base if is_one_sided((base, variant)) or abs(variant - base) > noise else 0


def moved_functions(rows: Sequence[Row], calls: Calls, net: float) -> dict[str, str]:
    """Renamed, split, inlined, replaced by a neighbour, or handed to another thread."""
    callers, tasks = cache(calls.callers), cache(calls.tasks)

    def by_name(one: Row, other: Row) -> float:
        is_new = _comes_or_goes(one) or _comes_or_goes(other)
        return _CLOSE if is_new and _alike(one.name, other.name) else math.inf

    def by_stacks(one: Row, other: Row) -> float:
        small, large = sorted((one, other), key=lambda row: abs(row.change))
        replaces = _replaces(one, other)
        if _comes_or_goes(small) and large.name in callers(small.name):
            return 0
        if one.name in callers(other.name) or other.name in callers(one.name):
            return _CLOSE
        if callers(one.name) & callers(other.name):
            return _CLOSE if replaces else _NEAR
        elsewhere = replaces or not tasks(one.name) & tasks(other.name)
        one_kind = one.name.endswith(IN_KERNEL) == other.name.endswith(IN_KERNEL)
        return _APART if elsewhere and one_kind and abs(small.change) >= _LARGE * abs(net) else math.inf

    # A name in brackets stands for many functions.
    groups = _Groups(row for row in rows if not row.name.startswith("["))
    groups.match(by_name)
    groups.match(by_stacks)
    return groups.moves()


def moved_tasks(rows: Sequence[Row], calls: Calls, functions: Mapping[str, str]) -> dict[str, str]:
    """Tasks of which one took over the other's work. `functions` are those that moved."""
    groups, work = _Groups(rows), calls.work_by_task(functions)
    least = _LEAST_TASK_CHANGE * sum(row.base for row in rows)

    def shared(task: Row, other: str) -> float:
        """Of the task's change, the part that the other has the opposite of."""
        theirs = work[other]
        return sum(
            max(min(change / task.change, -theirs.get(piece, 0) / task.change), 0)
            for piece, change in work[task.name].items()
        )

    for row in rows:
        if _comes_or_goes(row) or abs(row.change) > least:
            share, partner = max((shared(row, other.name), other.name) for other in rows)
            if share >= _SHARED:
                groups.join(row.name, partner)
    # Without stacks, a program that has another name is still the same task.
    groups.match(
        lambda one, other: _CLOSE if _replaces(one, other) and _alike(one.name, other.name) else math.inf
    )
    return groups.moves()


def moved_waits(rows: Sequence[Row]) -> dict[str, str]:
    """Releases respell their waits, and replace them."""
    groups = _Groups(rows)
    for one, other in combinations(rows, 2):
        if _letters(one.name) == _letters(other.name):
            groups.join(one.name, other.name)
    groups.match(lambda one, other: _NEAR if _replaces(one, other) else math.inf)
    return groups.moves()


def counted_with(name: str, moves: Mapping[str, str]) -> list[str]:
    return [other for other, head in moves.items() if head == name]


def _comes_or_goes(row: Row) -> bool:
    return is_one_sided((row.base, row.variant))


def _replaces(one: Row, other: Row) -> bool:
    return _comes_or_goes(one) and _comes_or_goes(other)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _alike(name: str, other: str) -> bool:
    """As are f and f_low, and f and Class::f. Sharing a module's prefix is not enough."""
    short, long = sorted(
        (re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", each) for each in (name, other)), key=len
    )
    # The words that they have in common, from the front or from the back.
    counts = range(len(short) + 1)
    shared = max(n for n in counts if short[:n] == long[:n] or short[::-1][:n] == long[::-1][:n])
    return bool(shared) and (shared == len(short) or shared >= max(3, len(short) - 1))
