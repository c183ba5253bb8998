"""Where in a run something happened, in few words."""

from collections.abc import Sequence

from benchreport.report import markdown as md
from benchreport.report.page import Page
from benchreport.results.model import Caveat, Failure

_MOST_NAMES = 4


def scope(page: Page, events: Sequence[Failure | Caveat]) -> str:
    """The tests and rounds of some events, as Markdown; empty if they name none."""
    tests = list(dict.fromkeys(page.at(event.test, event.threads) for event in events if event.test))
    rounds = sorted({event.round for event in events if event.round})
    parts = [f"on {_few(tests)}"] if tests else []
    if rounds:
        parts.append(f"in round{'s' if len(rounds) > 1 else ''} {md.names(map(str, rounds))}")
    return " ".join(parts)


def _few(names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMES:
        return md.names(names)
    return md.names([*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1} more"])


def whom(page: Page, variants: Sequence[str]) -> str:
    return (
        "all variants"
        if len(set(variants)) == len(page.info.variants) > 1
        else md.names(dict.fromkeys(variants))
    )
