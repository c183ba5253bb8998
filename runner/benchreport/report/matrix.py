"""Ratios in rows and columns, and the tables that show them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from benchreport.analysis.model import Judged, Summary
from benchreport.report import markdown as md
from benchreport.report.numbers import SYMBOLS, Mark, format_interval, format_ratio, format_value, mark_of

PAST_PEAK = "†"
NO_VALUE = "n/a"
STATISTICS = ("Geomean", "Mean", "Median", "Min", "Max", "Std dev", "Tests")
# With more columns than this, intervals wait behind a switch and long headers stand upright.
_ROOMY_COLUMNS = 6


class ShownRatio(NamedTuple):
    ratio: float | None
    low: float | None = None
    high: float | None = None
    verdict: Mark = "unavailable"
    past_peak: bool = False
    # By which the tl;dr may cite it.
    link: object = None

    @classmethod
    def of(cls, judged: Judged, link: object = None) -> "ShownRatio":
        past_peak = getattr(judged, "past_peak", False)
        return cls(judged.ratio, judged.low, judged.high, mark_of(judged), past_peak, link)

    @property
    def interval(self) -> str:
        return "" if self.low is None or self.high is None else format_interval(self.low, self.high)

    @property
    def text(self) -> str:
        """For a tooltip."""
        return format_ratio(self.ratio or 0) + (f" ({self.interval})" if self.interval else "")

    @property
    def markdown(self) -> str:
        """Such as 0.77 ▼ † *0.75–0.79*."""
        if self.ratio is None:
            return NO_VALUE
        value, symbols = format_ratio(self.ratio), [SYMBOLS[self.verdict], PAST_PEAK * self.past_peak]
        text = md.stacked(" ".join(filter(None, [value, *symbols])), self.interval)
        figure = md.Figure(
            text, value=value, detail=self.interval, verdict=self.verdict, pastPeak=self.past_peak
        )
        return md.cited(figure, self.link)


@dataclass(frozen=True)
class Matrix:
    """Titles and labels are plain text."""

    row_title: str
    rows: Sequence[str]
    column_title: str
    columns: Sequence[str]
    estimates: Sequence[Sequence[ShownRatio]]

    def known(self) -> Iterator[tuple[int, int, float, ShownRatio]]:
        """Row, column, ratio and estimate, wherever there is a ratio."""
        for row, estimates in enumerate(self.estimates):
            for column, estimate in enumerate(estimates):
                if estimate.ratio is not None:
                    yield row, column, estimate.ratio, estimate

    def transposed(self) -> "Matrix":
        flipped = list(zip(*self.estimates, strict=True))
        return Matrix(self.column_title, self.columns, self.row_title, self.rows, flipped)


def header_styles(columns: Sequence[str]) -> list[str]:
    return ["upright"] if len(columns) > _ROOMY_COLUMNS and max(map(len, columns)) > 7 else []


def ratio_table(
    matrix: Matrix,
    anchor: str,
    *,
    first_column: Sequence[str] = (),
    first_row: Sequence[str] = (),
    remarks: Sequence[str] = (),
) -> str:
    """The base's own values go in `first_column` or `first_row`, its label first."""
    lines = [[matrix.row_title, *matrix.columns], *([list(first_row)] if first_row else [])]
    for label, estimates, remark in zip_longest(matrix.rows, matrix.estimates, remarks):
        lines.append([md.stacked(label, remark or ""), *(estimate.markdown for estimate in estimates)])
    for line, text in zip(lines, first_column, strict=False):
        line.insert(1, text)
    styles = ["ratios", *header_styles(matrix.columns)]
    if len(matrix.columns) > _ROOMY_COLUMNS and any(estimate.low for *_, estimate in matrix.known()):
        styles.append("terse")
    return md.table(lines[0], lines[1:], styles=styles, anchor=anchor)


def parted_table(
    headers: Sequence[str], parts: Mapping[str, Sequence[Sequence[str]]], *, text_columns: int = 1
) -> str:
    """Rows under titles. The theme makes a row that starts in bold a heading."""
    rows: list[Sequence[str]] = []
    for title, lines in parts.items():
        if title.strip() and lines:
            rows.append([md.Figure(f"**{md.escape(title.strip())}**"), *[""] * (len(headers) - 1)])
        rows += lines
    return md.table(headers, rows, text_columns=text_columns, styles=["ratios"]) if rows else ""


def variants_table(variants: Sequence[str], columns: Mapping[str, Mapping[str, str]]) -> str:
    """Each column has its cells by variant, and is left out if it has none."""
    filled = {title: cells for title, cells in columns.items() if cells}
    rows = [[variant, *(cells.get(variant, "–") for cells in filled.values())] for variant in variants]
    return md.table(["Variant", *filled], rows, styles=["ratios"]) if filled else ""


def statistics_cells(summary: Summary | None, shown: ShownRatio) -> list[str]:
    """One for each of STATISTICS."""
    if summary is None:
        return [NO_VALUE] * len(STATISTICS)
    spread = map(format_ratio, (summary.mean, summary.median, summary.min, summary.max))
    deviation = "–" if summary.stddev is None else f"{summary.stddev:.3f}"
    return [shown.markdown, *spread, deviation, str(summary.size)]


def show(value: float | None) -> str:
    return NO_VALUE if value is None else format_value(value)


def with_range(typical: float, lowest: float, highest: float) -> str:
    low, high = format_value(lowest), format_value(highest)
    return md.stacked(format_value(typical), "" if low == high else f"{low}–{high}")
