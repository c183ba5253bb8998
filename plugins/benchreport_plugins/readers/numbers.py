"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Sequence

from benchreport.api import SourceFile

_MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "null", "none"}
_SPACED = re.compile(r"(?<=\d)[ '’\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_SIGN, _EXPONENT = r"[-+]?", r"([eE][-+]?\d+)?"
# Groups of two are the Indian way: 12,34,567.
_WITH_POINT = re.compile(
    rf"{_SIGN}((\d+|[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}})(\.\d*)?|\.\d+){_EXPONENT}", re.A
)
_WITH_COMMA = re.compile(rf"{_SIGN}((\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)(,\d+)?|,\d+){_EXPONENT}", re.A)
_PLAIN = re.compile(r"\d{1,30}(\.\d+)?", re.A)


def read_numbers(file: SourceFile, cells: Sequence[tuple[int, str]]) -> list[float | None]:
    """The values of (line, text) cells, None for a blank. One file has one decimal mark."""
    if all(_PLAIN.fullmatch(text) for _, text in cells):
        return [float(text) for _, text in cells]
    tidy = [(line, _SPACED.sub("", text).replace("−", "-")) for line, text in cells]
    comma = _has_decimal_comma(file, [cell for cell in tidy if cell[1].casefold() not in _MISSING])
    return [None if text.casefold() in _MISSING else _value(file, line, text, comma) for line, text in tidy]


def warn_of_thousands_dots(file: SourceFile, cells: Sequence[tuple[int, str]]) -> None:
    """For a file whose semicolons hint at a language that writes 22.031 for 22031."""
    marked = [(line, text) for line, text in cells if "." in text or "," in text]
    if marked and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) for _, text in marked):
        line, text = marked[0]
        file.warn(
            f'{file.name}, line {line}: the dot in "{text}" was read as a decimal point. '
            "If it marks thousands, save the file without those dots."
        )


def _has_decimal_comma(file: SourceFile, cells: Sequence[tuple[int, str]]) -> bool:
    first: dict[str, tuple[int, str]] = {}
    for line, text in cells:
        point, comma = _WITH_POINT.fullmatch(text), _WITH_COMMA.fullmatch(text)
        if not point and not comma:
            finite = "finite " if text.casefold().lstrip("+-") in ("nan", "inf", "infinity", "∞") else ""
            raise file.error(
                line,
                f'"{text[:40]}" is not a {finite}number. Write the bare number, or leave the cell empty '
                "if there is no result.",
            )
        if not point or not comma:
            first.setdefault("point" if point else "comma", (line, text))
        elif "," in text:
            first.setdefault("either", (line, text))
    if "point" in first and "comma" in first:
        (line, text), (other_line, other) = first["comma"], first["point"]
        raise file.error(
            line, f'"{text}" has a decimal comma, but "{other}" on line {other_line} does not. Use one form.'
        )
    if list(first) == ["either"]:
        line, text = first["either"]
        raise file.error(
            line,
            f'"{text}" is ambiguous: the comma may mark thousands or decimals, and no other number shows '
            f"which. Write {text.replace(',', '')} or {text.replace(',', '.')}, and the others likewise.",
        )
    return "comma" in first


def _value(file: SourceFile, line: int, text: str, comma: bool) -> float:
    value = float(text.replace(".", "").replace(",", ".") if comma else text.replace(",", ""))
    if value < 0:
        raise file.error(
            line, f'"{text}" is negative, so it has no ratio. Correct it or leave the cell empty.'
        )
    if not math.isfinite(value) or value > 1e100 or 0 < value < 1e-100:
        raise file.error(line, f'"{text[:40]}" is out of range. Correct it or leave the cell empty.')
    return abs(value)
