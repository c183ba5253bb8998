"""Where along a line a lasting change began."""

from collections.abc import Sequence
from typing import NamedTuple

from benchreport.analysis.series.linking import Point

# A point is held against this many before it, so that one low point can't make the next look like a gain.
_WITNESSES = 2


class Change(NamedTuple):
    group: int
    point: Point  # where it began
    before: Point  # the last point at the old level
    ratio: float
    # The next point, which kept it. None while there is no next point: it may yet turn out a spike.
    confirmed_by: Point | None


def find_changes(line: Sequence[Point], group: int) -> list[Change]:
    """A change is two points in a row that both lie clearly to one side of the level before them."""
    # Past the throughput peak, slower code can look faster.
    points = [point for point in line if not point.level.ratios[group].past_peak]

    def side(point: Point, steady: Sequence[Point]) -> str | None:
        entry = point.entry
        verdicts = {
            point.level.against(earlier.level, group).judge(entry.better, entry.tolerance)[2]
            for earlier in steady[-_WITNESSES:]
        }
        return verdicts.pop() if verdicts in ({"better"}, {"worse"}) else None

    changes, steady = [], points[:1]
    for point, following in zip(points[1:], [*points[2:], None], strict=False):
        moved = side(point, steady)
        if not moved:
            steady.append(point)
        elif following is None or side(following, steady) == moved:
            # A line's first point may itself be the spike, unless it is a release in its own right.
            if steady != points[:1] or point.new or not steady[0].level.parent:
                ratio = point.level.against(steady[-1].level, group).ratio
                changes.append(Change(group, point, steady[-1], ratio, following))
            steady = [point]
    return changes
