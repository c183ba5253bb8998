"""What may have bent the numbers, and the results that were too noisy to call."""

import math
import re
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import FIRST_LOOK, Cell, Group, loss_bound, near_tolerance, size
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, Wordings, found
from benchreport.report.names import some_tests
from benchreport.report.numbers import format_bound
from benchreport.report.page import Page, scope, whom
from benchreport.report.sentences import CODE, WARNINGS, CellLink, Change, Facts, Span, Who, closed
from benchreport.report.tally import pooled, share
from benchreport.report.topic import Topic, distinct
from benchreport.report.topics.failed_work import hidden_losses
from benchreport.report.topics.verdict import could_hide, find_tallies
from benchreport.results.grouping import grouped
from benchreport.results.metrics import MEAN_ERROR
from benchreport.results.model import APART, AUTHOR, IDENTICAL

# An estimate this rough is given in round numbers of minutes. A run that settles sooner stops sooner.
_MINUTES = (2, 5, 10, 20, 30, 60, 120, 240, 480)
# Any result is settled by the time that its margin is this part of the tolerance, or of its own size.
_ENOUGH = 0.5
# Standard errors: about 95%, for the ten or so repetitions that are usual.
_ERRORS = 2.2

_SUMMARISED = "{summary}{tests?: during {tests}}{only?: in {only}}."
# Someone else's whole sentence, which a scope can't be spliced into.
_AS_WRITTEN = "{words}{tests?: (seen during {tests})}{only?: (for {only})}."
_NEAR = "{who} loses {bound} against {base} on {test}, which is real but close to the tolerance."
_ALL_SINGLE = "Each test ran only once, so nothing shows how much of a difference is noise."
_SOME_SINGLE = "Some of the ratios are from single runs, so nothing shows how much of those is noise."
_MEANS_ONLY = (
    "Only the means and deviations of the repetitions were kept, and by those {which} differences {are}."
)
_NO_PEER = "{who} {who:has|have} no like variant to be compared with."
_UNPAIRED = "Repetitions were not interleaved, so drift could pass for a difference."
_LEFT = "This run leaves {share} unsettled, where {hidden} could hide."
_LEFT_SHORT = "This run leaves {share} unsettled: with no long round, a late loss could hide."
_EXTEND = "To settle what is open, run {command}."
_REPEAT = "More repetitions may settle what is open."
_HOPELESS = "A night's measuring would not settle what is open, so try a quieter host."
_ROUNDED = "More rounds would not settle what is open, since the values have too few digits."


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


def scope_of(analysis: Analysis, events: Sequence[tuple[str | None, str | None]]) -> Facts:
    """Of (variant, test): their `tests`, and their variants as `only`, unless that is all of them."""
    variants, tests = map(distinct, zip(*events, strict=True))
    is_some = len(variants) < len(analysis.variants)
    return {"tests": some_tests(analysis, tests), "only": Who(variants if is_some else ())}


def find(analysis: Analysis) -> Iterator[Finding]:
    yield from _recorded(analysis)
    if unsettled := find_unsettled(analysis):
        yield _unsettled(analysis, unsettled)
    near = {i: c for i, c in _judged(analysis).items() if near_tolerance(c) and analysis.is_loss(c)}
    if near and len(analysis.cells) > 1:
        index, cell = max(near.items(), key=lambda each: loss_bound(each[1], analysis.better) or 0)
        bound = Span(f"at most {format_bound(loss_bound(cell, analysis.better) or 0)}", CellLink(index))
        yield found("noise", Place.DETAIL, _NEAR, Change(cell, bound.link), cells=near, bound=bound)
    yield from _on_statistics(analysis)


def _recorded(analysis: Analysis) -> Iterator[Finding]:
    """The caveats that are stored with the run, all of one kind together."""
    told = (each for each in analysis.study.info.notices if each.told != "setup" and each.text.strip())
    for kind, same in grouped(told, lambda each: each.kind).items():
        first, texts = same[0], distinct(closed(each.text.strip()) for each in same)
        place = {"first": Place.FOREMOST, "early": Place.DOUBT}.get(first.told, Place.CAVEAT)
        # What touched only a few of many rounds shows in the intervals.
        rounds = {each.round for each in same}
        if place is Place.CAVEAT and None not in rounds and len(rounds) < analysis.rounds / 4:
            place = Place.BACKGROUND
        if kind == AUTHOR:
            yield from (found("caveat", Place.DOUBT, "{words}", words=each) for each in texts)
        elif kind == IDENTICAL:
            alike = Wordings("{words}", then="{more} are like that." if texts[1:] else "")
            yield found("caveat", place, alike, words=texts[0], more=Span("More variants", WARNINGS))
        else:
            said, tag = _SUMMARISED if first.summary else _AS_WRITTEN, kind if first.told == "first" else ""
            facts = {"summary": Span(first.summary, WARNINGS), "words": texts[0].removesuffix(".")}
            where = scope_of(analysis, [(each.variant, each.test) for each in same])
            yield found("caveat", place, said, tag=tag, facts={**facts, **where})


def within_stated_noise(analysis: Analysis, result: Cell | Group) -> bool:
    """For a ratio of two means whose repetitions were not kept."""
    grid = analysis.study.grid
    if not (isinstance(result, Cell) and grid.has(MEAN_ERROR)):
        return False
    errors = grid.of(MEAN_ERROR)[:, grid.test_index[result.test, result.threads], 0] / 100
    return size(result) < _ERRORS * math.hypot(*(errors[grid.variant_index[name]] for name in result[:2]))


def _on_statistics(analysis: Analysis) -> Iterator[Finding]:
    repeated = any(cell.low is not None for cell in analysis.cells)
    single = [index for index, cell in enumerate(analysis.cells) if cell.verdict == "single-run"]
    if single and analysis.study.grid.has(MEAN_ERROR):
        noisy = sum(within_stated_noise(analysis, analysis.cells[index]) for index in single)
        which, are = "some" if 0 < noisy < len(single) else "the", "may be noise" if noisy else "are real"
        yield found(
            "caveat", Place.DOUBT, _MEANS_ONLY, cells=single if repeated else (), which=which, are=are
        )
    elif single and repeated:
        yield found("caveat", Place.DOUBT, _SOME_SINGLE, cells=single)
    elif single:
        yield found("caveat", Place.DOUBT, _ALL_SINGLE, tag="single runs")
    compared = {name for each in analysis.comparisons for name in (each.variant, each.base)}
    if compared and (alone := Who(name for name in analysis.variants if name not in compared)):
        yield found("caveat", Place.DOUBT, _NO_PEER, who=alone)
    unpaired = any("unpaired" in schedules for schedules in analysis.study.grid.schedules.values())
    if repeated and unpaired and not _ran_apart(analysis):
        yield found("caveat", Place.DOUBT, _UNPAIRED)


def _ran_apart(analysis: Analysis) -> bool:
    return any(each.kind == APART for each in analysis.study.info.notices)


def _unsettled(analysis: Analysis, unsettled: Unsettled) -> Finding:
    info, minutes, whole = analysis.study.info, unsettled.minutes or 0, pooled(find_tallies(analysis))
    if unsettled.rounded:
        cure = _ROUNDED
    elif info.origin == "imported" or not info.experiment or analysis.run.search or _ran_apart(analysis):
        cure = _REPEAT
    else:
        cure = _EXTEND if minutes else _HOPELESS
    name = info.name if re.fullmatch(r"[a-z0-9][a-z0-9.-]*", info.name) else "RUN"
    budget = f"{minutes} min" if minutes < 60 else f"{minutes // 60} h"
    command = Span(f'`benchreport run --extend {name} --set budget="{budget}"`', CODE)
    # Beside a loss, what else may be lost changes no conclusion.
    place = Place.DETAIL if whole.results["worse"] or hidden_losses(analysis) else Place.CAVEAT
    left = whole.results["open"]
    if not (left and (whole.results["worse"] or whole.results["better"] or whole.means)):
        # The verdict has said what could hide.
        return found(
            "noise", place if left else Place.BACKGROUND, cure, cells=unsettled.cells, command=command
        )
    said = Wordings(_LEFT_SHORT if any(each.result.owed_long_round for each in left) else _LEFT, then=cure)
    facts = {
        "share": share(analysis, whole, "open"),
        "hidden": could_hide(analysis, left),
        "command": command,
    }
    return found("noise", place, said, cells=unsettled.cells, facts=facts)


def write(page: Page) -> Iterator[str]:
    """A part of Setup."""
    lines = []
    for (_, words), same in grouped(page.info.notices, lambda caveat: (caveat.kind, caveat.text)).items():
        who = whom(page, distinct(caveat.variant for caveat in same))
        where = f"{who and f'for {who}'} {scope(page, same)}".strip()
        lines.append(md.escape(f"{words} ({where[0].upper()}{where[1:]}.)" if where else words))
    if lines:
        yield md.bullets(lines)


# After Setup, since a difference between the variants is the likeliest to change a conclusion.
TOPICS = [Topic(165, find=find)]
