"""Which comparisons come first, and the order of variants that are releases or amounts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import Comparison
from benchreport.results.model import RunInfo, VariantRecord
from benchreport.results.releases import release_in

_VERSION = re.compile(r"\d{1,9}(?:\.\d{1,9})*")
_UNITS = {"": 1, "%": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_UNITS |= {"us": 1, "ms": 10**3, "s": 10**6, "min": 60 * 10**6, "h": 3600 * 10**6}


class Setting(NamedTuple):
    name: str
    # By variant, from the lowest.
    values: dict[str, str]


def by_base(analysis: Analysis) -> tuple[list[Comparison], list[Comparison]]:
    """The comparisons worth telling, against the first base and against the second."""
    told = [each for each in analysis.comparisons if each.overall.summary and not each.mirrors]
    first, second = ([each for each in told if each.rank == rank] for rank in (0, 1))
    # If the first base failed, the second is all there is.
    return (first, second) if first else (second, [])


def up_to_newest(analysis: Analysis) -> list[str]:
    """The releases from the base to the newest, if the variants are at least three such; else nothing."""
    first, releases = by_base(analysis)[0], _release_order(analysis.study.info.variants)
    if len(first) < 2 or not releases or len({each.base for each in first}) > 1:
        return []
    if ordered_setting(analysis.study.info):
        return []
    chain = releases[releases.index(first[0].base) : max(releases.index(each.variant) for each in first) + 1]
    chain = [name for name in chain if any(name in each[:2] for each in first)]
    return chain if len(chain) > 2 else []


def ordered_setting(info: RunInfo) -> Setting | None:
    """The one thing that the variants differ in, if it has three or more values that are amounts."""
    names = [variant.name for variant in info.variants]
    tables = (info.experiment or {}).get("variant", [])
    sources = [[table.get("server", {}).get("settings", {}) for table in tables]]
    if not all(map(release_in, names)):
        sources += [[each.factors for each in info.variants], [dict([n.partition("=")[::2]]) for n in names]]
    if len(names) < 3 or len({variant.facts.get("version") for variant in info.variants}) > 1:
        return None
    for levels in sources:
        varied = {key for own in levels for key in own if any(each.get(key) != own[key] for each in levels)}
        if len(varied) == 1 and len(levels) == len(names):
            (key,) = varied
            values = {name: str(own.get(key)) for name, own in zip(names, levels, strict=True)}
            amounts = {_amount(value): name for name, value in values.items()}
            if len(known := [each for each in amounts if each is not None]) == len(names):
                return Setting(key, {amounts[each]: values[amounts[each]] for each in sorted(known)})
    return None


def _amount(value: str) -> float | None:
    found = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?([a-z%]*?)(?:i?b)?", value.lower())
    return float(found[1]) * _UNITS[found[2]] if found and found[2] in _UNITS else None


def _release_order(variants: Sequence[VariantRecord]) -> list[str]:
    """The variants' names, oldest first, if they are releases of one thing; else nothing."""
    if all("version" in variant.facts for variant in variants):
        labels = [(variant.facts.get("engine", ""), variant.facts["version"]) for variant in variants]
    else:
        labels = [(_VERSION.split(variant.name)[0], variant.name) for variant in variants]
    versions = [_VERSION.search(text) for _, text in labels]
    numbers = {
        tuple(map(int, version[0].split("."))): variant.name
        for variant, version in zip(variants, versions, strict=True)
        if version
    }
    if len(numbers) < len(variants) or len({family for family, _ in labels}) > 1:
        return []
    return [numbers[number] for number in sorted(numbers)]
