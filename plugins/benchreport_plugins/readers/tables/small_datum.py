"""The tables of the Small Datum blog: a legend above, and labels such as x.my8036_rel.z10a_bee.pk1."""

import itertools
import re
from collections.abc import Sequence

from benchreport_plugins.readers.tables.header import LEGEND, Row

_RELEASES = {
    "mysql": re.compile(r"my(\d)(\d)(\d\d)"),
    "myrocks": re.compile(r"fbmy(\d)(\d)(\d\d)"),
    "mariadb": re.compile(r"ma(1\d)(\d\d)(\d\d)"),
    "postgres": re.compile(r"pg(1\d)(\d\d?)"),
}


def read_legend(rows: Sequence[Row]) -> dict[str, str]:
    """Labels by "col-1", "col-2"..., and by "relative to" the base of a table of ratios."""
    lines = (LEGEND.fullmatch(" ".join(filter(None, cells))) for _, cells in rows)
    return {found[1].casefold(): found[2] for found in lines if found}


def releases(labels: Sequence[str]) -> dict[str, dict[str, str]]:
    """Each label's engine and version, if they all name different releases of one engine."""
    for engine, pattern in _RELEASES.items():
        found = [pattern.fullmatch(label.removeprefix("x.").split(".")[0].split("_")[0]) for label in labels]
        versions = [".".join(str(int(part)) for part in each.groups()) for each in found if each]
        if len(set(versions)) == len(labels) > 1:
            return {
                label: {"engine": engine, "version": version}
                for label, version in zip(labels, versions, strict=True)
            }
    return {}


def shorten(labels: Sequence[str]) -> list[str]:
    """Their releases, or else what is left without the words that all start and end with."""
    if facts := releases(labels):
        return [facts[label]["version"] for label in labels]
    # A dot between digits is part of a version.
    words = [re.split(r"([_ /-]|(?<!\d)\.|\.(?!\d))", label) for label in labels]
    start = _shared(words)
    end = _shared([each[start:][::-1] for each in words])
    short = ["".join(each[start : len(each) - end]).strip("._ /-") for each in words]
    return short if all(short) and len(set(short)) == len(short) else list(labels)


def _shared(lists: Sequence[list[str]]) -> int:
    return len(list(itertools.takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))))
