"""Measurements and samples as CSV: the stored form, which `export` prints too."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import TypeVar, cast, get_args

from benchreport.errors import InputError
from benchreport.results.model import Better, Measurement, Sample, Schedule, VariantRecord

FACTOR_PREFIX = "factor:"

# Matching through leading apostrophes makes the guard reversible for any text.
_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
_PLAIN_FLAG = re.compile(r"[-+][\w .=+-]*")
_BETTER, _SCHEDULES = get_args(Better), get_args(Schedule)

Row = TypeVar("Row")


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


def parse_measurements(text: str, origin: str) -> list[Measurement]:
    return list(_parse(text, origin, Measurement._fields, _measurement))


def parse_samples(text: str, origin: str) -> list[Sample]:
    return list(_parse(text, origin, Sample._fields, _sample))


def _format(lines: Iterable[Sequence[object]], strict: bool) -> str:
    # The writer quotes a carriage return only if its line ending has one, so that is cut afterwards.
    written: list[str] = []
    csv.writer(SimpleNamespace(write=written.append)).writerows(
        [guard_text(cell, strict=strict) if isinstance(cell, str) else cell for cell in line]
        for line in lines
    )
    return "".join(line[:-2] + "\n" for line in written)


def _parse(
    text: str, origin: str, columns: Sequence[str], build: Callable[[list[str]], Row]
) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""))
    guarded = "'" in text
    try:
        header = next(reader, list(columns))
        if header[: len(columns)] != list(columns):
            raise ValueError(f"the header should start with {','.join(columns)}")
        for cells in reader:
            if not any(cells):
                continue
            if len(cells) != len(header):
                raise ValueError(f"it has {len(cells)} columns and the header has {len(header)}")
            yield build([unguard_text(cell) for cell in cells] if guarded else cells)
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{origin}, line {reader.line_num}: {error}. Restore the file from version control."
        ) from None


def _measurement(cells: list[str]) -> Measurement:
    variant, test, group, threads, round_, metric, value, unit, better, schedule = cells[:10]
    if better not in _BETTER or schedule not in _SCHEDULES:
        raise ValueError(f'"{better}" and "{schedule}" are not a direction and a schedule')
    return Measurement(
        variant,
        test,
        group,
        int(threads) if threads else None,
        int(round_),
        metric,
        _finite(value),
        unit,
        cast(Better, better),
        cast(Schedule, schedule),
    )


def _sample(cells: list[str]) -> Sample:
    variant, test, threads, round_, second, metric, value = cells[:7]
    return Sample(
        variant, test, int(threads) if threads else None, int(round_), _finite(second), metric, _finite(value)
    )


def _finite(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(f'"{text}" is not a finite number')
    return value
