"""What each built variant was made from, and the binary that came out."""

from collections.abc import Iterator

from benchreport.report import markdown as md
from benchreport.report.page import Page
from benchreport.report.scope import whom
from benchreport.results.grouping import grouped
from benchreport.results.model import VariantRecord

_OPEN_ROWS = 6


def own_facts(variant: VariantRecord) -> set[str]:
    """The facts that this section shows, which are too long for the table of variants."""
    if not (build := variant.build) or not build.hashes:
        return set()
    return {build.source, build.flags, build.training, *build.hashes.values()}


def describe(page: Page) -> Iterator[str]:
    built = [(each, each.build) for each in page.info.variants if each.build and each.build.hashes]
    if not built:
        return
    # Few variants differ in these, so each value is said once.
    said = [("Built from", each.facts.get(build.source), each.name) for each, build in built]
    said += [("Trained on", each.facts.get(build.training), each.name) for each, build in built]
    for (verb, value), same in grouped(said, lambda item: item[:2]).items():
        if value is not None:
            yield f"{verb} {md.escape(value)}: {whom(page, [name for *_, name in same])}."
    rows = [
        list(map(md.escape, (each.name, each.facts.get(build.flags, "–"), f"{binary}: {each.facts[fact]}")))
        for each, build in built
        for binary, fact in build.hashes.items()
        if fact in each.facts
    ]
    table = md.table(["Variant", "Flags", "SHA-256 of the measured binary"], rows, text_columns=None)
    yield table if len(rows) <= _OPEN_ROWS else md.fold("Each build’s flags and hash", table)
