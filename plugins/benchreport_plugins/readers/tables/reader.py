"""Tables as text: CSV, TSV, Markdown, or columns lined up with spaces."""

import itertools
from collections.abc import Iterable

from benchreport.api import Reader, Reading, SourceFile
from benchreport_plugins.readers.tables.delimited import DELIMITERS, split_rows
from benchreport_plugins.readers.tables.header import EXAMPLE, TOP_ROWS, Row, find_header
from benchreport_plugins.readers.tables.layout import lay_out
from benchreport_plugins.readers.tables.rows import read_rows


class TableReader(Reader):
    reads = f"a table, with a header such as {EXAMPLE} or a column for each variant"
    last_resort = True

    def recognises(self, head: str) -> bool:
        return _delimiter(head.splitlines()) is not None

    def read(self, file: SourceFile) -> Reading:
        delimiter = _delimiter(file.lines()) or ","
        return read_table(file, split_rows(file.lines(), delimiter, file.error), delimiter)


def read_table(file: SourceFile, rows: Iterable[Row], delimiter: str = "") -> Reading:
    rows = iter(rows)
    top = list(itertools.islice(rows, TOP_ROWS))
    if not (header := find_header(top)):
        raise file.error(None, f"there is no table near the top. Start with a header such as {EXAMPLE}.")
    below = itertools.chain(top[header.first_row :], rows)
    return read_rows(file, lay_out(file, header, top), below, delimiter)


def _delimiter(lines: Iterable[str]) -> str | None:
    """The one under which the top looks most like a table."""
    top = list(itertools.islice(filter(str.strip, lines), TOP_ROWS))
    text = "".join(top)
    headers = {each: find_header(list(split_rows(top, each))) for each in DELIMITERS if each in text}
    scores = {each: header.score for each, header in headers.items() if header}
    # Any prose splits at spaces, so those count only if nothing else does, and under a header.
    if " " in scores and (len(scores) > 1 or scores[" "][0] < 0):
        del scores[" "]
    return max(scores, key=lambda each: scores[each], default=None)
