"""Peak memory beside speed, and the variants that were killed for lack of memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchreport.analysis.change import changed, size
from benchreport.analysis.findings import Kill, Memory, OutOfMemory
from benchreport.analysis.memory import MEMORY_TOLERANCE
from benchreport.analysis.model import Analysis, Comparison, Footprint
from benchreport.report.sentences.numbers import format_percent, format_value, plural
from benchreport.report.sentences.spans import SectionLink, Sentence, Span, Text, listed, sentence, text
from benchreport.report.sentences.words import amount, spread, times, tolerance, wording

_MEMORY, _MISSING = SectionLink("memory"), SectionLink("missing")
_MOST_NAMED = 4


def memory(analysis: Analysis, finding: Memory) -> Sentence:
    cells = (cell for each in finding.comparisons for cell in each.overall.cells)
    return sentence("memory", *_sizes(finding), *_speeds(analysis, finding.comparisons), cells=cells)


def _sizes(finding: Memory) -> Iterator[Text]:
    base = finding.base
    if base is None:
        yield text(_peaks(finding.others), ".")
        return
    moved = [each for each in finding.others if changed(each, MEMORY_TOLERANCE)]
    if moved:
        yield text(_peaks(moved), ", against ", _size(base, explained=False), f" for {base.variant}.")
    else:
        yield text(_peaks([base]), ".")
    rest = [each for each in finding.others if each not in moved]
    if unclear := [each for each in rest if each.verdict == "inconclusive"]:
        yield text(f"This run can't tell {base.variant}'s peak from that of ", _brief(unclear, "or"), ".")
    if alike := [each for each in rest if each not in unclear]:
        within = Span(f"within {format_percent(MEMORY_TOLERANCE)}", _MEMORY)
        yield text(
            _brief(alike, "and"), " stay " if len(alike) > 1 else " stays ", within, f" of {base.variant}."
        )


def _peaks(footprints: Sequence[Footprint]) -> Text:
    first, *rest = footprints
    clauses = [
        text(f"{first.variant} peaks at ", _size(first, explained=True)),
        *(text(f"{each.variant} at ", _size(each, explained=False)) for each in rest),
    ]
    return listed(clauses, _MOST_NAMED)


def _brief(footprints: Sequence[Footprint], conjunction: str) -> Text:
    return listed(
        [text(f"{each.variant} (", _mib(each), ")") for each in footprints], _MOST_NAMED, conjunction
    )


def _mib(footprint: Footprint) -> Span:
    return Span(f"{format_value(footprint.rss)} MiB", _MEMORY)


def _size(footprint: Footprint, explained: bool) -> Text:
    cache: Text = []
    if footprint.cache:
        cache = text(
            " (", times(footprint.rss / footprint.cache, _MEMORY), " its cache)" if explained else ")"
        )
    return text(_mib(footprint), " of RSS" if explained else "", cache)


def _speeds(analysis: Analysis, comparisons: Sequence[Comparison]) -> Iterator[Text]:
    words = wording(analysis.metric)
    moved = [each for each in comparisons if changed(each.overall, analysis.tolerance)]
    moved.sort(key=lambda each: -size(each.overall))
    clauses = [
        text(
            f"{each.variant} {words.verb} ",
            amount(words, [(each.overall.ratio or 1, _MEMORY)], None if index else each.base),
        )
        for index, each in enumerate(moved)
    ]
    if clauses:
        yield text("On average, " if len(analysis.tests) > 1 else "", listed(clauses, _MOST_NAMED), ".")
    unclear = [each for each in comparisons if each.overall.verdict == "inconclusive"]
    alike = [each for each in comparisons if each not in moved and each not in unclear]
    for members, state in ((alike, f"stays within {tolerance(analysis)}"), (unclear, "is too noisy to call")):
        if members:
            measured = spread([(each.overall.ratio or 1, _MEMORY) for each in members])
            who = listed([each.variant for each in members], _MOST_NAMED)
            average = "average " if len(analysis.tests) > 1 else ""
            yield text("For ", who, f", {average}{words.noun} {state} (", measured, ").")


def out_of_memory(finding: OutOfMemory) -> Sentence:
    alike: dict[Kill, list[str]] = defaultdict(list)
    for kill in finding.kills:
        alike[kill._replace(variant="")].append(kill.variant)
    statements = []
    for kill, variants in alike.items():
        during = text(" during ", listed(kill.tests, 3)) if kill.tests else []
        if kill.nothing:
            outcome = f", so {'they have' if len(variants) > 1 else 'it has'} no results"
        else:
            outcome = f", in {kill.rounds} of {plural(finding.rounds, 'round')}" if kill.rounds else ""
        who, why = listed(variants, _MOST_NAMED), Span("for lack of memory", _MISSING)
        statements.append(text("The kernel killed ", who, " ", why, during, outcome, "."))
    return sentence("memory", *statements)
