"""A value against threads, time, percentile or load: a small panel a test, and a line a variant."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import altair as alt

from benchreport.report.charts import COLOURS, Across, Points
from benchreport.report.charts.drawing import TAP_TARGET, Drawn, Layout, brief, series_of, tooltip
from benchreport.report.charts.labels import wrap
from benchreport.report.markdown import one_line
from benchreport.report.numbers import format_value

_AXIS_WIDTH = 62
_MOST_DOTS = 30
_TITLES = {"threads": "Threads", "time": "Seconds", "percentile": "Percentile", "rate": "Events a second"}


@dataclass(frozen=True)
class LineChart:
    panels: Sequence[tuple[str, Mapping[str, Points]]]  # a title, and each variant's points
    variants: Sequence[str]  # when colours run out, the first ones get them
    unit: str
    across: Across = "threads"

    def __call__(self, layout: Layout) -> Drawn:
        columns = 1 if layout.narrow or self.across == "time" else min(3, len(self.panels))
        width = layout.width // columns - _AXIS_WIDTH - 12
        names = list(self.variants)
        if len(names) > len(COLOURS):
            names[len(COLOURS) - 1 :] = [f"the other {len(names) - len(COLOURS) + 1}"]
        series = series_of(names, layout)
        lines = alt.Chart().encode(x=self._across(), y=self._up(), color=series.colour)
        tips = tooltip(title="Panel", variant="Variant", at=_TITLES[self.across], result="Result")
        chart: alt.FacetChart = (
            alt.layer(
                lines.mark_line(
                    strokeWidth=alt.ExprRef("datum.crowd ? 1 : 1.8"),
                    strokeOpacity=alt.ExprRef("datum.crowd ? 0.35 : 1"),
                ).encode(detail=alt.Detail("line:N")),
                lines.transform_filter("datum.marked")
                # Someone who hears the values can't see which panel they are in.
                .transform_calculate(title="join(panel_titles[datum.panel], '')")
                .mark_point(
                    filled=True,
                    size=22 if self.across == "time" else 45,
                    opacity=1,
                    fillOpacity=alt.ExprRef("datum.crowd ? 0 : 1"),
                    **TAP_TARGET,
                )
                .encode(shape=series.shape, tooltip=tips),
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
                series.names,
                alt.param(name="panel_titles", value=[wrap(title, width) for title, _ in self.panels]),
            )
        )
        return Drawn(chart, {"points": self._points()})

    def _up(self) -> alt.Y:
        axis = alt.Axis(title=None, tickCount=4, labelPadding=5, minExtent=40)
        if self.across in ("threads", "time"):
            return alt.Y("value:Q", axis=axis, scale=alt.Scale(zero=True, nice=4))
        ticks = [
            _log_ticks([brief(value) for points in lines.values() for _, value in points])
            for _, lines in self.panels
        ]
        # Each panel has a range of its own, so no one list of ticks suits them all.
        axis.values, axis.labelExpr = alt.ExprRef(f"{ticks}[parent.panel]"), "format(datum.value, ',')"
        return alt.Y("value:Q", axis=axis, scale=alt.Scale(type="log", nice=False, padding=8))

    def _across(self) -> alt.X:
        axis = alt.Axis(title=_TITLES[self.across], grid=False, labelPadding=5, labelOverlap="greedy")
        if self.across == "time":
            return alt.X("x:Q", axis=axis, scale=alt.Scale(nice=False, zero=True))
        if self.across == "percentile":
            # Each further nine takes the same width.
            axis.values, axis.labelExpr = (
                [2, 10, 100, 1000, 10_000],
                "format(100 - 100 / datum.value, '.4~g')",
            )
            # A panel with few events stops short of the second tick.
            scale = alt.Scale(type="log", nice=False, padding=10, domain=alt.DomainUnionWith([2, 10]))
            return alt.X("x:Q", axis=axis, scale=scale)
        counts = sorted({x for _, lines in self.panels for points in lines.values() for x, _ in points})
        if self.across == "rate":
            axis.values = counts
            return alt.X("x:Q", axis=axis, scale=alt.Scale(nice=False, zero=True, padding=10))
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
                        "x": brief(100 / (100 - x) if self.across == "percentile" else x),
                        "at": brief(x),
                        "value": brief(value),
                        "result": f"{format_value(value)} {one_line(self.unit)}",
                        "marked": index % stride == 0 or value == lowest,
                    }
                    for index, (x, value) in enumerate(points)
                ]
        return data


def _log_ticks(values: Sequence[float]) -> list[float]:
    """The roundest numbers among these that make a scale. Where all are equal, that value."""
    low, high = min(values), max(values)
    powers = [10.0**power for power in range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)]
    ladders = [[power * step for power in powers for step in (1, 2, 5)]]
    if high > 300 * low:
        ladders = [powers]
    # A range that holds no two of those is narrow enough for even steps.
    for step in (powers[-1] * size / 10**places for places in range(1, 6) for size in (5, 2, 1)):
        ladders.append([step * (math.floor(low / step) + count) for count in range(6)])
    within = ([tick for tick in map(brief, ladder) if low <= tick <= high] for ladder in ladders)
    return next((ticks for ticks in within if len(set(ticks)) > 1), [low])
