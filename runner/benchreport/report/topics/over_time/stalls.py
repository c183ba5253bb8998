"""Tests during which throughput dropped out, and what is known of why."""

from collections.abc import Iterator

from benchreport.analysis import Analysis
from benchreport.analysis.over_time.stalls import Blame, Stalls
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, Wordings, found
from benchreport.report.numbers import format_percent
from benchreport.report.page import Page
from benchreport.report.sentences import FigureLink, SectionLink, Span, Who
from benchreport.report.topics.caveats import scope_of
from benchreport.report.topics.over_time import known
from benchreport.results.grouping import grouped
from benchreport.results.model import OTHER_WORK, PAUSE, STEAL

_ANCHOR = "stalls"
_OF_THE_HOST = {
    PAUSE: "the host paused the server or its client",
    STEAL: "the hypervisor took the CPU",
    OTHER_WORK: "other programs took the CPU",
}

_STALLED = "Throughput {link}{tests?: during {tests}}{only?: in {only}}."
_WITHOUT_CAUSE = Wordings(_STALLED, then="This run can't tie that to an event of the server or the host.")
_BY_SERVER = "In {who}, throughput on {test} {link} {times} times, {share} with a {event}."
_BY_SERVER_TOO = "Stalls also go with one during {tests}{only?: in {only}}."
_BY_HOST = "Throughput {link}{tests?: during {tests}}{only?: in {only}} when {what}."


def find(analysis: Analysis) -> Iterator[Finding]:
    stalls, link = known.stalls(analysis), Span("stalled", SectionLink(_ANCHOR))
    blamed = ((each, blame) for each in stalls for blame in each.blames)
    for cause, same in grouped(blamed, lambda pair: pair[1].cause).items():
        if cause.of_host:
            where = scope_of(analysis, [each[:2] for each, _ in same])
            what = _OF_THE_HOST.get(cause.name, f"the host had {cause.name}")
            yield found("caveat", Place.CAVEAT, _BY_HOST, facts=where, link=link, what=what)
            continue
        (worst, blame), *rest = same
        share = "each time" if blame.stalls == len(worst.each) else f"{blame.stalls:,} of them"
        facts = {
            "who": Who([worst.variant]),
            "test": analysis.tests[analysis.study.grid.test_index[worst.test, worst.threads]],
            "times": Span(f"{len(worst.each):,}", _cell(worst, "count")),
            "share": Span(share, _cell(worst, "cause")),
            **scope_of(analysis, [each[:2] for each, _ in rest or same]),
        }
        said = Wordings(_BY_SERVER, then=_BY_SERVER_TOO * bool(rest))
        yield found("stall", Place.WHY, said, facts=facts, link=link, event=cause.name)
    # A few that are left over are the odd hiccups that any host has.
    if others := [each for each in stalls if each.unexplained > len(each.each) / 2]:
        where = scope_of(analysis, [each[:2] for each in others])
        said = _WITHOUT_CAUSE if all(_was_watched(analysis, each) for each in others) else Wordings(_STALLED)
        yield found("caveat", Place.CAVEAT, said, facts=where, link=link)


def _cell(stalls: Stalls, column: str) -> FigureLink:
    return FigureLink(("stalls", *stalls[:3], column))


def _was_watched(analysis: Analysis, stalls: Stalls) -> bool:
    return bool(analysis.declared.gauges.keys() & stalls.worst.lines)


def write(page: Page) -> Iterator[str]:
    if not (stalls := known.stalls(page.analysis)):
        return
    page.targets[SectionLink(_ANCHOR)] = anchor = page.anchor(_ANCHOR)
    yield md.heading(3, "Stalls", anchor)
    rows = []
    for each in stalls:
        causes = [*map(_cause, each.blames), *[f"{each.unexplained:,} unexplained"] * bool(each.unexplained)]
        went_with = "; ".join(causes) if _was_watched(page.analysis, each) else "Not watched"
        lowest = format_percent(min(stall.lowest for stall in each.each))
        figures = md.cited(f"{len(each.each):,}", _cell(each, "count")), format_percent(each.share), lowest
        rows.append(
            [
                page.at(each.test, each.threads),
                each.variant,
                md.cited(went_with, _cell(each, "cause")),
                *figures,
            ]
        )
    yield md.table(
        ["Test", "Variant", "Cause", "Stalls", "Of the time", "Lowest ÷ usual"], rows, text_columns=3
    )
    yield md.aside(
        "A stall is a second or more with under half of its round’s usual throughput. An event of the"
        " server’s is named only if stalls begin with it more often than chance would have it."
    )


def _cause(blame: Blame) -> str:
    if blame.by_chance is None:
        return f"{blame.stalls:,} when {_OF_THE_HOST.get(blame.cause.name, blame.cause.name)}"
    return f"{blame.stalls:,} with a {blame.cause.name}, where chance gives {blame.by_chance:,.1f}"
