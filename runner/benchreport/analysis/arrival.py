"""Along an ordered list of releases, the one in which a change arrived."""

import itertools
import math
import re
from collections.abc import Sequence

from benchreport.analysis.change import LARGE, changed, size
from benchreport.analysis.findings import Arrival, Recovery, Step
from benchreport.analysis.intervals import Estimate, Members, Question, answer_together
from benchreport.analysis.model import Analysis, Cell, Comparison, Group
from benchreport.analysis.study import Study
from benchreport.results.model import VariantRecord

_VERSION = re.compile(r"\d{1,9}(?:\.\d{1,9})*")
# Asked only once the change itself is established, so it adds nothing to the chance of a false post.
_ALPHA = 0.05
# A step smaller than this part of the whole change is not named.
_NOTABLE = 0.2
_RECOVERED = math.log(1.1)


def release_order(variants: Sequence[VariantRecord]) -> list[str]:
    """The variants' names, oldest first, if they are releases of one thing; else nothing."""
    if all("version" in variant.facts for variant in variants):
        labels = [(variant.facts.get("engine", ""), variant.facts["version"]) for variant in variants]
    else:
        labels = [(_VERSION.split(variant.name)[0], variant.name) for variant in variants]
    versions = [_VERSION.search(text) for _, text in labels]
    numbers = {
        tuple(map(int, version[0].split("."))): variant.name
        for variant, version in zip(variants, versions, strict=True)
        if version
    }
    if len(numbers) < len(variants) or len({family for family, _ in labels}) > 1:
        return []
    return [numbers[number] for number in sorted(numbers)]


def find_arrival(
    study: Study, analysis: Analysis, newest: Comparison, releases: Sequence[str]
) -> Arrival | None:
    """`releases` runs from the base to the newest."""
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


def find_recovery(analysis: Analysis, releases: Sequence[Comparison]) -> Recovery | None:
    """The deepest loss that the newest release no longer has. `releases` has the oldest first."""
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
            return Recovery(index, back[0])
    return None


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
