"""Measurements and samples as CSV: the stored form, which `export` prints too."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from operator import call
from types import SimpleNamespace
from typing import TypeVar, get_args

from benchreport.errors import InputError
from benchreport.results.model import Better, Measurement, Sample, Schedule, VariantRecord

FACTOR_PREFIX = "factor:"

# Matching through leading apostrophes makes the guard reversible for any text.
_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
_PLAIN_FLAG = re.compile(r"[-+][\w .=+-]*")

Row = TypeVar("Row", Measurement, Sample)
Converter = Callable[[str], object]


def guard_text(text: str, *, strict: bool = False) -> str:
    """Put an apostrophe before text that a spreadsheet would run.

    A plain flag such as -O2 can call nothing, and scripts look for it by name, so only `strict` guards it.
    """
    if _FORMULA_START.match(text) and (strict or not _PLAIN_FLAG.fullmatch(text)):
        return "'" + text
    return text


def unguard_text(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA_START.match(text) else text


def factor_names(variants: Iterable[VariantRecord]) -> list[str]:
    return list(dict.fromkeys(name for variant in variants for name in variant.factors))


def format_measurements(
    rows: Iterable[Measurement],
    variants: Sequence[VariantRecord],
    *,
    header: bool = True,
    strict: bool = False,
) -> str:
    names = factor_names(variants)
    levels = {variant.name: [variant.factors.get(name, "") for name in names] for variant in variants}
    columns = [*Measurement._fields, *(FACTOR_PREFIX + name for name in names)]
    lines = ([*row, *levels[row.variant]] for row in rows)
    return _format([columns, *lines] if header else lines, strict)


def format_samples(rows: Iterable[Sample], *, header: bool = True) -> str:
    return _format([Sample._fields, *rows] if header else rows, strict=False)


def records_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table for a post's readers. Rounded, since the last bits of a number differ between machines."""
    rounded = ([f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    return _format([columns, *rounded], strict=True)


def parse_measurements(text: str, origin: str) -> list[Measurement]:
    return _parse(text, origin, Measurement)


def parse_samples(text: str, origin: str) -> list[Sample]:
    return _parse(text, origin, Sample)


def _format(lines: Iterable[Sequence[object]], strict: bool) -> str:
    # The writer quotes a carriage return only if its line ending has one, so that is cut afterwards.
    written: list[str] = []
    guarded = cache(partial(guard_text, strict=strict))
    csv.writer(SimpleNamespace(write=written.append)).writerows(
        [guarded(cell) if isinstance(cell, str) else cell for cell in line] for line in lines
    )
    return "".join(line[:-2] + "\n" for line in written)


def _parse(text: str, origin: str, kind: type[Row]) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""))
    try:
        header = next(reader, list(kind._fields))
        if header[: len(kind._fields)] != list(kind._fields):
            raise ValueError(f"the header should start with {','.join(kind._fields)}")
        # All but the numbers repeat from row to row, so the rows can share them.
        converters = [_CONVERTERS.get(name, unguard_text) for name in kind._fields]
        converters = [each if each is _finite else cache(each) for each in converters]
        return [kind._make(_converted(converters, len(header), cells)) for cells in filter(any, reader)]
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{origin}, line {reader.line_num}: {error}. Restore the file from version control."
        ) from None


def _converted(converters: Sequence[Converter], width: int, cells: Sequence[str]) -> tuple[object, ...]:
    if len(cells) != width:
        raise ValueError(f"it has {len(cells)} columns and the header has {width}")
    return tuple(map(call, converters, cells))


def _finite(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(f'"{text}" is not a finite number')
    return value


def _one_of(choices: Sequence[str], text: str) -> str:
    if text not in choices:
        raise ValueError(f'"{text}" is not one of {", ".join(choices)}')
    return text


_CONVERTERS: dict[str, Converter] = {
    "threads": lambda text: int(text) if text else None,
    "round": int,
    "second": _finite,
    "value": _finite,
    "better": partial(_one_of, get_args(Better)),
    "schedule": partial(_one_of, get_args(Schedule)),
}
