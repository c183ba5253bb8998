"""Tables in an xlsx workbook."""

import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from benchreport.api import MOST_VALUES, InputError, Reader, Reading, SourceFile, suggest
from benchreport_plugins.readers.tables.header import EXAMPLE, TOP_ROWS, Row, find_header
from benchreport_plugins.readers.tables.layout import roles_of
from benchreport_plugins.readers.tables.reader import read_table

# Reading more would take over half a minute. The other is Excel's own limit.
_MOST_MIB, _LAST_ROW = 48, 2**20
_MERGED_DOWN = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')


class WorkbookReader(Reader):
    reads = "such a table in an xlsx workbook"
    binary = True

    def recognises(self, head: str) -> bool:
        return head.startswith("PK\x03\x04") and ("xl/" in head or "[Content_Types].xml" in head)

    def read(self, file: SourceFile) -> Reading:
        try:
            with warnings.catch_warnings(action="ignore"):
                sheets = _sheets(file)
        except InputError:
            raise
        except Exception:  # openpyxl lets those of zip, XML and its own checks through.
            raise file.error(None, "this is not a sound xlsx workbook. Save it again.") from None
        tables = [name for name, rows in sheets.items() if find_header(rows[:TOP_ROWS], roles_of(file))]
        if not tables:
            raise file.error(None, f"no sheet has a table. Start one with a header such as {EXAMPLE}.")
        if others := ", ".join(f'"{name}"' for name in tables[1:]):
            file.warn(f'{file.name}: read the sheet "{tables[0]}" and not {others}. Choose with --sheet.')
        return read_table(replace(file, name=f'{file.name}, sheet "{tables[0]}"'), sheets[tables[0]])


def _sheets(file: SourceFile) -> dict[str, list[Row]]:
    import zipfile

    import openpyxl

    with file.open() as stream:
        archive = zipfile.ZipFile(stream)
        if (
            sum(each.file_size for each in archive.infolist() if each.filename.endswith(".xml"))
            > _MOST_MIB * 2**20
        ):
            raise file.error(None, f"its sheets pass the limit of {_MOST_MIB} MiB, unpacked. Save it as CSV.")
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if wanted := file.hints.sheet:
            sheets = [sheet for sheet in book.worksheets if sheet.title.casefold() == wanted.casefold()]
            if not sheets:
                raise file.error(None, f'there is no sheet "{wanted}". {suggest(wanted, book.sheetnames)}')
        # Only openpyxl's slow mode knows of merged cells.
        return {sheet.title: _rows(file, sheet, archive.read(sheet._worksheet_path)) for sheet in sheets}


def _rows(file: SourceFile, sheet: Any, xml: bytes) -> list[Row]:
    from openpyxl.utils import column_index_from_string, get_column_letter

    # Some writers state a wrong size.
    sheet.reset_dimensions()
    filled = dict(_filled_rows(file, sheet))
    width, lowest = max(((max(cells), line) for line, cells in filled.items()), default=(0, 0))
    if width * len(filled) > MOST_VALUES:
        raise file.error(
            None,
            f'the sheet "{sheet.title}" reaches to the cell {get_column_letter(width)}{lowest}, past the '
            f"limit of {MOST_VALUES:,} cells. Clear what is not a part of the table.",
        )
    rows = {line: [cells.get(column + 1, "") for column in range(width)] for line, cells in filled.items()}
    for letters, top, bottom in _MERGED_DOWN.findall(xml):
        column = column_index_from_string(letters.decode()) - 1
        if column < width and (first := rows.get(int(top))):
            for line in itertools.takewhile(rows.__contains__, range(int(top), int(bottom) + 1)):
                rows[line][column] = first[column]
    return list(rows.items())


def _filled_rows(file: SourceFile, sheet: Any) -> Iterator[tuple[int, dict[int, str]]]:
    from openpyxl.cell.read_only import ReadOnlyCell

    # Its own way pads each row to its last cell, and one stray format can put that in column 16,384.
    sheet._get_row = lambda row, *_: [
        ReadOnlyCell(sheet, **cell) for cell in row if cell["value"] is not None
    ]
    for line, row in enumerate(sheet.iter_rows(), 1):
        if line > _LAST_ROW:
            raise file.error(
                None, f'the sheet "{sheet.title}" has more rows than Excel allows. Save it again.'
            )
        if cells := {cell.column: text for cell in row if (text := _text(cell))}:
            yield line, cells


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if not isinstance(value, int | float) or isinstance(value, bool):
        return "" if value is None else str(value).strip()
    # The release 8.10 is stored as 8.1, and only its format remembers.
    if places := re.fullmatch(r"0\.(0{1,9})", cell.number_format or ""):
        shown = f"{value:.{len(places[1])}f}"
        if float(shown) == value:
            return shown
    return str(value).removesuffix(".0")
