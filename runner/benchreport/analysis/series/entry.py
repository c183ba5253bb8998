"""The little that a series needs of a run, so that one new run doesn't mean analysing a thousand."""

import hashlib
import json
import math
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from pydantic import AwareDatetime, BaseModel

from benchreport.analysis import Analysis
from benchreport.analysis.model import Comparison, Group
from benchreport.results.migration import GROUPS
from benchreport.results.model import LENGTHS, Better, RunInfo, VariantRecord
from benchreport.results.releases import series_name
from benchreport.results.writer import slug

# Not the kernel or the distribution: both sides of a ratio share them, and they change every month.
_HARDWARE = ("cpu", "architecture", "cores", "smt", "memory", "virtualization", "pinning", "filesystem")


class Ratio(NamedTuple):
    """A group's geometric mean against the run's base, as a logarithm."""

    log: float
    margin: float | None  # None for a single run
    past_peak: bool = False


class Member(BaseModel):
    name: str
    # Two members with the same identity are the same software, set up the same way.
    identity: dict[str, str]
    # One for each of SeriesEntry.groups. None for the base.
    ratios: list[Ratio] | None = None


class SeriesEntry(BaseModel):
    address: str  # of its series
    series: str
    run: str
    title: str
    date: AwareDatetime
    retracted: bool = False
    metric: str
    better: Better
    tolerance: float
    hardware: dict[str, list[str]]
    workload: dict[str, str]
    groups: list[tuple[str, int | None]]
    # Each is a base and those compared with it on every test, in the experiment's order.
    slices: list[list[Member]]
    # Of the groups whose label is not the one that their name implies.
    labels: dict[str, str] = {}

    def label(self, group: str) -> str:
        return self.labels.get(group) or _implied_label(group)

    def stored(self) -> str:
        return self.model_dump_json(exclude=None if self.labels else {"labels"}) + "\n"


def _implied_label(group: str) -> str:
    return GROUPS[group].label if group in GROUPS else group


def entry_of(info: RunInfo, analysis: Analysis) -> SeriesEntry | None:
    """None for a run that is in no series."""
    name = series_name(info)
    if name is None or info.draft or info.underway:
        return None
    whole = [
        comparison
        for comparison in analysis.comparisons
        if not comparison.rank and all(analysis.cells[index].ratio for index in comparison.cells)
    ]
    return SeriesEntry(
        address=slug(name) or _digest(name),
        series=name,
        run=info.name,
        title=(info.amendments and info.amendments.title) or info.title,
        date=info.date,
        retracted=info.retraction is not None,
        metric=analysis.metric,
        better=analysis.better,
        tolerance=analysis.tolerance,
        hardware={
            fact: values
            for fact in _HARDWARE
            if (values := sorted({facts[fact] for facts in info.hosts.values() if fact in facts}))
        },
        workload=_workload(info, analysis),
        groups=[(group.group or "", group.threads) for group in whole[0].groups] if whole else [],
        slices=[] if info.retraction else _slices(info, whole),
        labels={
            name: label
            for name, group in info.declared.groups.items()
            if (label := group.label or name) != _implied_label(name)
        },
    )


def _workload(info: RunInfo, analysis: Analysis) -> dict[str, str]:
    options = (info.experiment or {}).get("workload", {})
    return {key: _digest(value) for key, value in options.items() if key not in LENGTHS} | {
        "runner": info.runner or "",
        "metric": analysis.metric,
        "tests": _digest([options.get("tests"), sorted(map(repr, map(tuple, analysis.tests)))]),
        # A duet measures CPU time per query, which is another question.
        "schedule": "apart" if analysis.absolute else "duet",
    }


def _slices(info: RunInfo, comparisons: list[Comparison]) -> list[list[Member]]:
    identities = _identities(info)
    by_base: dict[str, dict[str, list[Ratio]]] = defaultdict(dict)
    for comparison in comparisons:
        by_base[comparison.base][comparison.variant] = list(map(_ratio, comparison.groups))
    return [
        [
            Member(name=name, identity=identity, ratios=ratios.get(name))
            for name, identity in identities.items()
            if name == base or name in ratios
        ]
        for base, ratios in by_base.items()
    ]


def _identities(info: RunInfo) -> dict[str, dict[str, str]]:
    """A name counts only where nothing else tells variants apart: one run's "new" is the next's "old"."""
    tables = {table.get("name"): table for table in (info.experiment or {}).get("variant", [])}
    found = {each.name: _identity(each, tables.get(each.name, {})) for each in info.variants}
    counts = Counter(map(_digest, found.values()))
    return {
        name: identity
        if counts[_digest(identity)] == 1 and {"version", "source"} & identity.keys()
        else identity | {"name": name}
        for name, identity in found.items()
    }


def _identity(variant: VariantRecord, table: dict[str, Any]) -> dict[str, str]:
    asked = {key: value for key, value in table.items() if key not in ("name", "factors")}
    if "server" in asked and "version" in variant.facts:
        # Asking for 17 and for 17.2 may give the same server, and its own word is among the facts.
        asked["server"] = {key: value for key, value in asked["server"].items() if key != "version"}
    return variant.facts | {"configuration": _digest(asked)}


def _ratio(group: Group) -> Ratio:
    # Rounded, because the last bits of a logarithm differ between machines.
    margin = None if group.margin is None else round(group.margin, 6)
    return Ratio(round(math.log(group.ratio or 1), 6), margin, group.past_peak or bool(group.before_peak))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]
