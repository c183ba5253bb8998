"""A row a test and a mark a variant, with whiskers for intervals, on a log axis with a rule at 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt

from benchreport.report.charts.drawing import (
    INK,
    TAP_TARGET,
    Drawn,
    Layout,
    brief,
    layered,
    ratio_domain,
    ratio_ticks,
    series_of,
)
from benchreport.report.charts.rows import FADED, Rows, mark_fields, pixels, tips
from benchreport.report.matrix import Matrix
from benchreport.report.numbers import format_tolerance
from benchreport.results.model import Better

_LANE = 12


@dataclass(frozen=True)
class DotPlot:
    matrix: Matrix
    better: Better
    tolerance: float
    slots: Sequence[int]  # each column's place among the colours and shapes

    @property
    def key(self) -> str:
        """How to read it, for the caption."""
        key = f"{'Right' if self.better == 'higher' else 'Left'} of the line is better"
        key += f", the band is ±{format_tolerance(self.tolerance)}, and the scale is logarithmic."
        start, end = self._domain()
        if any((each.low or 1) < start or (each.high or 1) > end for *_, each in self.matrix.known()):
            return f"{key} A whisker that reaches the edge goes on past it."
        return key

    def __call__(self, layout: Layout) -> Drawn:
        count = len(self.matrix.columns)
        rows = Rows(self.matrix.rows, count * _LANE, 4 if layout.narrow else 7, layout)
        start, end = self._domain()
        dots = [
            mark_fields(self.matrix, row, column)
            | {
                "series": column,
                "y": rows.middles[row] + (column - (count - 1) / 2) * _LANE,
                "ratio": brief(ratio),
                "from": brief(max(ratio if estimate.low is None else estimate.low, start)),
                "to": brief(min(estimate.high or ratio, end)),
            }
            for row, column, ratio, estimate in self.matrix.known()
        ]
        band = {"ratio": 1, "from": max(1 - self.tolerance, start), "to": min(1 + self.tolerance, end)}
        axis = alt.Axis(
            values=ratio_ticks(start, end, 6 if layout.narrow else 10),
            format=".2f" if start > 0.1 and end / start < 3 else "~r",
            labelPadding=5,
            grid=not layout.narrow,
            title=None,
        )
        across = alt.X("from:Q", scale=alt.Scale(type="log", domain=[start, end], nice=False), axis=axis)
        series = series_of(self.matrix.columns, layout, self.slots)
        marks = alt.Chart(alt.NamedData("ratios")).encode(
            y=pixels("y"), color=series.colour, tooltip=tips(self.matrix)
        )
        parity = alt.Chart(alt.NamedData("parity"))
        chart = layered(
            parity.mark_rect(color=INK, opacity=0.07).encode(x=across, x2=alt.X2("to:Q")),
            rows.dividers(),
            parity.mark_rule(color=INK, opacity=0.35 if layout.narrow else 0.7).encode(x=alt.X("ratio:Q")),
            rows.labels(),
            marks.mark_point(filled=True, size=75, opacity=1, fillOpacity=FADED, **TAP_TARGET).encode(
                x=alt.X("ratio:Q"), shape=series.shape
            ),
            marks.transform_filter("datum.from < datum.to")
            .mark_rule(strokeWidth=1.5, strokeOpacity=FADED)
            .encode(x=alt.X("from:Q"), x2=alt.X2("to:Q")),
            width=rows.width,
            height=rows.height,
        ).add_params(series.names)
        return Drawn(chart, {"ratios": dots, "rows": rows.data, "parity": [band]})

    def _domain(self) -> tuple[float, float]:
        return ratio_domain([each for *_, each in self.matrix.known()], reach=1.6, margin=0.03)
