"""A value against threads or time: a small panel a test, a line a variant, every axis from zero."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import altair as alt

from benchreport.report.charts import COLOURS, SHAPES, Points
from benchreport.report.charts.drawing import TAP_TARGET, Drawn, Layout, brief, series_legend
from benchreport.report.charts.labels import wrap
from benchreport.report.markdown import one_line
from benchreport.report.numbers import format_value

_AXIS_WIDTH = 62
_MOST_DOTS = 30


@dataclass(frozen=True)
class LineChart:
    panels: Sequence[tuple[str, Mapping[str, Points]]]  # a title, and each variant's points
    variants: Sequence[str]  # when colours run out, the first ones get them
    unit: str
    over_time: bool = False

    def __call__(self, layout: Layout) -> Drawn:
        columns = 1 if layout.narrow or self.over_time else min(3, len(self.panels))
        width = layout.width // columns - _AXIS_WIDTH - 12
        names = list(self.variants)
        if len(names) > len(COLOURS):
            names[len(COLOURS) - 1 :] = [f"the other {len(names) - len(COLOURS) + 1}"]
        series = list(range(len(names)))
        legend, series_names = series_legend(names, layout)
        lines = alt.Chart().encode(
            x=self._across(),
            y=alt.Y(
                "value:Q",
                scale=alt.Scale(zero=True, nice=4),
                axis=alt.Axis(title=None, tickCount=4, labelPadding=5, minExtent=40),
            ),
            color=alt.Color(
                "series:N", scale=alt.Scale(domain=series, range=COLOURS[: len(names)]), legend=legend
            ),
        )
        chart: alt.FacetChart = (
            alt.layer(
                lines.mark_line(
                    strokeWidth=alt.ExprRef("datum.crowd ? 1 : 1.8"),
                    strokeOpacity=alt.ExprRef("datum.crowd ? 0.35 : 1"),
                ).encode(detail=alt.Detail("line:N")),
                lines.transform_filter("datum.marked")
                .mark_point(
                    filled=True,
                    size=22 if self.over_time else 45,
                    opacity=1,
                    fillOpacity=alt.ExprRef("datum.crowd ? 0 : 1"),
                    **TAP_TARGET,
                )
                .encode(
                    shape=alt.Shape("series:N", scale=alt.Scale(domain=series, range=SHAPES[: len(names)])),
                    tooltip=[
                        alt.Tooltip("variant:N", title="Variant"),
                        alt.Tooltip("x:Q", title=self._x_title),
                        alt.Tooltip("result:N", title="Result"),
                    ],
                ),
                data=alt.NamedData("points"),
                width=width,
                height=140 if layout.narrow or len(self.panels) > 1 else 220,
            )
            .facet(
                alt.Facet(
                    "panel:O",
                    header=alt.Header(title=None, labelExpr="panel_titles[datum.value]", labelPadding=6),
                ),
                columns=columns,
                spacing=16,
            )
            .resolve_scale(x="independent", y="independent")
            .add_params(
                series_names,
                alt.param(name="panel_titles", value=[wrap(title, width) for title, _ in self.panels]),
            )
        )
        return Drawn(chart, {"points": self._points()})

    @property
    def _x_title(self) -> str:
        return "Seconds" if self.over_time else "Threads"

    def _across(self) -> alt.X:
        axis = alt.Axis(title=self._x_title, grid=False, labelPadding=5, labelOverlap="greedy")
        if self.over_time:
            return alt.X("x:Q", axis=axis, scale=alt.Scale(nice=False, zero=True))
        counts = sorted({x for _, lines in self.panels for points in lines.values() for x, _ in points})
        axis.values, axis.format = counts, "d"
        return alt.X("x:Q", axis=axis, scale=alt.Scale(type="log", nice=False, padding=10))

    def _points(self) -> list[dict[str, object]]:
        order = {name: index for index, name in enumerate(self.variants)}
        data: list[dict[str, object]] = []
        for panel, (_, lines) in enumerate(self.panels):
            for variant, points in lines.items():
                stride, lowest = len(points) // _MOST_DOTS + 1, min(value for _, value in points)
                data += [
                    {
                        "panel": panel,
                        "line": order[variant],
                        "series": min(order[variant], len(COLOURS) - 1),
                        "crowd": len(order) > len(COLOURS) and order[variant] >= len(COLOURS) - 1,
                        "variant": one_line(variant),
                        "x": brief(x),
                        "value": brief(value),
                        "result": f"{format_value(value)} {one_line(self.unit)}",
                        "marked": index % stride == 0 or value == lowest,
                    }
                    for index, (x, value) in enumerate(points)
                ]
        return data
