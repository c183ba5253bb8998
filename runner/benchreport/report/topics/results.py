"""A chart and a table of ratios for each group of tests and thread count, and the measured values."""

from collections.abc import Iterator, Sequence
from statistics import fmean, geometric_mean
from typing import NamedTuple

from benchreport.analysis.model import Comparison, TestKey
from benchreport.analysis.order import by_base
from benchreport.report import markdown as md
from benchreport.report.matrix import (
    NO_VALUE,
    Matrix,
    ShownRatio,
    header_styles,
    ratio_table,
    show,
    with_range,
)
from benchreport.report.page import Page, Panel
from benchreport.report.sentences import CellLink, FigureLink, closed
from benchreport.report.tally import tally_of, tally_table
from benchreport.report.topic import Topic
from benchreport.report.topics.efficiency import find_efficiency
from benchreport.report.topics.latency import find_overloads
from benchreport.results.grouping import grouped
from benchreport.results.metrics import (
    BACKGROUND,
    BEHIND,
    CLIENT_CPU,
    MEASURED,
    ROUND_TRIP,
    TURN_NOISE,
    is_latency,
)

# A group with no more rows than this keeps all its thread counts in one table.
_FEW_ROWS = 12
# These have a section or a warning of their own.
_SHOWN_ELSEWHERE = {"peak_rss_mib", "peak_vsz_mib", "disk_mib", "steal_pct", "foreign_cpu_pct", TURN_NOISE}
_SHOWN_ELSEWHERE |= {BACKGROUND, MEASURED, BEHIND, CLIENT_CPU, ROUND_TRIP}


class _Block(NamedTuple):
    title: str
    anchor_words: tuple[object, ...]
    rows: dict[int, str]  # labels, by index into Analysis.tests


def write(page: Page) -> Iterator[str]:
    analysis = page.analysis
    if not analysis.values:
        return
    panels = [panel for panel in page.panels if panel.rank == 0]
    if any(cell.ratio for cell in analysis.cells):
        yield page.explanation
        yield md.aside(page.key)
        yield from _tallies(page, by_base(analysis)[0])
        yield from _panels(page, panels, folded=False)
        if analysis.absolute and not page.large:
            title = "Every variant’s own values" + (
                ", and their range over rounds" if analysis.rounds > 1 else ""
            )
            yield md.fold(md.escape(page.with_unit(title)), values_table(page, analysis.metric))
    elif analysis.absolute:
        problem = "There is nothing to compare with" if not panels else "No ratio could be taken"
        values = md.escape(page.with_unit(f"measured {page.metric_label}"))
        yield f"{problem}, so this is the {values}. {analysis.better.capitalize()} is better."
        yield values_table(page, analysis.metric)


def write_second_base(page: Page) -> Iterator[str]:
    panels = [
        panel for panel in page.panels if panel.rank and any(c.overall.cells for c in panel.comparisons)
    ]
    if panels:
        yield f"The same results, divided by those of {md.names(panel.base for panel in panels)}."
        yield from _tallies(page, by_base(page.analysis)[1])
        yield from _panels(page, panels, folded=True)


def _tallies(page: Page, comparisons: Sequence[Comparison]) -> Iterator[str]:
    tallies = [tally_of(page.analysis, each) for each in comparisons]
    if sum(tally.total for tally in tallies) > 1:
        table = tally_table(page.analysis, tallies)
        yield table if len(tallies) <= _FEW_ROWS else md.fold("How many results have each verdict", table)


def _panels(page: Page, panels: Sequence[Panel], folded: bool) -> Iterator[str]:
    blocks = list(_blocks(page))
    for panel in panels:
        several = len(panels) > 1
        if several:
            yield md.heading(3, md.escape(panel.title), page.anchor("against", panel.base))
        for block in blocks:
            words = (*block.anchor_words, *(("against", panel.base) if several or panel.rank else ()))
            anchor = page.anchor(*words)
            chart, table = _show(page, panel, block, anchor)
            if folded:
                yield md.fold(md.escape(block.title), chart, table)
                continue
            if len(blocks) > 1:
                yield md.heading(4 if several else 3, md.escape(block.title), anchor)
            yield chart
            yield md.fold("The table", table) if page.large and chart else table


def _blocks(page: Page) -> Iterator[_Block]:
    tests = page.analysis.tests
    # Each slice has its own charts, so few tests are not divided again by group.
    if sum(not panel.rank for panel in page.panels) > 1 and len(tests) <= _FEW_ROWS:
        yield _Block("All tests", ("tests",), {index: page.label(test) for index, test in enumerate(tests)})
        return
    for group, members in grouped(enumerate(tests), lambda each: each[1].group).items():
        title, word = page.group_title(group), group or "tests"
        by_threads = grouped(members, lambda each: each[1].threads)
        if len(members) <= _FEW_ROWS or len(members) == len(by_threads):
            in_order = [
                each for same in grouped(members, lambda each: each[1].name).values() for each in same
            ]
            yield _Block(title, (word,), {index: page.label(test) for index, test in in_order})
            continue
        for threads in sorted(by_threads, key=lambda threads: threads or 0):
            rows = {index: test.name for index, test in by_threads[threads]}
            yield _Block(page.at(title, threads), (page.at(word, threads),), rows)


def _show(page: Page, panel: Panel, block: _Block, anchor: str) -> tuple[str, str]:
    cells = page.analysis.cells
    tests = [page.analysis.tests[index] for index in block.rows]
    indexes = [[comparison.cells[index] for comparison in panel.comparisons] for index in block.rows]
    matrix = Matrix(
        "Test",
        list(block.rows.values()),
        "Variant",
        [comparison.variant for comparison in panel.comparisons],
        [[ShownRatio.of(cells[i], cells[i].past_peak, CellLink(i)) for i in row] for row in indexes],
    )
    table_anchor = page.anchor(anchor, "table")
    own, remarks = _base_values(page, panel.base, tests), [page.introduce(test.name) for test in tests]
    if len(matrix.rows) <= 3 and len(matrix.columns) > 5:
        lines = [
            md.escape(f"{test.name}: {closed(said)}")
            for test, said in zip(tests, remarks, strict=True)
            if said
        ]
        matrix = matrix.transposed()
        table = md.join(
            [ratio_table(matrix, table_anchor, first_row=own), md.aside(" ".join(lines)) if lines else ""]
        )
    else:
        table = ratio_table(matrix, table_anchor, first_column=own, remarks=remarks)
    if not any(matrix.known()):
        return "", table
    subject = f"{block.title}: {page.metric_label} relative to {panel.base}"
    return page.ratio_chart(matrix, anchor, subject), table


def _base_values(page: Page, base: str, tests: Sequence[TestKey]) -> list[str]:
    analysis = page.analysis
    if not analysis.absolute:
        return []
    label = md.escape(page.with_unit(base))
    return [label, *(show(analysis.values.get((base, test.name, test.threads))) for test in tests)]


def write_other_metrics(page: Page) -> Iterator[str]:
    """Those that no other section shows: latency, and whatever a runner or an import adds."""
    analysis = page.analysis
    if page.large or not analysis.absolute:
        return
    shown = {analysis.metric, *_SHOWN_ELSEWHERE, *(cost.metric for cost in find_efficiency(analysis))}
    impossible, folds = analysis.study.grid.impossible, []
    for metric, definition in page.info.metrics.items():
        if metric not in shown | impossible and any(map(any, page.repetitions[metric].values())):
            unit = f" ({definition.unit})" if definition.unit else ""
            folds.append(md.fold(md.escape(metric + unit), values_table(page, metric)))
    if folds:
        yield md.aside(
            "Geometric means over rounds, or plain means where a round gave 0, and their ranges."
            " `benchreport compare --metric` gives verdicts."
            + "".join(
                f" {md.escape(name)} is left out, since it contradicts the run’s other figures."
                for name in sorted(impossible)
            )
        )
        yield from folds


def values_table(page: Page, metric: str) -> str:
    """A row for each test that has a value, and a column for each variant."""
    variants, values = page.analysis.variants, page.repetitions[metric]
    planned = [(test.name, test.threads) for test in page.analysis.tests]
    measured = dict.fromkeys(key[1:] for key in values)
    tests = dict.fromkeys([*(test for test in planned if test in measured), *measured])

    overloads = find_overloads(page.analysis) if is_latency(metric) else []
    behind = {(each.variant, each.test.name, each.test.threads) for each in overloads}

    def cell(variant: str, test: str, threads: int | None) -> str:
        if not (rounds := values.get((variant, test, threads))) or (variant, test, threads) in behind:
            return NO_VALUE
        compared = page.analysis.values if metric == page.analysis.metric else {}
        shown = with_range(compared.get((variant, test, threads), _mean(rounds)), min(rounds), max(rounds))
        return md.cited(shown, FigureLink((metric, variant, test, threads))) if len(variants) == 1 else shown

    rows = [[md.escape(page.at(*test)), *(cell(variant, *test) for variant in variants)] for test in tests]
    return md.table(["Test", *map(md.escape, variants)], rows, styles=["ratios", *header_styles(variants)])


def _mean(values: Sequence[float]) -> float:
    """Geometric, as for the compared metric, wherever there is one."""
    return geometric_mean(values) if min(values) > 0 else fmean(values)


TOPICS = [
    Topic(10, "results", "Results", write),
    Topic(20, "second-base", "Second base", write_second_base),
    Topic(140, "other-metrics", "Other measurements", write_other_metrics),
]
