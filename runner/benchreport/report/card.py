"""The picture that stands for a page where its link is shared."""

import io
import math
from collections.abc import Iterator
from xml.sax.saxutils import escape

import vl_convert
from PIL import Image

from benchreport.report.charts.labels import FONT_SIZE, text_width, wrap
from benchreport.report.glance import Glance
from benchreport.report.numbers import format_ratio

CARD_FILE = "card.png"

_WIDTH, _HEIGHT, _MARGIN = 1200, 630, 72
_INK, _MUTED, _PAPER = "#f1f4f7", "#a0a9b4", "#14171b"
_COLOURS = {"better": "#82b8f4", "worse": "#ffb878"}
_WORDS = {"inconclusive": "can't tell", "single-run": "single run"}
_ROW, _BARS_FROM, _BARS_TO = 62, 470, 800


def draw_card(title: str, footer: str, body: Glance | str) -> bytes:
    """A PNG, since no social site takes SVG."""
    width = _WIDTH - 2 * _MARGIN
    # Bold is about a twentieth wider than the estimate allows for.
    heading = _fitted(title, 54, width * 0.97, 2)
    parts = [
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="{_PAPER}"/>',
        f'<rect width="{_WIDTH}" height="10" fill="#2f7fd1"/>',
        *(_text(line, _MARGIN, 112 + 62 * row, 54, bold=True) for row, line in enumerate(heading)),
        _text(_fitted(footer, 26, width, 1)[0], _MARGIN, _HEIGHT - 46, 26, _MUTED),
    ]
    top = 112 + 62 * len(heading) + 8
    if isinstance(body, str):
        lines = _fitted(body, 34, width, 6)
        parts += [_text(line, _MARGIN, top + 24 + 48 * row, 34) for row, line in enumerate(lines)]
    else:
        parts += [_text(_fitted(body.caption, 28, width, 1)[0], _MARGIN, top, 28, _MUTED), *_bars(body, top)]
    drawn = vl_convert.svg_to_png(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        f'font-family="Liberation Sans">{"".join(parts)}</svg>'
    )
    # Cards are committed, and with a palette one takes a seventh of the space.
    small = io.BytesIO()
    Image.open(io.BytesIO(drawn)).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(small, "PNG")
    return small.getvalue()


def _bars(glance: Glance, top: int) -> Iterator[str]:
    logs = [math.log(bar.ratio) for bar in glance.bars]
    # Never so magnified that noise looks like news.
    least, most = min(-0.2, *logs), max(0.2, *logs)

    def across(log: float) -> int:
        return round(_BARS_FROM + (log - least) / (most - least) * (_BARS_TO - _BARS_FROM))

    for row, (bar, log) in enumerate(zip(glance.bars, logs, strict=True), 1):
        y, colour = top + 8 + _ROW * row, _COLOURS.get(bar.verdict, _MUTED)
        left, right = sorted((across(0), across(log)))
        yield _text(_fitted(bar.label, 32, _BARS_FROM - _MARGIN, 1)[0], _MARGIN, y, 32)
        yield f'<rect x="{left}" y="{y - 27}" width="{right - left}" height="32" fill="{colour}"/>'
        yield _text(f"{format_ratio(bar.ratio)}×", _BARS_TO + 36, y, 36, colour, bold=True)
        yield _text(_WORDS.get(bar.verdict, bar.verdict), _BARS_TO + 180, y, 30, colour)
    yield f'<rect x="{across(0) - 1}" y="{top + 28}" width="2" height="{_ROW * len(logs)}" fill="{_INK}"/>'


def _fitted(text: str, size: int, width: float, most: int) -> list[str]:
    room = width * FONT_SIZE / size
    lines = wrap(text, room)
    if len(lines) > most:
        last = lines[most - 1] + lines[most]
        while text_width(f"{last}…") > room:
            last = last[:-1]
        lines[most - 1 :] = [f"{last.rstrip()}…"]
    return lines


def _text(text: str, x: int, y: int, size: int, colour: str = _INK, *, bold: bool = False) -> str:
    weight = "bold" if bold else "normal"
    style = f'font-size="{size}" font-weight="{weight}" fill="{colour}"'
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
