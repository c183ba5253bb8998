"""A row a test and a column a variant, shaded by ratio."""

from dataclasses import dataclass

import altair as alt

from benchreport.report.charts.drawing import Drawn, Layout, brief, layered
from benchreport.report.charts.labels import text_width
from benchreport.report.charts.rows import FADED, Rows, mark_fields, pixels, tips
from benchreport.report.markdown import one_line
from benchreport.report.matrix import PAST_PEAK, Matrix, ShownRatio
from benchreport.report.numbers import SYMBOLS, format_ratio
from benchreport.results.model import Better

_STEPS = (0.5, 0.75, 0.9, 0.97, 1.03, 1.1, 1.33, 2)
# Translucent, so that one scale serves the light page and the dark one.
_SHADES = (
    *(f"rgba(226,112,8,{alpha})" for alpha in (0.75, 0.55, 0.35, 0.17)),
    "rgba(133,133,133,0.08)",
    *(f"rgba(47,127,209,{alpha})" for alpha in (0.17, 0.36, 0.58, 0.8)),
)
_SWATCH = 34


@dataclass(frozen=True)
class HeatMap:
    matrix: Matrix
    better: Better

    key = "Blue is better and orange is worse. Colour shows a ratio’s size, not its certainty."

    def __call__(self, layout: Layout) -> Drawn:
        count, height = len(self.matrix.columns), 14 if layout.narrow else 20
        rows = Rows(self.matrix.rows, height, 1, layout)
        step = max(13, min(84, rows.width // count))
        cells = [
            mark_fields(self.matrix, row, column)
            | {
                "x": column * step,
                "y": rows.middles[row],
                "ratio": brief(ratio),
                "text": _cell_text(ratio, estimate, step),
            }
            for row, column, ratio, estimate in self.matrix.known()
        ]
        names = [one_line(name) for name in self.matrix.columns]
        upright = max(map(text_width, names)) > step - 4
        # Vega's own legend spaces the steps by value, which leaves no room for the ones near 1.
        swatches = [
            {"x": index * _SWATCH, "ratio": start, "text": f"{start:g}" if index else ""}
            for index, start in enumerate((0, *_STEPS))
        ]
        shades = _SHADES if self.better == "higher" else _SHADES[::-1]
        fill = alt.Fill(
            "ratio:Q", scale=alt.Scale(type="threshold", domain=_STEPS, range=shades), legend=None
        )
        across = alt.X("x:Q", scale=None)
        marks = alt.Chart(alt.NamedData("ratios")).encode(x=across, y=pixels("y"), tooltip=tips(self.matrix))
        legend = alt.Chart(alt.NamedData("legend")).encode(x=across)
        chart = layered(
            rows.labels(),
            alt.Chart(alt.NamedData("columns"))
            .mark_text(
                angle=270 if upright else 0, align="left" if upright else "center", xOffset=step / 2 - 1
            )
            .encode(x=across, y=alt.YValue(-4 if upright else -10), text=alt.Text("label:N")),
            marks.mark_rect(
                width=step - 2, height=height, align="left", baseline="middle", fillOpacity=FADED
            ).encode(fill=fill),
            marks.transform_filter("datum.text")
            .mark_text(xOffset=step / 2 - 1, fontSize=11 if step > 30 else 10)
            .encode(text=alt.Text("text:N")),
            legend.mark_rect(width=_SWATCH, height=10, align="left").encode(
                y=alt.YValue(rows.height + 16), fill=fill
            ),
            legend.mark_text(fontSize=11).encode(y=alt.YValue(rows.height + 30), text=alt.Text("text:N")),
            width=step * count,
            height=rows.height,
        )
        columns = [{"label": name, "x": column * step} for column, name in enumerate(names)]
        return Drawn(chart, {"ratios": cells, "rows": rows.data, "columns": columns, "legend": swatches})


def _cell_text(ratio: float, estimate: ShownRatio, width: int) -> str:
    """As much as fits: the ratio and its symbol, or one of them."""
    number = format_ratio(ratio)
    if text_width(f"{number} ▼") + 2 <= width:
        return f"{number} {_symbol(estimate)}".strip()
    if estimate.verdict == "single-run" and not estimate.past_peak and text_width(number) <= width + 1:
        return number
    return _symbol(estimate)


def _symbol(estimate: ShownRatio) -> str:
    return PAST_PEAK if estimate.past_peak else SYMBOLS[estimate.verdict]
