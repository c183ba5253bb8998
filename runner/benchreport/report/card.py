"""The picture that stands for a page where its link is shared."""

import io
from xml.sax.saxutils import escape

import vl_convert
from PIL import Image

from benchreport.report.charts.labels import FONT_SIZE, text_width, wrap

CARD_FILE = "card.png"

_WIDTH, _HEIGHT, _MARGIN = 1200, 630, 72
_INK, _MUTED, _PAPER = "#f1f4f7", "#a0a9b4", "#14171b"
_LOSS = "#ffb878"


def draw_card(title: str, footer: str, answer: str, losses: str = "") -> bytes:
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
    lines = [(line, _INK) for line in _fitted(answer, 36, width, 4)]
    lines += [(line, _LOSS) for line in (_fitted(losses, 36, width, 2) if losses else ())]
    parts += [_text(line, _MARGIN, top + 24 + 50 * row, 36, ink) for row, (line, ink) in enumerate(lines)]
    drawn = vl_convert.svg_to_png(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        f'font-family="Liberation Sans">{"".join(parts)}</svg>'
    )
    # Cards are committed, and with a palette one takes a seventh of the space.
    small = io.BytesIO()
    Image.open(io.BytesIO(drawn)).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(small, "PNG")
    return small.getvalue()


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
