"""A post's verdict at a glance: a tile for each variant, in lists of posts. A loss always shows."""

from collections.abc import Sequence
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import Group, Judged, Verdict, size
from benchreport.report.names import name_of, test_name
from benchreport.report.numbers import format_bound
from benchreport.report.tally import Tally, sameness
from benchreport.report.wording import is_factor, magnitude, wording
from benchreport.results.metrics import is_latency

_MOST_TILES = 4


class Tile(NamedTuple):
    variant: str
    base: str
    ratio: float
    figure: str
    verdict: Verdict
    remark: str
    # A second line.
    beside: str = ""


class Glance(NamedTuple):
    subject: str
    tiles: Sequence[Tile]

    def as_params(self, analysis: Analysis) -> dict[str, object]:
        info, tiles, caption = analysis.study.info, self.tiles, self.subject
        if one_base := len({tile.base for tile in tiles}) == 1:
            caption += f" against {name_of(info, tiles[0].base)}"
        if len(tiles) > _MOST_TILES:
            ranked, half = sorted(tiles, key=lambda tile: -tile.ratio), _MOST_TILES // 2
            caption += f"; the highest and lowest of {len(tiles)}"
            tiles = ranked[:half] + ranked[-half:]
        marks = []
        for tile in tiles:
            name = name_of(info, tile.variant)
            label = (str(name) if name.is_number else name.own) + ("" if one_base else f" ÷ {tile.base}")
            marks.append({"label": label, **{field: getattr(tile, field) for field in Tile._fields[3:]}})
        return {"caption": caption, "marks": marks}


def signed(result: Judged) -> str:
    sign = "−" if (result.ratio or 1) < 1 else "+"
    return magnitude(result.ratio) if is_factor(result.ratio) else sign + magnitude(result.ratio)


def glance(analysis: Analysis, tallies: Sequence[Tally]) -> Glance | None:
    means = {each[:2]: each.overall for each in analysis.comparisons}
    tiles = [_tile(analysis, tally, means[tally[:2]]) for tally in tallies]
    noun = wording(analysis.metric).noun
    is_identifier = noun == analysis.metric or is_latency(analysis.metric)
    return Glance(noun if is_identifier else noun[0].upper() + noun[1:], tiles) if tiles else None


def _tile(analysis: Analysis, tally: Tally, mean: Group) -> Tile:
    """A variant shows its worst test, unless it leads by more than that on average."""

    def tile(result: Judged, remark: str, beside: str = "") -> Tile:
        return Tile(*tally[:2], result.ratio or 1, signed(result), result.verdict, remark, beside)

    worst, best = ([each.result for each in tally.results[kind][:1]] for kind in ("worse", "better"))
    if tally.total == 1 and (worst or best):
        return tile((worst or best)[0], f"on {test_name(analysis, (worst or best)[0])}")
    if mean.verdict == "better" and all(size(mean) > size(cell) for cell in worst):
        lost = [f"Worst test: {signed(cell)} on {test_name(analysis, cell)}" for cell in worst]
        return tile(mean, "on average", *lost)
    for cell in worst:
        average = f"{signed(mean)} on average" if mean.verdict in ("better", "worse") else ""
        return tile(cell, f"on its worst test, {test_name(analysis, cell)}", average)
    for group in sorted(tally.means, key=lambda each: each.verdict != "worse"):
        return tile(group, f"on average over {test_name(analysis, group)}")
    for cell in best:
        return tile(cell, f"on its best test, {test_name(analysis, cell)}")
    if not tally.results["open"]:
        return Tile(
            *tally[:2], 1, "No loss" if tally.one_sided else "Same", "same", sameness(analysis, tally)
        )
    is_bounded = tally.worst_loss is not None and tally.worst_loss < 0.5
    remark = f"loses at most {format_bound(tally.worst_loss or 0)}" if is_bounded else "too noisy"
    return Tile(*tally[:2], 1, "Can’t tell", "inconclusive", remark)
