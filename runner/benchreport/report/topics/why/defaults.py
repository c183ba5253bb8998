"""A default that differs between two variants, told beside the task or the wait that it governs."""

from collections.abc import Sequence

from benchreport.report.sentences import DIFFERENCES, Span, Text, listed, text
from benchreport.results.model import VariantRecord


def changed_defaults(base: VariantRecord, variant: VariantRecord, names: Sequence[str]) -> Text:
    before, after = ({**each.traits, **each.settings} for each in (base, variant))
    changes: list[Span] = []
    governed: dict[str, None] = {}
    for setting, parts in (base.governs | variant.governs).items():
        own = [name for name in names if any(part.lower() in name.lower() for part in parts)]
        was, now = before.get(setting), after.get(setting)
        if own and was != now and setting not in base.asked + variant.asked:
            changes.append(Span(f"{setting} {_change(was, now)}", DIFFERENCES))
            governed |= dict.fromkeys(own)
    if not changes:
        return []
    opening = "Defaults that govern " if changes[1:] else "A default that governs "
    return text(opening, listed([*governed]), " changed: ", listed(changes), ".")


def _change(was: str | None, now: str | None) -> str:
    if was is None:
        return f"is new and {now}"
    return "is gone" if now is None else f"went from {was} to {now}"
