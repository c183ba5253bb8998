"""What a search needs to know of any kind of history."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from benchreport.experiment.schema import Table
from benchreport.results.model import Change, Kind, RunInfo


@dataclass(frozen=True)
class Point:
    # Of its variant.
    name: str
    # What it adds to the point before it: a commit's hash, a release, or a setting's name.
    at: str
    # Its variant's keys, beside the defaults.
    keys: Table = field(compare=False)

    @property
    def table(self) -> Table:
        return self.keys | {"name": self.name}


class History(ABC):
    kind: ClassVar[Kind]
    good: Point
    bad: Point

    @abstractmethod
    def points(self, info: RunInfo) -> Sequence[Point]:
        """From `good` to `bad`. `info` has what is known of the variants that were tried."""

    def changes(self, before: Point, after: Point, info: RunInfo) -> Sequence[str]:
        """The `at` of all that `after` has and `before` lacks, the oldest first. Branches count too."""
        line = self.points(info)
        names = [point.name for point in line]
        return [point.at for point in line[names.index(before.name) + 1 : names.index(after.name) + 1]]

    def describe(self, point: Point, info: RunInfo) -> Change:
        return Change(at=point.at)

    def first_try(self, info: RunInfo) -> Point | None:
        """One that must have been tried before `points` can be trusted."""
        return None

    def branches(self, before: Point, after: Point) -> Sequence[Sequence[Point]]:
        """The lines that `after` merges in."""
        return ()

    def in_another_layout(self, point: Point) -> Point | None:
        return None
