"""The largest regressions and gains."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import LARGE, Cell, Comparison, changed, size
from benchreport.report import markdown as md
from benchreport.report.matrix import ShownRatio, show
from benchreport.report.numbers import format_percent
from benchreport.report.page import Page
from benchreport.report.sentences import (
    CellLink,
    Sentence,
    Span,
    cell_name,
    count_tests,
    is_loss,
    listed,
    sentence,
    text,
    times,
)
from benchreport.report.topic import Place, Said, Topic, by_base, once_per_analysis, up_to_newest
from benchreport.report.topics.summary import MOST_OVERVIEWS, largest_change
from benchreport.results.grouping import grouped

_MOST_EXTREMES = 3
_SHOWN = 5
# A reader can find the extremes of fewer ratios than this at a glance.
_WORTH_SORTING = 13


class Extremes(NamedTuple):
    direction: Literal["better", "worse"]
    cells: tuple[int, ...]  # the largest first
    total: int  # how many moved this way
    among: int | None = None  # of one variant's cells, if that is worth saying
    newest: str | None = None  # the one release, of many, that this is about
    skips: bool = False  # a larger change was passed over, since its test is named already


@once_per_analysis
def find_extremes(analysis: Analysis) -> list[Extremes]:
    first, releases = by_base(analysis)[0], up_to_newest(analysis)
    if not releases or len(first) <= MOST_OVERVIEWS:
        return list(_extremes(analysis, first))
    # The extremes of many releases would be the newest's, mixed with faults that are long gone.
    newest = [each for each in first if each.variant == releases[-1]]
    return [each._replace(newest=releases[-1]) for each in _extremes(analysis, newest)]


def _extremes(analysis: Analysis, comparisons: Sequence[Comparison]) -> Iterator[Extremes]:
    # With one test there is nothing to add to what was said of the variants.
    if len(analysis.tests) == 1:
        return
    moved = [
        index for each in comparisons for index in each.overall.cells if changed(analysis.cells[index], LARGE)
    ]
    moved.sort(key=lambda index: -size(analysis.cells[index]))
    losses = [i for i in moved if is_loss(analysis, analysis.cells[i].ratio)]
    gains = [i for i in moved if not is_loss(analysis, analysis.cells[i].ratio)]
    # Where no mean has changed, the overview has counted the tests already.
    counted = len(comparisons) == 1 and largest_change(analysis, comparisons[0])
    among = len(comparisons[0].overall.cells) if counted else None
    sides: dict[Literal["better", "worse"], list[int]] = {"worse": losses, "better": gains}
    for direction, cells in sides.items():
        if named := _one_for_each_test(analysis, cells):
            yield Extremes(direction, named, len(cells), among, skips=list(named) != cells[: len(named)])


def _one_for_each_test(analysis: Analysis, cells: Sequence[int]) -> tuple[int, ...]:
    """So that one test at three thread counts does not fill the list."""
    largest: dict[str, int] = {}
    for index in cells:
        test = analysis.cells[index].test
        largest.setdefault(analysis.declared.test(test).twin or test, index)
    return tuple(cells if len(cells) <= _MOST_EXTREMES else list(largest.values())[:_MOST_EXTREMES])


def tell(analysis: Analysis) -> Said:
    for finding in find_extremes(analysis):
        yield Place.DETAIL, _sentence(analysis, finding)


def _sentence(analysis: Analysis, finding: Extremes) -> Sentence:
    cells = [analysis.cells[index] for index in finding.cells]
    several_variants = not finding.newest and sum(not each.rank for each in analysis.comparisons) > 1
    shared = several_variants and len(cells) > 1 and len({cell.variant for cell in cells}) == 1
    items = [cell_with_ratio(analysis, index, several_variants and not shared) for index in finding.cells]
    single = all(cell.verdict == "single-run" for cell in cells)
    noun = "gain" if finding.direction == "better" else "loss" if single else "regression"
    nouns = noun + ("es" if noun.endswith("s") else "s")
    the = f"In {finding.newest}, the" if finding.newest else "The"
    count = ""
    if finding.among and finding.total > len(cells) + 1:
        share = count_tests(analysis, finding.among)
        share = f"all {share}" if finding.total == finding.among else f"{finding.total} of {share}"
        verb = f"measure over {format_percent(LARGE)}" if single else "are"
        opening = f"In {finding.newest}, {share}" if finding.newest else share.capitalize()
        count, the = f"{opening} {verb} {finding.direction}.", "The"
    where = f", {'all' if len(cells) > 2 else 'both'} in {cells[0].variant}," if shared else ""
    if len(cells) > 1:
        opening = f"{the} largest {nouns}{where} are{', counting each test once,' if finding.skips else ''} "
    elif finding.total > 1:
        opening = f"{the} largest {noun} is "
    else:
        opening = f"{the} only {f'{noun} of over {format_percent(LARGE)}' if single else f'clear {noun}'} is "
    kind = "improvement" if finding.direction == "better" else "regression"
    return sentence(kind, count, text(opening, listed(items), "."), cells=finding.cells)


def cell_with_ratio(analysis: Analysis, index: int, with_variant: bool) -> Span:
    cell = analysis.cells[index]
    where = f" in {cell.variant}" if with_variant else ""
    return Span(f"{cell_name(analysis, cell)}{where} ({times(cell.ratio).text})", CellLink(index))


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    first = [comparison for comparison in analysis.comparisons if comparison.rank == 0]
    cells = [analysis.cells[index] for comparison in first for index in comparison.cells]
    if len(cells) < _WORTH_SORTING or len(analysis.tests) < 2:
        return
    moved = sorted((cell for cell in cells if _changed(page, cell)), key=lambda cell: -round(size(cell), 9))
    if not moved:
        return
    yield md.aside(
        "Each test is listed once, where it changed most."
        + (" Results past the throughput peak are left out." if any(c.past_peak for c in cells) else "")
    )
    by_gain = grouped(moved, lambda cell: ((cell.ratio or 1) > 1) == (analysis.better == "higher"))
    for gain, title in ((False, "Losses"), (True, "Gains")):
        if gain in by_gain:
            largest = [same[0] for same in grouped(by_gain[gain], lambda cell: cell.test).values()]
            yield _table(page, title, largest[:_SHOWN], len({comparison.base for comparison in first}) > 1)


def _table(page: Page, title: str, cells: list[Cell], name_base: bool) -> str:
    analysis = page.analysis
    headers = [title, "Variant", "Ratio"]
    if analysis.absolute:
        base = "Base" if name_base else cells[0].base
        headers += [md.escape(page.with_unit(name)) for name in (base, "Variant")]
    rows = []
    for cell in cells:
        variant = f"{cell.variant} ÷ {cell.base}" if name_base else cell.variant
        row = [
            md.escape(page.at(cell.test, cell.threads)),
            md.escape(variant),
            ShownRatio.of(cell, cell.past_peak).markdown,
        ]
        if analysis.absolute:
            row += [
                show(analysis.values.get((name, cell.test, cell.threads)))
                for name in (cell.base, cell.variant)
            ]
        rows.append(row)
    return md.table(headers, rows, text_columns=2, styles=["ratios"])


def _changed(page: Page, cell: Cell) -> bool:
    if cell.past_peak or cell.ratio is None:
        return False
    if cell.verdict == "single-run":
        return abs(cell.ratio - 1) > page.analysis.tolerance
    return cell.verdict in ("better", "worse")


TOPICS = [Topic(30, "largest-changes", "Largest changes", write, tell)]
