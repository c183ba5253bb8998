"""Reads the report of one sysbench 1.0 or 1.1 run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

_NUMBER = r"(\d{1,30}(?:\.\d{1,30})?)"
_FIELD = re.compile(rf"\s*([a-z][a-z ()/]*?):\s+{_NUMBER}")
_PERCENTILE = re.compile(rf"\s*{_NUMBER}th percentile:\s+{_NUMBER}")
_INTERVAL = re.compile(rf"\[\s*{_NUMBER}s\s*\] thds: \d+ tps: {_NUMBER} qps: {_NUMBER}")
_FILE_INTERVAL = re.compile(rf"\[\s*{_NUMBER}s\s*\] reads: {_NUMBER} MiB/s writes: {_NUMBER} MiB/s")
# 1.1's form of 1.0's "reads/s:", "writes/s:" and "fsyncs/s:".
_IOPS = re.compile(rf"\s*(read|write|fsync):\s+IOPS={_NUMBER}")
_HISTOGRAM_ROW = re.compile(rf"\s*{_NUMBER} \|\** *(\d{{1,30}})\s*$")

# What sysbench prints for a percentile beyond its histogram.
_PERCENTILE_CAP = 100_000
# A counter that ran backwards shows as about 1.8e19.
_IMPOSSIBLE_RATE = 1e12


class FileRates(NamedTuple):
    """Of fileio, in calls a second."""

    reads: float
    writes: float
    syncs: float


@dataclass
class Report:
    # By their labels: "queries", "write", "total number of events", "sum"...
    fields: dict[str, float] = field(default_factory=dict)
    # (which, milliseconds)
    percentile: tuple[float, float] | None = None
    # (milliseconds, events)
    histogram: list[tuple[float, int]] = field(default_factory=list)
    # (second, queries a second)
    intervals: list[tuple[float, float]] = field(default_factory=list)
    # (second, MiB read and written a second)
    file_intervals: list[tuple[float, float]] = field(default_factory=list)
    fatal: list[str] = field(default_factory=list)
    complete: bool = False

    @property
    def seconds(self) -> float:
        return self.fields.get("time elapsed", self.fields.get("total time", 0))

    @property
    def events(self) -> float:
        """1.1's fileio report counts them only in its histogram."""
        return self.fields.get("total number of events") or sum(count for _, count in self.histogram)

    @property
    def file_rates(self) -> FileRates | None:
        labels = ("reads/s", "writes/s", "fsyncs/s")
        whole = all(label in self.fields for label in labels)
        return FileRates(*(self.fields[label] for label in labels)) if whole else None

    def latencies(self) -> dict[str, float]:
        """In milliseconds, by metric name, without those that sysbench could not resolve."""
        found = {"latency_max_ms": self.fields.get("max", 0)}
        if self.events:
            # "avg" has two decimals, which for a cached read is one digit.
            found["latency_avg_ms"] = self.fields.get("sum", 0) / self.events
        if self.percentile and 0 < self.percentile[1] < _PERCENTILE_CAP:
            which, printed = self.percentile
            found[f"latency_p{which:g}_ms"] = self._finer(which, printed)
        return {name: value for name, value in found.items() if value > 0}

    def _finer(self, which: float, printed: float) -> float:
        """The histogram has a third decimal."""
        wanted, seen = sum(count for _, count in self.histogram) * which / 100, 0
        for milliseconds, count in self.histogram:
            seen += count
            if seen >= wanted:
                return milliseconds if abs(milliseconds - printed) <= 0.0051 else printed
        return printed


def parse_report(lines: Iterable[str]) -> Report:
    report = Report()
    for line in lines:
        # Threads print over each other, so it need not start the line.
        if (start := line.find("FATAL:")) >= 0:
            report.fatal.append(line[start + len("FATAL:") :].strip())
        elif found := _INTERVAL.match(line):
            second, tps, qps = map(float, found.groups())
            if max(tps, qps) < _IMPOSSIBLE_RATE:
                report.intervals.append((second, qps))
        elif found := _FILE_INTERVAL.match(line):
            second, read, written = map(float, found.groups())
            if read + written < _IMPOSSIBLE_RATE:
                report.file_intervals.append((second, read + written))
        elif found := _IOPS.match(line):
            report.fields[f"{found[1]}s/s"] = float(found[2])
        elif found := _HISTOGRAM_ROW.match(line):
            report.histogram.append((float(found[1]), int(found[2])))
        elif found := _PERCENTILE.match(line):
            report.percentile = (float(found[1]), float(found[2]))
        elif found := _FIELD.match(line):
            report.fields[found[1]] = float(found[2])
            report.complete = report.complete or found[1] == "execution time (avg/stddev)"
    return report
