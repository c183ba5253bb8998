"""What may have bent the numbers, and the results that were too noisy to call."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from statistics import median
from typing import NamedTuple

import numpy as np

from benchreport.analysis import Analysis
from benchreport.report import markdown as md
from benchreport.report.numbers import format_percent, plural
from benchreport.report.page import Page, scope, whom
from benchreport.report.sentences import (
    SETUP,
    SectionLink,
    Sentence,
    Span,
    Text,
    closed,
    count_tests,
    during_and_for,
    joined,
    listed,
    sentence,
    text,
    wording,
)
from benchreport.report.topic import Place, Said, Topic, distinct
from benchreport.report.topics.memory import memory_leads
from benchreport.results.grouping import grouped
from benchreport.results.model import APART, AUTHOR, IDENTICAL, Caveat

# An estimate this rough is given in round numbers.
_MORE_ROUNDS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100, 200, 500)
_AFFORDABLE = 10
_STOPPED = {"budget": "used up its time budget", "settled": "stopped at the precision asked for"}
_MOST_TWINS = 3
_FEW_ROUNDS = 20
_LESS_NOISE = "try longer tests or a quieter host"
_OPEN_CAVEATS = 6


class Unsettled(NamedTuple):
    cells: tuple[int, ...]
    total: int  # cells with an interval
    margin: float  # the median of high ÷ ratio
    more_rounds: int | None  # None: more than anyone would run
    settles_all: bool  # else half of them


def find_unsettled(analysis: Analysis) -> Unsettled | None:
    judged = [
        (index, cell.verdict, cell.high / cell.ratio)
        for comparison in analysis.comparisons
        for index in comparison.overall.cells
        if not comparison.mirrors and (cell := analysis.cells[index]).high and cell.ratio
    ]
    cells = [index for index, verdict, _ in judged if verdict == "inconclusive"]
    if not cells:
        return None
    logs = np.log([analysis.cells[index].ratio or 1 for index in cells])
    # The margin at which each would clear 1, or fit inside the tolerance.
    inside = np.minimum(math.log1p(analysis.tolerance) - logs, logs - math.log1p(-analysis.tolerance))
    needed = np.where(inside < 0, np.abs(logs), inside)

    @cache
    def settled_share(more: int) -> float:
        margins = np.concatenate([question.margins_after(more) for question in analysis.questions])
        return float(np.mean(margins[cells] < needed))

    settles_all = settled_share(_AFFORDABLE) == 1
    place = bisect_left(_MORE_ROUNDS, 1 if settles_all else 0.5, key=settled_share)
    return Unsettled(
        tuple(cells),
        len(judged),
        median(margin for _, verdict, margin in judged if verdict == "inconclusive"),
        _MORE_ROUNDS[place] if place < len(_MORE_ROUNDS) else None,
        settles_all,
    )


def tell(analysis: Analysis) -> Said:
    if finding := find_unsettled(analysis):
        yield Place.ASIDE, _unsettled(analysis, finding)
    yield from _recorded(analysis)
    for each in _on_statistics(analysis):
        yield Place.ON_STATISTICS, each


def _recorded(analysis: Analysis) -> Said:
    """The caveats that are stored with the run, all of one kind together."""
    caveats = analysis.study.info.notices
    for same in grouped((each for each in caveats if each.told == "first"), lambda each: each.kind).values():
        yield from ((Place.SECOND, remark) for remark in _as_written(same)[:1])
    for remark in _as_written(each for each in caveats if each.kind == AUTHOR):
        yield Place.DOUBT, remark
    for kind, same in _summarised(analysis).items():
        place = Place.DOUBT if same[0].told == "early" else Place.ON_CONDITIONS
        yield place, sentence("caveat", _identical(same) if kind == IDENTICAL else _summary(analysis, same))


def _summarised(analysis: Analysis) -> dict[str, list[Caveat]]:
    told = (each for each in analysis.study.info.notices if each.told in ("early", "last"))
    return grouped((each for each in told if each.kind != AUTHOR), lambda each: each.kind)


def _as_written(caveats: Iterable[Caveat]) -> list[Sentence]:
    texts = distinct(each.text for each in caveats)
    return [sentence("caveat", closed(each.strip())) for each in texts if each.strip()]


def _identical(caveats: Sequence[Caveat]) -> Text:
    texts = distinct(each.text for each in caveats)
    more = len(texts) - _MOST_TWINS
    rest = text(Span("Setup", SETUP), f" lists {more} more like these.") if more > 0 else []
    return joined([*(Span(each, SETUP) for each in texts[:_MOST_TWINS]), rest])


def _summary(analysis: Analysis, caveats: Sequence[Caveat]) -> Text:
    where = during_and_for(analysis, distinct(c.variant for c in caveats), distinct(c.test for c in caveats))
    if caveats[0].summary:
        return text(Span(caveats[0].summary, SETUP), where, ".")
    # Someone else's whole sentences, which a scope can't be spliced into.
    own = next((closed(each.text.strip()) for each in caveats if each.text), "")
    return text(own, text(" (", Span("Seen", SETUP), where, ".)") if where else [])


def _on_statistics(analysis: Analysis) -> Iterator[Sentence]:
    repeated = any(cell.low is not None for cell in analysis.cells)
    if single := [index for index, cell in enumerate(analysis.cells) if cell.verdict == "single-run"]:
        some = f"{len(single):,} of the ratios {'are' if len(single) > 1 else 'is'} from"
        which = some if repeated else "These are"
        statement = f"{which} single runs, so nothing shows how much of a difference is noise."
        yield sentence("caveat", statement, cells=single if repeated else ())
    compared = {name for each in analysis.comparisons for name in (each.variant, each.base)}
    if compared and (alone := [name for name in analysis.variants if name not in compared]):
        have = " have" if len(alone) > 1 else " has"
        yield sentence("caveat", text(listed(alone, 3), have, " no like variant to be compared with."))
    unpaired = any("unpaired" in schedules for schedules in analysis.study.grid.schedules.values())
    if repeated and unpaired and APART not in _summarised(analysis):
        yield sentence("caveat", "Repetitions were not interleaved, so drift could pass for a difference.")


def _unsettled(analysis: Analysis, finding: Unsettled) -> Sentence:
    count, several = len(finding.cells), len(finding.cells) > 1
    total = count_tests(analysis, finding.total)
    if len(analysis.comparisons) > 1:
        # Beside a finding on memory, "results" alone would seem to take that back.
        on_memory = memory_leads(analysis)
        total = plural(finding.total, f"{wording(analysis.metric).noun} result" if on_memory else "result")
    if count < finding.total:
        share = f"{count:,} of {total}"
    else:
        noun = total.partition(" ")[2]
        share = "The result" if count == 1 else f"Both {noun}" if count == 2 else f"All {total}"
    if finding.margin > 1.5:
        resolution = ": even a large change could hide there"
    elif finding.margin > 1 + analysis.tolerance:
        resolution = f": a change of about {format_percent(finding.margin - 1)} could hide there"
    else:
        resolution = ""
    them = ("them" if finding.settles_all else "half of them") if several else "it"
    if not finding.more_rounds:
        cure = f"Hundreds more rounds would not settle {them}; {_LESS_NOISE}."
    elif finding.more_rounds > _FEW_ROUNDS:
        cure = f"Settling {them} would take about {finding.more_rounds} more rounds; {_LESS_NOISE}."
    else:
        cure = f"About {plural(finding.more_rounds, 'more round')} should settle {them}."
    noisy = f" {'were' if several else 'was'} too noisy to call{resolution}."
    why = analysis.study.info.stopped
    stopped = text("The run ", Span(_STOPPED[why], SETUP), ".") if why else []
    return sentence(
        "noise", text(Span(share, SectionLink("results")), noisy), stopped, cure, cells=finding.cells
    )


def write(page: Page) -> Iterator[str]:
    """A part of Setup."""
    kinds = grouped(page.info.notices, lambda caveat: caveat.kind)
    lines, repeats = [], []
    for members in kinds.values():
        by_text = grouped(members, lambda caveat: caveat.text)
        for index, (words, same) in enumerate(by_text.items()):
            names = [caveat.variant for caveat in same if caveat.variant]
            who = whom(page, names) if names else ""
            where = " ".join(filter(None, [f"for {who}" if who else "", scope(page, same)]))
            line = md.escape(words) + (f" ({where[0].upper()}{where[1:]}.)" if where else "")
            # One of each kind stays in sight, however many the others are.
            if index == 0 or len(by_text) * len(kinds) <= _OPEN_CAVEATS:
                lines.append(line)
            else:
                repeats.append(line)
    if lines:
        yield md.bullets(lines)
    if repeats:
        yield md.fold(f"{len(repeats):,} more like these", md.bullets(repeats))


TOPICS = [Topic(100, tell=tell)]
