"""How many results of a comparison are worse, better, free of loss or unsettled."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import LARGE, Cell, Comparison, Group, beyond, size
from benchreport.report import markdown as md
from benchreport.report.numbers import format_bound, format_percent
from benchreport.report.sentences import CellLink, FigureLink, Link, is_loss, wording

# "same" also has those that are only known not to lose.
Kind = Literal["worse", "better", "same", "open"]
KINDS: tuple[Kind, ...] = ("worse", "better", "same", "open")


class Tally(NamedTuple):
    """It leaves out what has no ratio, and what is past the peak."""

    # Where it is of several, `variant` is empty and `base` lists their bases.
    variant: str
    base: str
    # By kind, the largest first, each with the link to its cell.
    results: dict[Kind, list[tuple[Cell, Link]]]
    # Means that are settled though none of their tests is, the largest first.
    means: list[Group]
    worst_loss: float | None

    @property
    def total(self) -> int:
        return sum(map(len, self.results.values()))

    @property
    def single(self) -> bool:
        return all(cell.verdict == "single-run" for own in self.results.values() for cell, _ in own)

    @property
    def one_sided(self) -> bool:
        """Whether some that did not lose may have gained."""
        return any(cell.verdict == "inconclusive" for cell, _ in self.results["same"])

    def link(self, what: str) -> Link:
        """To a count, or to the bound on the worst loss. A lone result speaks for itself."""
        if self.total == 1 and self.variant:
            return next(link for own in self.results.values() for _, link in own)
        return FigureLink(("tally", self.variant, self.base, what))


def tally_of(analysis: Analysis, comparison: Comparison, links: Sequence[tuple[Cell, Link]] = ()) -> Tally:
    """`links` are its cells, where they are not among the analysis's."""
    cells = {i: links[i] if links else (analysis.cells[i], CellLink(i)) for i in comparison.overall.cells}
    results: dict[Kind, list[tuple[Cell, Link]]] = {kind: [] for kind in KINDS}
    for cell, link in sorted(cells.values(), key=lambda each: -size(each[0])):
        results[_kind(analysis, cell)].append((cell, link))
    means = [
        group
        for group in comparison.means
        if group.verdict in ("better", "worse")
        and all(cells[i][0].verdict != group.verdict for i in group.cells)
    ]
    means.sort(key=lambda group: -size(group))
    return Tally(comparison.variant, comparison.base, results, [] if links else means, comparison.worst_loss)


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
    return Tally("", bases, results, means, max(bounds) if len(bounds) == len(tallies) else None)


def _kind(analysis: Analysis, cell: Cell) -> Kind:
    """A single run proves nothing, but it is all there is, so its larger differences are counted."""
    if cell.verdict == "single-run":
        least = LARGE if len(analysis.tests) > 1 else analysis.tolerance
        return "same" if not beyond(cell, least) else "worse" if is_loss(analysis, cell.ratio) else "better"
    if cell.verdict in ("better", "worse", "same"):
        return cell.verdict
    return "same" if cell.no_loss else "open"


def sameness(analysis: Analysis, tally: Tally) -> str:
    """Such as "within 2%", or "no loss over 2%"."""
    if tally.one_sided:
        return f"no loss over {analysis.tolerance * 100:g}%"
    singles = any(cell.verdict == "single-run" for cell, _ in tally.results["same"]) or tally.single
    wider = singles and len(analysis.tests) > 1 and analysis.tolerance < LARGE
    return f"within {format_percent(LARGE)}" if wider else f"within {analysis.tolerance * 100:g}%"


def tally_table(analysis: Analysis, tallies: Sequence[Tally]) -> str:
    words, whole = wording(analysis.metric), pooled(tallies)
    one_base = len({tally.base for tally in tallies}) == 1
    headers = [words.worse, words.better, sameness(analysis, whole), "unsettled"]
    bounded = any(tally.worst_loss is not None for tally in tallies)
    rows = []
    for tally in [*tallies, *([whole] if tallies[1:] else [])]:
        name = tally.variant if one_base or not tally.variant else f"{tally.variant} ÷ {tally.base}"
        figures: dict[str, str] = {kind: f"{len(tally.results[kind]):,}" for kind in KINDS}
        if bounded:
            figures["bound"] = "–" if tally.worst_loss is None else format_bound(tally.worst_loss)
        cells = (md.cited(text, FigureLink(("tally", *tally[:2], what))) for what, text in figures.items())
        rows.append([md.escape(name) or "All of them", *cells])
    title = f"Against {md.escape(tallies[0].base)}" if one_base else "Variant"
    return md.table(
        [title, *map(str.capitalize, headers), *["Loses at most"] * bounded], rows, styles=["ratios"]
    )
