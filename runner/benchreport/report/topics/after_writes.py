"""Read tests after random writes ÷ the same tests on freshly loaded data."""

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
    SectionLink,
    Text,
    amount,
    at_threads,
    listed,
    sentence,
    spread,
    text,
    times,
    tolerance,
    wording,
)
from benchreport.report.topic import Place, Said, Topic
from benchreport.results.grouping import grouped

_AFTER_WRITES = SectionLink("after-writes")
# Around the variants' names, and before the base's.
_RELATIVE = {
    "better": ("Random writes cost later reads less in ", " than in "),
    "worse": ("Random writes cost later reads more in ", " than in "),
    "same": ("Random writes cost later reads as much in ", " as in "),
    "inconclusive": ("What random writes cost later reads in ", " can't be told from what they cost in "),
    "single-run": ("What random writes cost later reads in ", " was measured once, against "),
}


def tell(analysis: Analysis) -> Said:
    if not analysis.after_writes:
        return
    relative = [result for result in analysis.after_writes if result.base]
    own = [result for result in analysis.after_writes if not result.base]
    # Beside the steadier ratios to the base's, a variant's own are worth telling only where they are settled.
    own = [result for result in own if not relative or result.verdict != "inconclusive"]
    statements = [*(_own(analysis, own) if own else []), *_relative(analysis, relative)]
    yield Place.ASIDE, sentence("after-writes", *statements)


def _relative(analysis: Analysis, results: Sequence[AfterWrites]) -> Iterator[Text]:
    ordered = sorted(results, key=lambda result: (result.verdict == "inconclusive", -size(result)))
    for (verdict, base), members in grouped(ordered, lambda result: (result.verdict, result.base)).items():
        names = [
            text(
                each.variant,
                at_threads(analysis, [each.threads]),
                " (",
                times(each.ratio, _AFTER_WRITES),
                ")",
            )
            for each in members
        ]
        opening, link = _RELATIVE[verdict]
        yield text(opening, listed(names, 3), f"{link}{base}.")


def _own(analysis: Analysis, results: Sequence[AfterWrites]) -> list[Text]:
    words = wording(analysis.metric)

    def moved(result: AfterWrites) -> bool:
        return changed(result, analysis.tolerance)

    def who(result: AfterWrites) -> Text:
        return text(f" in {result.variant}", at_threads(analysis, [result.threads]))

    # Each variant's most changed thread count speaks for it.
    largest = {result.variant: result for result in sorted(filter(moved, results), key=size)}
    told = sorted(largest.values(), key=size, reverse=True)
    rest = [result for result in results if result.variant not in largest]
    clauses = [
        text(amount(words, [(result.ratio, _AFTER_WRITES)], named=not index), who(result))
        for index, result in enumerate(told)
    ]
    statements = [text("After random writes, the same reads show ", listed(clauses, 3), ".")] if told else []
    if rest:
        measured = spread([(result.ratio, _AFTER_WRITES) for result in rest])
        names = list(dict.fromkeys(result.variant for result in rest))
        where = text(" in ", listed(names, 3)) if told else []
        if any(result.verdict == "inconclusive" for result in rest):
            opening = "The effect" if told else "The effect of random writes on later reads"
            statements.append(text(opening, where, " is too noisy to call (", measured, ")."))
        else:
            opening = "They" if told else "After random writes, the same reads"
            stay = f" stay within {tolerance(analysis)} on average"
            statements.append(text(opening, stay, where, " (", measured, ")."))

    twins = [(twin, each) for each in results for twin in each.twins if len(each.twins) > 1]
    if twins := [(twin, each) for twin, each in twins if changed(twin, LARGE)]:
        twin, result = max(twins, key=lambda item: size(item[0]))
        statements.append(
            text(
                f"The most changed is {twin.test}", who(result), " (", times(twin.ratio, _AFTER_WRITES), ")."
            )
        )
    return statements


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
    estimates = [{twin.test: ShownRatio.of(twin) for twin in each.twins} for each in members]
    tests = list(dict.fromkeys(test for by_test in estimates for test in by_test))
    rows = [[by_test.get(test, ShownRatio(None)) for by_test in estimates] for test in tests]
    return Matrix("Test", tests, "Variant", [each.variant for each in members], rows)


TOPICS = [Topic(80, "after-writes", "Reads after writes", write, tell)]
