"""A server's point releases, as conda-forge has them."""

import re
from collections.abc import Sequence

from benchreport.errors import InputError
from benchreport.execution.machines import software
from benchreport.execution.strategy.line import History, Point
from benchreport.experiment.template import Template
from benchreport.results.model import RunInfo
from benchreport.results.releases import release_numbers

# Newer than any, for the name that its package has now.
_NEWEST = "999"


def release(version: str) -> Point:
    return Point(version, version, {"server": {"version": version}})


def releases_from(template: Template, first: str) -> list[str]:
    """The oldest first, with `first` made exact."""
    variants = template.experiment([release(each).table for each in dict.fromkeys([first, _NEWEST])]).variants
    packages = {
        each.server.downloads()[0].partition("=")[0]
        for each in variants
        if each.server and each.server.downloads()
    }
    if not packages:
        raise InputError(f"{template.document.label}: the releases of {variants[0].engine} can't be fetched.")
    found = {
        each
        for package in packages
        for each in software.versions(package)
        if re.fullmatch(r"\d+(\.\d+){0,2}", each)
    }
    known = sorted(found, key=release_numbers)
    return known[known.index(exact(known, first)) :]


def exact(known: Sequence[str], asked: str) -> str:
    if not (matching := [each for each in known if f"{each}.".startswith(f"{asked}.")]):
        near = [each for each in known if each.split(".")[0] == asked.split(".")[0]] or known[-10:]
        raise InputError(f'There is no release "{asked}" to fetch. Choose from: {", ".join(near)}.')
    return matching[-1]


class Releases(History):
    kind = "release"

    def __init__(self, versions: Sequence[str]) -> None:
        self._points = list(map(release, versions))
        self.good, self.bad = self._points[0], self._points[-1]

    @classmethod
    def between(cls, template: Template, good: str, bad: str) -> "Releases":
        if release_numbers(bad) and release_numbers(bad) < release_numbers(good):
            raise InputError(f"{good} is newer than {bad}. Swap them: gains are found too.")
        known = releases_from(template, good)
        if not (last := known.index(exact(known, bad))):
            raise InputError(
                f"--good and --bad are the same release, {known[0]}. Name an older one as --good."
            )
        return cls(known[: last + 1])

    def points(self, info: RunInfo) -> Sequence[Point]:
        return self._points
