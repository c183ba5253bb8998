"""Read tests after random writes ÷ the same tests on freshly loaded data."""

from collections.abc import Iterator, Sequence

from benchreport.analysis.model import AfterWrites
from benchreport.report import markdown as md
from benchreport.report.matrix import (
    STATISTICS,
    Estimate,
    Matrix,
    parted_table,
    ratio_table,
    statistics_cells,
)
from benchreport.report.page import Page
from benchreport.results.grouping import grouped


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    if not analysis.after_writes:
        return
    yield (
        f"Each ratio is a test’s {md.escape(page.metric_label)} after random writes divided by that on"
        " freshly loaded data (post ÷ pre). Here each variant is compared with itself, not with the base."
    )
    by_threads = grouped(analysis.after_writes, lambda each: each.threads)
    titles = {threads: page.at("Post ÷ pre", threads) for threads in by_threads}
    parts = [
        (titles[threads], [[md.escape(m.variant), *statistics_cells(m.summary, m)] for m in members])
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
    estimates = [{twin.test: Estimate.of(twin.ratio, twin) for twin in each.twins} for each in members]
    tests = list(dict.fromkeys(test for by_test in estimates for test in by_test))
    rows = [[by_test.get(test, Estimate(None)) for by_test in estimates] for test in tests]
    return Matrix("Test", tests, "Variant", [each.variant for each in members], rows)
