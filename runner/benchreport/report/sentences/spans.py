"""A sentence as pieces of plain text, some of which point at the table that holds their number."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Section = Literal[
    "results", "summary", "factors", "scaling", "efficiency", "after-writes", "stalls", "setup", "missing"
]
Kind = Literal[
    "summary",
    "regression",
    "improvement",
    "evidence",
    "arrival",
    "factor",
    "collapse",
    "after-writes",
    "noise",
    "caveat",
]


@dataclass(frozen=True)
class CellLink:
    cell: int  # an index into Analysis.cells


@dataclass(frozen=True)
class GroupLink:
    base: str
    group: str
    threads: int | None


@dataclass(frozen=True)
class SectionLink:
    section: Section


Link = CellLink | GroupLink | SectionLink


class Span(NamedTuple):
    text: str  # never markup: it may hold users' names, so escape all of it
    link: Link | None = None


@dataclass(frozen=True)
class Sentence:
    """One bullet of the tl;dr."""

    kind: Kind
    spans: tuple[Span, ...]
    cells: tuple[int, ...] = ()

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)
