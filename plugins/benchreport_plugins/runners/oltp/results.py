"""From a sysbench report to a test's values and warnings."""

from benchreport.api import Caution, MeasurementError, Result
from benchreport_plugins.latency import behind, latency_values
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.suite import Benchmark
from benchreport_plugins.sysbench.latencies import histogram_of, latencies_of
from benchreport_plugins.sysbench.output import Report
from benchreport_plugins.sysbench.validity import ERRORS_COUNTED, ROWS_UNCHANGED, overrun

# A long published delete test misses 12% of the time; well past that, the misses are the result.
_SPOILING_PCT = 20


def to_result(
    report: Report, benchmark: Benchmark, seconds: float, rate: float | None, options: OltpOptions, log: str
) -> Result:
    fields, elapsed = report.fields, report.seconds
    if not (queries := fields.get("queries")):
        raise MeasurementError("sysbench sent no query.", log)
    if fields.get("reconnects"):
        raise MeasurementError("sysbench lost its connection during the test.", log)
    errors = fields.get("ignored errors", 0)
    if benchmark.script.endswith(".lua") and not benchmark.users and queries > report.events + errors + 0.5:
        raise MeasurementError(
            f"sysbench counted {queries:.0f} queries for {report.events:.0f} events of one query each.", log
        )
    values = {"qps": queries / elapsed, "tps": report.events / elapsed, "errors_s": errors / elapsed}
    values |= latencies_of(report, options.percentiles)
    histogram = histogram_of(report)
    if rate and histogram:
        # sysbench's own figures include the sleep until an event was due, and not the wait after that.
        values |= latency_values(histogram, options.percentiles)
        values |= behind(rate, values["tps"], seconds, min(report.lags, default=0))

    cautions = []
    if errors:
        share = errors / (errors + report.events)
        shown = f"{share:.1%}" if share >= 0.001 else "Under 0.1%"
        text = (
            f"{shown} of transactions were retried after a deadlock or conflict, and QPS counts their work."
        )
        cautions.append(Caution("errors", text, summary=ERRORS_COUNTED))
    if benchmark.writes:
        changed = fields.get("write", 0)
        # Deletes can empty a small table honestly. Any other test was aimed at rows that aren't there.
        if not changed and benchmark.stem != "delete":
            raise MeasurementError(
                "No statement changed a row, so the tables are not the size they should be.", log
            )
        values["unchanged_pct"] = unchanged = max(
            round(100 - 100 * changed / (report.events * benchmark.writes), 6), 0
        )
        if unchanged >= _SPOILING_PCT:
            text = f"{unchanged:.0f}% of statements changed no row, and QPS counts them. Use more rows."
            cautions.append(Caution("unchanged", text, summary=ROWS_UNCHANGED))

    if benchmark.script == "scan.lua":
        # One scan can outlast the test, so neither its length nor a second without one says anything.
        values["rows_s"] = values["qps"] * options.rows
        return Result(values, int(queries), cautions=cautions, latencies=histogram)
    cautions += [] if rate else overrun(seconds, elapsed)
    timeline = [(second, "qps", qps) for second, qps in report.intervals]
    return Result(values, int(queries), timeline, cautions, latencies=histogram)
