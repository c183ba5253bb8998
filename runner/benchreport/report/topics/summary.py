"""Statistics of the ratios, for each group of tests and for all of them, and their extremes."""

from collections.abc import Iterator

from benchreport.analysis.model import Group
from benchreport.report import markdown as md
from benchreport.report.charts import COLOURS
from benchreport.report.matrix import STATISTICS, Matrix, ShownRatio, parted_table, statistics_cells
from benchreport.report.page import Page, Panel
from benchreport.report.sentences import mean_of
from benchreport.report.tally import Kind, pooled
from benchreport.report.topic import Topic
from benchreport.report.topics.verdict import find_tallies
from benchreport.results.grouping import grouped

# A reader can find the extremes of fewer ratios than this at a glance.
_WORTH_SORTING, _LARGEST = 25, 5


def write(page: Page) -> Iterator[str]:
    if len(page.analysis.tests) < 2 or not any(group.summary for group in page.analysis.groups):
        return
    yield "Statistics of the tests’ ratios. “On average” in the tl;dr is the geometric mean."
    for panel in page.panels:
        if page.panels[1:]:
            yield md.heading(3, panel.title, page.anchor("summary against", panel.base))
        parts = {
            title: [[each.variant, *statistics_cells(each.summary, _shown(each))] for each in groups]
            for title, groups in page.scopes(panel.comparisons).items()
        }
        yield parted_table(["Variant", *STATISTICS], parts)
    yield from _largest(page, "worse", "Largest losses")
    yield from _largest(page, "better", "Largest gains")


def _largest(page: Page, kind: Kind, title: str) -> Iterator[str]:
    """Each test once, where it changed most."""
    whole = pooled(find_tallies(page.analysis))
    by_test = grouped((each.result for each in whole.results[kind]), lambda cell: cell.test)
    rows = [
        [page.at(c.test, c.threads), " ÷ ".join(c[:2]), ShownRatio.of(c).markdown]
        for c, *_ in by_test.values()
    ]
    if rows and whole.total >= _WORTH_SORTING:
        yield md.table([title, "Variant", "Ratio"], rows[:_LARGEST], text_columns=2, styles=["ratios"])


def means_chart(page: Page, panel: Panel) -> str:
    """Of many variants, a reader wants the means before any one test: a dot a group, if colours suffice."""
    if len(panel.comparisons) <= len(COLOURS) or len(page.analysis.tests) < 2 or panel.rank:
        return ""
    overall, *groups = page.scopes(panel.comparisons).items()
    drawn = dict(groups if 0 < len(groups) <= len(COLOURS) else [overall])
    shown = {(each.variant, title): _shown(each) for title, own in drawn.items() for each in own}
    variants = [comparison.variant for comparison in panel.comparisons]
    rows = [[shown.get((variant, title), ShownRatio(None)) for title in drawn] for variant in variants]
    matrix = Matrix("Variant", variants, "Geometric mean", list(drawn), rows)
    subject = f"Geometric means of {page.metric_label} relative to {panel.base}"
    return page.ratio_chart(matrix, page.anchor("summary chart"), subject) if any(matrix.known()) else ""


def _shown(group: Group) -> ShownRatio:
    """A group of one test is cited under Results."""
    return ShownRatio.of(group, mean_of(group).link if group.cells[1:] else None)


TOPICS = [Topic(40, "summary", "Summary statistics", write)]
