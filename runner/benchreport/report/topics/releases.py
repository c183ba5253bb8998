"""Along a list of releases: what the newest changes, where a change arrived, and losses that did not last."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.followups import judge_newest, judge_steps, newest_pair
from benchreport.analysis.model import LARGE, Cell, Comparison, Group, Judgement, changed, size
from benchreport.analysis.order import by_base, up_to_newest
from benchreport.report import markdown as md
from benchreport.report.matrix import Matrix, ShownRatio, ratio_table
from benchreport.report.numbers import format_ratio
from benchreport.report.page import Page
from benchreport.report.sentences import (
    CellLink,
    FigureLink,
    Link,
    Sentence,
    Span,
    Text,
    amount,
    called,
    cell_name,
    is_loss,
    joined,
    magnitude,
    on_one_scale,
    plain,
    sentence,
    subject_name,
    text,
    wording,
)
from benchreport.report.tally import Tally, tally_of, tally_table
from benchreport.report.topic import Place, Said, Topic, once_per_analysis
from benchreport.report.topics.verdict import say_verdict

# A step smaller than this part of the whole change is not named.
_NOTABLE = 0.2
_RECOVERED = math.log(1.1)
_FEW_RELEASES, _OPEN_ROWS = 3, 12
# A step this much larger than the whole change has been partly made good since.
_OVERSHOOT = 1.1


class Step(NamedTuple):
    release: str
    previous: str
    ratio: float


class Arrival(NamedTuple):
    """Where, along a list of releases, the newest one's change came in."""

    subject: Group | Cell
    cells: tuple[int, ...]
    steps: tuple[Step, ...]  # the largest, in the order of the releases
    most: bool  # the one step is more than half of the change
    since: Step | None  # from the last of them to the newest release, if the change goes on


@once_per_analysis
def find_arrival(analysis: Analysis) -> Arrival | None:
    study, releases = analysis.study, up_to_newest(analysis)
    if not releases:
        return None
    newest = next(each for each in by_base(analysis)[0] if each.variant == releases[-1])
    if not (subject := _subject(analysis, newest)):
        return None
    result, cells = subject
    rows = tuple(cell - newest.cells.start for cell in cells)
    # A release without these results is stepped over, and the step is then named by both its ends.
    chain = [name for name in releases if set(rows) <= set(study.comparable(name, newest.base))]
    if len(chain) < 3:
        return None
    judged = judge_steps(
        study, [(release, previous) for previous, release in itertools.pairwise(chain)], rows
    )
    total = math.log(result.ratio or 1)
    shares = {ends: math.log(each.ratio) / total for ends, each in judged.items()}
    # A change that came, went and came again arrived the second time.
    reached = list(itertools.accumulate(shares.values()))
    undone = [n for n in range(1, len(reached) - 1) if reached[n] < _NOTABLE and max(reached[:n]) > 0.5]
    shares = dict(list(shares.items())[undone[-1] + 1 if undone else 0 :])
    steps = [step for ends in shares if (step := _step(analysis, ends, judged[ends], rows, total))]
    steps.sort(key=lambda step: -abs(math.log(step.ratio)))
    # "Most" needs the largest of all the steps, not just the largest settled one.
    largest = max(shares.values())
    if not steps or math.log(steps[0].ratio) / total < largest - 1e-9:
        return None
    most = largest > 0.55
    named = sorted(steps[: 1 if most else 2], key=lambda step: chain.index(step.release))
    since = None
    if (last := named[-1].release) != newest.variant:
        ends = newest.variant, last
        since = _step(analysis, ends, judge_steps(study, [ends], rows)[ends], rows, total)
    return Arrival(result, cells, tuple(named), most, since)


def _step(
    analysis: Analysis, ends: tuple[str, str], judged: Judgement, rows: tuple[int, ...], total: float
) -> Step | None:
    settled = judged.verdict in ("better", "worse", "single-run")
    notable = settled and math.log(judged.ratio) / total > _NOTABLE and _table_agrees(analysis, *ends, rows)
    return Step(*ends, judged.ratio) if notable else None


def _subject(analysis: Analysis, newest: Comparison) -> tuple[Group | Cell, tuple[int, ...]] | None:
    """The broadest thing that changed."""
    for groups in ([newest.overall], newest.headline):
        if moved := [group for group in groups if changed(group, LARGE)]:
            group = max(moved, key=size)
            return group, group.cells
    cells = [cell for cell in newest.overall.cells if changed(analysis.cells[cell], LARGE)]
    cell = max(cells, key=lambda cell: size(analysis.cells[cell]), default=None)
    return None if cell is None else (analysis.cells[cell], (cell,))


def _table_agrees(analysis: Analysis, release: str, previous: str, rows: tuple[int, ...]) -> bool:
    """A step that the post also shows in a table must be settled there."""
    for comparison in analysis.comparisons:
        if (comparison.variant, comparison.base) == (release, previous):
            cells = tuple(comparison.cells[row] for row in rows)
            shown: list[Group | Cell] = [
                g for g in (comparison.overall, *comparison.headline) if g.cells == cells
            ]
            shown += [analysis.cells[cell] for cell in cells if len(cells) == 1]
            return all(changed(result, 0) for result in shown)
    return True


def tell(analysis: Analysis) -> Said:
    if latest := find_latest(analysis):
        yield Place.COMPARISON, say_verdict(analysis, latest[0], "arrival")
    if finding := find_arrival(analysis):
        yield Place.DETAIL if analysis.run.profiles else Place.EXPLANATION, _sentence(analysis, finding)
    if recovery := _recovery(analysis):
        yield Place.DETAIL, recovery


def _sentence(analysis: Analysis, finding: Arrival) -> Sentence:
    info, subject, words = analysis.study.info, finding.subject, wording(analysis.metric)
    change = "loss" if is_loss(analysis, subject.ratio) else "gain"
    what = text(f"the {change}", subject_name(analysis, subject))
    steps = [
        (
            each.ratio,
            text(
                f"{called(info, each.release)}, with ",
                amount(words, each.ratio, _link(each), called(info, each.previous, each.release)),
            ),
        )
        for each in finding.steps
    ]
    whole = abs(math.log(finding.steps[0].ratio)) > _OVERSHOOT * size(subject)
    opening = "All of " if whole else "Most of " if finding.most else "The largest part of "
    statement = text(opening, what, " arrives in ", joined(on_one_scale(steps), ", and in "), ".")
    rest: Text = []
    if since := finding.since:
        more = amount(words, since.ratio, _link(since), called(info, since.previous, since.release))
        rest = text(f"It keeps growing: {called(info, since.release)} {words.verb} ", more, ".")
    elif whole:
        rest = text(f"Later releases {'win' if change == 'loss' else 'give'} some of it back.")
    return sentence("arrival", statement, rest, cells=finding.cells)


def _link(step: Step) -> FigureLink:
    return FigureLink(("arrival", step.release, step.previous))


@once_per_analysis
def find_latest(analysis: Analysis) -> tuple[Tally, list[tuple[Cell, Link]]] | None:
    if not (pair := newest_pair(analysis)):
        return None
    comparison, judged = judge_newest(analysis, *pair)
    cells: list[tuple[Cell, Link]] = [(cell, FigureLink(("latest", row))) for row, cell in enumerate(judged)]
    tally = tally_of(analysis, comparison, cells)
    return (tally, cells) if tally.total else None


def _recovery(analysis: Analysis) -> Sentence | None:
    """The deepest loss that the newest of many releases no longer has."""
    first = {each.variant: each for each in by_base(analysis)[0]}
    if len(first) <= _FEW_RELEASES:
        return None
    releases = [first[name] for name in up_to_newest(analysis) if name in first]
    sign = 1 if analysis.better == "higher" else -1

    def recovers(fallen: Cell, later: Cell) -> bool:
        if not (fallen.ratio and later.ratio) or later.past_peak:
            return False
        gap = sign * math.log(later.ratio / fallen.ratio)
        margins = sum(
            math.log(cell.high / cell.ratio) for cell in (fallen, later) if cell.high and cell.ratio
        )
        return gap > max(_RECOVERED, size(fallen) / 2, margins)

    losses = [
        (index, [later.cells[index - each.cells.start] for later in releases[place + 1 :]])
        for place, each in enumerate(releases[:-1])
        for index in each.overall.cells
        if changed(cell := analysis.cells[index], LARGE) and sign * math.log(cell.ratio or 1) < 0
    ]
    for index, later in sorted(losses, key=lambda loss: -size(analysis.cells[loss[0]])):
        back = [each for each in later if recovers(analysis.cells[index], analysis.cells[each])]
        if later[-1] in back:
            fallen, info = analysis.cells[index], analysis.study.info
            deepest = Span(magnitude(fallen.ratio), CellLink(index))
            recovered = Span(called(info, analysis.cells[back[0]].variant, fallen.variant), CellLink(back[0]))
            what = f"{called(info, fallen.variant)}'s loss on {cell_name(analysis, fallen)} ("
            statement = text(what, deepest, ") did not last: most of it is gone in ", recovered, ".")
            return sentence("regression", statement, cells=(index, back[0]))
    return None


def write(page: Page) -> Iterator[str]:
    """Steps from release to release, which no table of ratios to a base holds."""
    analysis = page.analysis
    if latest := find_latest(analysis):
        tally, cells = latest
        yield f"The newest release, {md.escape(tally.variant)}, divided by the one before it."
        yield tally_table(analysis, [tally]) if tally.total > 1 else ""
        ratios = [[ShownRatio.of(cell, cell.past_peak, link)] for cell, link in cells]
        matrix = Matrix(
            "Test", [*map(page.label, analysis.tests)], "Variant", [f"{tally.variant} ÷ {tally.base}"], ratios
        )
        table = ratio_table(matrix, page.anchor("latest release"))
        yield table if len(ratios) <= _OPEN_ROWS else md.fold("Each test", table)
    if arrival := find_arrival(analysis):
        yield f"Where the change{md.escape(plain(subject_name(analysis, arrival.subject)))} arrived:"
        rows = [
            [
                md.escape(step.release),
                md.escape(step.previous),
                md.cited(format_ratio(step.ratio), _link(step)),
            ]
            for step in filter(None, (*arrival.steps, arrival.since))
        ]
        yield md.table(["Release", "Divided by", "Ratio"], rows, text_columns=2)


TOPICS = [Topic(25, "releases", "From release to release", write, tell)]
