"""The tl;dr: an analysis's findings, in words."""

from benchreport.analysis import Analysis
from benchreport.report.sentences.numbers import format_ratio
from benchreport.report.sentences.spans import SectionLink, Sentence, Span

__all__ = ["Sentence", "tldr"]


def tldr(analysis: Analysis) -> list[Sentence]:
    return [
        Sentence(
            "summary",
            (
                Span(f"{each.variant} measures "),
                Span(f"{format_ratio(each.overall.ratio)}×", SectionLink("summary")),
                Span(f" {each.base}."),
            ),
            each.overall.cells,
        )
        for each in analysis.comparisons[:7]
        if each.overall.ratio
    ]
