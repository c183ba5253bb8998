"""A whole report's numbers. A rate that sysbench prints is taken as printed, unless that is too coarse."""

from benchreport_plugins.sysbench.output import Report

# Below this, two decimals are fewer than four digits.
_COARSE = 10


def values_of(report: Report, checkpointed: bool) -> dict[str, float]:
    """Empty if lines are missing. After a checkpoint the counts start again, but the time does not."""
    fields = report.fields
    seconds = 0 if checkpointed else report.seconds
    if "reads/s" in fields or "MiB read" in fields:
        rates = _file(report, seconds)
    elif {"read", "total", "transactions", "queries"} & set(fields):
        rates = _sql(report, seconds)
    else:
        rates = _events(report, seconds)
    if not rates:
        return {}
    latencies = report.latencies()
    if (
        report.percentile
        and report.percentile[1] >= 1
        and (name := f"latency_p{report.percentile[0]:g}_ms") in latencies
    ):
        latencies[name] = report.percentile[1]
    if "latency_avg_ms" not in latencies and fields.get("avg"):
        latencies["latency_avg_ms"] = fields["avg"]
    return rates | latencies


def _finer(printed: float, count: float, seconds: float) -> float:
    if printed < _COARSE and seconds and abs(count / seconds - printed) <= 0.0051:
        return count / seconds
    return printed


def _sql(report: Report, seconds: float) -> dict[str, float]:
    fields = report.fields
    rates = {label: _finer(rate, fields[label], seconds) for label, rate in report.rates.items()}
    # Before 1.0 there is no query rate, and "read/write requests" leaves out "other".
    if "queries" in rates:
        values = {"qps": rates["queries"]}
    elif not {"read/write requests", "other operations"} <= set(rates):
        return {}
    elif "total" in fields and seconds:
        values = {"qps": fields["total"] / seconds}
    else:
        values = {"qps": rates["read/write requests"] + rates["other operations"]}
    # 0.5 counts only what ends in COMMIT.
    if rates.get("transactions"):
        values["tps"] = rates["transactions"]
    for label in ("ignored errors", "deadlocks"):
        if label in rates:
            values["errors_s"] = rates[label]
    return values


def _file(report: Report, seconds: float) -> dict[str, float]:
    fields = report.fields
    if (rates := report.file_rates) and {"read, MiB/s", "written, MiB/s"} <= set(fields):
        read, written = fields["read, MiB/s"], fields["written, MiB/s"]
        return {
            "mib_s": round(read + written, 2),
            "read_mib_s": read,
            "write_mib_s": written,
            "iops": round(rates.reads + rates.writes, 2),
            "read_iops": rates.reads,
            "write_iops": rates.writes,
            "syncs_s": rates.syncs,
        }
    if not {"MiB read", "requests/s"} <= set(fields):
        return {}
    read, written, rate = fields["MiB read"], fields["MiB written"], fields["MiB/s"]
    share = read / (read + written or 1)
    return {
        "mib_s": rate,
        "read_mib_s": rate * share,
        "write_mib_s": rate * (1 - share),
        "iops": fields["requests/s"],
    }


def _events(report: Report, seconds: float) -> dict[str, float]:
    fields, rates = report.fields, report.rates
    printed = (
        fields.get("events per second")
        or rates.get("Total operations", rates.get("Operations performed"))
        or fields.get("events/s (eps)")
    )
    if printed:
        values = {"ops_s": _finer(printed, report.events, seconds)}
    elif seconds and "total number of events" in fields:
        values = {"ops_s": report.events / seconds}
    else:
        return {}
    if "MiB/s" in fields:
        values["mib_s"] = fields["MiB/s"]
    return values | ({"seconds": seconds} if seconds and not printed else {})
