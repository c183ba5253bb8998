"""The output of redis-benchmark --csv."""

import re
from collections import Counter

from benchreport.api import Reader, Reading, SourceFile, Trial
from benchreport_plugins.command_lines import without_passwords
from benchreport_plugins.readers.common import Header, Numbers, find_header, rows_below

_LATENCY = re.compile(r"(avg|min|max|p[0-9]{1,2})_latency_ms")
# Without a header, only a built-in test's name in quotes shows whose file it is.
_BARE_ROW = re.compile(
    r'"(?:PING_(?:INLINE|M?BULK)|[GS]ET|INCR|[LR]PUSH|[LR]POP|SADD|HSET|SPOP|ZADD|ZPOPMIN|LRANGE_[0-9]+|MSET)'
    r'(?: \([\w ]{1,40}\))?"([,;\t])"?(?:[0-9][0-9.,]{0,30}|inf)"?\s*'
)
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
        rows = rows_below(file, header)
        numbers = Numbers(file, rows, ["rps", *latencies])
        trials = [
            Trial(number, "", fault=f"redis-benchmark failed: {without_passwords(line[:200]).rstrip('.')}.")
            for number, line in file.log_lines()
            if _FAILURE.match(line)
        ]
        for row in rows:
            if not row.cells["test"]:
                raise file.error(row.line, "the row names no test. Correct or remove it.")
            trial = Trial(row.line, without_passwords(row.cells["test"][:200]), metric="ops_s")
            if row.cells["rps"] == "inf":
                trial.fault = "The test ended too soon to be timed: raise -n."
            elif rate := numbers.get(row, "rps"):
                trial.values = {"ops_s": rate} | {
                    metric: ms
                    for column, metric in latencies.items()
                    if (ms := numbers.get(row, column)) is not None
                }
            else:
                trial.fault = "The row has no rps."
            trials.append(trial)
        if max(Counter(row.cells["test"] for row in rows).values()) > 1:
            file.warn(
                f"{file.name}: runs of one test count as repetitions. The file doesn't show their clients or "
                "pipeline, so split it if those differed."
            )
        return Reading(trials=trials)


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
