"""What each built variant was made from, and the binary that came out."""

from collections.abc import Iterator

from benchreport.report import markdown as md
from benchreport.report.page import Page
from benchreport.report.scope import whom
from benchreport.results.grouping import grouped
from benchreport.results.model import VariantRecord

_HASH = "sha256 of "
# Few variants differ in these, so each value is said once.
_SAID_ONCE = {"source": "built from", "trained on": "trained on"}
_OPEN_ROWS = 6


def own_facts(variant: VariantRecord) -> dict[str, str]:
    """The facts that this section shows, which are too long for the table of variants."""
    if not any(name.startswith(_HASH) for name in variant.facts):
        return {}
    return {
        name: value
        for name, value in variant.facts.items()
        if name in ("flags", *_SAID_ONCE) or name.startswith(_HASH)
    }


def describe(page: Page) -> Iterator[str]:
    built = {variant.name: facts for variant in page.info.variants if (facts := own_facts(variant))}
    if not built:
        return
    for fact, verb in _SAID_ONCE.items():
        values = ((name, facts[fact]) for name, facts in built.items() if fact in facts)
        for value, same in grouped(values, lambda item: item[1]).items():
            who = whom(page, [name for name, _ in same])
            yield f"{verb.capitalize()} {md.escape(value)}: {who}."
    rows = [
        [md.escape(each) for each in (name, facts.get("flags", "–"), f"{fact.removeprefix(_HASH)}: {value}")]
        for name, facts in built.items()
        for fact, value in facts.items()
        if fact.startswith(_HASH)
    ]
    table = md.table(["Variant", "Flags", "SHA-256 of the measured binary"], rows, text_columns=None)
    yield table if len(rows) <= _OPEN_ROWS else md.fold("Each build’s flags and hash", table)
