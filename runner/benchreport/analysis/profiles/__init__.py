"""Where a change went: microseconds per operation by task, function and wait, with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchreport.analysis.grid import Floats
from benchreport.analysis.profiles.moves import find_moves
from benchreport.analysis.profiles.rows import Row, Series, largest_first, plain_row, pooled_rows
from benchreport.results.model import OTHER_FUNCTIONS, Profile, ProfileSide

# Of all the CPU.
_LEAST_TASK = 0.01
# A counter is shown if it moves by this factor, and if a side has this many, in each round and per operation.
_COUNTER_MOVES, _FEWEST_COUNTS, _LEAST_PER_OP = 1.1, 30, 0.005


@dataclass(frozen=True)
class Breakdown:
    """Rows come largest change first."""

    profile: Profile
    total: Row
    tasks: list[Row]
    functions: list[Row]
    # For a function that was renamed, split or inlined: the row that it is counted in.
    moves: Mapping[str, str]
    # Wall time, and the part of it that CPU time doesn't account for.
    elapsed: Row
    off_cpu: Row
    # Of the busiest task that has any.
    waiting_task: str
    waits: list[Row]
    counters: list[Row]
    # A statement, and its plan on each side.
    changed_plans: list[tuple[str, str, str]]

    @property
    def is_waiting(self) -> bool:
        """Whether most of the change in time is not CPU, and threads were seen to sleep for it.

        On a busy host, more CPU also means more time in the queue for a core.
        """
        if not (self.elapsed.settled and self.off_cpu.settled):
            return False
        slept = sum(row.change for row in self.waits)
        return min(self.off_cpu.change / self.elapsed.change, slept / self.off_cpu.change) > 0.5


def break_down(profile: Profile) -> Breakdown:
    sides = profile.before, profile.after
    cpu, wall = _per_op(sides, [side.cpu for side in sides]), _per_op(sides, [side.seconds for side in sides])
    # Takes the cost of profiling, and the host's speed in each round, out of both sides alike.
    steady = cpu.mean() / cpu.mean(axis=0)
    scale = steady * (profile.usual_us or cpu[0].mean()) / (steady * cpu[0]).mean()
    total = Series(scale * cpu)
    # Where the quicker side keeps several cores busy, CPU time passes that much faster than the clock.
    cores = max(1, *(cpu.mean(axis=1) / np.maximum(wall.mean(axis=1), 1e-9)))

    seconds = _tables([side.tasks for side in sides])
    tasks = {name: Series(scale * _per_op(sides, each)) for name, each in seconds.items()}
    # A program that has another name is still the same task.
    tasks = _merged(tasks, find_moves(tasks, {}))
    least = _LEAST_TASK * total.values.mean()
    tasks = {name: each for name, each in tasks.items() if each.values.mean(axis=1).max() >= least}

    counts = _tables([side.functions for side in sides])
    weight = total.values / np.maximum(sum(counts.values(), np.zeros_like(cpu)), 1)
    sampled = {name: Series.counted(each, weight) for name, each in counts.items() if name != OTHER_FUNCTIONS}
    moves = find_moves(sampled, _commonest_callers(profile))

    waiters = [name for name in seconds if any(name in side.waits for side in sides)]
    task = max(waiters, key=lambda name: seconds[name].sum(), default="")
    a_look = wall / np.maximum([side.looks for side in sides], 1)
    seen = _tables([side.waits.get(task, {}) for side in sides])
    return Breakdown(
        profile=profile,
        total=plain_row("CPU", total.values),
        tasks=largest_first(plain_row(name, each.values, among=len(tasks)) for name, each in tasks.items()),
        functions=pooled_rows(_merged(sampled, moves), total),
        moves=moves,
        elapsed=plain_row("Elapsed", wall),
        off_cpu=plain_row("Not on the CPU", wall - cpu / cores),
        waiting_task=task,
        waits=pooled_rows({name: Series.counted(each, a_look) for name, each in seen.items()}, None),
        counters=_moved_counters(sides),
        changed_plans=[
            (sql, plan, other)
            for sql, plan in profile.before.plans.items()
            if (other := profile.after.plans.get(sql, plan)) != plan
        ],
    )


def _per_op(sides: Sequence[ProfileSide], seconds: Floats | Sequence[Sequence[float]]) -> Floats:
    return np.asarray(1e6 * np.array(seconds) / np.array([side.ops for side in sides]))


def _tables(tables: Sequence[Mapping[str, Sequence[float]]]) -> dict[str, Floats]:
    """Side × round, for each name that either side has."""
    lengths = {name: len(values) for table in tables for name, values in table.items()}
    return {
        name: np.array([table.get(name, [0] * length) for table in tables], float)
        for name, length in lengths.items()
    }


def _merged(series: Mapping[str, Series], moves: Mapping[str, str]) -> dict[str, Series]:
    merged: dict[str, Series] = {}
    for name, each in series.items():
        row = moves.get(name, name)
        merged[row] = merged[row].plus(each) if row in merged else each
    return merged


def _commonest_callers(profile: Profile) -> dict[str, str]:
    path: list[str] = []
    calls: dict[tuple[str, str], int] = {}
    for frame in profile.frames:
        path[frame.depth :] = [frame.name]
        if frame.depth:
            calls[path[-1], path[-2]] = calls.get((path[-1], path[-2]), 0) + frame.before + frame.after
    return dict(sorted(calls, key=calls.__getitem__))


def _moved_counters(sides: Sequence[ProfileSide]) -> list[Row]:
    counts, rows = _tables([side.counters for side in sides]), []
    for name, each in counts.items():
        row = plain_row(name, each / [side.ops for side in sides], among=len(counts))
        rates = each.sum(axis=1) / [sum(side.seconds) or 1 for side in sides]
        enough = each.mean(axis=1).max() >= _FEWEST_COUNTS and max(row.base, row.variant) >= _LEAST_PER_OP
        # What happens by the clock is shared among fewer operations when they are slower, and tells nothing.
        by_clock = _factor(*rates) ** 2 < _factor(row.base, row.variant)
        if row.settled and enough and _factor(row.base, row.variant) >= _COUNTER_MOVES and not by_clock:
            rows.append(row)
    return sorted(
        rows, key=lambda row: (-round(min(_factor(row.base, row.variant), 100), 1), -abs(row.change))
    )


def _factor(one: float, other: float) -> float:
    return max(one, other) / min(one, other) if min(one, other) else float("inf")
