"""The report.tsv of RocksDB's tools/benchmark.sh."""

import re

from benchreport.api import Metric, Reader, Reading, SourceFile, Trial
from benchreport_plugins.readers.common import (
    TIME_PER_OP,
    Numbers,
    OddRow,
    Row,
    find_header,
    read_each,
    rows_below,
)
from benchreport_plugins.readers.db_bench import group_of

# Each column's metric, and what it is divided by.
_COLUMNS = {
    "ops_sec": ("ops_s", 1),
    "mb_sec": ("mib_s", 1),
    "usec_op": ("us_per_op", 1),
    "w_amp": ("write_amplification", 1),
    "pmax": ("latency_max_ms", 1000),
} | {name: (f"latency_{name}_ms", 1000) for name in ("p50", "p99", "p99.9", "p99.99")}
# As the script called them before RocksDB 7.
_RENAMED = {"test_name": "test", "rocksdb_version": "version", "write_amplification": "w_amp"}
_RENAMED |= {f"percentile_{each}": f"p{each}" for each in ("50", "99", "99.9", "99.99")}
_THREADS = re.compile(r"\.t([1-9][0-9]{0,8})(?=\.|$)")


class RocksdbReportReader(Reader):
    reads = "RocksDB's report.tsv"

    def recognises(self, head: str) -> bool:
        return bool(find_header(head.splitlines(), _is_header))

    def read(self, file: SourceFile) -> Reading:
        header = find_header(file.lines(), _is_header)
        rows = rows_below(file, header, optional=("job_id", "githash")) if header else []
        rows = [
            row._replace(cells={_RENAMED.get(k, k): cell for k, cell in row.cells.items()}) for row in rows
        ]
        for row in rows:
            # Where db_bench prints no MB/s, the script takes whichever word is in its place.
            if re.match(r"[(a-z]", row.cells.get("mb_sec", "")):
                row.cells["mb_sec"] = ""
        numbers = Numbers(file, rows, _COLUMNS)
        trials = [*read_each(rows, lambda row: _trial(row, numbers), _test)]
        version = next((trial.facts["version"] for trial in trials if "version" in trial.facts), "")
        for row, trial in zip(rows, trials, strict=True):
            # A row that is cut short is of the version before it.
            version = row.cells.get("version", version)
            trial.variant = "" if version == "NA" else version
        # Two builds of one version are two variants.
        builds = {(trial.variant, trial.facts.get("githash")) for trial in trials if not trial.fault}
        if len(builds) > len({version for version, _ in builds}):
            for trial in trials:
                trial.variant = f"{trial.variant} {trial.facts.get('githash', '')}".strip()
        return Reading(trials=trials, metrics=TIME_PER_OP | {"write_amplification": Metric("×", "lower")})


def _is_header(names: list[str]) -> bool:
    return {"ops_sec", "mb_sec", "test", "version"} <= {_RENAMED.get(name, name) for name in names}


def _test(row: Row) -> str:
    return _THREADS.sub("", row.cells.get("test", ""))


def _trial(row: Row, numbers: Numbers) -> Trial:
    threads, test = _THREADS.search(row.cells["test"]), _test(row)
    if not test:
        raise OddRow("The row names no test.")
    trial = Trial(row.line, test, group_of(test), int(threads[1]) if threads else None, metric="ops_s")
    trial.facts = {
        fact: value
        for fact in ("version", "githash", "job_id")
        if (value := row.cells.get(fact, "")) not in ("", "NA")
    }
    if not numbers.get(row, "ops_sec"):
        trial.fault = "The row has no ops_sec, so db_bench did not finish."
        return trial
    for column, (metric, divisor) in _COLUMNS.items():
        if (number := numbers.get(row, column)) is not None:
            trial.values[metric] = number / divisor
    return trial
