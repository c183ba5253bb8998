"""The report.tsv of RocksDB's tools/benchmark.sh."""

import re

from benchreport.api import Metric, Reader, Reading, SourceFile, Trial
from benchreport_plugins.readers.common import TIME_PER_OP, Numbers, Row, find_header, rows_below
from benchreport_plugins.readers.db_bench import group_of

# Each column's metric, and what it is divided by.
_COLUMNS = {
    "ops_sec": ("ops_s", 1),
    "mb_sec": ("mib_s", 1),
    "usec_op": ("us_per_op", 1),
    "w_amp": ("write_amplification", 1),
    "pmax": ("latency_max_ms", 1000),
} | {name: (f"latency_{name}_ms", 1000) for name in ("p50", "p99", "p99.9", "p99.99")}
_THREADS = re.compile(r"\.t([1-9][0-9]{0,8})(?=\.|$)")


class RocksdbReportReader(Reader):
    reads = "RocksDB's report.tsv"

    def recognises(self, head: str) -> bool:
        return bool(find_header(head.splitlines(), _is_header))

    def read(self, file: SourceFile) -> Reading:
        header = find_header(file.lines(), _is_header)
        rows = rows_below(file, header, optional=("job_id", "githash")) if header else []
        for row in rows:
            # Where db_bench prints no MB/s, the script takes whichever word is in its place.
            if re.match(r"[(a-z]", row.cells["mb_sec"]):
                row.cells["mb_sec"] = ""
        numbers = Numbers(file, rows, _COLUMNS)
        trials = [_trial(file, row, numbers) for row in rows]
        # Two builds of one version are two variants.
        builds = {(trial.variant, trial.facts.get("githash")) for trial in trials if not trial.fault}
        if len(builds) > len({version for version, _ in builds}):
            for trial in trials:
                trial.variant = f"{trial.variant} {trial.facts.get('githash', '')}".strip()
        return Reading(trials=trials, metrics=TIME_PER_OP | {"write_amplification": Metric("×", "lower")})


def _is_header(names: list[str]) -> bool:
    return {"ops_sec", "mb_sec", "test", "version"} <= set(names)


def _trial(file: SourceFile, row: Row, numbers: Numbers) -> Trial:
    name = row.cells["test"]
    threads, test = _THREADS.search(name), _THREADS.sub("", name)
    if not test:
        raise file.error(row.line, "the row names no test. Correct or remove it.")
    trial = Trial(row.line, test, group_of(test), int(threads[1]) if threads else None, metric="ops_s")
    trial.facts = {
        fact: value
        for fact in ("version", "githash", "job_id")
        if (value := row.cells.get(fact, "")) not in ("", "NA")
    }
    trial.variant = trial.facts.get("version", "")
    if not numbers.get(row, "ops_sec"):
        trial.fault = "The row has no ops_sec, so db_bench did not finish."
        return trial
    for column, (metric, divisor) in _COLUMNS.items():
        if (number := numbers.get(row, column)) is not None:
            trial.values[metric] = number / divisor
    return trial
