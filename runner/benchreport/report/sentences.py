"""A whole sentence's template, filled in with facts, as text that points at its numbers.

In a template:
  {who}                     a fact, a part of the subject's `Change`, or one of the metric's words
  {who:is|are}              the form that suits the fact's number
  {steps:{size} in {who}}   a list of changes or of facts, each in this form
  {tests?: during {tests}}  these words, unless the fact is empty
"""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from string import Formatter
from typing import Any, Generic, NamedTuple, TypeVar

from benchreport.analysis import Analysis
from benchreport.analysis.model import Cell, Group, Judged, TestKey
from benchreport.report.names import Name, name_of, test_name
from benchreport.report.wording import Wording, amount, interval, is_factor, wording

Result = TypeVar("Result", bound=Judged, covariant=True)
Facts = Mapping[str, Any]
# A longer list ends in "and 5 others".
_MOST_LISTED = 4


class CellLink(NamedTuple):
    cell: int  # an index into Analysis.cells


class FigureLink(NamedTuple):
    """To any other cell of a table, which a section marks with the same key."""

    key: tuple[object, ...]


class SectionLink(NamedTuple):
    section: str  # its anchor


Link = CellLink | FigureLink | SectionLink
DIFFERENCES, MISSING, WARNINGS = map(SectionLink, ("differences", "missing", "warnings"))
# Shown as code, where nothing can be escaped, so it must hold none of a user's text.
CODE = SectionLink("")


class Span(NamedTuple):
    text: str  # never markup: it may hold users' names, so escape all of it
    link: Link | None = None


class Who(tuple[str, ...]):
    """Variants, by the names that they were measured under."""


class Change(NamedTuple, Generic[Result]):
    """A ratio, and the cell that shows it."""

    result: Result
    link: Link | None
    # Where it is not in the compared metric.
    words: Wording | None = None


def mean_of(group: Group) -> Change[Group]:
    """A group of one test is that test."""
    is_alone = len(group.cells) == 1
    return Change(group, CellLink(group.cells[0]) if is_alone else FigureLink(("mean", group.cells)))


def on_one_scale(changes: Sequence[Change[Result]]) -> list[Change[Result]]:
    """Those that share the first one's. A factor beside a percentage is easily misread."""
    return [each for each in changes if is_factor(each.result.ratio) == is_factor(changes[0].result.ratio)]


def unlike(changes: Sequence[Change[Result]]) -> Sequence[Change[Result]]:
    """For a list of sizes: one will do if all round to it."""
    return changes if len({round(each.result.ratio or 1, 2) for each in changes}) > 1 else changes[:1]


def fill(
    analysis: Analysis,
    template: str,
    facts: Facts,
    subject: Change[Any] | None = None,
    *,
    brief: bool = False,
) -> list[Span]:
    """`brief` leaves the intervals out."""
    writer = _Writer(analysis, brief)
    known = ChainMap(dict(facts), writer.parts_of(subject), wording(analysis.metric).as_facts())
    spans: list[Span] = []
    for span in writer.fill(template, known):
        if spans and spans[-1].link is None and span.link is None:
            spans[-1] = Span(spans[-1].text + span.text)
        elif span.text:
            spans.append(span)
    return spans


def plain(spans: Iterable[Span]) -> str:
    return "".join(span.text for span in spans)


def listed(names: Iterable[str], most: int = _MOST_LISTED) -> str:
    return plain(_listed([[Span(name)] for name in names], most))


def closed(words: str) -> str:
    """Someone else's words, so that another sentence can follow them."""
    return words if words.endswith((".", "!", "?", "…", "。")) else f"{words}."


def _listed(items: Sequence[Iterable[Span]], most: int = _MOST_LISTED) -> Iterator[Span]:
    if len(items) > most:
        items = [*items[: most - 1], [Span(f"{len(items) - most + 1} others")]]
    for place, item in enumerate(items):
        if place:
            yield Span(", " if place < len(items) - 1 else " and ")
        yield from item


class _Writer:
    def __init__(self, analysis: Analysis, brief: bool) -> None:
        self._analysis, self._brief = analysis, brief
        self._at_start = True
        self._products: set[str] = set()

    def parts_of(self, change: Change[Any] | None) -> dict[str, Any]:
        if not change:
            return {}
        result, link, words = change.result, change.link, change.words or wording(self._analysis.metric)
        said, margins = amount(words, result.ratio), interval(result)
        if is_factor(result.ratio):
            brief = Span(said.size, link), Span(" the")
        else:
            brief = Span(f"{said.size} {said.way}", link), Span("")
        parts = words.as_facts() | said._asdict() | {"size": Span(said.size, link), "test": result}
        parts["amount"] = _Spans([*brief, Span(f" {words.noun}")])
        parts["interval"] = _Spans([Span(" "), Span(margins, link)]) if margins and not self._brief else ""
        is_loss = self._analysis.is_loss(result)
        parts["change"], parts["adjective"] = ("loss", words.slower) if is_loss else ("gain", words.faster)
        return parts | {
            "who": Who([getattr(result, "variant", "")]),
            "base": Who([getattr(result, "base", "")]),
        }

    def fill(self, template: str, facts: ChainMap[str, Any]) -> Iterator[Span]:
        for literal, name, form, _ in Formatter().parse(template):
            self._at_start &= not literal
            yield Span(literal)
            if name and name.endswith("?"):
                yield from self.fill(form or "", facts) if facts[name[:-1]] else ()
            elif name:
                yield from self._fact(facts[name], form or "", facts)
                self._at_start = False

    def _fact(self, fact: Any, form: str, facts: ChainMap[str, Any]) -> Iterator[Span]:
        if "{" in form:
            scopes = (self.parts_of(each) if isinstance(each, Change) else each for each in fact)
            yield from _listed([self.fill(form, facts.new_child(each)) for each in scopes])
        elif form:
            yield Span(form.split("|")[(fact if isinstance(fact, int) else len(fact)) != 1])
        elif isinstance(fact, Span):
            yield fact
        elif isinstance(fact, _Spans):
            yield from fact
        elif isinstance(fact, Who):
            yield Span(self._variants([self._name(variant) for variant in fact]))
        elif isinstance(fact, Cell | TestKey | Group):
            yield Span(test_name(self._analysis, fact))
        elif isinstance(fact, list | tuple):
            yield from _listed([self._fact(each, "", facts) for each in fact])
        else:
            yield Span(f"{fact:,}" if isinstance(fact, int) else fact)

    def _name(self, variant: str) -> Name:
        search = self._analysis.run.search
        is_searched = search and variant not in self._analysis.variants
        return name_of(search.info if search and is_searched else self._analysis.study.info, variant)

    def _variants(self, names: Sequence[Name]) -> str:
        first = names[0]
        if any(each.one != first.one for each in names):
            said = listed(map(str, names))
        elif first.is_number and first.one in self._products:
            said = listed(each.own for each in names)
        else:
            said = (first.several if names[1:] else first.one).replace("{}", listed(n.own for n in names))
        self._products.add(first.one)
        return said[0].upper() + said[1:] if self._at_start and first.is_prose else said


class _Spans(tuple[Span, ...]):
    """A phrase, and not a list."""
