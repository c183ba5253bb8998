"""What may have bent the numbers, and the results that were too noisy to call."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import FIRST_LOOK, Cell, Group, loss_bound, near_tolerance, size
from benchreport.report import markdown as md
from benchreport.report.numbers import format_bound, plural
from benchreport.report.page import Page, scope, whom
from benchreport.report.sentences import (
    WARNINGS,
    CellLink,
    Sentence,
    Span,
    Text,
    all_called,
    called,
    cell_name,
    closed,
    command,
    during_and_for,
    is_loss,
    joined,
    sentence,
    text,
)
from benchreport.report.tally import pooled
from benchreport.report.topic import Place, Said, Topic, distinct
from benchreport.report.topics.verdict import could_hide, find_tallies
from benchreport.results.grouping import grouped
from benchreport.results.metrics import MEAN_ERROR
from benchreport.results.model import APART, AUTHOR, IDENTICAL, Caveat

# An estimate this rough is given in round numbers of minutes. A run that settles sooner stops sooner.
_MINUTES = (2, 5, 10, 20, 30, 60, 120, 240, 480)
# Any result is settled by the time that its margin is this part of the tolerance, or of its own size.
_ENOUGH = 0.5
_OPEN_CAVEATS = 6
# Standard errors: about 95%, for the ten or so repetitions that are usual.
_ERRORS = 2.2


class Unsettled(NamedTuple):
    cells: tuple[int, ...]
    minutes: int | None  # that should settle them. None: more than a night, or not known
    rounded: bool  # their values have too few digits for any number of rounds to help


def _judged(analysis: Analysis) -> dict[int, Cell]:
    return {
        index: cell
        for comparison in analysis.comparisons
        for index in comparison.overall.cells
        if not comparison.mirrors and (cell := analysis.cells[index]).high and cell.ratio and not cell.no_loss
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
    minutes = next((each for each in _MINUTES if each >= needed), None)
    return Unsettled(tuple(noisy), minutes, all(map(is_rounded, noisy.values())))


def tell(analysis: Analysis) -> Said:
    yield from _recorded(analysis)
    if finding := find_unsettled(analysis):
        yield Place.CAVEAT, _unsettled(analysis, finding)
    near = {
        i: cell
        for i, cell in _judged(analysis).items()
        if near_tolerance(cell) and is_loss(analysis, cell.ratio)
    }
    if near and len(analysis.cells) > 1:
        yield Place.DETAIL, _near_tolerance(analysis, near)
    yield from ((Place.DOUBT, each) for each in _on_statistics(analysis))


def _recorded(analysis: Analysis) -> Said:
    """The caveats that are stored with the run, all of one kind together."""
    caveats = analysis.study.info.notices
    for same in grouped((each for each in caveats if each.told == "first"), lambda each: each.kind).values():
        yield Place.SECOND, sentence("caveat", _summary(analysis, same))
    for remark in _as_written(each for each in caveats if each.kind == AUTHOR):
        yield Place.DOUBT, remark
    for kind, same in _summarised(analysis).items():
        # What touched only a few of many rounds shows in the intervals.
        passing = (
            all(each.round for each in same) and len({each.round for each in same}) < analysis.rounds / 4
        )
        place = Place.DOUBT if same[0].told == "early" else Place.BACKGROUND if passing else Place.CAVEAT
        yield place, sentence("caveat", _identical(same) if kind == IDENTICAL else _summary(analysis, same))


def _summarised(analysis: Analysis) -> dict[str, list[Caveat]]:
    told = (each for each in analysis.study.info.notices if each.told in ("early", "last"))
    return grouped((each for each in told if each.kind != AUTHOR), lambda each: each.kind)


def _as_written(caveats: Iterable[Caveat]) -> list[Sentence]:
    texts = distinct(each.text for each in caveats)
    return [sentence("caveat", closed(each.strip())) for each in texts if each.strip()]


def _identical(caveats: Sequence[Caveat]) -> Text:
    first, *rest = distinct(each.text for each in caveats)
    return joined([first, text(Span("More variants", WARNINGS), " are like that.") if rest else []])


def _summary(analysis: Analysis, caveats: Sequence[Caveat]) -> Text:
    where = during_and_for(analysis, distinct(c.variant for c in caveats), distinct(c.test for c in caveats))
    if caveats[0].summary:
        return text(Span(caveats[0].summary, WARNINGS), where, ".")
    # Someone else's whole sentences, which a scope can't be spliced into.
    own = next((closed(each.text.strip()) for each in caveats if each.text), "")
    return (
        text(own[:-1], " (", Span("seen", WARNINGS), where, ").")
        if where and own.endswith(".")
        else text(own)
    )


def within_stated_noise(analysis: Analysis, result: Cell | Group) -> bool:
    """For a ratio of two means whose repetitions were not kept."""
    grid = analysis.study.grid
    if not (isinstance(result, Cell) and grid.has(MEAN_ERROR)):
        return False
    errors = grid.of(MEAN_ERROR)[:, grid.test_index[result.test, result.threads], 0] / 100
    return size(result) < _ERRORS * math.hypot(*(errors[grid.variant_index[name]] for name in result[:2]))


def _on_statistics(analysis: Analysis) -> Iterator[Sentence]:
    repeated = any(cell.low is not None for cell in analysis.cells)
    if single := [index for index, cell in enumerate(analysis.cells) if cell.verdict == "single-run"]:
        which = "Some of the ratios are from" if repeated else "These are"
        statement = f"{which} single runs, so nothing shows how much of a difference is noise."
        if analysis.study.grid.has(MEAN_ERROR):
            noisy = sum(within_stated_noise(analysis, analysis.cells[index]) for index in single)
            statement = "Only the means and deviations of the repetitions were kept. " + (
                "By those, the differences are real."
                if not noisy
                else f"By those, {'the' if noisy == len(single) else 'some'} differences may be noise."
            )
        yield sentence("caveat", statement, cells=single if repeated else ())
    compared = {name for each in analysis.comparisons for name in (each.variant, each.base)}
    if compared and (alone := [name for name in analysis.variants if name not in compared]):
        have = " have" if len(alone) > 1 else " has"
        yield sentence(
            "caveat", text(all_called(analysis, alone, 3), have, " no like variant to be compared with.")
        )
    unpaired = any("unpaired" in schedules for schedules in analysis.study.grid.schedules.values())
    if repeated and unpaired and APART not in _summarised(analysis):
        yield sentence("caveat", "Repetitions were not interleaved, so drift could pass for a difference.")


def _unsettled(analysis: Analysis, finding: Unsettled) -> Sentence:
    whole, several = pooled(find_tallies(analysis)), len(finding.cells) > 1
    cure, unsettled = _cure(analysis, finding, "them" if several else "it"), whole.results["open"]
    if not unsettled or not (whole.results["worse"] or whole.results["better"] or whole.means):
        # The verdict has said what could hide.
        return sentence(
            "noise",
            _cure(analysis, finding, "the rest" if whole.results["same"] else "this"),
            cells=finding.cells,
        )
    share = Span(f"{len(unsettled):,} of {plural(whole.total, 'result')}", whole.link("open"))
    said = text("This run leaves ", share, " unsettled: ", could_hide(analysis, unsettled), ".")
    return sentence("noise", said, cure, cells=finding.cells)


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
    index, cell = max(cells.items(), key=lambda each: loss_bound(each[1], analysis.better) or 0)
    bound = Span(f"at most {format_bound(loss_bound(cell, analysis.better) or 0)}", CellLink(index))
    who, base = called(analysis.study.info, cell.variant), f" against {cell.base}" * (len(analysis.bases) > 1)
    remark = f" on {cell_name(analysis, cell)}{base}, which is real but close to the tolerance."
    return sentence("noise", text(f"{who} loses ", bound, remark), cells=cells)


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


# After Setup, since a difference between the variants is the likeliest to change a conclusion.
TOPICS = [Topic(165, tell=tell)]
