"""Tables of measured values, as opposed to ratios."""

from benchreport.report import markdown as md
from benchreport.report.matrix import NO_VALUE, header_styles
from benchreport.report.page import Page, Values
from benchreport.report.sentences.numbers import format_value


def show(value: float | None) -> str:
    return NO_VALUE if value is None else format_value(value)


def values_table(page: Page, values: Values) -> str:
    """A row for each test that has a value, and a column for each variant."""
    variants = page.analysis.variants
    planned = [(test.name, test.threads) for test in page.analysis.tests]
    measured = dict.fromkeys(key[1:] for key in values)
    tests = dict.fromkeys([*(test for test in planned if test in measured), *measured])
    rows = [
        [md.escape(page.at(*test)), *(show(values.get((variant, *test))) for variant in variants)]
        for test in tests
    ]
    return md.table(["Test", *map(md.escape, variants)], rows, styles=header_styles(variants))
