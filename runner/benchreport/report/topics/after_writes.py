"""Read tests after random writes ÷ the same tests on freshly loaded data."""

import re
from collections.abc import Iterator, Sequence

from benchreport.analysis import Analysis
from benchreport.analysis.after_writes import AfterWrites
from benchreport.analysis.model import LARGE, changed, size
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, found
from benchreport.report.matrix import (
    STATISTICS,
    Matrix,
    ShownRatio,
    parted_table,
    ratio_table,
    statistics_cells,
)
from benchreport.report.numbers import format_tolerance, plural
from benchreport.report.page import Page
from benchreport.report.sentences import Change, FigureLink, Span, Who, on_one_scale
from benchreport.report.topic import Ratio, Topic, distinct
from benchreport.results.grouping import grouped

_IN_TITLE = re.compile(r"after[ -]writes", re.IGNORECASE)

_MOVED = "After random writes, the same reads{at} {get} {changes:{amount} in {who}{interval}}."
_STEADY = "After random writes, the same reads stay {link} on average in {who}."
_UNSETTLED = "This run can't tell {link} in {who}."
_MOST = "Random writes change {name} most, in {who}{at}: {amount}{interval}."
_RELATIVE = "Random writes cost later reads {size}{interval} {cost} in {who}{at} than in {base}."


def find(analysis: Analysis) -> Iterator[Finding]:
    own = [each for each in analysis.after_writes if not each.base]
    is_asked, moved = bool(_IN_TITLE.search(analysis.study.info.title)), _moved(analysis, own)
    place = Place.ANSWER if is_asked else Place.EXCEPTION if moved else Place.BACKGROUND
    # One sentence is of one number of threads.
    for same in [*grouped(moved, lambda each: each.threads).values()][:1]:
        changes = on_one_scale([Change(each, _link(each)) for each in same])
        yield found("after-writes", place, _MOVED, changes=changes, at=_at(analysis, same[0]))
        place = Place.DETAIL if is_asked else Place.BACKGROUND
    if rest := [each for each in own if each.variant not in {one.variant for one in moved}]:
        unclear = [each for each in rest if each.verdict == "inconclusive"]
        link = _link((unclear or rest)[0])
        said, words = _STEADY, f"within {format_tolerance(analysis.tolerance)}"
        if unclear:
            said, words = _UNSETTLED, "what random writes cost later reads"
        who = Who(distinct(each.variant for each in unclear or rest))
        yield found("after-writes", place, said, who=who, link=Span(words, link))
    twins = [(twin, each) for each in own for twin in each.twins if each.twins[1:] and changed(twin, LARGE)]
    for twin, result in sorted(twins, key=lambda item: -size(item[0]))[:1]:
        change, who, at = Change(twin, _link(result, twin.test)), Who([result.variant]), _at(analysis, result)
        place = Place.LEAD if is_asked else Place.DETAIL
        yield found("after-writes", place, _MOST, change, name=twin.test, who=who, at=at)
    for result in _moved(analysis, [each for each in analysis.after_writes if each.base]):
        # Where a variant's own ratio drowns in drift, this one is the news.
        place, relative = Place.BACKGROUND if moved else Place.EXCEPTION, Change(result, _link(result))
        cost = "more" if analysis.is_loss(result) else "less"
        yield found("after-writes", place, _RELATIVE, relative, cost=cost, at=_at(analysis, result))


def _link(result: AfterWrites, test: str = "") -> FigureLink:
    return FigureLink(("after writes", result.variant, result.base, result.threads, test))


def _at(analysis: Analysis, result: AfterWrites) -> str:
    return f" at {plural(result.threads, 'thread')}" if result.threads and analysis.varies_threads else ""


def _moved(analysis: Analysis, results: Sequence[AfterWrites]) -> list[AfterWrites]:
    """Each variant at its most changed thread count, the largest first."""
    ordered = sorted((each for each in results if changed(each, analysis.tolerance)), key=size, reverse=True)
    return [same[0] for same in grouped(ordered, lambda each: each.variant).values()]


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    if not analysis.after_writes:
        return
    yield (
        f"Each ratio is a test’s {md.escape(page.metric_label)} after random writes divided by that on"
        " freshly loaded data (post ÷ pre). Here each variant is compared with itself, not with the base."
    )
    for base, results in grouped(analysis.after_writes, lambda each: each.base).items():
        if base:
            yield (
                "The host may drift between a test and its twin. Below, each ratio is also divided by that of"
                f" {md.escape(base)}, which took turns with it both times, so the drift cancels."
            )
        for threads, same in grouped(results, lambda each: each.threads).items():
            title = page.at(f"Post ÷ pre, against {base}" if base else "Post ÷ pre", threads)
            rows = [[e.variant, *statistics_cells(e.summary, ShownRatio.of(e, _link(e)))] for e in same]
            yield parted_table(["Variant", *STATISTICS], {title: rows})
            anchor, matrix = page.anchor(title), _matrix(same)
            table = ratio_table(matrix, page.anchor(anchor, "table"))
            yield (
                md.fold("Each test", table)
                if base
                else md.join([page.ratio_chart(matrix, anchor, title), table])
            )


def _matrix(members: Sequence[AfterWrites]) -> Matrix:
    shown = [{t.test: ShownRatio.of(t, _link(each, t.test)) for t in each.twins} for each in members]
    tests = distinct(test for by_test in shown for test in by_test)
    rows = [[by_test.get(test, ShownRatio(None)) for by_test in shown] for test in tests]
    return Matrix("Test", tests, "Variant", [each.variant for each in members], rows)


def ratios(analysis: Analysis) -> Iterator[Ratio]:
    for each in analysis.after_writes:
        fields = {"variant": each.variant, "base": each.base, "threads": each.threads}
        yield from (Ratio("after writes", twin, fields) for twin in each.twins)
        yield Ratio("after writes", each, fields)


TOPICS = [Topic(80, "after-writes", "Reads after writes", write, find, ratios)]
