"""A sentence as pieces of plain text, some of which point at the table that holds their number."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Section = Literal[
    "results",
    "summary",
    "factors",
    "scaling",
    "efficiency",
    "after-writes",
    "stalls",
    "memory",
    "setup",
    "missing",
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
    "memory",
    "noise",
    "caveat",
]


class CellLink(NamedTuple):
    cell: int  # an index into Analysis.cells


class GroupLink(NamedTuple):
    base: str
    group: str
    threads: int | None


class SectionLink(NamedTuple):
    section: Section


Link = CellLink | GroupLink | SectionLink


class Span(NamedTuple):
    text: str  # never markup: it may hold users' names, so escape all of it
    link: Link | None = None


class Sentence(NamedTuple):
    """One bullet of the tl;dr."""

    kind: Kind
    spans: tuple[Span, ...]
    cells: tuple[int, ...] = ()

    @property
    def text(self) -> str:
        return plain(self.spans)


Text = list[Span]
Part = str | Span | Text


def text(*parts: Part) -> Text:
    spans: Text = []
    for part in parts:
        for span in [Span(part)] if isinstance(part, str) else [part] if isinstance(part, Span) else part:
            if spans and span.link is None and spans[-1].link is None:
                spans[-1] = Span(spans[-1].text + span.text)
            elif span.text:
                spans.append(span)
    return spans


def plain(spans: Iterable[Span]) -> str:
    return "".join(span.text for span in spans)


def joined(parts: Iterable[Part], separator: str = " ") -> Text:
    return text(*[piece for part in parts if part for piece in (separator, part)][1:])


def listed(parts: Sequence[Part], most: int | None = None, conjunction: str = "and") -> Text:
    """a, b and c. Past `most`: a, b and 5 more."""
    if most and len(parts) > most:
        parts = [*parts[: most - 1], f"{len(parts) - most + 1} more"]
    return joined([joined(parts[:-1], ", "), *parts[-1:]], f" {conjunction} ")


def sentence(kind: Kind, *statements: Part, cells: Iterable[int] = ()) -> Sentence:
    return Sentence(kind, tuple(joined(statements)), tuple(dict.fromkeys(cells)))
