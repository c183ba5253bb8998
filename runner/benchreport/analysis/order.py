"""Which comparisons come first, and the order of variants that are releases."""

import re
from collections.abc import Sequence

from benchreport.analysis import Analysis
from benchreport.analysis.model import Comparison
from benchreport.results.model import VariantRecord

_VERSION = re.compile(r"\d{1,9}(?:\.\d{1,9})*")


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
    chain = releases[releases.index(first[0].base) : max(releases.index(each.variant) for each in first) + 1]
    return chain if len(chain) > 2 else []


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
