"""A row a test and a mark a variant, with whiskers for intervals, on a log axis with a rule at 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt

from benchreport.report.charts import COLOURS, SHAPES
from benchreport.report.charts.drawing import INK, TAP_TARGET, Drawn, Layout, brief, layered, series_legend
from benchreport.report.charts.rows import FADED, Rows, mark_fields, pixels, tooltip
from benchreport.report.matrix import Matrix
from benchreport.results.model import Better

_LANE = 12
# Two rounds can give an interval of 0.01–100. The axis follows one only this far past the marks.
_REACH = 1.6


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
        key += f", the band is ±{self.tolerance * 100:g}%, and the scale is logarithmic."
        start, end = self._domain()
        if any(not start <= each <= end for each in self._interval_ends()):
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
            values=_ticks(start, end, 6 if layout.narrow else 10),
            format=".2f" if start > 0.1 and end / start < 3 else "~r",
            labelPadding=5,
            grid=not layout.narrow,
            title=None,
        )
        across = alt.X("from:Q", scale=alt.Scale(type="log", domain=[start, end], nice=False), axis=axis)
        legend, series_names = series_legend(self.matrix.columns, layout)
        series = list(range(count))
        colours, shapes = ([styles[slot] for slot in self.slots] for styles in (COLOURS, SHAPES))
        marks = alt.Chart(alt.NamedData("ratios")).encode(
            y=pixels("y"),
            color=alt.Color("series:N", scale=alt.Scale(domain=series, range=colours), legend=legend),
            tooltip=tooltip(self.matrix),
        )
        parity = alt.Chart(alt.NamedData("parity"))
        chart = layered(
            parity.mark_rect(color=INK, opacity=0.07).encode(x=across, x2=alt.X2("to:Q")),
            rows.dividers(),
            parity.mark_rule(color=INK, opacity=0.35 if layout.narrow else 0.7).encode(x=alt.X("ratio:Q")),
            rows.labels(),
            marks.mark_point(filled=True, size=75, opacity=1, fillOpacity=FADED, **TAP_TARGET).encode(
                x=alt.X("ratio:Q"),
                shape=alt.Shape("series:N", scale=alt.Scale(domain=series, range=shapes)),
            ),
            marks.transform_filter("datum.from < datum.to")
            .mark_rule(strokeWidth=1.5, strokeOpacity=FADED)
            .encode(x=alt.X("from:Q"), x2=alt.X2("to:Q")),
            width=rows.width,
            height=rows.height,
        ).add_params(series_names)
        return Drawn(chart, {"ratios": dots, "rows": rows.data, "parity": [band]})

    def _interval_ends(self) -> list[float]:
        return [end for *_, each in self.matrix.known() for end in (each.low, each.high) if end is not None]

    def _domain(self) -> tuple[float, float]:
        ratios = [0.95, 1.05, *(ratio for _, _, ratio, _ in self.matrix.known())]
        ends = [*ratios, *self._interval_ends()]
        start, end = max(min(ends), min(ratios) / _REACH), min(max(ends), max(ratios) * _REACH)
        margin = (end / start) ** 0.03
        return brief(start / margin), brief(end * margin)


def _ticks(start: float, end: float, most: int) -> list[float]:
    """Round ratios, 1 among them, far enough apart on a log axis for their labels."""
    if end / start < 3:
        step = next(step for step in (0.02, 0.05, 0.1, 0.2, 0.25, 0.5) if (end - start) / step <= most)
        candidates = [round(count * step, 2) for count in range(1, round(3 / step) + 1)]
    else:
        digits = (1, 1.5, 2, 3, 5, 7) if end / start < 12 else (1, 2, 5) if end / start < 300 else (1,)
        powers = range(math.floor(math.log10(start)), math.ceil(math.log10(end)))
        candidates = [float(f"{digit}e{power}") for power in powers for digit in digits]
    ticks, gap = [1.0], math.log(end / start) / (most + 3)
    for tick in sorted(candidates, key=lambda tick: abs(math.log(tick))):
        if start <= tick <= end and all(abs(math.log(tick / other)) >= gap for other in ticks):
            ticks.append(tick)
    return sorted(ticks)
