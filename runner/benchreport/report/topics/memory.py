"""Each variant's peak memory beside its speed, and who was killed for lack of it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchreport.analysis import PEAK_RSS, Analysis
from benchreport.analysis.followups import judge_peaks
from benchreport.analysis.grid import Flags, Floats, logarithm, mean
from benchreport.analysis.model import Verdict, changed, rules_out_loss, size
from benchreport.analysis.study import Study
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, Wordings, found
from benchreport.report.glance import Glance, Tile, signed
from benchreport.report.matrix import ShownRatio, variants_table, with_range
from benchreport.report.numbers import format_ratio, format_tolerance, format_value, plural
from benchreport.report.page import Page, timeline_panel
from benchreport.report.sentences import MISSING, Change, FigureLink, Span, Who, on_one_scale, unlike
from benchreport.report.topic import Ratio, Topic, distinct, is_quiet, once_per_analysis
from benchreport.report.wording import Wording, wording
from benchreport.results.grouping import grouped

_TOLERANCE = 0.1
# A small program's RSS differs by a library or two.
_FEWEST_MIB = 16
_DRAMATIC = math.log(1.5)
_MOST_NAMED = 3
_FEWEST_SAMPLES = 3

_WORDS = Wording("memory")
# `long` is for those that pay nothing for it.
_ONE = Wordings(
    "{who} needs {amount} {than} {base}{interval}.",
    "{who} needs {amount} {than} {base}{interval}, and loses no {metric}.",
)
_SEVERAL = Wordings(
    "{who} need {sizes:{size}} {way} memory {than} {base}.",
    "{who} need {sizes:{size}} {way} memory {than} {base}, and lose no {metric}.",
)
_SAME = "In peak memory, {who} {who:is|are} {link} of {base}."
_UNSETTLED = "This run can't tell {who} from {base} in {link}."
_PEAKS = "Peak RSS is {peaks:{mib} with {who}}."
_RANGE = "Peak RSS ranges from {least:{mib} with {who}} to {most:{mib} with {who}}."
_KILLED = "The kernel killed {who} {why}{tests?: during {tests}}{rounds?:, in {rounds} of {planned}}."
_KILLED_FOR_GOOD = (
    "The kernel killed {who} {why}{tests?: during {tests}}, so {who:it has|they have} no results."
)


class Footprint(NamedTuple):
    """A variant's memory in MiB. A round's peak is the highest of its tests; these are means over rounds."""

    variant: str
    rss: float
    lowest: float  # of the rounds' peaks
    highest: float
    vsz: float  # 0 if unknown
    cache: float | None
    base: str | None = None
    ratio: float | None = None  # of peak RSS; None for a base, and where the two did unlike work
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "unavailable"


@once_per_analysis
def _footprints(analysis: Analysis) -> list[Footprint]:
    study, alpha = analysis.study, analysis.memory_alpha
    grid, index = study.grid, study.grid.variant_index
    if not grid.has(PEAK_RSS) or not grid.tests:
        return []
    peaks, tests = _log_peaks(study, PEAK_RSS)
    virtual = np.nan_to_num(np.exp(mean(_log_peaks(study, "peak_vsz_mib")[0]))).tolist()
    footprints = {}
    for variant, logs, vsz in zip(study.info.variants, peaks, virtual, strict=True):
        if not np.isnan(logs).all():
            rss, lowest, highest = (math.exp(pick(logs)) for pick in (np.nanmean, np.nanmin, np.nanmax))
            footprints[variant.name] = Footprint(variant.name, rss, lowest, highest, vsz, variant.cache_mib)
    # The rounds that a killed variant survived are its smallest.
    whole = footprints.keys() - _killed(study)
    pairs = [each[:2] for each in analysis.comparisons if alpha and not each.rank and {*each[:2]} <= whole]
    pairs = [
        (variant, base) for variant, base in pairs if (tests[index[variant]] == tests[index[base]]).all()
    ]
    for (name, base), judged in judge_peaks(analysis, pairs, peaks, _TOLERANCE).items():
        footprints[name] = footprints[name]._replace(base=base, **judged._asdict())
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


def _moved(analysis: Analysis) -> list[Footprint]:
    """The most changed first."""
    footprints = {each.variant: each for each in _footprints(analysis)}
    moved = (each for each in footprints.values() if each.base and changed(each, _TOLERANCE))
    large = (each for each in moved if abs(each.rss - footprints[each.base or ""].rss) >= _FEWEST_MIB)
    return sorted(large, key=size, reverse=True)


def _is_the_point(analysis: Analysis) -> bool:
    return bool(analysis.memory_alpha and (analysis.study.memory_is_the_point or _killed(analysis.study)))


def find(analysis: Analysis) -> Iterator[Finding]:
    yield from _kills(analysis)
    moved, is_the_point = _moved(analysis), _is_the_point(analysis)
    compared = sorted((each for each in _footprints(analysis) if each.base), key=size, reverse=True)
    if moved:
        yield from _differences(analysis, moved)
    elif is_the_point and compared:
        # Of several slices, the most changed is told.
        peers = [each for each in compared if each.base == compared[0].base]
        unclear = [each for each in peers if each.verdict == "inconclusive"]
        first = (unclear or peers)[0]
        said, words = (
            (_UNSETTLED, "peak memory") if unclear else (_SAME, f"within {format_tolerance(_TOLERANCE)}")
        )
        who, link = Who(each.variant for each in unclear or peers), Span(words, _ratio(first))
        yield found("memory", Place.EXCEPTION, said, Change(first, link.link), who=who, link=link)
    survivors = [each for each in _footprints(analysis) if each.variant not in _killed(analysis.study)]
    if is_the_point and survivors:
        peaks = [{"mib": _mib(e), "who": Who([e.variant])} for e in sorted(survivors, key=lambda e: e.rss)]
        said = _RANGE if len(peaks) > _MOST_NAMED + 1 else _PEAKS
        place = Place.DETAIL if moved or _killed(analysis.study) else Place.BACKGROUND
        yield found("memory", place, said, peaks=peaks, least=peaks[:1], most=peaks[-1:])


def _differences(analysis: Analysis, moved: list[Footprint]) -> Iterator[Finding]:
    """Variants that go the same way from one base share a sentence."""
    dramatic, quiet = size(moved[0]) > _DRAMATIC, is_quiet(analysis)
    leads = (dramatic or quiet) if _is_the_point(analysis) else (dramatic and quiet)
    bounds = {each[:2]: each.worst_loss for each in analysis.comparisons}
    for number, same in enumerate(grouped(moved, lambda each: (each.base, (each.ratio or 1) > 1)).values()):
        changes = on_one_scale([Change(each, _ratio(each), _WORDS) for each in same])[:_MOST_NAMED]
        who, is_loss = Who(each.result.variant for each in changes), (same[0].ratio or 1) > 1
        is_free = all(rules_out_loss(bounds[name, same[0].base or ""], analysis.tolerance) for name in who)
        wordings = _SEVERAL if who[1:] else _ONE
        if is_loss or not is_free or analysis.better == "lower":
            wordings = Wordings(wordings.short)
        place = Place.LEAD if leads and not number else Place.SIDE_EFFECT if is_loss else Place.DETAIL
        facts = {"who": who, "sizes": unlike(changes), "metric": wording(analysis.metric).noun}
        yield found("memory", place, wordings, changes[0], losses=changes if is_loss else (), facts=facts)


def _kills(analysis: Analysis) -> Iterator[Finding]:
    study = analysis.study

    def fate(variant: str) -> tuple[tuple[str, ...], int, bool]:
        """Its tests, the number of its rounds, and whether it has no result at all."""
        failures = [each for each in study.info.failures if (each.variant, each.kind) == (variant, "memory")]
        nothing = bool(np.isnan(study.grid.typical[study.grid.variant_index[variant]]).all())
        rounds = distinct(each.round for each in failures)
        return distinct(each.test for each in failures), len(rounds), nothing

    for (tests, rounds, nothing), variants in grouped(_killed(study), fate).items():
        facts = {
            "who": Who(variants),
            "tests": tests,
            "rounds": rounds,
            "planned": plural(study.info.rounds, "round"),
        }
        said, why = _KILLED_FOR_GOOD if nothing else _KILLED, Span("for lack of memory", MISSING)
        yield found("memory", Place.ANSWER, said, facts=facts, why=why)


def _ratio(footprint: Footprint) -> FigureLink:
    return FigureLink(("memory ratio", footprint.variant))


def _mib(footprint: Footprint) -> Span:
    return Span(f"{format_value(footprint.rss)} MiB", FigureLink(("memory", footprint.variant)))


def write(page: Page) -> Iterator[str]:
    footprints = _footprints(page.analysis)
    if not (footprints and (_moved(page.analysis) or _is_the_point(page.analysis))):
        return
    yield from _over_time(page)
    yield _table(page, footprints)
    yield md.aside(
        "A peak is the highest of a round’s tests: the geometric mean over rounds, with their range under it."
        f" For RSS, ▲ is less and ▼ is more, and no mark is within {format_tolerance(_TOLERANCE)}."
        " VSZ is address space, which may never be touched."
        + (" A peak that got a variant killed is not shown." if _killed(page.analysis.study) else "")
    )


def _table(page: Page, footprints: list[Footprint]) -> str:
    speeds = {each.variant: each.overall for each in page.analysis.comparisons if not each.rank}
    bases, label = distinct(each.base for each in speeds.values()), page.metric_label
    base = bases[0] if len(bases) == 1 else "base"
    columns: dict[str, dict[str, str]] = {
        "Peak RSS (MiB)": {f.variant: md.cited(with_range(*f[1:4]), _mib(f).link) for f in footprints},
        f"RSS ÷ {base}": {f.variant: ShownRatio.of(f, _ratio(f)).markdown for f in footprints if f.ratio},
        "RSS ÷ cache": {
            f.variant: md.stacked(format_ratio(f.rss / f.cache), f"{format_value(f.cache)} MiB")
            for f in footprints
            if f.cache
        },
        f"{label[:1].upper()}{label[1:]} ÷ {base}": {n: ShownRatio.of(g).markdown for n, g in speeds.items()},
        "Peak VSZ (MiB)": {f.variant: format_value(f.vsz) for f in footprints if f.vsz},
    }
    return variants_table([each.variant for each in footprints], columns)


def _over_time(page: Page) -> Iterator[str]:
    """Of the tests and rounds with a line for the most variants, the one with the highest RSS."""
    samples = (s for s in page.run.timeline if s.metric == "rss_mib" and s.variant in page.analysis.variants)
    lines = [own for own in grouped(samples, lambda s: s[:4]).values() if len(own) >= _FEWEST_SAMPLES]
    lines.sort(key=lambda own: -max(sample.value for sample in own))
    if drawn := max(grouped(lines, lambda own: own[0][1:4]).values(), key=len, default=None):
        panel, extremes = timeline_panel(page, "rss_mib", *drawn[0][0][1:4]), (drawn[0][0], drawn[-1][0])
        variants = page.notable_first(sample.variant for sample in extremes)
        caption = "RSS (MiB) over time, in one test and round."
        yield page.line_chart("memory chart", caption, [panel], variants, "MiB", "time")


def _glance(analysis: Analysis) -> Glance | None:
    tiles = [
        Tile(each.variant, each.base, each.ratio, signed(each), each.verdict, f"{format_value(each.rss)} MiB")
        for each in _footprints(analysis)
        if each.ratio and each.base
    ]
    return Glance("Peak RSS", tiles) if tiles else None


def ratios(analysis: Analysis) -> Iterator[Ratio]:
    return (Ratio("memory", each, {"metric": PEAK_RSS}) for each in _footprints(analysis) if each.ratio)


TOPICS = [Topic(120, "memory", "Memory", write, find, ratios, _glance)]
