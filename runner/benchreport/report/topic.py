"""What a topic is, and what all of them ask of an analysis."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import LARGE, Comparison, changed
from benchreport.report.glance import Glance
from benchreport.report.page import Page
from benchreport.report.sentences import Sentence
from benchreport.results.model import RunInfo, VariantRecord

TOP = "tldr"
# For a finding that a sentence, a section and other topics all need.
once_per_analysis = lru_cache(maxsize=1)
_VERSION = re.compile(r"\d{1,9}(?:\.\d{1,9})*")


class Place(Enum):
    """A sentence's claim on the tl;dr, the strongest first. Within a place, topics speak in their order."""

    LEAD = auto()  # the run's main result, where that is not the verdict
    VERDICT = auto()
    SECOND = auto()  # straight after the first bullet, whichever that is
    LOSS = auto()
    DOUBT = auto()  # what puts the whole comparison in doubt
    EXCEPTION = auto()  # where the verdict does not hold
    COMPARISON = auto()  # with another base
    EXPLANATION = auto()
    CAVEAT = auto()  # what could change the conclusion. It stands last
    DETAIL = auto()
    BACKGROUND = auto()  # never in the tl;dr


Said = Iterator[tuple[Place, Sentence]]


class Topic(NamedTuple):
    # Topics are told, and their sections follow one another, from the lowest order to the highest.
    order: int
    # Of its section; "" for none. Topics with one anchor share a section, under the first one's title.
    anchor: str = ""
    title: str = ""
    # Blocks of Markdown. With none, the section is left out.
    section: Callable[[Page], Iterable[str]] = lambda page: ()
    tell: Callable[[Analysis], Said] = lambda analysis: iter(())
    # The anchor of the section that it moves in front of, TOP, or None to stay.
    moves: Callable[[Page], str | None] = lambda page: None
    # What stands for the post in lists, in place of the compared metric.
    glance: Callable[[Analysis], Glance | None] = lambda analysis: None


def by_base(analysis: Analysis) -> tuple[list[Comparison], list[Comparison]]:
    """The comparisons worth telling, against the first base and against the second."""
    told = [each for each in analysis.comparisons if each.overall.summary and not each.mirrors]
    first, second = ([each for each in told if each.rank == rank] for rank in (0, 1))
    # If the first base failed, the second is all there is.
    return (first, second) if first else (second, [])


def is_quiet(analysis: Analysis) -> bool:
    """Whether no mean of the compared metric has a large change, and no test a settled loss."""
    first = by_base(analysis)[0]
    lost = any(analysis.cells[index].verdict == "worse" for each in first for index in each.overall.cells)
    return not (lost or any(changed(group, LARGE) for each in first for group in each.means))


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


def distinct(names: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name)


def foremost_caveats(info: RunInfo) -> tuple[str, ...]:
    """Their kinds, such as "emulated"."""
    return distinct(caveat.kind for caveat in info.notices if caveat.told == "first")
