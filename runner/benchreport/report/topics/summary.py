"""Statistics of the ratios, for each group of tests and for all of them."""

from collections.abc import Iterator

from benchreport.analysis.model import Group
from benchreport.report import markdown as md
from benchreport.report.charts import COLOURS
from benchreport.report.matrix import (
    STATISTICS,
    Matrix,
    ShownRatio,
    parted_table,
    ratio_table,
    statistics_cells,
)
from benchreport.report.page import Page, Panel
from benchreport.report.sentences import FigureLink, mean_link
from benchreport.report.topic import TOP, Topic
from benchreport.results.grouping import grouped

# With more rows than this, only the geometric means stay in sight.
_ONE_TABLE = 16
_FEW_SCOPES = 6


def leads(page: Page) -> bool:
    """Of many variants, a reader wants the means before any one test."""
    return any(len(panel.comparisons) > len(COLOURS) for panel in page.panels)


def write(page: Page) -> Iterator[str]:
    if len(page.analysis.tests) < 2 or not any(group.summary for group in page.analysis.groups):
        return
    if leads(page):
        yield f"{page.explanation}"
        yield md.aside(page.key)
    else:
        yield "Statistics of the tests’ ratios. “On average” in the tl;dr is the geometric mean."
    for panel in page.panels:
        if panel.rank:
            yield md.fold(md.escape(panel.title), *_panel(page, panel))
            continue
        if panel.levels:
            yield md.heading(3, md.escape(panel.title), page.anchor("summary against", panel.base))
        yield from _panel(page, panel)


def _panel(page: Page, panel: Panel) -> Iterator[str]:
    scopes = _scopes(page, panel)
    anchor = page.anchor("summary table")
    if leads(page) and not panel.rank:
        yield _chart(page, panel, scopes)
    if len(scopes) == 1 or sum(map(len, scopes.values())) <= _ONE_TABLE:
        yield _statistics_table(scopes, anchor)
        return
    matrix = _geomeans(panel, scopes)
    turned = len(scopes) < _FEW_SCOPES < len(panel.comparisons)
    yield ratio_table(matrix.transposed() if turned else matrix, anchor)
    yield md.fold("Mean, median, min, max and standard deviation", _statistics_table(scopes, None))


def _chart(page: Page, panel: Panel, scopes: dict[str, list[Group]]) -> str:
    """A row a variant, with a dot for each group if the colours suffice, else one for all the tests."""
    overall, *groups = scopes.items()
    matrix = _geomeans(panel, dict(groups if 0 < len(groups) <= len(COLOURS) else [overall])).transposed()
    if not any(matrix.known()):
        return ""
    subject = f"Geometric means of {page.metric_label} relative to {panel.base}"
    return page.ratio_chart(matrix, page.anchor("summary chart"), subject)


def _geomeans(panel: Panel, scopes: dict[str, list[Group]]) -> Matrix:
    variants = [comparison.variant for comparison in panel.comparisons]
    estimates = [
        {group.variant: ShownRatio.of(group, group.past_peak, _link(group)) for group in groups}
        for groups in scopes.values()
    ]
    rows = [[by_variant.get(variant, ShownRatio(None)) for variant in variants] for by_variant in estimates]
    return Matrix("Geometric mean", list(scopes), "Variant", variants, rows)


def _link(group: Group) -> FigureLink | None:
    return link if isinstance(link := mean_link(group), FigureLink) else None


def _scopes(page: Page, panel: Panel) -> dict[str, list[Group]]:
    """Every variant's result over all the tests, then over each group, by title."""
    groups = [group for comparison in panel.comparisons for group in comparison.groups]
    past_peak = any(group.past_peak or group.before_peak for group in groups)
    by_title = grouped(groups, lambda group: page.at(page.group_title(group.group or ""), group.threads))
    scopes = {
        "All tests, up to the peak" if past_peak else "All tests": [c.overall for c in panel.comparisons]
    }
    if len(by_title) == 1 and not past_peak:
        return scopes
    for title, members in by_title.items():
        # A user may have called a group "All tests".
        scopes[f"{title} (the group)" if title in scopes else title] = members
        if any(group.before_peak for group in members):
            before = (group.before_peak or group for group in members if not group.past_peak)
            scopes[f"{title}, up to the peak"] = list(before)
    return scopes


def _statistics_table(scopes: dict[str, list[Group]], anchor: str | None) -> str:
    parts = {
        title: [
            [md.escape(group.variant), *statistics_cells(group.summary, group, _link(group), group.past_peak)]
            for group in groups
        ]
        for title, groups in scopes.items()
    }
    return parted_table(["Variant", *STATISTICS], parts.items(), anchor=anchor)


TOPICS = [Topic(40, "summary", "Summary statistics", write, moves=lambda page: TOP if leads(page) else None)]
