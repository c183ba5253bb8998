"""Cutting up stored CSV that has no quotes, several times faster than by the cell.

A row of measurements or samples is four fields, two fields, the value, and the rest. All but the value repeat
from row to row, so each such piece need be converted only once.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CELL = "[^,]*+"
_VALUE = r"[0-9]++(?:\.[0-9]++)?+(?:e[-+][0-9]++)?+"
_ROW = re.compile(rf"\n({_CELL},{_CELL},{_CELL},{_CELL}),({_CELL},{_CELL}),({_VALUE})(,.*+|)")
# Small enough that a batch stays in the CPU's cache.
_BATCH_LETTERS = 30_000


class Pieces(NamedTuple):
    """Of a batch of rows. A tail starts with its comma. A line that is too short runs into the next."""

    heads: list[str]
    middles: list[str]
    values: list[str]
    tails: list[str]


def cut_rows(text: str) -> Iterator[Pieces]:
    """Those after the header. Raises ValueError for any that are not plain."""
    if '"' in text or "\r" in text or not text.endswith("\n"):
        raise ValueError("it has quotes, or unusual line endings")
    start, last = text.index("\n"), len(text) - 1
    while start < last:
        end = text.index("\n", min(start + _BATCH_LETTERS, last))
        parts = _ROW.split(text[start:end])
        if any(parts[::5]):
            raise ValueError("a line is not a row")
        yield Pieces(parts[1::5], parts[2::5], parts[3::5], parts[4::5])
        start = end
