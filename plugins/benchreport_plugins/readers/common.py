"""What the readers of several tools' result files share."""

import csv
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from benchreport.api import Caution, Metric, SourceFile, Trial

TIME_PER_OP = {"us_per_op": Metric("µs/op", "lower")}
SAME_PROCESS = Caution(
    "same-process",
    "The repetitions ran in one process, so their spread leaves out what changes from one start to the next.",
    summary="Repetitions shared one process",
)
MIB = 2**20

_DECIMAL = re.compile(r"(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,3})?")
_LARGEST = 1e30
_GROUPED = {
    mark: re.compile(rf"[1-9][0-9]{{0,2}}(?:[{mark} '’\u00a0\u202f][0-9]{{3}}){{1,9}}(?:[{point}][0-9]+)?")
    for mark, point in (",.", ".,")
}
_MISSING = ("", "-", "na", "n/a")


def decimal(text: str) -> float | None:
    """None for all that float() takes and no benchmark measures, such as nan or -1."""
    return float(text) if _DECIMAL.fullmatch(text) and float(text) < _LARGEST else None


def json_number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < _LARGEST:
        raise ValueError
    return float(value)


def json_entries(file: SourceFile, key: str, marker: str) -> Iterator[tuple[Any, list[tuple[int, Any]]]]:
    """Each document with a list under `key`, and that list's objects by the line of their key `marker`."""
    text = "\n".join(line for _, line in file.log_lines(longest=None))
    opening, marks = re.compile(r'^\[?\{\s*"', re.MULTILINE), re.compile(rf'"{marker}" *:')
    end, counted, line = 0, 0, 1

    def line_at(place: int) -> int:
        nonlocal counted, line
        line, counted = line + text.count("\n", counted, place), place
        return line

    while start := opening.search(text, end):
        first = line_at(start.start())
        try:
            document, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise file.error(
                getattr(error, "lineno", first), "the JSON is truncated or damaged here. Export it again."
            ) from None
        if isinstance(document, dict) and isinstance(entries := document.get(key), list):
            lines = [line_at(found.start()) for found in marks.finditer(text, start.start(), end)]
            yield document, list(zip(itertools.chain(lines, itertools.repeat(first)), entries, strict=False))


class Header(NamedTuple):
    # 0 where the tool prints none.
    line: int
    delimiter: str
    names: list[str]


class Row(NamedTuple):
    line: int
    # Counts the headers above it, since each run that is appended to a file brings its own.
    block: int
    cells: dict[str, str]
    # Why it can't be read. It then has only its first cell.
    fault: str = ""


class OddRow(Exception):
    """It costs one result, and not the file."""


def find_header(lines: Iterable[str], fits: Callable[[list[str]], bool]) -> Header | None:
    for number, line in enumerate(lines, 1):
        if found := re.search(r"[,;\t]", line[:200]):
            names = _names(line[:2000].split(found[0]))
            if fits(names):
                return Header(number, found[0], names)
    return None


def _names(cells: list[str]) -> list[str]:
    names = [cell.strip().strip('"\ufeff').strip().casefold() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def rows_below(
    file: SourceFile, header: Header, optional: Collection[str] = (), mend: Callable[[str], str] = str
) -> list[Row]:
    """Without comments and stray lines. A row may end before its `optional` columns."""
    lines = map(mend, itertools.islice(file.lines(), header.line, None))
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    rows, block, width = [], 0, len(header.names)
    try:
        for raw in reader:
            cells, line = [cell.strip() for cell in raw], header.line + reader.line_num
            if not any(cells[1:]) or cells[0].startswith(("#", "$ ")):
                continue
            if _names(cells) == header.names:
                block += 1
            elif any(cells[width:]) or any(name not in optional for name in header.names[len(cells) :]):
                fault = f"The row has {len(cells)} cells, not {width}."
                rows.append(Row(line, block, {header.names[0]: cells[0]}, fault))
            else:
                rows.append(Row(line, block, dict(zip(header.names, cells, strict=False))))
    except csv.Error:
        line = header.line + reader.line_num
        raise file.error(line, "the row is damaged: a quote is out of place. Correct or remove it.") from None
    # Then the file is cut short, and may have lost any number of results.
    if rows and rows[-1].fault:
        raise file.error(rows[-1].line, f"t{rows[-1].fault[1:]} Correct or remove it.")
    if rows[2:] and rows[-1].cells[header.names[0]].casefold() == "total":
        file.warn(f"{file.place(rows.pop().line)}: the row of totals was left out.")
    if not rows:
        raise file.error(header.line, "no result follows the header. Run the benchmark again.")
    return rows


def read_each(
    rows: Iterable[Row], read: Callable[[Row], Trial], name: Callable[[Row], str]
) -> Iterator[Trial]:
    """`name` gives the test of a row that can't be read."""
    for row in rows:
        try:
            yield Trial(row.line, name(row), fault=row.fault) if row.fault else read(row)
        except OddRow as odd:
            yield Trial(row.line, name(row), fault=str(odd))


class Numbers:
    """The tools print decimal points, but a spreadsheet saves their files again with its own marks."""

    def __init__(self, file: SourceFile, rows: list[Row], columns: Collection[str]) -> None:
        self._file = file
        cells = [row.cells.get(column, "") for row in rows for column in columns]
        shown = {
            mark
            for cell in cells
            for mark, grouped in _GROUPED.items()
            if re.search(rf"[0-9][{mark}][0-9]+(?:[eE][-+]?[0-9]+)?$", cell[:80])
            and not grouped.fullmatch(cell)
        }
        self._certain = bool(shown or file.hints.decimal)
        self._comma = file.hints.decimal == "comma" or (not file.hints.decimal and shown == {","})

    def get(self, row: Row, column: str) -> float | None:
        text = cell = row.cells.get(column, "")
        if cell.casefold() in _MISSING:
            return None
        if "," in cell and not self._certain:
            raise self._file.error(
                row.line, f'the comma in "{cell[:40]}" is ambiguous. Pass --decimal comma or --decimal point.'
            )
        point, mark = ",." if self._comma else ".,"
        if _GROUPED[mark].fullmatch(text):
            text = re.sub(rf"[^0-9{point}]", "", text)
        if mark in text or (value := decimal(text.replace(",", "."))) is None:
            raise OddRow(f'The row\'s {column} is "{cell[:40]}", not a number like the others.')
        return value
