"""What differs between compared variants although nobody asked for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from benchreport.analysis.model import Comparison, Difference
from benchreport.results.model import RunInfo, VariantRecord

_Pairs = Sequence[tuple[VariantRecord, VariantRecord]]


def find_differences(info: RunInfo, comparisons: Sequence[Comparison]) -> list[Difference]:
    by_name = {variant.name: variant for variant in info.variants}
    pairs = [(by_name[each.variant], by_name[each.base]) for each in comparisons]
    # What two variants both differ from the base in may still differ between them.
    pairs += [
        (by_name[one.variant], by_name[other.variant])
        for index, one in enumerate(comparisons)
        for other in comparisons[:index]
        if one.base == other.base
    ]
    one_engine = [(a, b) for a, b in pairs if a.facts.get("engine") == b.facts.get("engine")]
    picking = [name for name, factor in info.declared.factors.items() if factor.picks_compiler]
    one_build = [(a, b) for a, b in pairs if all(a.factors.get(f) == b.factors.get(f) for f in picking)]

    def compiler(variant: VariantRecord) -> dict[str, str]:
        return {name: value for name, value in variant.facts.items() if name == "compiler"}

    def host(variant: VariantRecord) -> dict[str, str]:
        # A table knows its hosts only by name, and those may be unlike.
        named = {"host": variant.factors["host"]} if "host" in variant.factors else {}
        return info.hosts.get(variant.host) or named

    return [
        *_differing("host", host, pairs, info),
        *_differing("trait", lambda variant: variant.traits, pairs, info),
        *_differing("compiler", compiler, one_build, info),
        *sorted(_differing("setting", lambda v: v.settings, one_engine, info), key=lambda each: each.name),
    ]


def _differing(
    kind: Literal["trait", "compiler", "setting", "host"],
    read: Callable[[VariantRecord], dict[str, str]],
    pairs: _Pairs,
    info: RunInfo,
) -> Iterator[Difference]:
    names: dict[str, None] = {}
    for one, other in pairs:
        mine, theirs = read(one), read(other)
        for name, value in mine.items():
            if theirs.get(name, value) != value and name not in one.asked and name not in other.asked:
                names[name] = None
    for name in names:
        yield Difference(
            kind, name, {each.name: read(each)[name] for each in info.variants if name in read(each)}
        )
