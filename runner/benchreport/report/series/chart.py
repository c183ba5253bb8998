"""One group across releases: a line through linked points, a gap at each break, a ring on each change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import altair as alt

from benchreport.report.charts.drawing import (
    INK,
    TAP_TARGET,
    Drawn,
    Layout,
    brief,
    ratio_domain,
    ratio_ticks,
    series_of,
    tooltip,
)
from benchreport.report.charts.labels import text_width, wrap
from benchreport.report.markdown import one_line
from benchreport.report.matrix import ShownRatio
from benchreport.report.numbers import format_percent

_AXIS_WIDTH, _HEIGHT = 48, 190


class Dot(NamedTuple):
    position: int  # an index into TrendChart.ticks
    segment: int
    line: str
    name: str
    origin: str
    estimate: ShownRatio
    change: float | None = None  # the ratio of a change that begins here
    lasting: bool = False


@dataclass(frozen=True)
class TrendChart:
    ticks: Sequence[str | None]  # None is a break
    lines: Sequence[str]
    dots: Sequence[Dot]

    @property
    def rings(self) -> str:
        """What the caption must explain."""
        kinds = {dot.lasting for dot in self.dots if dot.change}
        lasting = " A ring marks where a lasting change began." * (True in kinds)
        return lasting + " A dashed ring marks a change that awaits the next run." * (False in kinds)

    def __call__(self, layout: Layout) -> Drawn:
        width = layout.width - _AXIS_WIDTH
        room = width / len(self.ticks)
        labels = [wrap(tick or "", 110) for tick in self.ticks]
        upright = max(text_width(line) for lines in labels for line in lines) > room - 6
        start, end = ratio_domain([dot.estimate for dot in self.dots], reach=1.25, margin=0.2)
        across = alt.X(
            "x:Q",
            scale=alt.Scale(domain=[-0.5, len(labels) - 0.5], nice=False, zero=False),
            axis=alt.Axis(
                title=None,
                grid=False,
                values=[index for index, tick in enumerate(self.ticks) if tick],
                labelExpr="step_names[datum.value]",
                labelAngle=-90 if upright else 0,
                labelOverlap="greedy" if room < 14 else False,
                labelFlush=False,
                labelPadding=6,
            ),
        )
        up = alt.Y(
            "ratio:Q",
            scale=alt.Scale(type="log", domain=[start, end], nice=False),
            axis=alt.Axis(
                title=None, values=ratio_ticks(start, end, 6), format="~f", labelPadding=5, minExtent=34
            ),
        )
        series = series_of([line or "releases" for line in self.lines], layout)
        if not self.lines[1:]:
            series.colour["legend"] = series.shape["legend"] = None
        dots = alt.Chart(alt.NamedData("dots")).encode(x=across, y=up)
        coloured = dots.encode(color=series.colour)
        changes = dots.transform_filter("datum.change != ''")
        breaks = alt.Chart(alt.NamedData("breaks")).encode(x="x:Q")
        layers = [
            coloured.mark_line(strokeWidth=1.8).encode(detail="segment:N"),
            alt.Chart(alt.NamedData("parity")).mark_rule(color=INK, opacity=0.5).encode(y="ratio:Q"),
            breaks.mark_rule(color=INK, opacity=0.6, strokeDash=[4, 4]),
            breaks.mark_text(text="break", baseline="bottom", dy=-3, opacity=int(room > 18)).encode(
                y=alt.value(0)
            ),
            coloured.mark_rule(strokeWidth=1.2, opacity=0.7).encode(y="low:Q", y2="high:Q"),
            changes.mark_point(
                size=330, color=INK, strokeWidth=1.5, opacity=1, strokeDash=alt.ExprRef("datum.dash")
            ),
            coloured.mark_point(filled=True, size=60, opacity=1, **TAP_TARGET).encode(
                shape=series.shape, tooltip=tooltip(name="Variant", result="Ratio", origin="Against")
            ),
        ]
        if room > 30 and len(self.lines) == 1:
            # On the side away from the line that leads to the point.
            away = alt.ExprRef("datum.fell ? 19 : -19")
            layers.append(changes.mark_text(fontWeight="bold", dy=away).encode(y="edge:Q", text="change:N"))
        chart = alt.layer(*layers, width=width, height=_HEIGHT)
        return Drawn(
            chart.add_params(series.names, alt.param(name="step_names", value=labels)),
            {
                "dots": [self._fields(dot, start, end) for dot in self.dots],
                "breaks": [{"x": index} for index, tick in enumerate(self.ticks) if tick is None],
                "parity": [{"ratio": 1}],
            },
        )

    def _fields(self, dot: Dot, start: float, end: float) -> dict[str, Any]:
        estimate, series = dot.estimate, self.lines.index(dot.line)
        ratio = estimate.ratio or 1
        change = "" if dot.change is None else "+−"[dot.change < 1] + format_percent(dot.change - 1)
        low, high = brief(max(estimate.low or ratio, start)), brief(min(estimate.high or ratio, end))
        fell = (dot.change or 1) < 1
        return {
            # Side by side, so that whiskers don't hide each other.
            "x": brief(dot.position + (series - (len(self.lines) - 1) / 2) * 0.06),
            "series": series,
            "segment": dot.segment,
            "ratio": brief(ratio),
            "low": low,
            "high": high,
            "fell": fell,
            "edge": low if fell else high,
            "change": change,
            "dash": [1, 0] if dot.lasting else [3, 3],
            "name": one_line(dot.name),
            "origin": one_line(dot.origin),
            "result": estimate.text,
        }
