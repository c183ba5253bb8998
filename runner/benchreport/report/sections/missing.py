"""What gave no number, and why."""

from collections.abc import Iterator

from benchreport.analysis.duets import BROKEN
from benchreport.report import markdown as md
from benchreport.report.page import Page
from benchreport.report.scope import scope
from benchreport.report.sentences.numbers import plural
from benchreport.results.grouping import grouped
from benchreport.results.model import Failure

_KINDS = {"error": "failed", "check": "failed a check", "memory": "was killed for lack of memory"}
_UNFINISHED = {
    "running": "was still going when this post was written, or died",
    "interrupted": "was interrupted",
}
_OPEN_FAILURES = 6
_LOG_LINES = 40


def write(page: Page) -> Iterator[str]:
    info = page.info
    if info.status in _UNFINISHED:
        yield f"The run {_UNFINISHED[info.status]}. `benchreport run --resume` finishes it."
    gaps = list(_gaps(page))
    if gaps:
        yield md.table(["Variant", "What is missing", "Tests"], gaps, text_columns=None)
    elif not page.analysis.values and not info.failures:
        yield "The run holds no measurements, and no reason was recorded."
    elif info.status == "partial" and not info.failures:
        yield "The run is marked as partial, but no failure was recorded."
    failures = grouped(info.failures, lambda failure: (failure.variant, failure.kind, failure.cause))
    reports = [md.join(_failure(page, members)) for members in failures.values()]
    yield from reports[:_OPEN_FAILURES]
    if rest := reports[_OPEN_FAILURES:]:
        yield md.fold(plural(len(rest), "more failure"), *rest)


def _gaps(page: Page) -> Iterator[list[str]]:
    analysis, planned = page.analysis, page.info.rounds
    reasons = {
        (cell.variant, cell.test, cell.threads): cell.reason
        for cell in reversed(analysis.cells)
        if cell.verdict == "unavailable" and analysis.values.get((cell.base, cell.test, cell.threads))
    }
    withheld = {
        (variant, cell.test, cell.threads)
        for cell in analysis.cells
        if cell.reason == BROKEN
        for variant in (cell.variant, cell.base)
    }
    for variant in analysis.variants:
        problems: dict[str, list[str]] = {}
        for test in analysis.tests:
            key = variant, test.name, test.threads
            values = page.repetitions[analysis.metric].get(key)
            if key in withheld and key not in analysis.values:
                problem = f"No ratio: {BROKEN}"
            elif not values:
                problem = "No result"
            elif zeros := values.count(0):
                problem = "A result of 0" + (
                    f" in {zeros} of {len(values)} rounds" if len(values) > 1 else ""
                )
                problem += ", which has no ratio"
            elif key in reasons:
                problem = f"No ratio: {reasons[key]}"
            # An import has no plan to fall short of.
            elif len(values) < planned and page.info.origin == "measured":
                problem = f"{planned - len(values)} of {planned} rounds"
            else:
                continue
            problems.setdefault(problem, []).append(page.label(test))
        for problem, tests in problems.items():
            name = f"{variant} (base)" if variant in analysis.bases and analysis.comparisons else variant
            everything = len(tests) == len(analysis.tests) > 1
            yield [md.escape(name), md.escape(problem), "all" if everything else md.escape("; ".join(tests))]


def _failure(page: Page, members: list[Failure]) -> Iterator[str]:
    first = members[0]
    where = scope(page, members)
    yield md.warning(
        f"{md.escape(first.variant)} {_KINDS[first.kind]} {where}".rstrip(),
        md.escape(first.cause),
    )
    if log := next((failure.log for failure in members if failure.log.strip()), None):
        tail = "\n".join(log.rstrip().split("\n")[-_LOG_LINES:])
        yield md.fold(
            "The end of the log", page.listing(f"logs/{page.anchor('log', first.variant)}.txt", tail)
        )
