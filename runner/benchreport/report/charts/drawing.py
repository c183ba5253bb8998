"""What all charts share: the two layouts, the look, and the way from a chart to its files."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import altair as alt
import vl_convert
from altair.utils.schemapi import debug_mode

from benchreport.report.charts.labels import FONT, FONT_SIZE, text_width, wrap


class Layout(NamedTuple):
    width: int
    narrow: bool


# A chart scaled down to a phone can't be read, so each is drawn twice and the theme shows one.
_LAYOUTS = {"": Layout(750, narrow=False), ".narrow": Layout(336, narrow=True)}


class Drawn(NamedTuple):
    chart: alt.TopLevelMixin
    # Kept out of the chart, where Altair would copy and inspect every value.
    datasets: dict[str, Sequence[Mapping[str, object]]]


Drawing = Callable[[Layout], Drawn]

INK = "currentColor"
# A transparent outline makes a small mark easy to tap.
TAP_TARGET: dict[str, Any] = {"stroke": "transparent", "strokeWidth": 10}

_TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": FONT_SIZE, "titleFontSize": FONT_SIZE}
_WHOLE = {"labelLimit": 0, "titleLimit": 0, "titleFontWeight": "normal"}
_CONFIG = {
    "font": FONT,
    "background": "transparent",
    "padding": 2,
    "aria": False,  # the caption describes a chart, and a table holds its numbers
    "mark": {"aria": False},
    "view": {"stroke": None},
    "text": {"color": INK, "fontSize": FONT_SIZE, "lineBreak": "\n", "lineHeight": FONT_SIZE + 2},
    "axis": {**_TEXT, **_WHOLE, "domain": False, "ticks": False, "gridColor": INK, "gridOpacity": 0.12},
    "legend": {**_TEXT, **_WHOLE, "orient": "top"},
    "header": {**_TEXT, **_WHOLE},
}


def render(drawing: Drawing) -> dict[str, str]:
    """Specs and SVGs, by the ending of their file names."""
    files = {}
    for suffix, layout in _LAYOUTS.items():
        # Validating takes longer than drawing. The tests do it instead.
        with debug_mode(False):
            chart, datasets = drawing(layout)
            spec = chart.to_dict(validate=False) | {"config": _CONFIG, "datasets": datasets}
        text = json.dumps(spec, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
        files[f"{suffix}.vl.json"] = text + "\n"
        files[f"{suffix}.svg"] = vl_convert.vegalite_to_svg(text, allowed_base_urls=[]) + "\n"
    return files


def layered(*layers: alt.Chart, **size: Any) -> alt.LayerChart:
    """alt.layer would copy each layer several times, in search of shared data and parameters."""
    chart = alt.LayerChart(**size)
    chart.layer = list(layers)
    return chart


def series_legend(names: Sequence[str], layout: Layout) -> tuple[alt.Legend, alt.Parameter]:
    """A legend for series that the data knows only by number, and the parameter that holds their names."""
    labels = [wrap(name, layout.width - 70) for name in names]
    widest = max(text_width(line) for lines in labels for line in lines)
    legend = alt.Legend(
        title=None,
        labelExpr="series_names[datum.value]",
        values=list(range(len(names))),
        columns=max(1, int((layout.width - 40) // (widest + 34))),
        columnPadding=16,
        symbolStrokeWidth=0,
        symbolOpacity=1,
        offset=8,
    )
    return legend, alt.param(name="series_names", value=labels)


def brief(number: float) -> float:
    """Short enough that the last bit of a logarithm, which differs between machines, can't show."""
    return float(f"{number:.5g}")
