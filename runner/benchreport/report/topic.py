"""What a topic is, and what all of them ask of an analysis."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import LARGE, changed
from benchreport.analysis.order import by_base
from benchreport.report.glance import Glance
from benchreport.report.page import Page
from benchreport.report.sentences import Sentence
from benchreport.results.model import RunInfo

TOP = "tldr"
# For a finding that a sentence, a section and other topics all need.
once_per_analysis = lru_cache(maxsize=1)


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


def is_quiet(analysis: Analysis) -> bool:
    """Whether no mean of the compared metric has a large change, and no test a settled loss."""
    first = by_base(analysis)[0]
    lost = any(analysis.cells[index].verdict == "worse" for each in first for index in each.overall.cells)
    return not (lost or any(changed(group, LARGE) for each in first for group in each.means))


def distinct(names: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name)


def foremost_caveats(info: RunInfo) -> tuple[str, ...]:
    """Their kinds, such as "emulated"."""
    return distinct(caveat.kind for caveat in info.notices if caveat.told == "first")
