"""The output of redis-benchmark --csv."""

import re
from collections import Counter

from benchreport.api import Reader, Reading, SourceFile, Trial
from benchreport_plugins.command_lines import without_passwords
from benchreport_plugins.readers.common import (
    Header,
    Numbers,
    OddRow,
    Row,
    find_header,
    read_each,
    rows_below,
)

_LATENCY = re.compile(r"(avg|min|max|p[0-9]{1,2})_latency_ms")
# Without a header, only a built-in test's name in quotes shows whose file it is.
_BARE_ROW = re.compile(
    r'"(?:PING_(?:INLINE|M?BULK)|[GS]ET|INCR|[LR]PUSH|[LR]POP|SADD|HSET|SPOP|ZADD|ZPOPMIN|LRANGE_[0-9]+|MSET)'
    r'(?: \([\w ]{1,40}\))?"([,;\t])"?(?:[0-9][0-9.,]{0,30}|inf)"?\s*'
)
_AS_PRINTED = re.compile(r'"(.*?)"((?:,"(?:[0-9.]{1,30}|inf)"){1,7}\s*)')
_FAILURE = re.compile(r"Error( from server)?\b|Could not connect to ")


class RedisBenchmarkReader(Reader):
    reads = "redis-benchmark's CSV"

    def recognises(self, head: str) -> bool:
        return bool(_header(head.splitlines()))

    def read(self, file: SourceFile) -> Reading:
        header = _header(list(file.lines()))
        if not header:
            return Reading()
        latencies = {
            name: f"latency_{found[1]}_ms" for name in header.names if (found := _LATENCY.fullmatch(name))
        }
        rows = rows_below(file, header, mend=_with_quotes_doubled)
        numbers = Numbers(file, rows, ["rps", *latencies])
        trials = [
            Trial(number, "", fault=f"redis-benchmark failed: {without_passwords(line[:200]).rstrip('.')}.")
            for number, line in file.log_lines()
            if _FAILURE.match(line)
        ]

        def read_row(row: Row) -> Trial:
            if not row.cells["test"]:
                raise OddRow("The row names no test.")
            if row.cells["rps"] == "inf":
                raise OddRow("The test ended too soon to be timed: raise -n.")
            if not (rate := numbers.get(row, "rps")):
                raise OddRow("The row has no rps.")
            found = {metric: numbers.get(row, column) for column, metric in latencies.items()}
            values = {"ops_s": rate} | {metric: ms for metric, ms in found.items() if ms is not None}
            return Trial(row.line, _name(row), values=values, metric="ops_s")

        trials += read_each(rows, read_row, _name)
        if max(Counter(map(_name, rows)).values()) > 1:
            file.warn(
                f"{file.name}: runs of one test count as repetitions. The file doesn't show their clients or "
                "pipeline, so split it if those differed."
            )
        return Reading(trials=trials)


def _name(row: Row) -> str:
    return without_passwords(row.cells.get("test", "")[:200])


def _with_quotes_doubled(line: str) -> str:
    """It prints a command between quotes, whatever is in it. A spreadsheet has doubled them already."""
    row = _AS_PRINTED.fullmatch(line)
    if not row or '"' not in row[1].replace('""', ""):
        return line
    return '"' + row[1].replace('"', '""') + '"' + row[2]


def _header(lines: list[str]) -> Header | None:
    if header := find_header(lines, _is_header):
        return header
    first = next(
        (line for line in lines if re.search(r"[,;\t]", line) and not line.startswith(("#", "$ "))), ""
    )
    bare = _BARE_ROW.fullmatch(first)
    return Header(0, bare[1], ["test", "rps"]) if bare else None


def _is_header(names: list[str]) -> bool:
    return {name for name in names if not _LATENCY.fullmatch(name)} == {"test", "rps"}
