"""From a sysbench report to a test's values and warnings."""

from dataclasses import replace

from benchreport.api import Caution, MeasurementError, Result
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.suite import Benchmark
from benchreport_plugins.sysbench.output import Report
from benchreport_plugins.sysbench.results import database_result
from benchreport_plugins.sysbench.validity import ROWS_UNCHANGED

# A long published delete test misses 12% of the time; well past that, the misses are the result.
_SPOILING_PCT = 20


def to_result(
    report: Report, benchmark: Benchmark, seconds: float, rate: float | None, options: OltpOptions, log: str
) -> Result:
    result, fields = database_result(report, seconds, rate, options.percentiles, log), report.fields
    values, cautions = {**result.values}, [*result.cautions]
    queries, errors = fields["queries"], fields.get("ignored errors", 0)
    if benchmark.is_ours and queries > report.events + errors + 0.5:
        raise MeasurementError(
            f"sysbench counted {queries:.0f} queries for {report.events:.0f} events of one query each.", log
        )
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
        cautions = [each for each in cautions if each.kind != "overrun"]
        result = replace(result, timeline=())
    return replace(result, values=values, cautions=cautions)
