"""What stands for a post outside its page: its front matter and its social card."""

from collections.abc import Mapping
from typing import Any

from benchreport.analysis import Analysis
from benchreport.analysis.series.entry import SeriesEntry
from benchreport.report.card import draw_card
from benchreport.report.front_matter import front_matter, tags
from benchreport.report.names import called
from benchreport.report.numbers import plural
from benchreport.report.topic import foremost_caveats


def cover(analysis: Analysis, entry: SeriesEntry | None, claims: Mapping[str, Any]) -> tuple[str, bytes]:
    """`claims` has its `tldr`, `losses` and `glance`. A retracted run repeats none of them."""
    info, byline = analysis.run.info, _byline(analysis)
    params: dict[str, Any] = {"byline": byline, **tags(analysis)}
    variants = analysis.variants
    names = (*variants, *(called(info, name) for name in variants), *(test.name for test in analysis.tests))
    params["keywords"] = list(dict.fromkeys(names))
    if info.retraction:
        description = f"Retracted: {info.retraction.reason}"
        params["retracted"] = True
    else:
        description = claims["tldr"][0]
        params |= claims
        params["headline"] = info.amendments and info.amendments.headline
        params["series"] = entry and entry.address
    footer = " · ".join([info.date.date().isoformat(), *byline])
    return (
        front_matter(info.title, info.date, description, params, draft=info.draft),
        draw_card(info.title, footer, description, params.get("losses", "")),
    )


def _byline(analysis: Analysis) -> list[str]:
    info = analysis.run.info
    tests = len({test.name for test in analysis.tests})
    rounds = len({row.round for row in analysis.run.measurements})
    parts = [plural(len(info.variants), "variant")]
    if tests:
        parts.append(plural(tests, "test"))
    if rounds > 1:
        parts.append(plural(rounds, "round" if info.schedule != "unpaired" else "repetition"))
    parts += foremost_caveats(info)
    if info.origin == "imported":
        parts.append("imported, setup unverified")
    if info.credit:
        parts.append(f"Credit: {info.credit}")
    return parts
