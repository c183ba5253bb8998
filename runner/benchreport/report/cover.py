"""What stands for a post outside its page: its front matter and its social card."""

from typing import Any

from benchreport.analysis import Analysis
from benchreport.analysis.series.entry import SeriesEntry
from benchreport.report.card import draw_card
from benchreport.report.front_matter import front_matter, tags
from benchreport.report.glance import glance
from benchreport.report.names import called
from benchreport.report.numbers import plural
from benchreport.report.retraction import heading
from benchreport.report.topic import distinct
from benchreport.report.topics import findings, registered
from benchreport.report.topics.shortcuts import longest_test
from benchreport.report.topics.verdict import find_tallies
from benchreport.results.migration import implied_product


def cover(analysis: Analysis, entry: SeriesEntry | None) -> tuple[str, bytes]:
    """Those of a retracted run repeat none of its claims."""
    info, byline = analysis.run.info, _byline(analysis)
    params: dict[str, Any] = {"byline": byline, **tags(analysis)}
    params["keywords"] = _keywords(analysis)
    footer = " · ".join([info.date.date().isoformat(), *byline])
    if retraction := info.retraction:
        description = f"Retracted: {retraction.reason}"
        params |= {"retracted": retraction.date.isoformat(), "replaced_by": retraction.replaced_by}
        card = draw_card(info.title, footer, retraction.reason, "", heading(retraction))
    else:
        told = findings(analysis)
        lead, losses = told.tldr[0].finding, [each.text for each in told.other_losses]
        own = (topic.glance(analysis) for topic in registered() if topic.anchor == lead.topic)
        seen = next(filter(None, own), None) or glance(analysis, find_tallies(analysis))
        description = told.tldr[0].text
        params |= {"tldr": [each.text for each in told.tldr], "losses": " ".join(losses)}
        params |= {"glance": seen and seen.as_params(analysis), "series": entry and entry.address}
        params["headline"] = info.amendments and info.amendments.headline
        params["subjects"] += ["regression"] if lead.losses or losses else []
        card = draw_card(info.title, footer, description, "".join(losses[:1]))
    return front_matter(
        info.title, info.date, description, params, draft=info.draft or bool(info.underway)
    ), card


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
    return list(distinct(words))


def _byline(analysis: Analysis) -> list[str]:
    info = analysis.run.info
    tests = len({test.name for test in analysis.tests})
    rounds = len({row.round for row in analysis.run.measurements})
    parts = [plural(len(info.variants), "variant")]
    if tests:
        parts.append(plural(tests, "test"))
    if rounds > 1:
        parts.append(plural(rounds, "round" if info.schedule != "unpaired" else "repetition"))
    if longest := longest_test(analysis):
        parts.append(f"tests of up to {longest.text}")
    parts += distinct(caveat.kind for caveat in info.notices if caveat.told == "first")
    if info.origin == "imported":
        parts.append("imported, setup unverified")
    if info.credit:
        parts.append(f"Credit: {info.credit}")
    return parts
