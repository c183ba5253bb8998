"""How a run with a budget measured each test, and what became of its shortcuts."""

from collections.abc import Iterator

from benchreport.analysis import Analysis
from benchreport.analysis.model import size
from benchreport.analysis.placement import BothPlacements, both_placements, placement_of, short_of_cores
from benchreport.report import markdown as md
from benchreport.report.matrix import ShownRatio
from benchreport.report.numbers import format_time
from benchreport.report.page import Page
from benchreport.report.sentences import (
    CellLink,
    FigureLink,
    SectionLink,
    Sentence,
    Span,
    Text,
    all_called,
    called,
    cell_name,
    is_loss,
    listed,
    magnitude,
    sentence,
    text,
)
from benchreport.report.topic import Place, Said, Topic, distinct
from benchreport.results.grouping import grouped
from benchreport.results.model import Doubt, Placement, RunInfo, Way
from benchreport.results.ways import way_of

_ANCHOR = "measuring"
_LONGEST = FigureLink(("longest",))
_WHERE: dict[Placement, str] = {"together": "on one core", "apart": "with cores apart"}
_OTHER: dict[Placement, Placement] = {"together": "apart", "apart": "together"}
_SHOWED: dict[Doubt, str] = {
    "differs": "disagreed with the short ones",
    "trend": "showed a trend",
    "stall": "showed a stall",
}
_OPEN_ROWS = 12


def longest_test(analysis: Analysis) -> Text:
    """What follows the verdict, where the run chose the tests' lengths."""
    if not (analysis.cells and (seconds := _longest(analysis.study.info))):
        return []
    return text(" The longest test ran for ", Span(f"{seconds:g} s", _LONGEST), ".")


def _longest(info: RunInfo) -> float:
    return max((trial.seconds or 0 for trial in info.trials if not trial.set_aside), default=0)


def tell(analysis: Analysis) -> Said:
    doubted = {(way.test, way.threads): way.doubt for way in analysis.study.info.ways if way.doubt}
    changes = [
        c for c in analysis.cells if c.verdict in ("better", "worse") and (c.test, c.threads) in doubted
    ]
    if cell := max(changes, key=size, default=None):
        showed = Span(_SHOWED[doubted[cell.test, cell.threads]], SectionLink(_ANCHOR))
        said = text(
            f"Only long rounds count for {cell_name(analysis, cell)}, since the first one ", showed, "."
        )
        yield Place.DETAIL, sentence("caveat", said)
    if crowded := short_of_cores(analysis):
        variants, tests = (distinct(each) for each in zip(*crowded, strict=True))
        said = text(all_called(analysis, variants, 3), " ran short of cores on ", listed(tests, 3))
        yield Place.EXCEPTION, sentence("caveat", text(said, ", so a larger machine may give other ratios."))
    if depending := [each for each in both_placements(analysis) if each.depends]:
        largest = max(depending, key=lambda each: size(analysis.cells[each.cell]))
        yield Place.EXCEPTION, _depends(analysis, largest)


def _depends(analysis: Analysis, found: BothPlacements) -> Sentence:
    cell, other = analysis.cells[found.cell], found.other
    change, where = "loss" if is_loss(analysis, cell.ratio) else "gain", _WHERE[_OTHER[found.placement]]
    here, there = (
        Span(format_time(each), FigureLink(("placement", found.cell, side)))
        for side, each in enumerate(found.microseconds)
    )
    own = text(Span(magnitude(cell.ratio), CellLink(found.cell)), " or ", here, " an operation")
    link = FigureLink(("placement", found.cell))
    if other.verdict == cell.verdict:
        elsewhere = text(Span(magnitude(other.ratio), link), " or ", there)
    else:
        elsewhere = text(Span("reversed" if other.verdict in ("better", "worse") else "not seen", link))
    who = called(analysis.study.info, cell.variant)
    opening = f"{who}'s {change} on {cell_name(analysis, cell)} depends on placement: "
    said = text(opening, own, f" {_WHERE[found.placement]}, but ", elsewhere, f" {where}.")
    return sentence("caveat", said, cells=[found.cell])


def write(page: Page) -> Iterator[str]:
    info = page.info
    tests = grouped(
        (each for each in info.trials if not each.set_aside), lambda each: (each.test, each.threads)
    )
    if len(tests) < 2 and not any(trial.seconds for trial in info.trials):
        return
    placed = any(trial.placement for trial in info.trials)
    said = ["A test leaves the run once it is answered."]
    if any(trial.long for trial in info.trials):
        said.append(
            "Each had a long round, with one start and one connection, to show what short ones can’t."
        )
    if placed:
        said.append(
            "A single client shared one core with its server, unless other threads were seen to work."
        )
    yield " ".join(said)
    rows, cited = [], False
    for key, own in tests.items():
        placement = placement_of(info, *key)
        cores = [_WHERE[placement].capitalize() if placement else ""] * placed
        lengths = [trial.seconds or 0 for trial in own]
        shortest, longest = (f"{each:g} s" if each else "As asked" for each in (min(lengths), max(lengths)))
        if not cited and max(lengths) == _longest(info):
            longest, cited = md.cited(longest, _LONGEST), True
        seen = _reasons(way_of(info, *key))
        rows.append([md.escape(page.at(*key)), *cores, seen, f"{len(own):,}", shortest, longest])
    headers = ["Test", *["Client and server"] * placed, "Seen", "Rounds", "Shortest", "Longest"]
    table = md.table(headers, rows, text_columns=len(headers) - 3)
    yield table if len(rows) <= _OPEN_ROWS else md.fold("Each test", table)
    yield from _other_placement(page)


def _reasons(way: Way) -> str:
    seen = [
        "Other threads work" if way.background else "",
        "Bursts, so turns of a second" if way.bursts else "",
    ]
    seen.append(f"The long round {_SHOWED[way.doubt]}, so only long ones count" if way.doubt else "")
    return ". ".join(filter(None, seen)) or "–"


def _other_placement(page: Page) -> Iterator[str]:
    analysis, rows = page.analysis, []
    for found in both_placements(analysis):
        cell = analysis.cells[found.cell]
        ratios = ShownRatio.of(cell), ShownRatio.of(found.other, link=FigureLink(("placement", found.cell)))
        sides = [
            [
                ratio.markdown,
                md.cited("+−"[added < 0] + format_time(added), FigureLink(("placement", found.cell, side))),
            ]
            for side, (ratio, added) in enumerate(zip(ratios, found.microseconds, strict=True))
        ]
        apart, together = sides if found.placement == "apart" else reversed(sides)
        rows.append([md.escape(f"{cell.variant} on {cell_name(analysis, cell)}"), *apart, *together])
    if rows:
        yield (
            "The largest changes were also measured briefly in the other placement. The time that a change"
            " adds to each operation carries over to another machine better than its ratio does."
        )
        headers = ["Change", "Cores apart", "Per operation", "One core", "Per operation"]
        yield md.table(headers, rows, styles=["ratios"])


TOPICS = [Topic(150, _ANCHOR, "How each test was measured", write, tell)]
