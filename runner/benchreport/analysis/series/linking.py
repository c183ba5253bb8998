"""Joining runs that have a shared base, like hardware and one workload, and where a lasting change began."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from benchreport.analysis.intervals import Estimate
from benchreport.analysis.series.entry import Member, Ratio, SeriesEntry
from benchreport.results.releases import release_numbers, without_release

# The memory that a machine reports moves a little with its kernel.
_MEMORY_SLACK = 1.05
_Identity = tuple[tuple[str, str], ...]
# A point is held against this many before it, so that one low point can't make the next look like a gain.
_WITNESSES = 2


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


class Break(NamedTuple):
    """Why a run is not linked to `previous`. `names` are the facts or keys that differ."""

    previous: SeriesEntry
    kind: Literal["unknown-hardware", "hardware", "workload", "changed-base", "new-base"]
    names: tuple[str, ...] = ()


class Point(NamedTuple):
    entry: SeriesEntry
    member: Member
    level: Level
    line: str
    # Variants of one run on different lines share a step.
    step: int
    # Its first appearance, as against a repeated measurement.
    new: bool


@dataclass(eq=False)
class Segment:
    """Linked runs. Every level in it is against `origin`, the base of the first."""

    first: SeriesEntry
    origin: Member
    opening: Break | None
    points: list[Point] = field(default_factory=list)

    @property
    def lines(self) -> dict[str, list[Point]]:
        lines: dict[str, list[Point]] = {}
        for point in self.points:
            lines.setdefault(point.line, []).append(point)
        return lines


def link(entries: Iterable[SeriesEntry]) -> list[Segment]:
    """A run joins the latest segment that it can, so one run on another machine doesn't end a segment."""
    chains: list[_Chain] = []
    by_variant: dict[_Identity, list[_Chain]] = {}
    latest: _Chain | None = None
    for entry in sorted(entries, key=lambda entry: (entry.date, entry.run)):
        previous = latest if latest is None else (latest, latest.runs[-1][0])
        for members in entry.slices:
            base = next(member for member in members if member.ratios is None)
            candidates = reversed(by_variant.get(_identity(base), [])) if entry.hardware else ()
            latest = next((chain for chain in candidates if not _unlike(chain.runs[-1][0], entry)), None)
            if latest is None:
                opening = previous and _why_not(*previous, entry, base)
                chains.append(latest := _Chain(Segment(entry, base, opening)))
            for identity in latest.add(entry, members, base):
                by_variant.setdefault(identity, []).append(latest)
    return [chain.drawn() for chain in chains]


def _identity(member: Member) -> _Identity:
    return tuple(sorted(member.identity.items()))


class _Chain:
    """A segment while runs are being added to it."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.runs: list[tuple[SeriesEntry, list[tuple[Member, Level, bool]]]] = []
        self.by_name: dict[str, Member] = {}
        self._levels: dict[_Identity, Level] = {}

    def add(self, entry: SeriesEntry, members: list[Member], base: Member) -> list[_Identity]:
        """Gives the variants that are new to it."""
        new = [identity for identity in map(_identity, members) if identity not in self._levels]
        anchor = self._levels.get(_identity(base)) or Level([Ratio(0, 0)] * len(entry.groups))
        # Of a line that has a new release, the older ones were measured again only for company.
        kept: dict[str, list[Member]] = {}
        for member in members:
            if member is not base:
                kept.setdefault(without_release(member.name), []).append(member)
        shown = [
            member
            for line in kept.values()
            for member in [each for each in line if _identity(each) in new] or line[-1:]
        ]
        placed = []
        for member in members:
            if member in shown or (member is base and not self.runs):
                level = Level(member.ratios, anchor) if member.ratios else anchor
                placed.append((member, level, _identity(member) in new))
                known = self._levels.get(_identity(member))
                self._levels[_identity(member)] = known if known and not known.parent else level
            self.by_name[member.name] = member
        self.runs.append((entry, placed))
        return new

    def drawn(self) -> Segment:
        lines = [{without_release(m.name) for m, *_ in placed if m.ratios} for _, placed in self.runs]
        one_line, everywhere = all(len(each) == 1 for each in lines), set().union(*lines)
        step = 0
        for entry, placed in self.runs:
            by_line: dict[str, list[tuple[Member, Level, bool]]] = {}
            for each in placed:
                line = without_release(each[0].name)
                # A base that nothing follows is the rule at 1, and needs no line.
                if one_line or line in everywhere:
                    by_line.setdefault("" if one_line else line, []).append(each)
            step += max(map(len, by_line.values()))
            points = [
                Point(entry, member, level, line, step - len(own) + index, new)
                for line, own in by_line.items()
                for index, (member, level, new) in enumerate(own)
            ]
            self.segment.points += points
        ordered = [point for line in self.segment.lines.values() for point in _by_release(line)]
        self.segment.points = sorted(ordered, key=lambda point: point.step)
        return self.segment


def _by_release(line: list[Point]) -> list[Point]:
    """A release that was measured late takes its place among the others. Equal ones stay as they ran."""
    identities = [point.member.identity for point in line]
    releases = [release_numbers(identity.get("version", "")) for identity in identities]
    if not all(releases) or len({identity.get("engine") for identity in identities}) > 1:
        return line
    order = sorted(range(len(line)), key=releases.__getitem__)
    return [line[index]._replace(step=slot.step) for index, slot in zip(order, line, strict=True)]


def _why_not(chain: _Chain, previous: SeriesEntry, entry: SeriesEntry, base: Member) -> Break:
    if unlike := _unlike(previous, entry):
        return unlike
    if namesake := chain.by_name.get(base.name):
        return Break(previous, "changed-base", _differing(namesake.identity, base.identity))
    return Break(previous, "new-base")


def _unlike(previous: SeriesEntry, entry: SeriesEntry) -> Break | None:
    if not previous.hardware or not entry.hardware:
        return Break(previous, "unknown-hardware")
    facts = _differing(previous.hardware, entry.hardware)
    if "memory" in facts and _about_equal(*(each.hardware.get("memory", []) for each in (previous, entry))):
        facts = tuple(fact for fact in facts if fact != "memory")
    if facts:
        return Break(previous, "hardware", facts)
    if keys := _differing(previous.workload, entry.workload):
        return Break(previous, "workload", keys)
    return Break(previous, "workload", ("tests",)) if previous.groups != entry.groups else None


def _differing(one: Mapping[str, object], other: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(name for name in {**one, **other} if one.get(name) != other.get(name))


def _about_equal(*sides: list[str]) -> bool:
    found = [re.fullmatch(r"(\d+(?:\.\d+)?) GiB", text) for side in sides for text in side]
    sizes = [float(match[1]) for match in found if match]
    return all(sides) and all(found) and max(sizes) <= min(sizes) * _MEMORY_SLACK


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
            point.level.against(earlier.level, group).judge(entry.better, entry.tolerance).verdict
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
