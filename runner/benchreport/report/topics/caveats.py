"""What may have bent the numbers, and the results that were too noisy to call."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import Cell, loss_bound, size
from benchreport.analysis.stopping import FIRST_LOOK, near_tolerance
from benchreport.report import markdown as md
from benchreport.report.numbers import format_bound, format_percent, plural
from benchreport.report.page import Page, scope, whom
from benchreport.report.sentences import (
    SETUP,
    CellLink,
    SectionLink,
    Sentence,
    Span,
    Text,
    cell_name,
    closed,
    command,
    count_tests,
    during_and_for,
    is_loss,
    joined,
    listed,
    sentence,
    text,
    tolerance,
    wording,
)
from benchreport.report.topic import Place, Said, Topic, distinct
from benchreport.report.topics.memory import memory_leads
from benchreport.results.grouping import grouped
from benchreport.results.model import APART, AUTHOR, IDENTICAL, Better, Caveat

# An estimate this rough is given in round numbers of minutes. A run that settles sooner stops sooner.
_MINUTES = (2, 5, 10, 20, 30, 60, 120, 240, 480)
# Any result is settled by the time that its margin is this part of the tolerance, or of its own size.
_ENOUGH = 0.5
_STOPPED = {"budget": "used up its time budget", "settled": "stopped at the precision asked for"}
_MOST_BOUNDS = 3
_MOST_TWINS = 3
_OPEN_CAVEATS = 6


class Unsettled(NamedTuple):
    cells: tuple[int, ...]
    total: int  # cells with an interval
    margin: float  # the median of the largest change that each allows
    minutes: int | None  # that should settle them. None: more than a night, or not known
    rounded: bool  # their values have too few digits for any number of rounds to help


def _judged(analysis: Analysis) -> dict[int, Cell]:
    return {
        index: cell
        for comparison in analysis.comparisons
        for index in comparison.overall.cells
        if not comparison.mirrors and (cell := analysis.cells[index]).high and cell.ratio
    }


def find_unsettled(analysis: Analysis) -> Unsettled | None:
    judged = _judged(analysis)
    noisy = {
        i: cell for i, cell in judged.items() if cell.verdict == "inconclusive" and not near_tolerance(cell)
    }
    if not noisy:
        return None

    def times_as_long(cell: Cell) -> float:
        if cell.rounds < FIRST_LOOK:
            return 4  # two rounds give a wide interval whatever the noise
        # The end that is further from 1 is the one that was not stretched to reach it.
        margin = max(abs(math.log(end or 1)) for end in (cell.low, cell.high)) - size(cell)
        return max(margin / (_ENOUGH * max(analysis.tolerance, size(cell))), 1.5) ** 2

    def is_rounded(cell: Cell) -> bool:
        grid = analysis.study.grid
        sides = [grid.variant_index[cell.variant], grid.variant_index[cell.base]]
        floor = float(grid.rounding[sides, grid.test_index[cell.test, cell.threads]].sum())
        return floor >= max(size(cell), analysis.tolerance)

    spent = analysis.study.info.seconds
    needed = spent * (median(map(times_as_long, noisy.values())) - 1) / 60 if spent else math.inf
    allowed = median(max((cell.high or 1) - 1, 1 - (cell.low or 1)) for cell in noisy.values())
    minutes = next((each for each in _MINUTES if each >= needed), None)
    return Unsettled(tuple(noisy), len(judged), allowed, minutes, all(map(is_rounded, noisy.values())))


def tell(analysis: Analysis) -> Said:
    if near := {index: cell for index, cell in _judged(analysis).items() if near_tolerance(cell)}:
        yield Place.EXCEPTION, _near_tolerance(analysis, near)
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
    hidden = (
        f"a change of about {format_percent(finding.margin)}" if finding.margin < 0.5 else "a large change"
    )
    noisy = f" {'were' if several else 'was'} too noisy to call: {hidden} could hide there."
    why = analysis.study.info.stopped
    stopped = text("The run ", Span(_STOPPED[why], SETUP), ".") if why else []
    cure = _cure(analysis, finding, "them" if several else "it")
    return sentence(
        "noise", text(Span(share, SectionLink("results")), noisy), stopped, cure, cells=finding.cells
    )


def _cure(analysis: Analysis, finding: Unsettled, them: str) -> Text:
    info, minutes = analysis.study.info, finding.minutes
    if finding.rounded:
        return text(f"More rounds would not settle {them}, since the values have too few digits.")
    if (
        info.origin == "imported"
        or not info.experiment
        or analysis.run.search
        or APART in _summarised(analysis)
    ):
        return text(f"More repetitions may settle {them}.")
    if not minutes:
        return text(f"A night's measuring would not settle {them}; try a quieter host.")
    name = info.name if re.fullmatch(r"[a-z0-9][a-z0-9.-]*", info.name) else "RUN"
    budget = f"{minutes} min" if minutes < 60 else f"{minutes // 60} h"
    return text(
        f"To settle {them}: ", command(f'benchreport run --extend {name} --set budget="{budget}"'), "."
    )


def _near_tolerance(analysis: Analysis, cells: dict[int, Cell]) -> Sentence:
    """The losses come first, and the largest of them."""

    def bound(cell: Cell) -> float:
        other: Better = "lower" if analysis.better == "higher" else "higher"
        return loss_bound(cell, analysis.better if is_loss(analysis, cell.ratio) else other) or 0

    clauses = [
        text(
            f"{cell.variant} {'loses' if is_loss(analysis, cell.ratio) else 'gains'} at most ",
            Span(format_bound(bound(cell)), CellLink(index)),
            f" on {cell_name(analysis, cell)}",
            f" against {cell.base}" if len(analysis.bases) > 1 else "",
        )
        for index, cell in sorted(
            cells.items(), key=lambda c: (not is_loss(analysis, c[1].ratio), -bound(c[1]))
        )
    ]
    opening = f"Real, but close to the {tolerance(analysis)} that counts as a change: "
    return sentence("noise", text(opening, listed(clauses, _MOST_BOUNDS), "."), cells=cells)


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
