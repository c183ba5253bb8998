"""Which runs may be joined: those with a shared base, on like hardware, with the same workload."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from benchreport.analysis.series.entry import Entry, Member
from benchreport.analysis.series.levels import Level
from benchreport.analysis.series.naming import without_release

# The memory that a machine reports moves a little with its kernel.
_MEMORY_SLACK = 1.05


class Break(NamedTuple):
    """Why a run is not linked to `previous`. `names` are the facts or keys that differ."""

    previous: Entry
    kind: Literal["unknown-hardware", "hardware", "workload", "changed-base", "new-base"]
    names: tuple[str, ...] = ()


class Point(NamedTuple):
    entry: Entry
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

    first: Entry
    origin: Member
    opening: Break | None
    points: list[Point] = field(default_factory=list)

    @property
    def lines(self) -> dict[str, list[Point]]:
        lines: dict[str, list[Point]] = {}
        for point in self.points:
            lines.setdefault(point.line, []).append(point)
        return lines


def link(entries: Iterable[Entry]) -> list[Segment]:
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


_Identity = tuple[tuple[str, str], ...]


def _identity(member: Member) -> _Identity:
    return tuple(sorted(member.identity.items()))


class _Chain:
    """A segment while runs are being added to it."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.runs: list[tuple[Entry, list[tuple[Member, Level, bool]]]] = []
        self.by_name: dict[str, Member] = {}
        self._levels: dict[_Identity, Level] = {}

    def add(self, entry: Entry, members: list[Member], base: Member) -> list[_Identity]:
        """Gives the variants that are new to it."""
        new = [identity for identity in map(_identity, members) if identity not in self._levels]
        anchor = self._levels.get(_identity(base)) or Level.origin(len(entry.groups))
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
            self.segment.points += sorted(points, key=lambda point: point.step)
        return self.segment


def _why_not(chain: _Chain, previous: Entry, entry: Entry, base: Member) -> Break:
    if unlike := _unlike(previous, entry):
        return unlike
    if namesake := chain.by_name.get(base.name):
        return Break(previous, "changed-base", _differing(namesake.identity, base.identity))
    return Break(previous, "new-base")


def _unlike(previous: Entry, entry: Entry) -> Break | None:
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
