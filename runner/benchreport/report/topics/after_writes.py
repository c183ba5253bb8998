"""Read tests after random writes ÷ the same tests on freshly loaded data."""

import re
from collections.abc import Iterator, Sequence

from benchreport.analysis import Analysis
from benchreport.analysis.after_writes import AfterWrites
from benchreport.analysis.model import LARGE, changed, size
from benchreport.report import markdown as md
from benchreport.report.matrix import (
    STATISTICS,
    Matrix,
    ShownRatio,
    parted_table,
    ratio_table,
    statistics_cells,
)
from benchreport.report.page import Page
from benchreport.report.sentences import (
    FigureLink,
    Span,
    Text,
    all_called,
    amount,
    at_threads,
    called,
    interval,
    joined,
    listed,
    magnitude,
    on_one_scale,
    sentence,
    text,
    tolerance,
    wording,
)
from benchreport.report.topic import Place, Said, Topic, distinct
from benchreport.results.grouping import grouped

_IN_TITLE = re.compile(r"after[ -]writes", re.IGNORECASE)
_MOST_NAMED = 3


def tell(analysis: Analysis) -> Said:
    if not analysis.after_writes:
        return
    own, relative = (
        [each for each in analysis.after_writes if bool(each.base) == kind] for kind in (False, True)
    )
    moved = _moved(analysis, own)
    place = (
        Place.LEAD
        if _IN_TITLE.search(analysis.study.info.title)
        else Place.EXPLANATION
        if moved
        else Place.DETAIL
    )
    yield place, sentence("after-writes", _own(analysis, own, moved))
    twins = [
        (twin, each) for each in own for twin in each.twins if len(each.twins) > 1 and changed(twin, LARGE)
    ]
    if twins:
        twin, result = max(twins, key=lambda item: size(item[0]))
        change = amount(wording(analysis.metric), twin.ratio, _link(result, twin.test), named=True)
        said = text(
            f"Random writes change {twin.test} most",
            _where(analysis, result),
            ": ",
            change,
            interval(twin, _link(result, twin.test)),
            ".",
        )
        yield Place.EXPLANATION if place is Place.LEAD else Place.DETAIL, sentence("after-writes", said)
    for result in _moved(analysis, relative)[:_MOST_NAMED]:
        base, more = (
            called(analysis.study.info, result.base or ""),
            "more" if result.verdict == "worse" else "less",
        )
        by = text(Span(magnitude(result.ratio), _link(result)), interval(result, _link(result)))
        said = text(
            f"Random writes cost later reads {more}",
            _where(analysis, result),
            f" than in {base}, by ",
            by,
            ".",
        )
        # Where a variant's own ratio drowns in drift, this one is the news.
        yield Place.DETAIL if moved else Place.EXCEPTION, sentence("after-writes", said)


def _link(result: AfterWrites, test: str = "") -> FigureLink:
    return FigureLink(("after writes", result.variant, result.base, result.threads, test))


def _where(analysis: Analysis, result: AfterWrites) -> Text:
    return text(f" in {called(analysis.study.info, result.variant)}", at_threads(analysis, [result.threads]))


def _moved(analysis: Analysis, results: Sequence[AfterWrites]) -> list[AfterWrites]:
    """Each variant at its most changed thread count, the largest first."""
    ordered = sorted(
        (each for each in results if changed(each, analysis.tolerance)), key=lambda each: -size(each)
    )
    return [same[0] for same in grouped(ordered, lambda each: each.variant).values()]


def _own(analysis: Analysis, results: Sequence[AfterWrites], moved: Sequence[AfterWrites]) -> Text:
    words, opening = wording(analysis.metric), "After random writes, the same reads "
    if moved:
        clauses = [
            (
                each.ratio,
                text(
                    amount(words, each.ratio, _link(each), named=not index),
                    _where(analysis, each),
                    interval(each, _link(each)),
                ),
            )
            for index, each in enumerate(moved)
        ]
        changes = text(opening, "show ", listed(on_one_scale(clauses), _MOST_NAMED), ".")
        rest = [each for each in results if each.variant not in {one.variant for one in moved}]
        return joined([changes, _unmoved(analysis, rest, "They ", named=True) if rest else []])
    return _unmoved(analysis, results, opening, named=False)


def _unmoved(analysis: Analysis, results: Sequence[AfterWrites], opening: str, *, named: bool) -> Text:
    unclear = [each for each in results if each.verdict == "inconclusive"]
    variants = distinct(each.variant for each in unclear or results)
    where = text(" in ", all_called(analysis, variants, _MOST_NAMED))
    if unclear:
        cost = Span("what they cost" if named else "what random writes cost later reads", _link(unclear[0]))
        return text("This run can't tell ", cost, where, ".")
    within = Span(f"within {tolerance(analysis)}", _link(results[0]))
    return text(opening, "stay ", within, where if named else " on average", ".")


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
        yield from _tables(page, results, f"Post ÷ pre, against {base}" if base else "Post ÷ pre")


def _tables(page: Page, results: Sequence[AfterWrites], title: str) -> Iterator[str]:
    by_threads = grouped(results, lambda each: each.threads)
    titles = {threads: page.at(title, threads) for threads in by_threads}
    parts = [
        (
            titles[threads],
            [[md.escape(m.variant), *statistics_cells(m.summary, m, _link(m))] for m in members],
        )
        for threads, members in by_threads.items()
    ]
    yield parted_table(["Variant", *STATISTICS], parts)
    for threads, members in by_threads.items():
        anchor, matrix = page.anchor(titles[threads]), _matrix(members)
        blocks = (
            page.ratio_chart(matrix, anchor, titles[threads]),
            ratio_table(matrix, page.anchor(anchor, "table")),
        )
        folded = page.large or len(by_threads) > 1
        yield from [md.fold(page.at("Each test", threads), *blocks)] if folded else blocks


def _matrix(members: Sequence[AfterWrites]) -> Matrix:
    estimates = [
        {twin.test: ShownRatio.of(twin, link=_link(each, twin.test)) for twin in each.twins}
        for each in members
    ]
    tests = list(dict.fromkeys(test for by_test in estimates for test in by_test))
    rows = [[by_test.get(test, ShownRatio(None)) for by_test in estimates] for test in tests]
    return Matrix("Test", tests, "Variant", [each.variant for each in members], rows)


TOPICS = [Topic(80, "after-writes", "Reads after writes", write, tell)]
