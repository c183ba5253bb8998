"""What a topic hands to the chooser: facts, their cells, and sentences that could tell them."""

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import Any, NamedTuple

from benchreport.report.sentences import CellLink, Change, Facts, Link, Span


class Place(IntEnum):
    """A finding's claim on the tl;dr, the strongest first. Within a place, topics speak in their order."""

    ANSWER = auto()  # to a question that the run was made for, such as a bisection's
    LEAD = auto()  # the run's main result, unless it has a loss
    VERDICT = auto()
    LATEST = auto()  # the newest release against the one before it
    FOREMOST = auto()  # a caveat that bends every number
    SINCE = auto()
    LOSS = auto()
    DOUBT = auto()  # what puts the whole comparison in doubt
    WHY = auto()
    EXCEPTION = auto()  # where the verdict does not hold
    CAVEAT = auto()  # what could change the conclusion
    SIDE_EFFECT = auto()  # a loss in what the run was not made to compare
    DETAIL = auto()
    BACKGROUND = auto()  # never in the tl;dr


class Wordings(NamedTuple):
    """Templates, each of one whole sentence. `sentences.py` has their form."""

    # Where words are scarce, it loses its `{interval}` too.
    short: str
    long: str = ""
    # Follows where there is room.
    then: str = ""
    # For the first bullet of a post that has no loss of any kind.
    all_clear: str = ""


class Finding(NamedTuple):
    kind: str  # scripts read it in `compare --format json`
    place: Place
    wordings: Wordings
    facts: Facts
    # The ratio that it is about.
    subject: Change[Any] | None
    cells: tuple[int, ...]
    # Those that it names or counts.
    losses: frozenset[Link | None]
    # A word for the first bullet, which is quoted alone: "emulated".
    tag: str
    # The anchor of its topic's section.
    topic: str = ""


def found(
    kind: str,
    place: Place,
    wordings: Wordings | str,
    subject: Change[Any] | None = None,
    *,
    cells: Iterable[int] = (),
    losses: Iterable[Change[Any] | Span] = (),
    tag: str = "",
    facts: Facts | None = None,
    **more_facts: object,
) -> Finding:
    own = [subject.link.cell] if subject and isinstance(subject.link, CellLink) else []
    said, facts = (
        Wordings(wordings) if isinstance(wordings, str) else wordings,
        {**(facts or {}), **more_facts},
    )
    lost = frozenset(each.link for each in losses)
    return Finding(kind, place, said, facts, subject, tuple(dict.fromkeys([*cells, *own])), lost, tag)
