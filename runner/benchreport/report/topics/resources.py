"""Size on disk, loading, and post-write work."""

from collections.abc import Iterator
from statistics import median

from benchreport.report import markdown as md
from benchreport.report.matrix import variants_table
from benchreport.report.numbers import format_ratio, format_value
from benchreport.report.page import Page
from benchreport.report.topic import Topic
from benchreport.results.grouping import grouped
from benchreport.results.model import Settling


def write_sizes(page: Page) -> Iterator[str]:
    loads = {variant.name: variant.load for variant in page.info.variants if variant.load}
    sizes = grouped((row for row in page.run.measurements if row.metric == "disk_mib"), lambda r: r.variant)
    columns = {
        "Loaded size (MiB)": {name: load.disk_mib for name, load in loads.items() if load.disk_mib},
        "Peak size (MiB)": {name: max(row.value for row in rows) for name, rows in sizes.items()},
        "Load (rows/s)": {
            name: load.rows / load.seconds for name, load in loads.items() if load.seconds and load.rows
        },
    }
    base_of = {each.variant: each.base for each in page.analysis.comparisons if not each.rank}

    def cell(values: dict[str, float], name: str) -> str:
        base = values.get(base_of.get(name, ""))
        return md.stacked(format_value(values[name]), f"{format_ratio(values[name] / base)}×" if base else "")

    shown = {title: {name: cell(values, name) for name in values} for title, values in columns.items()}
    if table := variants_table(page.analysis.variants, shown):
        yield from (md.heading(3, "Disk and loading", page.anchor("resources")), table)
        yield md.aside(
            "Sizes are on disk, and the peak is the highest of any test and round."
            " Under a value is its ratio to the base’s; these have no verdict."
        )


def write_settling(page: Page) -> Iterator[str]:
    if not (settlings := sorted(page.info.settlings, key=lambda each: each.variant)):
        return
    yield md.heading(3, "Post-write work", page.anchor("post-write work"))
    yield "After loading or writing, each server does its pending work before reads are measured."
    if late := sum(not settling.finished for settling in settlings):
        yield f"**In {late} of {len(settlings)} cases it ran out of time**, and may have slowed reads."
    rows = []
    for (variant, when), same in grouped(settlings, lambda each: (each.variant, _when(each))).items():
        state = "; ".join(f"{name}: {value}" for name, value in same[-1].state.items())
        seconds, finished = median(each.seconds for each in same), sum(each.finished for each in same)
        rows.append([variant, when, state, f"{seconds:,.1f}", f"{finished} of {len(same)}"])
    yield md.table(["Variant", "When", "Its last state", "Median seconds", "Finished"], rows, text_columns=3)


def _when(settling: Settling) -> str:
    if settling.round is None:
        return "after loading"
    return f"before {settling.before}" if settling.before else "after writes"


TOPICS = [
    Topic(130, "other-metrics", section=write_sizes),
    Topic(131, "other-metrics", section=write_settling),
]
