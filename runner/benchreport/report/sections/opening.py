"""What a reader must know before the tl;dr."""

from collections.abc import Iterator

from benchreport.report import markdown as md
from benchreport.report.page import Page
from benchreport.report.sentences.numbers import plural


def byline(page: Page) -> list[str]:
    info = page.info
    tests = len({test.name for test in page.analysis.tests})
    rounds = len({row.round for row in page.run.measurements})
    parts = [plural(len(info.variants), "variant")]
    if tests:
        parts.append(plural(tests, "test"))
    if rounds > 1:
        parts.append(plural(rounds, "round" if info.schedule != "unpaired" else "repetition"))
    parts += dict.fromkeys(caveat.kind for caveat in info.notices if caveat.told == "first")
    if info.origin == "imported":
        parts.append("imported, setup unverified")
    if info.credit:
        parts.append(f"Credit: {info.credit}")
    return parts


def warnings(page: Page) -> Iterator[str]:
    details = md.link("What is missing", "#missing")
    if not page.analysis.values:
        yield md.warning("This run has no results", f"Nothing was measured. {details} says why.")
    elif page.info.status in ("running", "interrupted"):
        yield md.warning("This run did not finish", f"The post covers what was measured. See {details}.")
