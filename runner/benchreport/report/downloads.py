"""CSV files for readers, safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

from benchreport.results.csv_format import guard_text


def records_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_cell, row) for row in [columns, *rows])
    return out.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return guard_text(value, strict=True)
    # The last bits of a computed number differ between machines.
    return f"{value:.6g}" if isinstance(value, float) else value
