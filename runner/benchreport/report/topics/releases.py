"""Along a list of releases, the one in which a change arrived, and the losses that did not last."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.intervals import Estimate, Members, Question, answer_together
from benchreport.analysis.model import LARGE, Cell, Comparison, Group, changed, size
from benchreport.analysis.study import Study
from benchreport.report import markdown as md
from benchreport.report.numbers import format_ratio
from benchreport.report.page import Page
from benchreport.report.sentences import (
    CellLink,
    SectionLink,
    Sentence,
    Text,
    is_loss,
    listed,
    plain,
    sentence,
    subject_name,
    text,
    times,
    wording,
)
from benchreport.report.topic import Place, Said, Topic, by_base, once_per_analysis, up_to_newest
from benchreport.report.topics.changes import cell_with_ratio
from benchreport.report.topics.summary import MOST_OVERVIEWS, openings_told

# Asked only once the change itself is established, so it adds nothing to the chance of a false post.
_ALPHA = 0.05
# A step smaller than this part of the whole change is not named.
_NOTABLE = 0.2
_RECOVERED = math.log(1.1)
_SUMMARY = SectionLink("summary")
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
    questions = {
        (release, previous): Question(study.contrast(release, previous), 0, [(rows, 1)])
        for previous, release in itertools.pairwise(chain)
    }
    answer_together(list(questions.values()), _ALPHA)

    total = math.log(result.ratio or 1)
    steps = [
        step
        for ends, question in questions.items()
        if (step := _step(study, analysis, ends, question[rows], rows, total))
    ]
    steps.sort(key=lambda step: -abs(math.log(step.ratio)))
    # "Most" needs the largest of all the steps, not just the largest settled one.
    largest = max(question[rows].log / total for question in questions.values())
    if not steps or math.log(steps[0].ratio) / total < largest - 1e-9:
        return None
    most = largest > 0.55
    named = sorted(steps[: 1 if most else 2], key=lambda step: chain.index(step.release))
    since = None
    if (last := named[-1].release) != newest.variant:
        question = Question(study.contrast(newest.variant, last), 0, [(rows, 1)])
        answer_together([question], _ALPHA)
        since = _step(study, analysis, (newest.variant, last), question[rows], rows, total)
    return Arrival(result, cells, tuple(named), most, since)


def _step(
    study: Study, analysis: Analysis, ends: tuple[str, str], estimate: Estimate, rows: Members, total: float
) -> Step | None:
    settled = study.judge(estimate)[2] in ("better", "worse", "single-run")
    notable = settled and estimate.log / total > _NOTABLE and _table_agrees(analysis, *ends, rows)
    return Step(*ends, estimate.ratio) if notable else None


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
    if finding := find_arrival(analysis):
        yield Place.EXPLANATION, _sentence(analysis, finding)
    if recovery := _recovery(analysis):
        yield Place.DETAIL, recovery


def _sentence(analysis: Analysis, finding: Arrival) -> Sentence:
    noun, subject = wording(analysis.metric).noun, finding.subject
    change = "loss" if is_loss(analysis, subject.ratio) else "gain"
    told = (each.comparisons[0] for each in openings_told(analysis) if each.form in ("overview", "brief"))
    alone = sum(not each.rank for each in told) == 1
    new = finding.most and finding.steps[0].release == subject.variant
    whose = ("the" if finding.most else "The") if alone or new else f"{subject.variant}'s"
    what = text(f"{whose} {change}", subject_name(analysis, subject))
    steps = [
        text(
            f"{step.release} (",
            times(step.ratio, _SUMMARY),
            "" if index else f" the {noun}",
            f" of {step.previous})",
        )
        for index, step in enumerate(finding.steps)
    ]
    if finding.most:
        whole = abs(math.log(finding.steps[0].ratio)) > _OVERSHOOT * size(subject)
        statement = text(
            "All of " if whole else "Most of ", what, " is new in " if new else " arrives in ", steps[0], "."
        )
    else:
        statement = text(what, " arrives in steps, the largest in ", listed(steps), ".")
    rest: Text = []
    if since := finding.since:
        ratio = times(since.ratio, _SUMMARY)
        rest = text(f"It keeps growing: {since.release} is at ", ratio, f" of {since.previous}.")
    return sentence("arrival", statement, rest, cells=finding.cells)


def _recovery(analysis: Analysis) -> Sentence | None:
    """The deepest loss that the newest of many releases no longer has."""
    first = {each.variant: each for each in by_base(analysis)[0]}
    if len(first) <= MOST_OVERVIEWS:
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
            fallen, recovered = cell_with_ratio(analysis, index, with_variant=True), analysis.cells[back[0]]
            since = text(f": {recovered.variant} is back at ", times(recovered.ratio, CellLink(back[0])))
            statement = text("The deepest loss that did not last is ", fallen, since, ".")
            return sentence("regression", statement, cells=(index, back[0]))
    return None


def write(page: Page) -> Iterator[str]:
    """Steps from release to release, which no table of ratios to a base holds."""
    if arrival := find_arrival(page.analysis):
        page.targets.pop(_SUMMARY, None)
        yield f"Where the change{md.escape(plain(subject_name(page.analysis, arrival.subject)))} arrived:"
        rows = [
            [md.escape(step.release), md.escape(step.previous), format_ratio(step.ratio)]
            for step in filter(None, (*arrival.steps, arrival.since))
        ]
        yield md.table(["Release", "Divided by", "Ratio"], rows, text_columns=2)


TOPICS = [Topic(70, "summary", section=write, tell=tell)]
