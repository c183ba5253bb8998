"""The picture that stands for a page where its link is shared."""

import io
from xml.sax.saxutils import escape

import vl_convert
from PIL import Image

from benchreport.report.charts.labels import FONT_SIZE, wrap

CARD_FILE = "card.png"

_WIDTH, _HEIGHT, _MARGIN = 1200, 630, 72
_INK, _MUTED, _PAPER = "#f1f4f7", "#a0a9b4", "#14171b"
_LOSS, _BRAND = "#ffb878", "#2f7fd1"
_BOLD = 'font-weight="bold"'


def draw_card(title: str, footer: str, answer: str, losses: str = "", withdrawal: str = "") -> bytes:
    """A PNG, since no social site takes SVG. A `withdrawal` goes on a band above the title, struck out."""
    width = _WIDTH - 2 * _MARGIN
    # Bold is about a twentieth wider than the estimate allows for.
    heading = _fitted(title, 54, width * 0.97, 2)
    parts = [_band(_HEIGHT, _PAPER), _text(_fitted(footer, 26, width, 1)[0], _HEIGHT - 46, 26, _MUTED)]
    if withdrawal:
        top, title_ink, style = 178, _MUTED, f'{_BOLD} text-decoration="line-through"'
        parts += [_band(96, _LOSS), _text(withdrawal, 66, 54, _PAPER, _BOLD)]
    else:
        top, title_ink, style = 112, _INK, _BOLD
        parts.append(_band(10, _BRAND))
    parts += [_text(line, top + 62 * row, 54, title_ink, style) for row, line in enumerate(heading)]
    top += 62 * len(heading) + 32
    lines = [(line, _INK) for line in _fitted(answer, 36, width, 4)]
    lines += [(line, _LOSS) for line in _fitted(losses, 36, width, 6 - len(lines))]
    parts += [_text(line, top + 50 * row, 36, ink) for row, (line, ink) in enumerate(lines)]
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
    if len(lines) <= most:
        return lines
    kept = "".join(lines[:most])
    while len(wrap(f"{kept}…", room)) > most:
        kept = kept[:-1]
    words = "".join(lines)[: len(kept) + 1].rpartition(" ")[0]
    # Japanese has no spaces to end at.
    if len(words) > len(kept) / 3:
        kept = words
    return wrap(f"{kept.rstrip(' .,:;·')}…", room)


def _band(height: int, colour: str) -> str:
    return f'<rect width="{_WIDTH}" height="{height}" fill="{colour}"/>'


def _text(text: str, y: int, size: int, colour: str, style: str = "") -> str:
    return f'<text x="{_MARGIN}" y="{y}" font-size="{size}" fill="{colour}" {style}>{escape(text)}</text>'
