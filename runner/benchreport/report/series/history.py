"""A series, linked and searched for changes, and what its parts are called."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from benchreport.analysis.series.entry import Member, SeriesEntry
from benchreport.analysis.series.linking import Change, Point, Segment, find_changes, link
from benchreport.report.names import Name, numbered
from benchreport.report.numbers import plural
from benchreport.results.releases import release_in

# As many steps as a chart can show. The download has them all.
SHOWN_STEPS = 30
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

GroupKey = tuple[str, int | None]


class History:
    def __init__(self, entries: Sequence[SeriesEntry]) -> None:
        self.entries = sorted((e for e in entries if not e.retracted), key=lambda e: (e.date, e.run))
        self.segments = link(self.entries)
        self.changes = {segment: _changes_along(segment) for segment in self.segments}
        self._days = Counter(entry.date.date() for entry in self.entries)

    def shown(self) -> dict[Segment, list[Point]]:
        """The latest steps."""
        steps = {(p.entry.date, n, p.step) for n, segment in enumerate(self.segments) for p in segment.points}
        kept = {step[1:] for step in sorted(steps)[-SHOWN_STEPS:]}
        shown = {
            each: [p for p in each.points if (n, p.step) in kept] for n, each in enumerate(self.segments)
        }
        return {segment: points for segment, points in shown.items() if points}

    def when(self, entry: SeriesEntry) -> str:
        date = entry.date
        time = f" {date:%H:%M}" if self._days[date.date()] > 1 else ""
        return f"{date.day} {_MONTHS[date.month - 1]} {date.year}{time}"

    def called(self, point: Point, *, brief: bool = False) -> str:
        """Its name, with a version or a date where the name alone is not a release."""
        name = name_of(point.member)
        said = name.own if brief or name.is_prose else str(name)
        if _is_named(point):
            return said
        return f"{said} ({_own_version(point) or self.when(point.entry)})"

    def tick(self, points: Sequence[Point]) -> str:
        """The label of the step that these points share."""
        if len(points) == 1 and _is_named(points[0]):
            return self.called(points[0], brief=True)
        releases = {release_in(p.member.name) if _is_named(p) else _own_version(p) for p in points}
        return (len(releases) == 1 and releases.pop()) or self.when(points[0].entry)


def _changes_along(segment: Segment) -> list[Change]:
    ways = product(segment.lines.values(), range(len(segment.first.groups)))
    return sorted((each for way in ways for each in find_changes(*way)), key=lambda each: each.point.step)


def name_of(member: Member) -> Name:
    return numbered(member.name, member.identity.get("version", ""), member.identity.get("engine", ""))


def _is_named(point: Point) -> bool:
    return point.member.ratios is None or (point.new and bool(release_in(point.member.name)))


def _own_version(point: Point) -> str:
    """Empty unless it is what sets the variant apart from the others of its run."""
    version = point.member.identity.get("version", "")
    versions = [member.identity.get("version") for members in point.entry.slices for member in members]
    return version if point.new and versions.count(version) == 1 else ""


def group_name(entry: SeriesEntry, key: GroupKey, groups: Sequence[GroupKey]) -> str:
    group, threads = key
    name = entry.label(group) or ("other tests" if any(each for each, _ in groups) else "all tests")
    several = threads is not None and len({count for _, count in groups}) > 1
    return f"{name} at {plural(threads or 0, 'thread')}" if several else name


def group_title(entry: SeriesEntry, key: GroupKey, groups: Sequence[GroupKey]) -> str:
    """A group's name is the user's, and stays as typed."""
    name = group_name(entry, key, groups)
    return name if key[0] and entry.label(key[0]) == key[0] else name[0].upper() + name[1:]
