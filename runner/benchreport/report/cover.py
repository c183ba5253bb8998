"""What stands for a post outside its page: its front matter and its social card."""

from collections.abc import Mapping
from typing import Any

from benchreport.analysis import Analysis
from benchreport.analysis.series.entry import SeriesEntry
from benchreport.report.card import draw_card
from benchreport.report.front_matter import front_matter, tags
from benchreport.report.numbers import plural
from benchreport.report.retraction import heading
from benchreport.report.sentences import called
from benchreport.report.topic import foremost_caveats
from benchreport.results.migration import implied_product


def cover(analysis: Analysis, entry: SeriesEntry | None, claims: Mapping[str, Any]) -> tuple[str, bytes]:
    """`claims` has its `tldr`, `losses` and `glance`. A retracted run repeats none of them."""
    info, byline = analysis.run.info, _byline(analysis)
    params: dict[str, Any] = {"byline": byline, **tags(analysis)}
    params["keywords"] = _keywords(analysis)
    footer = " · ".join([info.date.date().isoformat(), *byline])
    if retraction := info.retraction:
        description = f"Retracted: {retraction.reason}"
        params |= {"retracted": retraction.date.isoformat(), "replaced_by": retraction.replaced_by}
        card = draw_card(info.title, footer, retraction.reason, "", heading(retraction))
    else:
        description = claims["tldr"][0]
        params |= claims
        params["headline"] = info.amendments and info.amendments.headline
        params["series"] = entry and entry.address
        if claims["losses"]:
            params["subjects"].append("regression")
        card = draw_card(info.title, footer, description, claims["losses"])
    return front_matter(info.title, info.date, description, params, draft=info.draft), card


def _keywords(analysis: Analysis) -> list[str]:
    """For search: the tests, and each variant and release, those that only a bisection tried too."""
    words = [test.name for test in analysis.tests]
    for run in filter(None, (analysis.run, analysis.run.search)):
        for variant in run.info.variants:
            # An engine that runs in another's server names it: "10.11.19 (MariaDB)".
            release, _, server = variant.facts.get("version", "").removesuffix(")").partition(" (")
            products = filter(None, (implied_product(variant.facts.get("engine", "")), server))
            words += [variant.name, called(run.info, variant.name), release, variant.facts.get("kernel", "")]
            words += [f"{product} {release}" for product in products]
    return list(dict.fromkeys(filter(None, words)))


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
