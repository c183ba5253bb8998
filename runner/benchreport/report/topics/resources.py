"""Size on disk, loading, and post-write work."""

from collections.abc import Iterator
from statistics import median

from benchreport.report import markdown as md
from benchreport.report.matrix import NO_VALUE
from benchreport.report.numbers import format_ratio, format_value
from benchreport.report.page import Page
from benchreport.report.topic import Topic
from benchreport.results.grouping import grouped
from benchreport.results.model import Settling

_MOST_STATES = 60


def write(page: Page) -> Iterator[str]:
    yield from _sizes(page)
    yield from _settling(page)


def _sizes(page: Page) -> Iterator[str]:
    variants = page.info.variants
    loads = {variant.name: variant.load for variant in variants if variant.load}
    columns = {
        "Loaded size (MiB)": {name: load.disk_mib for name, load in loads.items() if load.disk_mib},
        "Peak size (MiB)": _highest(page, "disk_mib"),
        "Load (rows/s)": {name: load.rows / load.seconds for name, load in loads.items() if load.seconds},
    }
    columns = {title: values for title, values in columns.items() if values}
    if not columns:
        return
    base_of = {each.variant: each.base for each in page.analysis.comparisons if each.rank == 0}

    def cell(values: dict[str, float], name: str) -> str:
        if name not in values:
            return NO_VALUE
        base = values.get(base_of.get(name, ""))
        return format_value(values[name]) + (f" *{format_ratio(values[name] / base)}×*" if base else "")

    rows = [[md.escape(v.name), *(cell(values, v.name) for values in columns.values())] for v in variants]
    yield md.table(["Variant", *columns], rows, styles=["ratios"])
    yield md.aside(
        "Sizes are on disk, and the peak is the highest of any test and round."
        + (" Under a value is its ratio to the base’s; these have no verdict." if base_of else "")
    )


def _highest(page: Page, metric: str) -> dict[str, float]:
    rows = grouped((row for row in page.run.measurements if row.metric == metric), lambda row: row.variant)
    return {variant: max(row.value for row in members) for variant, members in rows.items()}


def _settling(page: Page) -> Iterator[str]:
    settlings = page.info.settlings
    if not settlings:
        return
    yield md.heading(3, "Post-write work", page.anchor("post-write work"))
    unfinished = sum(not settling.finished for settling in settlings)
    yield "After loading or writing, each server does its pending work before reads are measured. " + (
        f"**In {unfinished} of {len(settlings)} cases it ran out of time**,"
        " so later reads may have competed with it."
        if unfinished
        else "It finished every time."
    )
    places = {name: index for index, name in enumerate(page.analysis.variants)}
    settlings = sorted(settlings, key=lambda settling: places.get(settling.variant, 0))
    steps = grouped(settlings, lambda settling: (settling.variant, _when(settling)))
    rows = [
        [
            md.escape(variant),
            md.escape(when),
            f"{median(step.seconds for step in members):,.1f}",
            f"{sum(step.finished for step in members)} of {len(members)}",
        ]
        for (variant, when), members in steps.items()
    ]
    yield md.fold(
        "How long it took", md.table(["Variant", "When", "Median seconds", "Finished"], rows, text_columns=2)
    )
    stated = [settling for settling in settlings if settling.state]
    title = "The state that it reached"
    if len(stated) > _MOST_STATES:
        stated = [members[-1] for members in steps.values() if members[-1].state]
        title += ", in the last round"
    states = [
        [
            md.escape(step.variant),
            md.escape(_when(step) + (f", round {step.round}" if step.round else "")),
            md.escape("; ".join(f"{name}: {value}" for name, value in step.state.items())),
        ]
        for members in grouped(stated, lambda step: step.variant).values()
        for step in members
    ]
    if states:
        yield md.fold(title, md.table(["Variant", "When", "State"], states, text_columns=None))


def _when(settling: Settling) -> str:
    if settling.round is None:
        return "after loading"
    return f"before {settling.before}" if settling.before else "after writes"


TOPICS = [Topic(130, "resources", "Disk and loading", write)]
