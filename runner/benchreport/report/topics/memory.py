"""Each variant's peak memory beside its speed, and who was killed for lack of it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchreport.analysis import PEAK_RSS, Analysis
from benchreport.analysis.followups import judge_peaks
from benchreport.analysis.grid import Flags, Floats, logarithm, mean
from benchreport.analysis.model import Comparison, Verdict, changed, size
from benchreport.analysis.study import Study
from benchreport.report import markdown as md
from benchreport.report.glance import Bar, Glance, glance_of_variants
from benchreport.report.matrix import NO_VALUE, ShownRatio, with_range
from benchreport.report.numbers import format_percent, format_ratio, format_value, plural
from benchreport.report.page import Page, timeline_panel
from benchreport.report.sentences import (
    MISSING,
    FigureLink,
    Span,
    Text,
    Wording,
    all_called,
    amount,
    called,
    interval,
    is_factor,
    listed,
    magnitude,
    sentence,
    text,
    wording,
)
from benchreport.report.topic import TOP, Place, Said, Topic, distinct, is_quiet, once_per_analysis
from benchreport.results.grouping import grouped

_TOLERANCE = 0.1
# A small program's RSS differs by a library or two.
_FEWEST_MIB = 16
_DRAMATIC = math.log(1.5)
_MOST_NAMED = 4
_FEWEST_SAMPLES = 3


class Footprint(NamedTuple):
    """A variant's memory in MiB. A round's peak is the highest of its tests; these are means over rounds."""

    variant: str
    rss: float
    lowest: float  # of the rounds' peaks
    highest: float
    vsz: float | None
    cache: float | None
    base: str | None = None
    ratio: float | None = None  # of peak RSS; None for a base, and where the two did unlike work
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "unavailable"


class Memory(NamedTuple):
    """Peak RSS around one base, with the same variants' speed."""

    base: Footprint | None  # None if it has no peak to compare with
    others: tuple[Footprint, ...]  # the most changed first
    comparisons: tuple[Comparison, ...]  # of those others that have a ratio
    leads: bool  # it is the run's main result


class Kill(NamedTuple):
    tests: tuple[str, ...]
    rounds: int  # in how many; 0 if it was not in a round
    nothing: bool  # it has no result at all


@once_per_analysis
def find_memory(analysis: Analysis) -> Memory | None:
    """Of several slices, the most changed is told."""
    study, footprints, quiet = analysis.study, _footprints(analysis), is_quiet(analysis)
    by_name = {each.variant: each for each in footprints}
    compared = sorted((each for each in footprints if each.base), key=size, reverse=True)
    moved = [
        each
        for each in compared
        if changed(each, _TOLERANCE) and abs(each.rss - by_name[each.base or ""].rss) >= _FEWEST_MIB
    ]
    killed = _killed(study)
    subject = bool(analysis.memory_alpha and (study.memory_is_the_point or killed))
    if not compared:
        survivors = tuple(each for each in footprints if each.variant not in killed)
        return Memory(None, survivors, (), leads=bool(killed)) if subject and survivors else None
    if not moved and not subject:
        return None
    largest = (moved or compared)[0]
    others = tuple(each for each in (compared if subject else moved) if each.base == largest.base)
    comparisons = tuple(
        each
        for each in analysis.comparisons
        if each.base == largest.base and each.overall.summary and each.variant in {o.variant for o in others}
    )
    # Between allocators a large difference is the news even if the noise leaves it open.
    dramatic = size(largest) > _DRAMATIC
    leads = (dramatic or (quiet and bool(moved))) if subject else (dramatic and quiet and bool(moved))
    # Elsewhere memory is a side remark, and the speeds have been told.
    return Memory(by_name[largest.base or ""], others, comparisons if subject or leads else (), leads)


@once_per_analysis
def _footprints(analysis: Analysis) -> list[Footprint]:
    study, alpha = analysis.study, analysis.memory_alpha
    grid, index = study.grid, study.grid.variant_index
    if not grid.has(PEAK_RSS) or not grid.tests:
        return []
    peaks, tests = _log_peaks(study, PEAK_RSS)
    virtual = np.exp(mean(_log_peaks(study, "peak_vsz_mib")[0])).tolist()
    footprints = {
        variant.name: Footprint(
            variant.name,
            math.exp(mean(logs)),
            math.exp(np.nanmin(logs)),
            math.exp(np.nanmax(logs)),
            None if math.isnan(vsz) else vsz,
            variant.cache_mib,
        )
        for variant, logs, vsz in zip(study.info.variants, peaks, virtual, strict=True)
        if not np.isnan(logs).all()
    }
    # The rounds that a killed variant survived are its smallest.
    whole = footprints.keys() - _killed(study)
    pairs = [
        (each.variant, each.base)
        for each in (analysis.comparisons if alpha else ())
        if not each.rank
        and {each.variant, each.base} <= whole
        and (tests[index[each.variant]] == tests[index[each.base]]).all()
    ]
    for (variant, base), judged in judge_peaks(analysis, pairs, peaks, _TOLERANCE).items():
        footprints[variant] = footprints[variant]._replace(base=base, **judged._asdict())
    return list(footprints.values())


def _log_peaks(study: Study, metric: str) -> tuple[Floats, Flags]:
    """The log of each variant's peak in each of its fullest rounds, and the tests that it has."""
    logs = logarithm(study.grid.of(metric))
    present = ~np.isnan(logs)
    counts = present.sum(axis=1)
    # A round that was cut short may have missed the hungriest test.
    fullest = (counts > 0) & (counts == counts.max(axis=1, keepdims=True))
    peaks = np.where(fullest, np.where(present, logs, -np.inf).max(axis=1), np.nan)
    return peaks, np.asarray(present.any(axis=2))


def _killed(study: Study) -> list[str]:
    names = {failure.variant for failure in study.info.failures if failure.kind == "memory"}
    return [variant for variant in study.grid.variants if variant in names]


def memory_leads(analysis: Analysis) -> bool:
    return (finding := find_memory(analysis)) is not None and finding.leads


def tell(analysis: Analysis) -> Said:
    for statement in _kills(analysis.study):
        yield Place.LEAD, sentence("memory", statement)
    if not (finding := find_memory(analysis)):
        return
    base, cells = finding.base, [cell for each in finding.comparisons for cell in each.overall.cells]
    if base:
        lost = any(changed(each, _TOLERANCE) and each.verdict == "worse" for each in finding.others)
        place = (
            Place.LEAD
            if finding.leads
            else Place.EXPLANATION
            if lost or finding.comparisons
            else Place.DETAIL
        )
        yield place, sentence("memory", _against_base(analysis, finding, base), cells=cells)
    every = [*finding.others[: _MOST_NAMED - 1], *filter(None, [base])]
    sizes = [text(_mib(each), f" with {called(analysis.study.info, each.variant)}") for each in every]
    yield (
        Place.EXCEPTION if finding.leads else Place.BACKGROUND,
        sentence("memory", text("Peak RSS is ", listed(sizes), ".")),
    )


def _kills(study: Study) -> Iterator[Text]:
    alike: dict[Kill, list[str]] = defaultdict(list)
    for variant in _killed(study):
        failures = [each for each in study.info.failures if (each.variant, each.kind) == (variant, "memory")]
        nothing = bool(np.isnan(study.grid.typical[study.grid.variant_index[variant]]).all())
        rounds = len({each.round for each in failures if each.round})
        alike[Kill(distinct(each.test for each in failures), rounds, nothing)].append(variant)
    for kill, variants in alike.items():
        during = text(" during ", listed(kill.tests, 3)) if kill.tests else []
        if kill.nothing:
            outcome = f", so {'they have' if len(variants) > 1 else 'it has'} no results"
        else:
            outcome = f", in {kill.rounds} of {plural(study.info.rounds, 'round')}" if kill.rounds else ""
        who, why = (
            listed([called(study.info, name) for name in variants], _MOST_NAMED),
            Span("for lack of memory", MISSING),
        )
        yield text("The kernel killed ", who, " ", why, during, outcome, ".")


def _against_base(analysis: Analysis, finding: Memory, base: Footprint) -> Text:
    info, words = analysis.study.info, Wording("need", "memory")
    name = called(info, base.variant)
    if not (moved := [each for each in finding.others if changed(each, _TOLERANCE)]):
        unclear = [each for each in finding.others if each.verdict not in ("same", "single-run")]
        who = all_called(analysis, [each.variant for each in unclear or finding.others], _MOST_NAMED)
        if unclear:
            return text(
                "This run can't tell ",
                Span("the peak memory", _ratio(unclear[0])),
                " of ",
                who,
                f" from that of {name}.",
            )
        within = Span(f"within {format_percent(_TOLERANCE)}", _ratio(finding.others[0]))
        return text("The peak memory of ", who, " is ", within, f" of that of {name}.")
    first = moved[0]
    alike = [
        e
        for e in moved
        if (e.verdict, (e.ratio or 1) < 1, is_factor(e.ratio))
        == (first.verdict, (first.ratio or 1) < 1, is_factor(first.ratio))
    ][: _MOST_NAMED - 1]
    names = [each.variant for each in alike]
    earlier = [Span(magnitude(each.ratio), _ratio(each)) for each in alike[:-1]]
    amounts = listed(
        [*earlier, amount(words, alike[-1].ratio, _ratio(alike[-1]), called(info, base.variant, names[0]))]
    )
    speeds = [each for each in finding.comparisons if each.variant in names]
    free = len(speeds) == len(names) and all(
        e.worst_loss is not None and e.worst_loss <= analysis.tolerance for e in speeds
    )
    s = "s" * (len(alike) == 1)
    cost = f", and lose{s} no {wording(analysis.metric).noun}" if free and analysis.better == "higher" else ""
    return text(
        all_called(analysis, names),
        f" need{s} ",
        amounts,
        interval(first, _ratio(first)) if s else [],
        cost,
        ".",
    )


def _ratio(footprint: Footprint) -> FigureLink:
    return FigureLink(("memory ratio", footprint.variant))


def _mib(footprint: Footprint) -> Span:
    return Span(f"{format_value(footprint.rss)} MiB", FigureLink(("memory", footprint.variant)))


def write(page: Page) -> Iterator[str]:
    footprints = _footprints(page.analysis)
    yield from _over_time(page)
    if not footprints:
        return
    yield _table(page, footprints)
    key = (
        "A peak is the highest of a round’s tests: the geometric mean over rounds, with their range under it."
    )
    if any(each.low for each in footprints):
        key += f" For RSS, ▲ is less and ▼ is more, and no mark is within {format_percent(_TOLERANCE)}."
    if any(each.vsz for each in footprints):
        key += " VSZ is address space, which may never be touched."
    if killed := [failure.variant for failure in page.info.failures if failure.kind == "memory"]:
        key += (
            f" The kernel killed {md.names(dict.fromkeys(killed))} for memory, at a peak that is not shown."
        )
    yield md.aside(key)


def _table(page: Page, footprints: list[Footprint]) -> str:
    speeds = {each.variant: each.overall for each in page.analysis.comparisons if not each.rank}
    bases = {each.base for each in speeds.values()}
    base = md.escape(next(iter(bases))) if len(bases) == 1 else "base"
    label = page.metric_label
    columns: dict[str, dict[str, str]] = {
        "Peak RSS (MiB)": {
            f.variant: md.cited(with_range(f.rss, f.lowest, f.highest), _mib(f).link) for f in footprints
        },
        f"RSS ÷ {base}": {
            f.variant: ShownRatio.of(f, link=_ratio(f)).markdown for f in footprints if f.ratio
        },
        "RSS ÷ cache": {
            f.variant: f"{format_ratio(f.rss / f.cache)} *{format_value(f.cache)} MiB*"
            for f in footprints
            if f.cache
        },
        f"{md.escape(label[:1].upper() + label[1:])} ÷ {base}": {
            name: ShownRatio.of(overall).markdown for name, overall in speeds.items()
        },
        "Peak VSZ (MiB)": {f.variant: format_value(f.vsz) for f in footprints if f.vsz},
    }
    columns = {title: cells for title, cells in columns.items() if cells}
    rows = [
        [
            md.escape(f.variant),
            *(cells.get(f.variant, "–" if f.variant in bases else NO_VALUE) for cells in columns.values()),
        ]
        for f in footprints
    ]
    return md.table(["Variant", *columns], rows, styles=["ratios"])


def _over_time(page: Page) -> Iterator[str]:
    samples = (s for s in page.run.timeline if s.metric == "rss_mib" and s.variant in page.analysis.variants)
    # Of the tests and rounds with a line for the most variants, the one with the highest RSS.
    ranks = {
        key: (lines, max(sample.value for sample in members))
        for key, members in grouped(samples, lambda s: (s.test, s.threads, s.round)).items()
        if (
            lines := sum(
                len(line) >= _FEWEST_SAMPLES for line in grouped(members, lambda s: s.variant).values()
            )
        )
    }
    if not ranks:
        return
    title, points = timeline_panel(page, "rss_mib", *max(ranks, key=ranks.__getitem__))
    by_size = sorted(points, key=lambda variant: max(value for _, value in points[variant]))
    variants = page.notable_first([by_size[-1], by_size[0]])
    caption = "RSS (MiB) over time, in one test and round."
    yield page.line_chart("memory chart", caption, [(title, points)], variants, "MiB", "time")


def _moves(page: Page) -> str | None:
    """First if the tl;dr opens with it, and after the ratios if the tl;dr speaks of it."""
    if page.sentences[0].kind == "memory":
        return TOP
    return "factors" if find_memory(page.analysis) else None


def _glance(analysis: Analysis) -> Glance | None:
    peaks = [
        (
            Bar(
                called(analysis.study.info, each.variant),
                each.ratio,
                each.verdict,
                f"{format_value(each.rss)} MiB",
            ),
            each.base,
        )
        for each in _footprints(analysis)
        if each.ratio and each.base
    ]
    return glance_of_variants(analysis, "Peak RSS", peaks) if peaks and memory_leads(analysis) else None


TOPICS = [Topic(120, "memory", "Memory", write, tell, _moves, _glance)]
