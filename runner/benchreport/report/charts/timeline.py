"""Several values and the events of one test, one under another on one time axis."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import altair as alt

from benchreport.report.charts import Points
from benchreport.report.charts.drawing import (
    INK,
    TAP_TARGET,
    Drawn,
    Layout,
    Series,
    brief,
    layered,
    series_of,
    tooltip,
)
from benchreport.report.charts.labels import FONT_SIZE, LINE_HEIGHT, wrap
from benchreport.report.markdown import one_line
from benchreport.report.numbers import format_value

_AXIS_WIDTH = 62
_FIRST_HEIGHT, _HEIGHT, _ROW = 110, 54, 7
_MOST_DOTS = 10
# Of the highest value to the usual one.
_WIDE = 30
# Of the whole width. Events that start closer than this are drawn as one bar.
_FINEST = 1 / 150
Spans = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Timeline:
    # Each a title, and each variant's points. The events go under the first.
    panels: Sequence[tuple[str, Mapping[str, Points]]]
    lanes: Sequence[tuple[str, Mapping[str, Spans]]]
    # In the order of the colours.
    variants: Sequence[str]

    def __call__(self, layout: Layout) -> Drawn:
        width = layout.width - _AXIS_WIDTH - 12
        series = series_of(self._drawn, layout, [self.variants.index(name) for name in self._drawn])
        parts = [self._panel(number, series, width) for number in range(len(self.panels))]
        parts[1:1] = [self._lane(number, series, width) for number in range(len(self.lanes))]
        chart = alt.VConcatChart(spacing=8)
        chart.vconcat, chart.params = [*parts], [series.names.param]
        datasets = {f"panel-{n}": list(self._points(*panel)) for n, panel in enumerate(self.panels)}
        return Drawn(
            chart, {**datasets, **{f"lane-{n}": list(self._bars(*own)) for n, own in enumerate(self.lanes)}}
        )

    @cached_property
    def _drawn(self) -> list[str]:
        return [name for name in self.variants if name in self.panels[0][1]]

    @cached_property
    def _seconds(self) -> float:
        return max(points[-1][0] for points in self.panels[0][1].values()) or 1

    @cached_property
    def _unit(self) -> tuple[str, float]:
        if self._seconds > 3 * 3600:
            return "Hours", 3600
        return ("Minutes", 60) if self._seconds > 600 else ("Seconds", 1)

    def _across(self, *, labelled: bool) -> alt.X:
        name, size = self._unit
        axis = alt.Axis(title=name if labelled else None, labels=labelled, labelPadding=5, tickCount=6)
        return alt.X("x:Q", axis=axis, scale=alt.Scale(domain=[0, brief(self._seconds / size)], nice=False))

    def _panel(self, number: int, series: Series, width: int) -> alt.LayerChart:
        is_last = number == len(self.panels) - 1
        axis = alt.Axis(title=None, tickCount=2 if number else 4, labelPadding=5, minExtent=46)
        axis.labelExpr = "datum.value >= 1e5 ? format(datum.value, '~s') : format(datum.value, ',~r')"
        scale = alt.Scale(zero=True, nice=2 if number else 4)
        title, variants = self.panels[number]
        values = [value for points in variants.values() for _, value in points]
        # One long wait would flatten every other latency.
        if min(values) > 0 and max(values) > _WIDE * median(values):
            low, high = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
            axis.values = [float(f"1e{power}") for power in range(low, high + 1, (high - low) // 3 + 1)]
            scale, title = (
                alt.Scale(type="log", domain=[float(f"1e{low}"), float(f"1e{high}")]),
                f"{title}, log scale",
            )
        up = alt.Y("value:Q", axis=axis, scale=scale)
        lines = alt.Chart().encode(x=self._across(labelled=is_last), y=up, color=series.colour)
        tips = tooltip(title="Panel", variant="Variant", at=self._unit[0], result="Value")
        dots = lines.transform_filter("datum.title").mark_point(filled=True, size=22, opacity=1, **TAP_TARGET)
        return layered(
            lines.mark_line(strokeWidth=1.4, strokeJoin="round"),
            dots.encode(shape=series.shape, tooltip=tips),
            data=alt.NamedData(f"panel-{number}"),
            title=_title(title, width),
            width=width,
            height=_HEIGHT if number else _FIRST_HEIGHT,
        )

    def _lane(self, number: int, series: Series, width: int) -> alt.LayerChart:
        rows = alt.Scale(domain=list(range(len(self._drawn))), paddingInner=0.25, paddingOuter=0)
        # A bar stops short of its end, so that one can be told from the next.
        bars = alt.Chart().mark_rect(x2Offset=-1 if width < 400 else -2)
        return layered(
            bars.encode(
                x=self._across(labelled=False),
                x2=alt.X2("end:Q"),
                y=alt.Y("series:O", axis=None, scale=rows),
                color=series.colour,
                tooltip=tooltip(title="Event", variant="Variant", at=self._unit[0]),
            ),
            data=alt.NamedData(f"lane-{number}"),
            title=_title(self.lanes[number][0], width),
            width=width,
            height=_ROW * len(self._drawn),
        )

    def _points(self, title: str, lines: Mapping[str, Points]) -> Iterator[dict[str, object]]:
        for variant, points in lines.items():
            values = [value for _, value in points]
            stride = len(points) // _MOST_DOTS + 1
            marked = {*range(0, len(points), stride), values.index(min(values)), values.index(max(values))}
            for index, (second, value) in enumerate(points):
                x = brief(min(second, self._seconds) / self._unit[1])
                point = {"series": self._drawn.index(variant), "x": x, "value": brief(value)}
                told = {"title": one_line(title), "variant": one_line(variant), "result": format_value(value)}
                yield {**point, **told, "at": f"{x:.4g}"} if index in marked else {**point}

    def _bars(self, title: str, events: Mapping[str, Spans]) -> Iterator[dict[str, object]]:
        finest, size = _FINEST * self._seconds, self._unit[1]
        for variant, spans in events.items():
            for start, end, count in _merged(spans, finest):
                left = min(start, self._seconds - finest)
                yield {
                    "series": self._drawn.index(variant),
                    "x": brief(left / size),
                    "end": brief(min(max(end, left + finest), self._seconds) / size),
                    "title": one_line(title) + f" ({count:,} of them)" * (count > 1),
                    "variant": one_line(variant),
                    "at": f"{start / size:.4g} to {end / size:.4g}",
                }


def _title(text: str, width: int) -> alt.TitleParams:
    return alt.TitleParams(
        wrap(text, width),
        anchor="start",
        frame="group",
        color=INK,
        fontSize=FONT_SIZE,
        fontWeight="normal",
        lineHeight=LINE_HEIGHT,
        offset=3,
    )


def _merged(spans: Spans, finest: float) -> list[tuple[float, float, int]]:
    """With the number that each stands for. One ends where the next starts."""
    bars: list[tuple[float, float, int]] = []
    for start, end in spans:
        if bars and start - bars[-1][0] < finest:
            bars[-1] = bars[-1][0], max(bars[-1][1], end), bars[-1][2] + 1
        else:
            bars[-1:] = [(first, min(last, start), count) for first, last, count in bars[-1:]]
            bars.append((start, end, 1))
    return bars
