"""From one variant to another, a setting at a time."""

import re
from collections.abc import Sequence
from typing import Any

from benchreport.api import as_text
from benchreport.errors import InputError
from benchreport.execution.strategy.line import History, Point
from benchreport.experiment.marks import KeyPath
from benchreport.experiment.resolved import leaves
from benchreport.experiment.schema import Table
from benchreport.experiment.template import from_leaves
from benchreport.passwords import STAND_IN
from benchreport.results.model import Change, RunInfo

_SETTINGS = ("server", "settings")


class Settings(History):
    """A default that changed with the software is held at its old value, until its own turn comes."""

    kind = "setting"

    def __init__(self, good: Table, bad: Table) -> None:
        self.good, self.bad = (Point(str(as_text(each["name"])), "", each) for each in (good, bad))
        self._old, self._new = (
            {k: v for k, v in leaves(each).items() if k != ("name",)} for each in (good, bad)
        )
        differing = [key for key in self._old | self._new if self._old.get(key) != self._new.get(key)]
        if not differing:
            raise InputError(f"{self.good.name} and {self.bad.name} differ in nothing but their names.")
        # A factor that only labels another key changes with it, at the end.
        labels = {("factors", part) for key in differing if key[0] != "factors" for part in (key[0], key[-1])}
        self._asked = sorted(
            (key for key in differing if key not in labels), key=lambda key: key[:2] == _SETTINGS
        )

    def points(self, info: RunInfo) -> Sequence[Point]:
        defaults = self._defaults(info)
        keys, points = [*self._asked, *defaults], [self.good]
        for count, key in enumerate(keys[:-1], 1):
            points.append(self._mixed(f"up to {_name(key)}", _name(key), keys[count:], defaults))
        return [*points, Point(self.bad.name, _name(keys[-1]), self.bad.keys)]

    def first_try(self, info: RunInfo) -> Point | None:
        return self._holding(defaults) if (defaults := self._defaults(info)) else None

    def describe(self, point: Point, info: RunInfo) -> Change:
        key = next(key for key in [*self._asked, *self._defaults(info)] if _name(key) == point.at)
        values = [
            live.get(point.at)
            if key[:2] == _SETTINGS and point.at in live
            else as_text(asked.get(key, "not set"))
            for live, asked in zip(self._live(info), (self._old, self._new), strict=True)
        ]
        return Change(at=point.at, subject=f"from {values[0]} to {values[1]}")

    def _live(self, info: RunInfo) -> list[dict[str, str]]:
        settings = {each.name: each.settings for each in info.variants}
        return [settings[point.name] for point in (self.good, self.bad)]

    def _defaults(self, info: RunInfo) -> dict[KeyPath, Any]:
        """With their old values. A server names those that can't be set, when it is first tried with them."""
        old, new = self._live(info)
        named = {_name(key).replace("-", "_").lower() for key in self._asked}
        defaults: dict[KeyPath, Any] = {
            (*_SETTINGS, name): value
            for name, value in old.items()
            if new.get(name, value) != value and name not in named and not STAND_IN.search(value)
        }
        # With the same software, a difference that nobody asked for only follows from one that was.
        if all(key[:2] == _SETTINGS for key in self._asked):
            return {}
        complaints = {each.variant: each.cause for each in info.failures}
        while defaults and (complaint := complaints.get(self._holding(defaults).name)):
            words = set(re.findall(r"[\w.]*\w", complaint.replace("-", "_").lower()))
            rest = {key: value for key, value in defaults.items() if key[-1] not in words}
            defaults = rest if len(rest) < len(defaults) else {}
        return defaults

    def _holding(self, defaults: dict[KeyPath, Any]) -> Point:
        return self._mixed(f"{self.bad.name} with {len(defaults)} old defaults", "", [*defaults], defaults)

    def _mixed(self, name: str, at: str, unchanged: Sequence[KeyPath], defaults: dict[KeyPath, Any]) -> Point:
        old = defaults | self._old
        values = {key: value for key, value in self._new.items() if key not in unchanged}
        return Point(name, at, from_leaves(values | {key: old[key] for key in unchanged if key in old}))


def _name(key: KeyPath) -> str:
    return ".".join(map(str, key[2:] if key[:2] == _SETTINGS else key))
