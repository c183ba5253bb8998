"""Tables as text: CSV, TSV, Markdown, or columns lined up with spaces."""

import csv
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from benchreport.api import Reader, Reading, SourceFile
from benchreport_plugins.readers.tables.header import EXAMPLE, TOP_ROWS, Row, find_header, is_table
from benchreport_plugins.readers.tables.layout import lay_out, roles_of
from benchreport_plugins.readers.tables.rows import SecondTable, read_rows

# A comma may also be part of a number, so in a tie it loses.
_DELIMITERS = "\t;|, "
_MOST_MIB, _LONGEST_LINE = 128, 200_000
_RULE = re.compile(r"[-=+|: \t]*")
# Box-drawing letters, as their plain forms.
_BORDERS = dict.fromkeys(range(0x2500, 0x2580), "-") | dict.fromkeys(map(ord, "│┃║┆┊"), "|")
_EMPHASIS = re.compile(r"(\*\*|__|`|\*)(.+)\1")


class TableReader(Reader):
    reads = f"a table, with a header such as {EXAMPLE} or a column for each variant"
    last_resort = True

    def recognises(self, head: str) -> bool:
        return _delimiter(head.splitlines()) is not None

    def read(self, file: SourceFile) -> Reading:
        delimiter = _delimiter(_lines(file), roles_of(file)) or ","
        try:
            return read_table(file, _split_rows(_lines(file), delimiter, file.error), delimiter)
        except SecondTable:
            if delimiter != "|":
                raise
            return read_table(file, _split_rows(_lines(file), delimiter), delimiter, _headings(file))


def _headings(file: SourceFile) -> dict[int, str]:
    """By the line of each row of a drawn table: the Markdown heading above it, or else the line above it."""
    found, heading, is_markdown = {}, "", False
    for number, line in enumerate(map(_plain, _lines(file)), 1):
        if line.startswith("#") and "|" not in line:
            heading, is_markdown = line.strip("# "), True
        elif "|" in line:
            found[number] = heading
        elif not (is_markdown or _RULE.fullmatch(line) or line.startswith("```")):
            heading = _without_markup(line).rstrip(":")
    return found


def _lines(file: SourceFile) -> Iterator[str]:
    letters = 0
    for number, line in enumerate(file.lines(), 1):
        letters += len(line)
        if len(line) > _LONGEST_LINE:
            raise file.error(
                number, f"a table's line can have {_LONGEST_LINE:,} letters at most. Shorten it."
            )
        if letters > _MOST_MIB * 2**20:
            raise file.error(number, f"the table passes the limit of {_MOST_MIB} MiB. Split it.")
        yield line


def read_table(
    file: SourceFile, rows: Iterable[Row], delimiter: str = "", headings: Mapping[int, str] | None = None
) -> Reading:
    rows = iter(rows)
    top = list(itertools.islice(rows, TOP_ROWS))
    if not (header := find_header(top, roles_of(file))):
        raise file.error(None, f"there is no table near the top. Start with a header such as {EXAMPLE}.")
    below = itertools.chain(top[header.first_row :], rows)
    # A drawn table's rows leave out the heading above it.
    titles = itertools.islice(file.lines(), header.line - 1) if delimiter == "|" else ()
    above = [*titles, *(cell for line, cells in top if line < header.line for cell in cells)]
    return read_rows(file, lay_out(file, header, top, above), below, delimiter, headings or {})


def _delimiter(lines: Iterable[str], given: Collection[str] = ()) -> str | None:
    """The one under which the top looks most like a table."""
    top = list(itertools.islice(filter(str.strip, lines), TOP_ROWS))
    text = "".join(top).translate(_BORDERS)
    splits = {each: list(_split_rows(top, each)) for each in _DELIMITERS if each in text}
    headers = {each: find_header(rows, given) for each, rows in splits.items()}
    scores = {
        each: header.score for each, header in headers.items() if header and is_table(header, splits[each])
    }
    # Any prose splits at spaces, so those count only if nothing else does, and under a header.
    if " " in scores and (len(scores) > 1 or scores[" "][0] < 0):
        del scores[" "]
    return max(scores, key=lambda each: scores[each], default=None)


def _split_rows(
    lines: Iterable[str], delimiter: str, error: Callable[[int, str], Exception] | None = None
) -> Iterator[Row]:
    """The rows that hold anything. Without `error`, they end where the text can't be split."""
    if delimiter in "| ":
        yield from _drawn(lines, delimiter)
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 0
    try:
        for raw in reader:
            start, line = line + 1, reader.line_num
            cells = list(map(str.strip, raw))
            if any(cells):
                yield start, cells
    except csv.Error:
        if error:
            raise error(line + 1, "a cell here has no end. Look for a quote that is never closed.") from None


def _drawn(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Tables drawn for the eye: Markdown, a SQL client's, or columns lined up with spaces."""
    for number, line in enumerate(lines, 1):
        line = _plain(line)
        if _RULE.fullmatch(line):
            continue
        if delimiter == " ":
            yield number, line.split()
        elif "|" in line or line.casefold().startswith(("col-", "relative to")):
            if line.startswith("|"):
                line = line[1:].removesuffix("|")
            yield number, [_without_markup(cell.strip()) for cell in re.split(r"(?<!\\)\|", line)]


def _plain(line: str) -> str:
    """Of a drawn table. In any other, a box-drawing letter is a part of a name."""
    return (line if line.isascii() else line.translate(_BORDERS)).strip()


def _without_markup(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"')
    if emphasised := _EMPHASIS.fullmatch(cell):
        cell = emphasised[2]
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", cell) if "\\" in cell else cell
