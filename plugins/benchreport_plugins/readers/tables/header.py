"""Finding where a table starts, below any titles."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from benchreport_plugins.readers.groups import suite_name
from benchreport_plugins.readers.tables.names import identifier, key_column, metric_column
from benchreport_plugins.readers.tables.numbers import is_missing, looks_numeric

EXAMPLE = "variant,test,threads,qps"
TOP_ROWS = 120
LEGEND = re.compile(r"(col-\d{1,4}|relative to) ?: *(\S.*)", re.IGNORECASE)
_VERSION = re.compile(r"\d{1,2}(\.\d{1,2})?")
_MOSTLY = 0.5
_VERDICT = re.compile(r"(?i)no change|unchanged|same|~|.{0,20}\b(faster|slower|better|worse)")
_SETTING = re.compile(r"#!|[\w.-]{1,80} ?=")

# (line, cells)
Row = tuple[int, list[str]]


class Header(NamedTuple):
    line: int
    # Empty if the table has none.
    cells: list[str]
    # Of the rows below, as an index.
    first_row: int
    width: int
    # To choose a delimiter by: known names (-1 without a header), then rows that fit.
    score: tuple[int, int]


def filled(cells: Sequence[str]) -> int:
    """The width without trailing separators."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def find_header(top: Sequence[Row], given: Collection[str] = ()) -> Header | None:
    """`given` are the identifiers of the columns that the user has named."""
    rows = [[] if _is_remark(cells) else cells for _, cells in top]
    numeric = [filled(cells) > 1 and any(map(looks_numeric, cells)) for cells in rows]
    widths = Counter(filled(cells) for cells, has_number in zip(rows, numeric, strict=True) if has_number)
    width = max(widths, key=lambda each: (widths[each], each), default=0)

    names = [_count_names(cells) + 2 * sum(identifier(c) in given for c in cells if given) for cells in rows]
    # A title such as "Test, March" has one name too, but is narrower than the table.
    named = [
        at for at, count in enumerate(names) if count > 1 or (count and filled(rows[at]) >= max(width, 2))
    ]
    start = next(
        (at for at, cells in enumerate(rows) if numeric[at] and len(cells) >= width and _is_data(cells)), None
    )
    if named:
        at = max(named, key=lambda at: (names[at], -at))
        # Of a title and a header that are alike in this, the header is the lower.
        while (
            at + 1 in named
            and names[at + 1] == names[at]
            and not numeric[at]
            and not metric_column(rows[at + 1][0])
        ):
            at += 1
        if names[at] > 1 or start is None or at <= start + 3:
            return Header(top[at][0], rows[at], at + 1, filled(rows[at]), (names[at], widths[width]))
    if start is None:
        return None
    data = [cells for cells in rows[start:] if filled(cells) > 1]
    if sum(map(_is_data, data)) < 0.7 * len(data):
        return None
    if start and filled(rows[start - 1]) >= max(width - 1, 2):
        return Header(top[start - 1][0], rows[start - 1], start, width, (0, widths[width]))
    if len(data) > 1 and _names_versions(data[0], data[1:]):
        return Header(top[start][0], rows[start], start + 1, width, (0, widths[width]))
    has_legend = any(LEGEND.match(" ".join(cells)) for _, cells in top[:start])
    if len(data) < 2 and not has_legend and not any(map(suite_name, data[0])):
        return None
    return Header(top[start][0], [], start, width, (0 if has_legend else -1, widths[width]))


def is_table(header: Header, top: Sequence[Row]) -> bool:
    """Whether rows of numbers follow, as wide as it. Prose and settings split into rows of any width."""
    rows = [
        cells for _, cells in top[header.first_row :] if filled(cells) > 1 and not cells[0].startswith("#")
    ]
    if header.score[0] > 1 and sum(map(bool, header.cells)) <= 3 * header.score[0]:
        return True
    fitting = [
        cells for cells in rows if abs(len(cells) - header.width) <= 1 or filled(cells) == header.width
    ]
    numbered = [cells for cells in fitting if any(map(looks_numeric, cells)) and "=" not in cells]
    return (
        bool(numbered) and len(numbered) >= _MOSTLY * len(rows) and not _SETTING.match(" ".join(header.cells))
    )


def _is_remark(cells: Sequence[str]) -> bool:
    return LEGEND.match(" ".join(cells[:3])) is not None


def _count_names(cells: Sequence[str]) -> int:
    return len(
        {key_column(cell) or metric_column(cell) for cell in cells if cell[-1:] > "9" or ")" in cell} - {None}
    )


def _is_data(cells: Sequence[str]) -> bool:
    """A label at one end, and numbers."""
    cells = cells[: filled(cells)]
    cells = cells[:-1] if cells[3:] and _VERDICT.fullmatch(cells[-1]) else cells
    values = cells[:-1] if looks_numeric(cells[0]) and not looks_numeric(cells[-1]) else cells[1:]
    return any(map(looks_numeric, values)) and all(looks_numeric(each) or is_missing(each) for each in values)


def _names_versions(first: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether a first row such as "MySQL,5.7,8.0" is a header, though it could be read as results."""

    def like_versions(cells: Sequence[str]) -> bool:
        versions = cells[1 : filled(cells)]
        return len(set(versions)) == len(versions) > 1 and all(map(_VERSION.fullmatch, versions))

    if not first[0]:
        return True
    return like_versions(first) and not suite_name(first[0]) and not any(map(like_versions, others))
