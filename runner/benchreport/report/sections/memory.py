"""Peak memory beside speed, and RSS over time."""

from collections.abc import Iterator

from benchreport.analysis.memory import MEMORY_TOLERANCE
from benchreport.analysis.model import Footprint
from benchreport.report import markdown as md
from benchreport.report.charts.lines import LineChart
from benchreport.report.matrix import NO_VALUE, Estimate
from benchreport.report.page import Page
from benchreport.report.sentences.numbers import format_percent, format_ratio, format_value
from benchreport.report.timeline import timeline_panel
from benchreport.report.values import with_range
from benchreport.results.grouping import grouped

_FEWEST_SAMPLES = 3


def write(page: Page) -> Iterator[str]:
    footprints = page.analysis.footprints
    yield from _over_time(page)
    if not footprints:
        return
    yield _table(page, footprints)
    key = "A peak is the highest of a round’s tests: the mean over rounds, with their range under it."
    if any(each.low for each in footprints):
        key += f" For RSS, ▲ is less and ▼ is more, and no mark is within {format_percent(MEMORY_TOLERANCE)}."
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
        "Peak RSS (MiB)": {f.variant: with_range(f.rss, f.lowest, f.highest) for f in footprints},
        f"RSS ÷ {base}": {f.variant: Estimate.of(f.ratio, f).markdown for f in footprints if f.ratio},
        "RSS ÷ cache": {
            f.variant: f"{format_ratio(f.rss / f.cache)} *{format_value(f.cache)} MiB*"
            for f in footprints
            if f.cache
        },
        f"{md.escape(label[:1].upper() + label[1:])} ÷ {base}": {
            name: Estimate.of(overall.ratio, overall).markdown for name, overall in speeds.items()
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
    chart = LineChart([(title, points)], variants, "MiB", over_time=True)
    caption = "RSS (MiB) over time, in the test and round where it was highest."
    yield page.chart(page.anchor("memory chart"), chart, caption)
