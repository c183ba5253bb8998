"""A differential flame graph: both sides' stacks in one picture, so that what is gone is drawn too."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape

from benchreport.analysis.profiles import Breakdown
from benchreport.analysis.profiles.moves import counted_with
from benchreport.analysis.profiles.rows import Row, beyond_counting
from benchreport.report import markdown as md
from benchreport.report.numbers import format_time
from benchreport.results.model import IN_KERNEL, KERNEL

# The least height of a target in WCAG 2.2.
_ROW = 24
# Of the whole width.
_NARROWEST = 0.002
# A frame that hands this much of its time to one callee says nothing. A longer run of them is one row.
_PASSES_ON, _LONGEST_RUN = 0.97, 2
# How many frames deep two sides are searched for the same callee, and the samples that make that worth it.
_WRAPPERS, _FEWEST_TO_ALIGN = 2, 5
# For where there is no style sheet, as in an <img>.
_FILLS = {"even": "#e4e7eb", "more": "#fbd9b8", "most": "#f5a65b", "less": "#cfe3f9", "least": "#8dbdf0"}


@dataclass
class _Node:
    name: str
    # Samples, before and after.
    own: list[int] = field(default_factory=lambda: [0, 0])
    whole: list[int] = field(default_factory=lambda: [0, 0])
    callees: dict[str, "_Node"] = field(default_factory=dict)
    # Its own time on the side that has more, and its callees' widths.
    width: float = 0
    # The microseconds that one of its samples stands for.
    weights: Sequence[float] = ()
    # Where the table has its times, which samples would only come close to.
    row: Row | None = None


class Flames:
    def __init__(self, found: Breakdown) -> None:
        self._sides = found.profile.base, found.profile.variant
        self._root = _tree(found)
        totals = (found.total.base, found.total.variant)
        # The microseconds that a sample stands for.
        self.weights = [total / max(count, 1) for total, count in zip(totals, self._root.whole, strict=True)]
        self._root.weights = self.weights
        # Where the kernel is a frame of its own, the tasks' frames lack a part of their rows' time.
        rows = {} if KERNEL in self._root.callees else {row.name: row for row in found.tasks}
        for name, task in self._root.callees.items():
            weights, task.row = self.weights, rows.get(name)
            if task.row:
                weights = [
                    time / max(count, 1) for time, count in zip(task.row[1:3], task.whole, strict=True)
                ]
            for node in _nearby(task, math.inf):
                node.weights = weights
            if others := counted_with(name, found.task_moves):
                task.name += f" (with {', '.join(others)})"
            # Tasks begin with the same frames, but are never one another's wrappers.
            self._align(task)
        self._measure(self._root)

    def svg(self) -> str:
        """Widths are percentages, so that it fits any screen with its text at one size."""
        frames = list(self._frames(self._root, 0, 0))
        height = _ROW * (max(depth for depth, _ in frames) + 1)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{height}" font-size="12" '
            'font-family="sans-serif">\n' + "\n".join(frame for _, frame in frames) + "\n</svg>\n"
        )

    def _align(self, node: _Node) -> None:
        """A frame that only one side wraps around a call would make all below it look new and gone."""
        while wrapper := next((each for each in node.callees.values() if self._only_wraps(each, node)), None):
            callees, wrapper.callees, wrapper.whole = wrapper.callees, {}, [*wrapper.own]
            for callee in callees.values():
                _merge(callee, node)
        for callee in node.callees.values():
            self._align(callee)

    def _only_wraps(self, frame: _Node, caller: _Node) -> bool:
        """Whether most of its time goes to what its caller reaches without it on the other side."""
        if not frame.callees or all(frame.whole) or sum(frame.whole) < _FEWEST_TO_ALIGN:
            return False
        side = int(bool(frame.whole[1]))
        missing: dict[str, float] = defaultdict(float)
        for sibling in caller.callees.values():
            for each in (
                _nearby(sibling, 0 if sibling.whole[side] else _WRAPPERS) if sibling is not frame else ()
            ):
                times = self._times(each)
                missing[each.name] += max(times[1 - side] - times[side], 0)

        def matched(node: _Node, levels: int) -> float:
            own = min(self._times(node)[side], missing[node.name])
            return max(
                own, sum(matched(callee, levels - 1) for callee in node.callees.values()) if levels else 0
            )

        below = sum(matched(callee, _WRAPPERS) for callee in frame.callees.values())
        return missing[frame.name] < self._times(frame)[side] / 2 < below

    def _measure(self, node: _Node) -> float:
        own = max(count * weight for count, weight in zip(node.own, node.weights, strict=True))
        node.width = own + sum(map(self._measure, node.callees.values()))
        return node.width

    def _frames(self, node: _Node, left: float, depth: int) -> Iterator[tuple[int, str]]:
        run = [node]
        while depth > 1 and self._colour(run[-1]) == self._colour(node):
            widest = max(run[-1].callees.values(), key=lambda callee: callee.width, default=None)
            if not widest or widest.width < _PASSES_ON * node.width:
                break
            run.append(widest)
        if len(run) > _LONGEST_RUN + 1:
            names = " → ".join(each.name.removesuffix(IN_KERNEL) for each in run[:-1])
            yield depth, self._frame(node, f"… {len(run) - 1} frames: {names}", left, depth)
            yield from self._frames(run[-1], left, depth + 1)
            return
        yield depth, self._frame(node, node.name.removesuffix(IN_KERNEL), left, depth)
        for callee in sorted(node.callees.values(), key=lambda callee: (-callee.width, callee.name)):
            if callee.width >= _NARROWEST * self._root.width:
                yield from self._frames(callee, left, depth + 1)
            left += callee.width

    def _frame(self, node: _Node, label: str, left: float, depth: int) -> str:
        x, width = (100 * each / (self._root.width or 1) for each in (left, node.width))
        amounts = [
            f"{format_time(time)} in {side}"
            for time, side in zip(self._times(node), self._sides, strict=True)
        ]
        colour = self._colour(node)
        outline = (
            {0: " new", 1: " gone"}.get(node.whole.index(0), "")
            if colour != "even" and 0 in node.whole
            else ""
        )
        name, title = (escape(md.one_line(each)) for each in (label, f"{label}: {' → '.join(amounts)}"))
        return (
            f'<svg class="{colour}{outline}" x="{x:.3f}%" y="{depth * _ROW}" width="{width:.3f}%" '
            f'height="{_ROW}"><title>{title}</title>'
            f'<rect width="100%" height="100%" fill="{_FILLS[colour]}"/>'
            f'<text x="4" y="16">{name}</text></svg>'
        )

    def _times(self, node: _Node) -> list[float]:
        if node.row:
            return [node.row.base, node.row.variant]
        return [count * weight for count, weight in zip(node.whole, node.weights, strict=True)]

    def _colour(self, node: _Node) -> str:
        """None for a difference that counting samples could give."""
        before, after = self._times(node)
        if not beyond_counting(node.whole, node.weights) or abs(after - before) < 0.02 * max(before, after):
            return "even"
        return [["less", "least"], ["more", "most"]][after > before][
            max(before, after) > 1.5 * min(before, after)
        ]


def _nearby(node: _Node, levels: float) -> Iterator[_Node]:
    yield node
    for callee in node.callees.values() if levels else ():
        yield from _nearby(callee, levels - 1)


def _merge(node: _Node, caller: _Node) -> None:
    twin = caller.callees.setdefault(node.name, _Node(node.name, weights=node.weights))
    for side in (0, 1):
        twin.own[side] += node.own[side]
        twin.whole[side] += node.whole[side]
    for callee in node.callees.values():
        _merge(callee, twin)


def _tree(found: Breakdown) -> _Node:
    path, moves = [_Node("all")], found.moves
    for frame in found.profile.frames:
        del path[frame.depth + 1 :]
        name, caller = (moves if frame.depth else found.task_moves).get(frame.name, frame.name), path[-1]
        # What was split off or inlined is one frame with its caller.
        joins = frame.depth > 1 and name == caller.name and name in moves.values()
        path.append(caller if joins else caller.callees.setdefault(name, _Node(name)))
        for side, count in enumerate((frame.before, frame.after)):
            path[-1].own[side] += count
            for node in {id(each): each for each in path}.values():
                node.whole[side] += count
    return path[0]
