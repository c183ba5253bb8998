"""How many results of a comparison are worse, better, free of loss or unsettled."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import LARGE, Cell, Comparison, Group, beyond, size
from benchreport.report import markdown as md
from benchreport.report.numbers import format_bound, format_tolerance, plural
from benchreport.report.sentences import CellLink, Change, FigureLink, Link, Span
from benchreport.report.wording import wording

# "same" also has those that are only known not to lose.
Kind = Literal["worse", "better", "same", "open"]
KINDS: tuple[Kind, ...] = ("worse", "better", "same", "open")


class Tally(NamedTuple):
    """It leaves out what has no ratio, and what is past the peak."""

    # Where it is of several, `variant` is empty and `base` lists their bases.
    variant: str
    base: str
    # By kind, the largest first.
    results: dict[Kind, list[Change[Cell]]]
    # Means that are settled though none of their tests is, the largest first.
    means: list[Group]
    worst_loss: float | None

    @property
    def every(self) -> list[Change[Cell]]:
        return [each for own in self.results.values() for each in own]

    @property
    def total(self) -> int:
        return len(self.every)

    @property
    def one_sided(self) -> bool:
        """Whether some that did not lose may have gained."""
        return any(each.result.verdict == "inconclusive" for each in self.results["same"])

    @property
    def has_single_runs(self) -> bool:
        return any(each.result.verdict == "single-run" for each in self.every)

    def link(self, what: str) -> Link | None:
        """To a count, or to the bound on the worst loss. A lone result speaks for itself."""
        if self.total == 1 and self.variant:
            return self.every[0].link
        return FigureLink(("tally", self.variant, self.base, what))


def tally_of(analysis: Analysis, comparison: Comparison, own: Sequence[Change[Cell]] = ()) -> Tally:
    """`own` are its cells, where they are not among the analysis's."""
    changes = own or [Change(analysis.cells[index], CellLink(index)) for index in comparison.cells]
    results: dict[Kind, list[Change[Cell]]] = {kind: [] for kind in KINDS}
    for change in sorted(changes, key=lambda each: -size(each.result)):
        if change.result.ratio and not change.result.past_peak:
            results[_kind(analysis, change.result)].append(change)
    means = [
        group
        for group in (() if own else comparison.means)
        if group.verdict in ("better", "worse")
        and all(analysis.cells[index].verdict != group.verdict for index in group.cells)
    ]
    means.sort(key=lambda group: -size(group))
    return Tally(comparison.variant, comparison.base, results, means, comparison.worst_loss)


def pooled(tallies: Sequence[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    results = {
        kind: sorted((each for tally in tallies for each in tally.results[kind]), key=lambda r: -size(r[0]))
        for kind in KINDS
    }
    means = sorted((group for tally in tallies for group in tally.means), key=lambda group: -size(group))
    bounds = [tally.worst_loss for tally in tallies if tally.worst_loss is not None]
    bases = ", ".join(sorted({tally.base for tally in tallies}))
    return Tally("", bases, results, means, max(bounds) if len(bounds) == len(tallies) > 0 else None)


def _kind(analysis: Analysis, cell: Cell) -> Kind:
    """A single run proves nothing, but it is all there is, so its larger differences are counted."""
    if cell.verdict == "single-run":
        if not beyond(cell, _least_change(analysis)):
            return "same"
        return "worse" if analysis.is_loss(cell) else "better"
    if cell.verdict in ("better", "worse", "same"):
        return cell.verdict
    return "same" if cell.no_loss else "open"


def _least_change(analysis: Analysis) -> float:
    """That is counted, of a single run."""
    return max(LARGE, analysis.tolerance) if len(analysis.tests) > 1 else analysis.tolerance


def sameness(analysis: Analysis, tally: Tally) -> str:
    """Such as "within 2%", or "no loss over 2%"."""
    limit = format_tolerance(_least_change(analysis) if tally.has_single_runs else analysis.tolerance)
    return f"no loss over {limit}" if tally.one_sided else f"within {limit}"


def share(analysis: Analysis, tally: Tally, kind: Kind) -> Span:
    """Such as "3 of 10 tests". One at each of several thread counts, or variants, is a result."""
    cells, link = [each.result for each in tally.results[kind]], tally.link(kind)
    one_each = tally.variant and len({test.name for test in analysis.tests}) == len(analysis.tests)
    noun, every = "test" if one_each else "result", "both" if len(cells) == 2 else f"all {len(cells):,}"
    if len(cells) == tally.total > 1 and tally.one_sided:
        return Span(f"either {noun}" if tally.total == 2 else f"any of {tally.total:,} {noun}s", link)
    if len(cells) == tally.total > 1:
        return Span(f"{every} {noun}s", link)
    group = cells[0].group
    is_whole = {cell[2:5] for cell in cells} == {test for test in analysis.tests if test.group == group}
    if tally.variant and group and is_whole and cells[1:]:
        return Span(f"{every} {group} {noun}s", link)
    return Span(f"{len(cells):,} of {plural(tally.total, noun)}", link)


def tally_table(analysis: Analysis, tallies: Sequence[Tally]) -> str:
    words, whole = wording(analysis.metric), pooled(tallies)
    one_base = len({tally.base for tally in tallies}) == 1
    headers = [words.slower, words.faster, sameness(analysis, whole), "unsettled"]
    bounded = any(tally.worst_loss is not None for tally in tallies)
    rows = []
    for tally in [*tallies, whole] if tallies[1:] else tallies:
        name = tally.variant if one_base or not tally.variant else f"{tally.variant} ÷ {tally.base}"
        figures: dict[str, str] = {kind: f"{len(tally.results[kind]):,}" for kind in KINDS}
        if bounded:
            figures["bound"] = "–" if tally.worst_loss is None else format_bound(tally.worst_loss)
        cells = (md.cited(text, FigureLink(("tally", *tally[:2], what))) for what, text in figures.items())
        rows.append([name or "All of them", *cells])
    title = f"Against {tallies[0].base}" if one_base else "Variant"
    return md.table(
        [title, *map(str.capitalize, headers), *["Loses at most"] * bounded], rows, styles=["ratios"]
    )
