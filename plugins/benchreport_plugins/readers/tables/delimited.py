"""Splitting text into cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator

from benchreport_plugins.readers.tables.header import Row

# A comma may also be part of a number, so in a tie it loses.
DELIMITERS = "\t;|, "
_RULE = re.compile(r"[-=+|: \t]*")
_EMPHASIS = re.compile(r"(\*\*|__|`|\*)(.+)\1")


def split_rows(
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
    except csv.Error as problem:
        if error:
            raise error(line + 1, f"{problem}. Look for a quote that is never closed.") from None


def _drawn(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Tables drawn for the eye: Markdown, a SQL client's, or columns lined up with spaces."""
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if _RULE.fullmatch(line):
            continue
        if delimiter == " ":
            yield number, line.split()
        elif "|" in line or line.casefold().startswith(("col-", "relative to")):
            if line.startswith("|"):
                line = line[1:].removesuffix("|")
            yield number, [_without_markup(cell.strip()) for cell in re.split(r"(?<!\\)\|", line)]


def _without_markup(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"')
    if emphasised := _EMPHASIS.fullmatch(cell):
        cell = emphasised[2]
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", cell) if "\\" in cell else cell
