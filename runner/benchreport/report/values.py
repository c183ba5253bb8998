"""Tables of measured values, as opposed to ratios."""

from collections.abc import Sequence
from statistics import fmean, geometric_mean

from benchreport.report import markdown as md
from benchreport.report.matrix import NO_VALUE, header_styles
from benchreport.report.page import Page
from benchreport.report.sentences.numbers import format_value


def show(value: float | None) -> str:
    return NO_VALUE if value is None else format_value(value)


def with_range(typical: float, lowest: float, highest: float) -> str:
    low, high = format_value(lowest), format_value(highest)
    return format_value(typical) + ("" if low == high else f" *{low}–{high}*")


def values_table(page: Page, metric: str) -> str:
    """A row for each test that has a value, and a column for each variant."""
    variants, values = page.analysis.variants, page.repetitions[metric]
    planned = [(test.name, test.threads) for test in page.analysis.tests]
    measured = dict.fromkeys(key[1:] for key in values)
    tests = dict.fromkeys([*(test for test in planned if test in measured), *measured])

    def cell(variant: str, test: str, threads: int | None) -> str:
        if not (rounds := values.get((variant, test, threads))):
            return NO_VALUE
        compared = page.analysis.values if metric == page.analysis.metric else {}
        return with_range(compared.get((variant, test, threads), _mean(rounds)), min(rounds), max(rounds))

    rows = [[md.escape(page.at(*test)), *(cell(variant, *test) for variant in variants)] for test in tests]
    return md.table(["Test", *map(md.escape, variants)], rows, styles=["ratios", *header_styles(variants)])


def _mean(values: Sequence[float]) -> float:
    """Geometric, as for the compared metric, wherever there is one."""
    return geometric_mean(values) if min(values) > 0 else fmean(values)
