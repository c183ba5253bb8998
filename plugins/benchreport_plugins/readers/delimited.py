"""Finding the header and the rows in comma-, semicolon- or tab-separated text."""

import csv
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from benchreport.api import SourceFile

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


def find_header(lines: Iterable[str], score: Callable[[Sequence[str]], int]) -> Header | None:
    """The line near the top, and the delimiter, that give the most column names. Titles give none."""
    best, most = None, 0
    for number, line in enumerate(itertools.islice(lines, _TITLE_LINES), 1):
        for delimiter in (each for each in _DELIMITERS if each in line):
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            if (names := score(cells)) > most:
                best, most = Header(number, delimiter, [cell.strip() for cell in cells]), names
    return best


def read_rows(file: SourceFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    """(line, cells) for each row under the header, as wide as the header."""
    width = len(header.cells)
    named = max(index for index, cell in enumerate(header.cells) if cell) + 1
    lines = itertools.islice(file.lines(), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    line = header.line
    try:
        for raw in reader:
            start, line = line + 1, header.line + reader.line_num
            cells = [cell.strip() for cell in raw]
            # Tables joined with cat repeat their header.
            if not any(cells) or cells == header.cells:
                continue
            if cells[0].startswith(("#", "```")) and not any(cells[1:]):
                continue
            if len(cells) < named or any(cells[named:]):
                raise file.error(
                    start,
                    f"the header has {named} columns, this row {len(cells)}. Give every row a cell for each "
                    f"column, and put quotes around any cell that holds {header.delimiter!r}.",
                )
            yield start, cells if len(cells) == width else (cells + [""] * width)[:width]
    except csv.Error as error:
        raise file.error(line + 1, f"{error}. Look for a quote that is never closed.") from None
