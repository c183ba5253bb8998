"""From a sysbench fileio report, or the counts of its turns, to a test's values and warnings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchreport.api import Caution, MeasurementError, Outcome, Result
from benchreport_plugins.runners.fileio.cases import Case
from benchreport_plugins.runners.fileio.options import FileioOptions
from benchreport_plugins.runners.fileio.paced import Counts
from benchreport_plugins.sysbench.latencies import histogram_of, latencies_of
from benchreport_plugins.sysbench.output import FileRates, Report
from benchreport_plugins.sysbench.validity import require_success, without_histogram

# A shell's counters include those of the children it has waited for, and sysbench's own end with it.
COUNTING_IO = ("sh", "-c", '"$@"; status=$?; grep -s "^[a-z]*_bytes" /proc/$$/io >&2; exit $status', "sh")

# Shares of a test's bytes that storage saw. At the first, the cache alone adds a quarter to throughput.
_LEAST_FROM_STORAGE = 0.8
_MOST_WHEN_CACHED = 0.01
_SHORTEST_SECONDS = 0.5


def require_rates(outcome: Outcome) -> tuple[Report, FileRates]:
    report = require_success(outcome)
    rates, log = report.file_rates, without_histogram(outcome.output)
    if not rates or "sum" not in report.fields:
        raise MeasurementError("sysbench ended without a whole report.", log)
    if not (rates.reads + rates.writes and report.events):
        raise MeasurementError("sysbench finished no read or write.", log)
    return report, rates


def to_result(outcome: Outcome, options: FileioOptions, case: Case, threads: int) -> Result:
    report, rates = require_rates(outcome)
    seconds = report.seconds or elapsed(report, rates, options, case, threads)
    counted = re.findall(r"^(read|write)_bytes: (\d+)$", outcome.stderr, re.MULTILINE)
    result = _rated(case, seconds, rates.reads, rates.writes, {name: int(count) for name, count in counted})
    syncs = {"syncs_s": rates.syncs} if case.writes else {}
    return replace(
        result,
        values={**result.values, **latencies_of(report, options.percentiles), **syncs},
        timeline=[(second, "mib_s", round(rate, 2)) for second, rate in report.file_intervals],
        latencies=histogram_of(report),
    )


def result_of_turns(case: Case, turns: Sequence[Counts], ops: int | None) -> Result:
    """No latency, since sysbench's own clock went on between the turns."""
    total = Counts._make(map(sum, zip(*turns, strict=True)))
    counted = {"read": total.read_bytes, "write": total.write_bytes}
    result = _rated(case, total.seconds, total.reads / total.seconds, total.writes / total.seconds, counted)
    return replace(result, ops=ops, turns=[(turn.seconds, turn.ops) for turn in turns])


def _rated(case: Case, seconds: float, reads: float, writes: float, counted: Mapping[str, int]) -> Result:
    """From reads and writes a second, and all the bytes that storage saw in each direction."""
    iops, block_mib = reads + writes, case.block / 2**20
    # sysbench's own MiB/s has two decimals, which on a slow disk is one or two digits.
    values, cautions = {"mib_s": iops * block_mib, "iops": round(iops, 2)}, []
    for direction, rate in (("read", reads), ("write", writes)):
        values[f"{direction}_mib_s"] = rate * block_mib
        if rate and direction in counted:
            per_second = counted[direction] / seconds
            values[f"{direction}_kib_per_op"] = float(f"{per_second / 1024 / iops:.6g}")
            cautions += _residence(direction, per_second / (rate * case.block), cached=case.io == "cached")
    if not counted:
        cautions.append(Caution("uncounted-io", "The kernel counts no IO, so RAM could pass for storage."))
    if seconds < _SHORTEST_SECONDS:
        cautions.append(Caution("short-test", "The files were full in under half a second."))
    return Result(values, round(iops * seconds), cautions=cautions)


def elapsed(report: Report, rates: FileRates, options: FileioOptions, case: Case, threads: int) -> float:
    """sysbench 1.1 doesn't print it. Periodic syncs are events; those after a write or at the end are not."""
    if options.syncs_each_write or not case.writes:
        return report.events / (rates.reads + rates.writes)
    return (report.events + threads * options.files) / sum(rates)


def _residence(direction: str, share: float, *, cached: bool) -> list[Caution]:
    if cached and share > _MOST_WHEN_CACHED:
        text = f"The files did not stay in the page cache: storage served {min(share, 1):.0%} of the reads."
        return [Caution("not-cached", text)]
    if not cached and share < _LEAST_FROM_STORAGE:
        what = "read came from RAM, not storage" if direction == "read" else "written never left RAM"
        return [Caution("measuring-ram", f"{1 - share:.0%} of the bytes {what}.", told="early")]
    return []
