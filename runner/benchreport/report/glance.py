"""A post's verdict at a glance, for the home page and the social card."""

from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import Verdict
from benchreport.report.sentences import at_threads, group_label, metric_label, plain

_MOST_BARS = 4


class Bar(NamedTuple):
    label: str
    ratio: float
    verdict: Verdict


class Glance(NamedTuple):
    caption: str
    bars: list[Bar]


def glance(analysis: Analysis) -> Glance | None:
    comparisons = [each for each in analysis.comparisons if not each.rank and each.overall.ratio]
    label = metric_label(analysis.metric)
    subject = label if label == analysis.metric else label[0].upper() + label[1:]
    if len(comparisons) == 1 and len(groups := comparisons[0].headline) > 1:
        bars = [
            Bar(
                (group_label(analysis, group.group or "") or "tests")
                + plain(at_threads(analysis, [group.threads])),
                group.ratio or 1,
                group.verdict,
            )
            for group in groups
        ]
        return _extremes(f"{subject} of {comparisons[0].variant} against {comparisons[0].base}", bars)
    means = [
        (Bar(each.variant, each.overall.ratio or 1, each.overall.verdict), each.base) for each in comparisons
    ]
    return (
        glance_of_variants(subject, means, ", mean of the tests" * (len(analysis.tests) > 1))
        if means
        else None
    )


def glance_of_variants(subject: str, bars: list[tuple[Bar, str]], remark: str) -> Glance:
    if len(bases := {base for _, base in bars}) == 1:
        return _extremes(f"{subject} against {bases.pop()}{remark}", [bar for bar, _ in bars])
    return _extremes(subject + remark, [bar._replace(label=f"{bar.label} ÷ {base}") for bar, base in bars])


def _extremes(caption: str, bars: list[Bar]) -> Glance:
    if len(bars) <= _MOST_BARS:
        return Glance(caption, bars)
    ranked, half = sorted(bars, key=lambda bar: -bar.ratio), _MOST_BARS // 2
    return Glance(f"{caption}; the highest and lowest of {len(bars)}", ranked[:half] + ranked[-half:])
