"""The largest regressions and gains."""

from collections.abc import Iterator, Sequence

from benchreport.analysis import Analysis
from benchreport.analysis.model import Cell, size
from benchreport.report import markdown as md
from benchreport.report.matrix import ShownRatio, show
from benchreport.report.page import Page
from benchreport.report.sentences import (
    Link,
    Sentence,
    Span,
    Text,
    amount,
    called,
    cell_name,
    interval,
    listed,
    magnitude,
    mean_link,
    on_one_scale,
    sentence,
    subject_name,
    text,
    wording,
)
from benchreport.report.tally import Tally, pooled
from benchreport.report.topic import Place, Said, Topic
from benchreport.report.topics.verdict import MOST_CLAUSES, find_tallies
from benchreport.results.grouping import grouped

_MOST_NAMED = 3
_SHOWN = 5
# A reader can find the extremes of fewer ratios than this at a glance.
_WORTH_SORTING = 13


def find_extremes(analysis: Analysis, results: Sequence[tuple[Cell, Link]]) -> list[tuple[Cell, Link]]:
    """Of results in order of size. One test, at three thread counts or with its twin, counts once."""
    by_test = grouped(results, lambda each: analysis.declared.test(each[0].test).twin or each[0].test)
    return [same[0] for same in by_test.values()][:_MOST_NAMED]


def tell(analysis: Analysis) -> Said:
    if not (tallies := find_tallies(analysis)):
        return
    whole = pooled(tallies)
    # Of a lone result, the verdict has said it all.
    if whole.total > 1:
        if whole.results["worse"]:
            yield Place.LOSS, _largest(analysis, whole, "regression", whole.results["worse"])
        # On one test, it gives each gain too.
        if whole.results["better"] and (len(analysis.tests) > 1 or len(tallies) > MOST_CLAUSES):
            place = Place.DETAIL if whole.results["worse"] else Place.EXCEPTION
            yield place, _largest(analysis, whole, "improvement", whole.results["better"])
    in_verdict = len(tallies) == 1 and not (whole.results["worse"] or whole.results["better"])
    if means := [group for group in whole.means if group.verdict == "worse"][in_verdict:]:
        group, words = means[0], wording(analysis.metric)
        change = amount(words, group.ratio, mean_link(group), named=True)
        who = f"{called(analysis.study.info, group.variant)} {words.verb} "
        said = text(
            who, change, " on average", subject_name(analysis, group), interval(group, mean_link(group)), "."
        )
        yield (
            Place.DETAIL if whole.results["worse"] else Place.LOSS,
            sentence("regression", said, cells=group.cells),
        )


def _largest(analysis: Analysis, whole: Tally, kind: str, results: Sequence[tuple[Cell, Link]]) -> Sentence:
    info, noun = analysis.study.info, "loss" if kind == "regression" else "gain"
    (first, link), *others = named = find_extremes(analysis, results)

    def whose(cell: Cell, after: str = "") -> str:
        unsaid = whole.variant or (after and implied)
        return "" if unsaid else f" in {called(info, cell.variant, after)}"

    which = Span(f"The only {noun}" if len(results) == 1 else f"The largest {noun}")
    # With several variants, the first bullet may speak of only one.
    if len(results) > 1 and not whole.variant and kind == "regression":
        which = Span(f"{len(results):,} losses", whole.link("worse"))
    change = amount(wording(analysis.metric), first.ratio, link, named=True)
    where = f" is on {cell_name(analysis, first)}{whose(first)}: "
    among = f"The {'larger' if len(results) == 2 else 'largest'} of " if which.link else ""
    opening = text(among, which, where, change, interval(first, link), ".")
    # Once another variant is named, a test without one would be read as that variant's.
    implied = first.variant if all(cell.variant == first.variant for cell, _ in others) else None
    clauses = on_one_scale(
        [
            (
                c.ratio,
                text(
                    f"{cell_name(analysis, c)}{whose(c, first.variant)} (", Span(magnitude(c.ratio), own), ")"
                ),
            )
            for c, own in others
        ]
    )
    rest: Text = text(f"Next come{'s' * (len(clauses) == 1)} ", listed(clauses), ".") if clauses else []
    return sentence(kind, opening, rest, cells=(own[0] for _, own in named if isinstance(own[0], int)))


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
