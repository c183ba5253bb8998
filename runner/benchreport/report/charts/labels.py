"""Fitting labels into a chart by wrapping them. None is ever cut short."""

import re

from benchreport.report.markdown import one_line

# vl-convert carries Liberation Sans, so labels measure the same on every machine. Arial has its widths.
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
FONT_SIZE = 12
LINE_HEIGHT = FONT_SIZE + 2

_PIECES = re.compile(r"[^ _=,/-]*[ _=,/-]?")


def text_width(text: str) -> float:
    """In pixels; an estimate that errs on the wide side."""
    return FONT_SIZE * sum(map(_ems, text))


def wrap(text: str, width: float) -> list[str]:
    lines = [""]
    for piece in _PIECES.findall(one_line(text)):
        for part in [piece] if text_width(piece) <= width else piece:
            if lines[-1] and text_width((lines[-1] + part).rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return lines


def _ems(character: str) -> float:
    if character in " .,:;!|'/()[]-fijlrtI":
        return 0.34
    if character in "mwMW@%" or ord(character) > 0x24F:
        return 1.0
    return 0.76 if character.isupper() else 0.58
