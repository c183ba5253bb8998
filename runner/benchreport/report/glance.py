"""A post's verdict at a glance, for the home page and the social card."""

from typing import NamedTuple

from benchreport.analysis.findings import Memory
from benchreport.analysis.model import Analysis, Verdict
from benchreport.report.sentences.words import at_threads, group_label, metric_label

_MOST_MARKS = 4


class Mark(NamedTuple):
    label: str
    ratio: float
    verdict: Verdict


class Glance(NamedTuple):
    caption: str
    marks: list[Mark]


def glance(analysis: Analysis) -> Glance | None:
    if any(isinstance(finding, Memory) and finding.leads for finding in analysis.findings):
        peaks = [
            (Mark(each.variant, each.ratio, each.verdict), each.base)
            for each in analysis.footprints
            if each.ratio and each.base
        ]
        if peaks:
            return _of_variants("Peak RSS", peaks, "")
    comparisons = [each for each in analysis.comparisons if not each.rank and each.overall.ratio]
    label = metric_label(analysis.metric)
    subject = label if label == analysis.metric else label[0].upper() + label[1:]
    if len(comparisons) == 1 and len(groups := comparisons[0].headline) > 1:
        marks = [
            Mark(
                (group_label(analysis, group.group or "") or "tests")
                + "".join(span.text for span in at_threads(analysis, [group.threads])),
                group.ratio or 1,
                group.verdict,
            )
            for group in groups
        ]
        return _extremes(f"{subject} of {comparisons[0].variant} against {comparisons[0].base}", marks)
    means = [
        (Mark(each.variant, each.overall.ratio or 1, each.overall.verdict), each.base) for each in comparisons
    ]
    return _of_variants(subject, means, ", mean of the tests" * (len(analysis.tests) > 1)) if means else None


def _of_variants(subject: str, marks: list[tuple[Mark, str]], remark: str) -> Glance:
    if len(bases := {base for _, base in marks}) == 1:
        return _extremes(f"{subject} against {bases.pop()}{remark}", [mark for mark, _ in marks])
    return _extremes(
        subject + remark, [mark._replace(label=f"{mark.label} ÷ {base}") for mark, base in marks]
    )


def _extremes(caption: str, marks: list[Mark]) -> Glance:
    if len(marks) <= _MOST_MARKS:
        return Glance(caption, marks)
    ranked, half = sorted(marks, key=lambda mark: -mark.ratio), _MOST_MARKS // 2
    return Glance(f"{caption}; the highest and lowest of {len(marks)}", ranked[:half] + ranked[-half:])
