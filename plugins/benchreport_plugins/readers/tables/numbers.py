"""Numbers and their units, as people and spreadsheets write them."""

import math
import re
from collections.abc import Callable, Sequence

from benchreport.api import SourceFile

_MISSING = {"", "-", "--", "–", "—", "na", "n/a", "#n/a", "null", "none"}
_SPACED = re.compile(r"(?<=\d)[ '’_\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_SIGN, _EXPONENT = r"[-+]?", r"([eE][-+]?\d+)?"
# Groups of two are the Indian way: 12,34,567.
_WITH_POINT = re.compile(
    rf"{_SIGN}((\d+|[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}})(\.\d*)?|\.\d+){_EXPONENT}", re.A
)
_WITH_COMMA = re.compile(rf"{_SIGN}((\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)(,\d+)?|,\d+){_EXPONENT}", re.A)
_PLAIN = re.compile(r"\d{1,30}(\.\d{1,30})?", re.A)
_WITH_UNIT = re.compile(r"([-+]?[\d.,]*\d(?:[eE][-+]?\d+)?)\s?((?:[^\W\d]|[%/])(?:[^\W\d]|[/ ]){0,20})?")
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity|∞)|#(div/0|num|value|ref)!", re.IGNORECASE)
_LONGEST = 80

_TIME = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "usec": 1e-6, "ms": 1e-3, "msec": 1e-3, "min": 60}
_TIME |= dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1)
_SIZE = {"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_RATES = {
    "queries/s": ("qps", "q/s", "ops/s", "op/s", "req/s"),
    "transactions/s": ("tps", "txn/s", "tx/s", "trx/s"),
    "ops/s": ("op/s", "operations/s", "events/s", "eps"),
    "IO/s": ("iops", "ops/s"),
}
_KINDS: list[dict[str, float]] = [_TIME, _SIZE, {f"{name}/s": size for name, size in _SIZE.items()}]
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def looks_numeric(text: str) -> bool:
    if _PLAIN.fullmatch(text):
        return True
    number = _split(text)[0]
    return bool(_WITH_POINT.fullmatch(number) or _WITH_COMMA.fullmatch(number) or _NOT_FINITE.fullmatch(text))


def _split(text: str) -> tuple[str, str]:
    """The number, and any unit after it."""
    if len(text) > _LONGEST:
        return "", ""
    text = _SPACED.sub("", text).replace("−", "-").removeprefix("'")
    found = _WITH_UNIT.fullmatch(text)
    return (found[1], found[2] or "") if found else (text, "")


def read_numbers(
    file: SourceFile, lines: Sequence[int], texts: Sequence[str], scale: Callable[[int, str], float]
) -> list[float | None]:
    """None for a blank. A file has one decimal sign. `scale(index, unit)` converts a cell with a unit."""
    if file.hints.decimal != "comma" and all(map(_PLAIN.fullmatch, texts)):
        return list(map(float, texts))
    parts = {at: _split(text) for at, text in enumerate(texts) if not is_missing(text)}
    comma = _has_decimal_comma(file, [(lines[at], number) for at, (number, _) in parts.items()])
    values: list[float | None] = [None] * len(texts)
    skipped = []
    for at, (number, unit) in parts.items():
        try:
            value = _value(texts[at], number, comma)
        except ValueError as error:
            skipped.append((lines[at], str(error)))
            if not file.hints.skip_bad:
                fix = "Correct it, leave the cell empty, or pass --skip-bad to leave it out."
                raise file.error(lines[at], f"{error}. {fix}") from None
        else:
            values[at] = scaled(value, scale(at, unit)) if unit else value
    if skipped:
        more = f", with {len(skipped) - 1} more bad values" if skipped[1:] else ""
        file.warn(f"{file.place(skipped[0][0])}: {skipped[0][1]}. It was left out{more}.")
    return values


def unit_factor(written: str, unit: str) -> float | None:
    """What to multiply by to get from one to the other, if that is known."""
    name = re.sub(r"( per |/)s(ec(ond)?)?$", "/s", written.strip().casefold())
    if name == unit.casefold():
        return 1
    # Mb/s may be bits.
    if re.match(r"[kKMG]b", written):
        return None
    for kind in _KINDS:
        if name in kind and unit.casefold() in kind:
            return kind[name] / kind[unit.casefold()]
    if unit in _RATES:
        spellings = (unit.casefold(), "/s", "1/s", *_RATES[unit])
        if name in spellings:
            return 1
        if name[1:].strip() in ("", *spellings):
            return _MULTIPLES.get(written[0])
    return None


def scaled(value: float, factor: float) -> float:
    """Without the binary dust that would make 350 µs 0.35000000000000003 ms."""
    return value if factor == 1 else float(f"{value * factor:.15g}")


def warn_of_thousands_dots(file: SourceFile, lines: Sequence[int], texts: Sequence[str]) -> None:
    """For a file whose semicolons hint at a language that writes 22.031 for 22031."""
    dotted = [(line, text) for line, text in zip(lines, texts, strict=True) if "." in text or "," in text]
    if dotted and not file.hints.decimal and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", t) for _, t in dotted):
        line, text = dotted[0]
        file.warn(
            f'{file.place(line)}: the dot in "{text}" was read as a decimal point. '
            "If it marks thousands, pass --decimal comma."
        )


def _has_decimal_comma(file: SourceFile, cells: Sequence[tuple[int, str]]) -> bool:
    if file.hints.decimal:
        return file.hints.decimal == "comma"
    first: dict[str, tuple[int, str]] = {}
    for line, text in cells:
        point, comma = _WITH_POINT.fullmatch(text), _WITH_COMMA.fullmatch(text)
        if bool(point) != bool(comma):
            first.setdefault("point" if point else "comma", (line, text))
        elif point and "," in text:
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
            f"which. Pass --decimal point for {text.replace(',', '')}, or --decimal comma for "
            f"{text.replace(',', '.')}.",
        )
    return "comma" in first


def _value(text: str, number: str, comma: bool) -> float:
    shown = f'"{text[:40]}"'
    if not (_WITH_COMMA if comma else _WITH_POINT).fullmatch(number):
        if _NOT_FINITE.fullmatch(text):
            raise ValueError(f"{shown} is not a finite number")
        form = f" with a decimal {'comma' if comma else 'point'}" if looks_numeric(text) else ""
        raise ValueError(f"{shown} is not a number{form}")
    value = float(number.replace(".", "").replace(",", ".") if comma else number.replace(",", ""))
    if value < 0:
        raise ValueError(f"{shown} is negative, so it has no ratio")
    if not math.isfinite(value) or value > 1e100 or 0 < value < 1e-100:
        raise ValueError(f"{shown} is out of range")
    return abs(value)
