"""Expands `[matrix]` into variants, one for each combination of levels."""

import itertools
import math
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from benchreport.api import as_text
from benchreport.experiment.schema import Table
from benchreport.experiment.validation import Mistakes

_MOST_COMBINATIONS = 10_000


class _Axis(NamedTuple):
    path: tuple[str, ...]
    levels: list[Any]

    @property
    def factor(self) -> str:
        return self.path[-1]


def expand_matrix(matrix: Table, treatments: Collection[str], mistakes: Mistakes) -> list[Table]:
    axes = list(_axes({key: value for key, value in matrix.items() if key != "exclude"}, ()))
    if not matrix or not _are_sound(axes, mistakes):
        return []
    exclusions = _exclusions(matrix.get("exclude", []), axes, mistakes)
    variants = []
    for levels in itertools.product(*(axis.levels for axis in axes)):
        chosen = {axis.factor: as_text(level) for axis, level in zip(axes, levels, strict=True)}
        if any(exclusion.items() <= chosen.items() for exclusion in exclusions):
            continue
        words = [_word(axis.factor, level) for axis, level in zip(axes, levels, strict=True)]
        variant: Table = {"name": "-".join(filter(None, words)) or "plain"}
        for axis, level in zip(axes, levels, strict=True):
            _put(variant, axis.path, level)
            # Treatments, hosts and workloads name their own factors.
            if axis.path[0] not in (*treatments, "host", "workload"):
                _put(variant, ("factors", axis.factor), _label(level))
        variants.append(variant)
    return variants


def _axes(table: Table, path: tuple[str, ...]) -> Iterator[_Axis]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _axes(value, (*path, key))
        else:
            yield _Axis((*path, key), value if isinstance(value, list) else [value])


def _are_sound(axes: list[_Axis], mistakes: Mistakes) -> bool:
    problems: dict[tuple[str, ...], str] = {}
    for position, axis in enumerate(axes):
        if not axis.levels or not all(isinstance(level, str | int | float) for level in axis.levels):
            problems[axis.path] = "this takes a list of levels, each text, a number, true or false."
        elif axis.path in (("name",), ("factors",)):
            problems[axis.path] = "a matrix sets this key itself. Remove it."
        elif axis.factor in [earlier.factor for earlier in axes[:position]]:
            problems[axis.path] = f'two keys end in "{axis.factor}", which names their factor. Keep one.'
    if not axes:
        problems[()] = 'it has no levels. Add some, such as build.compiler = ["gcc", "clang"].'
    elif math.prod(len(axis.levels) for axis in axes) > _MOST_COMBINATIONS:
        problems[()] = f"it has more than {_MOST_COMBINATIONS:,} combinations. Give it fewer levels."
    for path, problem in problems.items():
        mistakes.add(("matrix", *path), problem)
    return not problems


def _exclusions(listed: Any, axes: list[_Axis], mistakes: Mistakes) -> list[dict[str, str]]:
    """Each as factor to level. A key may be written whole, as build.opt, or as its factor, opt."""
    place = ("matrix", "exclude")
    if not isinstance(listed, list) or not all(isinstance(table, dict) and table for table in listed):
        mistakes.add(place, 'this takes a list of tables, such as [{ opt = "O0", pgo = true }].')
        return []
    levels = {axis.factor: [as_text(level) for level in axis.levels] for axis in axes}
    exclusions = []
    for table in listed:
        wanted = list(_axes(table, ()))
        if all(
            mistakes.is_known(place, "factor", axis.factor, levels)
            and all(mistakes.is_known(place, "level", as_text(x), levels[axis.factor]) for x in axis.levels)
            for axis in wanted
        ):
            exclusions += [
                {axis.factor: as_text(level) for axis, level in zip(wanted, combination, strict=True)}
                for combination in itertools.product(*(axis.levels for axis in wanted))
            ]
    return exclusions


def _label(level: Any) -> str:
    """A path's last part, since the rest is private."""
    text = str(as_text(level)).strip()
    return (PurePosixPath(text).name if "/" in text else text) or "none"


def _word(factor: str, level: Any) -> str:
    """A level's part of a variant's name: gcc, lto, arenas=4, or nothing for a switch that is off."""
    label = _label(level)
    if label in ("on", "off", "none"):
        return factor if label == "on" else ""
    is_number = re.match(r"[-+]?\.?\d", label) and factor != "version"
    return f"{factor}={label}" if is_number else label.lstrip("-")


def _put(table: Table, path: tuple[str, ...], value: Any) -> None:
    for key in path[:-1]:
        table = table.setdefault(key, {})
    table[path[-1]] = value
