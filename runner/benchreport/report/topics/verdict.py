"""Did it regress? The answer in one sentence, which counts results so that no mean can hide a loss."""

import re
from collections.abc import Iterator, Sequence

from benchreport.analysis import Analysis
from benchreport.analysis.model import Cell, changed, loss_bound
from benchreport.analysis.order import by_base, up_to_newest
from benchreport.report.numbers import format_bound, format_value, plural
from benchreport.report.sentences import (
    FIRST_WORDS,
    FigureLink,
    Link,
    Sentence,
    Span,
    Text,
    amount,
    called,
    cell_name,
    count_tests,
    count_words,
    interval,
    is_factor,
    is_loss,
    joined,
    magnitude,
    mean_link,
    sentence,
    subject_name,
    text,
    together,
    wording,
)
from benchreport.report.tally import KINDS, Kind, Tally, pooled, sameness, tally_of
from benchreport.report.topic import Place, Said, Topic, once_per_analysis
from benchreport.report.topics.failed_work import hidden_losses
from benchreport.results.grouping import grouped

MOST_CLAUSES = 3
# A bound on the worst loss is news up to this many tolerances.
_REASSURING = 2.5


@once_per_analysis
def find_tallies(analysis: Analysis) -> list[Tally]:
    return [tally_of(analysis, each) for each in by_base(analysis)[0]]


def tell(analysis: Analysis) -> Said:
    if len(analysis.variants) == 1 and analysis.values:
        yield Place.VERDICT, _alone(analysis)
    if tallies := find_tallies(analysis):
        first, *rest = _verdicts(analysis, tallies)
        yield Place.VERDICT, first
        yield from ((Place.DETAIL, each) for each in rest)
    elif any(cell.ratio for cell in analysis.cells) and not any(analysis.values.values()):
        yield Place.VERDICT, sentence("summary", "Nothing changes: every variant measures 0.")
    if second := [tally_of(analysis, each) for each in by_base(analysis)[1]]:
        first, *rest = _verdicts(analysis, second)
        whole = pooled(second)
        # No other topic counts the losses against this base.
        if any(link[0] not in first.cells for _, link in whole.results["worse"]):
            drafts = [_together(analysis, second, whole, detail) for detail in (2, 1, 0)]
            first, rest = _as_sentence(_fitting(drafts) or drafts[-1], second), [first, *rest]
        yield Place.LOSS if whole.results["worse"] else Place.COMPARISON, first
        yield from ((Place.BACKGROUND, each) for each in rest)


def _verdicts(analysis: Analysis, tallies: Sequence[Tally]) -> Iterator[Sentence]:
    """One that speaks of all the variants, or else of the newest release. Then those that it leaves out."""
    newest = [each for each in tallies if each.variant in up_to_newest(analysis)[-1:]]
    ordered = sorted(
        tallies, key=lambda e: (e not in newest, -len(e.results["worse"]), not e.results["better"])
    )
    drafts = (
        [answer(analysis, ordered, detail) for detail in (2, 1, 0)] if len(tallies) <= MOST_CLAUSES else []
    )
    if fitting := _fitting(drafts):
        yield _as_sentence(fitting, tallies)
        return
    if newest or len(tallies) == 1:
        yield say_verdict(analysis, ordered[0])
    else:
        whole = pooled(tallies)
        drafts = [
            _best(analysis, tallies, whole),
            *(_together(analysis, tallies, whole, n) for n in (2, 1, 0)),
        ]
        yield _as_sentence(_fitting(drafts) or drafts[-1], tallies)
    if len(tallies) <= MOST_CLAUSES:
        yield from (say_verdict(analysis, each) for each in ordered[bool(newest) or len(tallies) == 1 :])


def say_verdict(analysis: Analysis, tally: Tally, kind: str = "summary") -> Sentence:
    drafts = [answer(analysis, [tally], detail) for detail in (2, 1, 0)]
    return _as_sentence(_fitting(drafts) or drafts[-1], [tally])._replace(kind=kind)


def _fitting(drafts: Sequence[Text]) -> Text | None:
    # A factor beside a percentage is easily misread.
    plain = (each for each in drafts if not {"×", "%"} <= {letter for span in each for letter in span.text})
    return next((each for each in plain if 0 < count_words(each) <= FIRST_WORDS), None)


def _as_sentence(statement: Text, tallies: Sequence[Tally]) -> Sentence:
    links = (link for tally in tallies for own in tally.results.values() for _, link in own)
    return sentence("summary", statement, cells=sorted(link[0] for link in links if isinstance(link[0], int)))


def answer(analysis: Analysis, tallies: Sequence[Tally], detail: int) -> Text:
    """Like variants share a clause. `detail` 1 leaves out the sizes, and 0 the lesser counts too."""
    info = analysis.study.info

    def predicate(tally: Tally, base: str = "it", several: bool = False) -> Text:
        return _Predicate(analysis, tally, base, several=several, detail=detail).text()

    alike = list(grouped(tallies, lambda each: (each.base, *(s.text for s in predicate(each)))).values())
    named = [sorted((each.variant for each in same), key=analysis.variants.index) for same in alike]
    clauses, bases, opener = [], set(), named[0][0]
    for (first, *others), names in zip(alike, named, strict=True):
        who = together([called(info, name, opener * (name != opener)) for name in names])
        base = "" if first.base in bases else called(info, first.base, opener)
        bases.add(first.base)
        clauses.append(text(who, " ", predicate(first, base, bool(others))))
    # Beside a loss that another bullet tells, "No regression" would read as a contradiction.
    lost = any(cell.verdict == "worse" for cell in analysis.cells) or hidden_losses(analysis)
    if not lost and all(len(each.results["same"]) == each.total and not each.single for each in tallies):
        return text("No regression: ", joined(clauses, "; "), ".")
    return text(joined(clauses, "; "), ".")


def _together(analysis: Analysis, tallies: Sequence[Tally], whole: Tally, detail: int) -> Text:
    predicate = _Predicate(analysis, whole, _base_of(analysis, tallies), several=True, detail=detail)
    return text(f"The other {plural(len(tallies), 'variant')} ", predicate.text(), ".")


def _base_of(analysis: Analysis, tallies: Sequence[Tally]) -> str:
    one = len({each.base for each in tallies}) == 1
    return called(analysis.study.info, tallies[0].base) if one else "their bases"


def _best(analysis: Analysis, tallies: Sequence[Tally], whole: Tally) -> Text:
    """Of many variants, the one with the best mean, and how many results lost."""
    among = {each[:2] for each in tallies}
    means = [each.overall for each in analysis.comparisons if each[:2] in among]
    gains = [g for g in means if changed(g, analysis.tolerance) and not is_loss(analysis, g.ratio)]
    if not gains:
        return []
    best = (max if analysis.better == "higher" else min)(gains, key=lambda group: group.ratio or 1)
    words, info = wording(analysis.metric), analysis.study.info
    gain = amount(words, best.ratio, mean_link(best), called(info, best.base, best.variant))
    average = " on average" if len(best.cells) > 1 else ""
    opening = text(f"{called(info, best.variant)} leads {len(tallies) + 1} variants, with ", gain, average)
    if not (lost := len(whole.results["worse"])):
        return text(opening, ".")
    share = Span(f"{lost:,} of {whole.total:,} results", whole.link("worse"))
    return text(opening, "; ", share, f" {'are' if lost > 1 else 'is'} {words.worse}.")


class _Predicate:
    """What follows the names of some variants. `base` is empty where an earlier clause has named it."""

    def __init__(self, analysis: Analysis, tally: Tally, base: str, *, several: bool, detail: int) -> None:
        self._analysis, self._tally, self._base, self._detail = analysis, tally, base, detail
        self._words, self._several = wording(analysis.metric), several
        self._is = self._verb("measures" if tally.single else "is")

    def text(self) -> Text:
        results = self._tally.results
        moved: list[Kind] = [kind for kind in KINDS[:2] if results[kind]]
        if moved:
            return self._one(*results[moved[0]][0]) if self._tally.total == 1 else self._counts(moved)
        if self._tally.means:
            return self._on_average()
        if results["open"]:
            return self._unsettled()
        within = Span(sameness(self._analysis, self._tally), self._tally.link("same"))
        if self._tally.one_sided:
            share = self._share("same")
            share = (
                share._replace(text=re.sub(r"^all ", "any of ", share.text))
                if self._tally.total > 1
                else share
            )
            return text(f"{self._verb('has')} ", within, self._with_base("against"), " on ", share)
        return text(f"{self._is} ", within, self._with_base("of"), " on ", self._share("same"))

    def _verb(self, singular: str) -> str:
        return {"is": "are", "has": "have"}.get(singular, singular[:-1]) if self._several else singular

    def _with_base(self, preposition: str) -> str:
        return f" {preposition} {self._base}" if self._base else ""

    def _share(self, kind: Kind) -> Span:
        tally, count = self._tally, len(self._tally.results[kind])
        if tally.total == 1:
            return Span(cell_name(self._analysis, tally.results[kind][0][0]))
        whole = count_tests(self._analysis, tally.total) if tally.variant else plural(tally.total, "result")
        if count < tally.total:
            return Span(self._whole_group(kind) or f"{count:,} of {whole}", tally.link(kind))
        return Span(f"both {whole.partition(' ')[2]}" if count == 2 else f"all {whole}", tally.link(kind))

    def _whole_group(self, kind: Kind) -> str:
        """Such as "both write tests", if those are just the results of this kind."""
        analysis, cells = self._analysis, [cell for cell, _ in self._tally.results[kind]]
        group = cells[0].group
        is_whole = {cell[2:5] for cell in cells} == {test for test in analysis.tests if test.group == group}
        if not (self._tally.variant and group and is_whole and cells[1:]):
            return ""
        count, noun = count_tests(analysis, len(cells)).split()
        return f"{'both' if len(cells) == 2 else f'all {count}'} {group} {noun}"

    def _one(self, cell: Cell, link: Link) -> Text:
        change = amount(self._words, cell.ratio, link, self._base, named=bool(self._base))
        where = f" on {cell_name(self._analysis, cell)}" if self._base else ""
        return text(
            f"{self._verb(self._words.verb)} ",
            change,
            where,
            interval(cell, link) if self._detail > 1 else [],
        )

    def _counts(self, moved: Sequence[Kind]) -> Text:
        tally, words = self._tally, self._words
        adjective = {"worse": words.worse, "better": words.better}
        lead = f"{self._is} {adjective[moved[0]]}"
        if words.less == "lower" and words.worse == "worse":
            higher = (moved[0] == "worse") == (self._analysis.better == "lower")
            lead = f"{self._verb('has')} {words.more if higher else words.less} {words.noun}"
        share = self._share(moved[0])
        parts = [
            text(lead, self._with_base("than"), " on ", share, self._by(moved[0]) if not moved[1:] else [])
        ]
        others: dict[Kind, str] = {kind: adjective[kind] for kind in moved[1:]}
        if self._detail:
            others |= {"same": sameness(self._analysis, tally), "open": "unsettled"}
            if tally.one_sided:
                others |= {"same": f"{self._verb('has')} {others['same']}", "open": f"{self._is} unsettled"}
        # After "both write tests", a bare count would seem to be of those.
        after_group = bool(self._whole_group(moved[0]))
        for kind, label in others.items():
            if group := self._whole_group(kind) if self._detail and kind in moved else "":
                parts.append(text(Span(f"{label} on {group}", tally.link(kind))))
            elif count := len(tally.results[kind]):
                noun = f" other{'s' * (count > 1)}" * after_group
                parts.append(text(Span(f"{label} on {count:,}", tally.link(kind)), noun))
                after_group = False
        return text(joined(parts[:-1], ", "), ", and " * bool(parts[1:]), parts[-1])

    def _by(self, kind: Kind) -> Text:
        if self._detail < 2:
            return []
        own = self._tally.results[kind]
        least, most = (Span(magnitude(cell.ratio), link) for cell, link in (own[-1], own[0]))
        if least.text == most.text:
            return text(", by ", most)
        if is_factor(own[0][0].ratio) != is_factor(own[-1][0].ratio):
            return text(", by up to ", most)
        return text(", by ", least, " to ", most)

    def _on_average(self) -> Text:
        means = self._tally.means
        group = next((each for each in means if each.verdict == "worse"), means[0])
        change = amount(self._words, group.ratio, mean_link(group), self._base, named=True)
        where = text(" on average", subject_name(self._analysis, group))
        return text(
            f"{self._verb(self._words.verb)} ",
            change,
            where,
            interval(group, mean_link(group)) if self._detail else [],
        )

    def _unsettled(self) -> Text:
        tally, analysis = self._tally, self._analysis
        if tally.worst_loss is not None and tally.worst_loss <= _REASSURING * analysis.tolerance:
            where = (
                "on any test" if tally.total > 1 else f"on {cell_name(analysis, tally.results['open'][0][0])}"
            )
            if not tally.worst_loss:
                return text(f"{self._verb('loses')} nothing", self._with_base("against"), f" {where}")
            bound = Span(f"at most {format_bound(tally.worst_loss)}", tally.link("bound"))
            return text(f"{self._verb('loses')} ", bound, self._with_base("against"), f" {where}")
        hidden = text(": ", could_hide(analysis, tally.results["open"])) if self._detail else []
        return text(
            "can't be told ", f"from {self._base}" if self._base else "apart from it", " in this run", hidden
        )


def could_hide(analysis: Analysis, results: Sequence[tuple[Cell, Link]]) -> Text:
    """The largest loss that some unsettled results allow."""
    if any(cell.owed_long_round for cell, _ in results):
        return text("with no long round, a late loss could hide")
    cell, link = max(results, key=lambda each: loss_bound(each[0], analysis.better) or 0)
    bound = loss_bound(cell, analysis.better) or 0
    if bound >= 0.5:
        return text("even ", Span("a large loss", link), " could hide in the noise")
    return (
        text("a loss of ", Span(f"up to {format_bound(bound)}", link), " could hide in the noise")
        if bound
        else text("no loss could hide there")
    )


def _alone(analysis: Analysis) -> Sentence:
    name = called(analysis.study.info, analysis.variants[0])
    statements = [text(f"Only {name} was measured, so there is nothing to compare.")]
    if len(analysis.values) == 1 and analysis.absolute:
        ((key, value),) = analysis.values.items()
        result = Span(f"{format_value(value)} {analysis.unit}".strip(), FigureLink((analysis.metric, *key)))
        statements.append(text(f"Its result on {key[1]} is ", result, "."))
    return sentence("summary", *statements)


TOPICS = [Topic(8, tell=tell)]
