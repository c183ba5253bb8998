"""A post's verdict at a glance, for the home page and the feed. A loss always shows."""

from collections.abc import Sequence
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import Verdict, size
from benchreport.report.numbers import format_bound, plural
from benchreport.report.sentences import (
    called,
    cell_name,
    is_factor,
    magnitude,
    metric_label,
    plain,
    subject_name,
    wording,
)
from benchreport.report.tally import Kind, Tally, pooled, sameness

_MOST_BARS = 4


class Bar(NamedTuple):
    label: str
    ratio: float
    verdict: Verdict
    remark: str
    # In place of the ratio's.
    words: str = ""

    @property
    def figure(self) -> str:
        sign = "" if is_factor(self.ratio) else "−" if self.ratio < 1 else "+"
        return self.words or sign + magnitude(self.ratio)


class Glance(NamedTuple):
    caption: str
    bars: list[Bar]


def glance(analysis: Analysis, tallies: Sequence[Tally]) -> Glance | None:
    if not tallies:
        return None
    label = metric_label(analysis.metric)
    subject = label if label == analysis.metric else label[0].upper() + label[1:]
    return glance_of_variants(analysis, subject, [(_bar(analysis, each), each.base) for each in tallies])


def _bar(analysis: Analysis, tally: Tally) -> Bar:
    """Its worst loss, or else its best gain."""
    name, words = called(analysis.study.info, tally.variant), wording(analysis.metric)
    adjectives: dict[Kind, str] = {"worse": words.worse, "better": words.better}
    for kind, adjective in adjectives.items():
        if own := tally.results[kind]:
            cell = own[0][0]
            count = f"; {adjective} on {len(own):,} of {tally.total:,}" if tally.total > 1 else ""
            return Bar(name, cell.ratio or 1, cell.verdict, f"on {cell_name(analysis, cell)}{count}")
        if group := next((each for each in tally.means if each.verdict == kind), None):
            return Bar(
                name, group.ratio or 1, group.verdict, f"on average{plain(subject_name(analysis, group))}"
            )
    if not tally.results["open"] and tally.one_sided:
        return Bar(name, 1, "same", sameness(analysis, tally).removeprefix("no loss "), "No loss")
    if not tally.results["open"]:
        return Bar(name, 1, "single-run" if tally.single else "same", sameness(analysis, tally), "Same")
    bounded = tally.worst_loss is not None and tally.worst_loss < 0.5
    remark = f"loses at most {format_bound(tally.worst_loss or 0)}" if bounded else "too noisy"
    return Bar(name, 1, "inconclusive", remark, "Can’t tell")


def glance_of_variants(analysis: Analysis, subject: str, bars: list[tuple[Bar, str]]) -> Glance:
    if len(bases := {base for _, base in bars}) == 1:
        caption, shown = (
            f"{subject} against {called(analysis.study.info, bases.pop())}",
            [bar for bar, _ in bars],
        )
    else:
        caption, shown = subject, [bar._replace(label=f"{bar.label} ÷ {base}") for bar, base in bars]
    if len(shown) <= _MOST_BARS:
        return Glance(caption, shown)
    ranked, half = sorted(shown, key=lambda bar: -bar.ratio), _MOST_BARS // 2
    return Glance(f"{caption}; the highest and lowest of {len(shown)}", ranked[:half] + ranked[-half:])


def second_losses(analysis: Analysis, tallies: Sequence[Tally]) -> str:
    """Against the second base, they are only counted."""
    if not tallies or not (whole := pooled(tallies)).results["worse"]:
        return ""
    one = len({tally.base for tally in tallies}) == 1
    base = called(analysis.study.info, tallies[0].base) if one else "the second bases"
    return f"Losses against {base}: {_share_lost(whole)}."


def _share_lost(whole: Tally) -> str:
    return f"{len(whole.results['worse']):,} of {plural(whole.total, 'result')}"


def losses(analysis: Analysis, tallies: Sequence[Tally]) -> str:
    """One sentence that counts them and names the worst. Empty if there is none."""
    if not tallies:
        return ""
    whole, info = pooled(tallies), analysis.study.info
    means = [group for group in whole.means if group.verdict == "worse"]
    if lost := [cell for cell, _ in whole.results["worse"]]:
        cell = lost[0]
        worst = f"{called(info, cell.variant)} on {cell_name(analysis, cell)}, by {magnitude(cell.ratio)}"
        if whole.total == 1:
            return f"Loss: {worst}."
        return f"Losses: {_share_lost(whole)}. {'The worst is' if lost[1:] else 'That is'} {worst}."
    if means:
        group = max(means, key=size)
        where = plain(subject_name(analysis, group))
        return f"Losses: {called(info, group.variant)} on average{where}, by {magnitude(group.ratio)}."
    return ""
