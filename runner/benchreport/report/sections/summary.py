"""Statistics of the ratios, over all tests and for each group and thread count."""

from collections.abc import Iterator, Sequence

from benchreport.analysis.model import Group
from benchreport.report import markdown as md
from benchreport.report.matrix import STATISTICS, statistics_cells
from benchreport.report.page import Page, Panel, grouped
from benchreport.report.sentences.spans import GroupLink, SectionLink

# More rows than this are split into a folded table for each group.
_ONE_TABLE = 16


def write(page: Page) -> Iterator[str]:
    if len(page.analysis.tests) < 2 or not any(group.summary for group in page.analysis.groups):
        return
    yield "Statistics of the tests’ ratios. The tl;dr quotes geometric means."
    page.targets.pop(SectionLink("summary"), None)
    for panel in page.panels:
        if panel.rank:
            yield md.fold(md.escape(panel.title), *_panel(page, panel))
            continue
        if panel.levels:
            yield md.heading(3, md.escape(panel.title), page.anchor("summary against", panel.base))
        yield from _panel(page, panel)


def _panel(page: Page, panel: Panel) -> Iterator[str]:
    groups = [group for comparison in panel.comparisons for group in comparison.groups]
    scopes = grouped(groups, lambda group: GroupLink(panel.base, group.group or "", group.threads))
    past_peak = any(group.past_peak or group.before_peak for group in groups)
    overall = [
        ("All tests" + (", up to the peak" if past_peak else ""), comparison.overall)
        for comparison in panel.comparisons
    ]
    rows = {link: list(_rows(page, link, members)) for link, members in scopes.items()}
    if len(rows) == 1 and not past_peak:
        rows = {link: [] for link in rows}  # it would repeat the overall rows
    if len(overall) + sum(map(len, rows.values())) <= _ONE_TABLE or not any(rows.values()):
        anchor = page.anchor("summary table")
        page.targets |= dict.fromkeys(rows, anchor)
        yield _table([*overall, *(row for scope in rows.values() for row in scope)], anchor)
        return
    yield _table(overall, page.anchor("summary table"))
    for link, scope in rows.items():
        page.targets[link] = page.anchor("summary", page.at(link.group or "tests", link.threads))
        yield md.fold(md.escape(scope[0][0]), _table(scope, page.targets[link]))


def _rows(page: Page, link: GroupLink, members: Sequence[Group]) -> Iterator[tuple[str, Group]]:
    title = page.at(page.group_title(link.group), link.threads)
    yield from ((title, group) for group in members)
    yield from ((f"{title}, up to the peak", group.before_peak) for group in members if group.before_peak)


def _table(rows: Sequence[tuple[str, Group]], anchor: str) -> str:
    lines = []
    for title, members in grouped(rows, lambda row: row[0]).items():
        lines.append([md.subheading(md.escape(title)), *[""] * (len(STATISTICS) + 1)])
        lines += [
            [
                md.escape(group.variant),
                *statistics_cells(group.summary, group, group.past_peak),
                str(len(group.cells)),
            ]
            for _, group in members
        ]
    return md.table(["Variant", *STATISTICS, "Tests"], lines, styles=["ratios"], anchor=anchor)
