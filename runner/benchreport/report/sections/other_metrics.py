"""Metrics that no other section shows: latency, and whatever a runner or an import adds."""

from collections.abc import Iterator

from benchreport.report import markdown as md
from benchreport.report.page import Page
from benchreport.report.values import values_table

# These have a section or a warning of their own.
_SHOWN_ELSEWHERE = ("peak_rss_mib", "peak_vsz_mib", "disk_mib", "steal_pct", "foreign_cpu_pct")


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    if page.large or not analysis.absolute:
        return
    shown = {analysis.metric, *_SHOWN_ELSEWHERE, *(cost.metric for cost in analysis.efficiency)}
    folds = []
    for metric, definition in page.info.metrics.items():
        if metric not in shown and any(map(any, page.repetitions[metric].values())):
            unit = f" ({definition.unit})" if definition.unit else ""
            folds.append(md.fold(md.escape(metric + unit), values_table(page, metric)))
    if folds:
        yield md.aside("Means and ranges over rounds. `benchreport compare --metric` gives verdicts.")
        yield from folds
