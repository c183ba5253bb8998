"""Ratios that rest on a part of a checkpoint cycle."""

from collections.abc import Iterator

from benchreport.analysis import Analysis
from benchreport.analysis.over_time.cycles import Coverage, are_whole, find_coverage
from benchreport.quantities import duration
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, Wordings, found
from benchreport.report.names import some_tests
from benchreport.report.page import Page
from benchreport.report.sentences import FigureLink, SectionLink, Span
from benchreport.report.topic import distinct
from benchreport.results.grouping import grouped
from benchreport.results.metrics import LONG_TEST_SECONDS

_ANCHOR = "checkpoint-cycles"
_PARTIAL = Wordings(
    "The {tests:ratio|ratios} for {names} {tests:rests|rest} on {link}, so a longer test may differ.",
    then="One cycle takes up to {cycle}.",
)


def _partial(analysis: Analysis) -> list[Coverage]:
    return [each for each in find_coverage(analysis) if not are_whole(each.cycles) and analysis.comparisons]


def find(analysis: Analysis) -> Iterator[Finding]:
    if partial := _partial(analysis):
        tests, longest = (
            distinct(each.test.name for each in partial),
            max(partial, key=lambda each: each.cycle),
        )
        facts = {
            "tests": tests,
            "names": some_tests(analysis, tests),
            "link": Span("part of a checkpoint cycle", SectionLink(_ANCHOR)),
            "cycle": Span(duration(longest.cycle), _cell(longest)),
        }
        # Nobody takes a test of a few seconds for one of checkpoints.
        is_long = any(round(each.seconds) >= LONG_TEST_SECONDS for each in partial)
        yield found("caveat", Place.CAVEAT if is_long else Place.DETAIL, _PARTIAL, facts=facts)


def _cell(coverage: Coverage) -> FigureLink:
    return FigureLink(("cycle", coverage.variant, *coverage.test))


def write(page: Page) -> Iterator[str]:
    if not _partial(page.analysis):
        return
    page.targets[SectionLink(_ANCHOR)] = anchor = page.anchor(_ANCHOR)
    yield md.heading(3, "Checkpoint cycles", anchor)
    rows = [
        [page.label(test), each.variant, md.cited(duration(each.cycle), _cell(each)), f"{each.cycles:,.2f}"]
        for test, own in grouped(find_coverage(page.analysis), lambda each: each.test).items()
        for each in own
    ]
    yield md.table(["Test", "Variant", "One cycle", "Cycles in a round"], rows, text_columns=2)
    yield md.aside(
        "Writes cost more in some parts of a cycle than in others. A cycle is the time to the server’s next"
        " checkpoint, by its timer or by the log that the test wrote. A fair test has two or more whole ones."
    )
