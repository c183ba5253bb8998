"""Logs of pgbench, from PostgreSQL 8.4 on."""

from collections import defaultdict
from collections.abc import Iterator

from benchreport.api import Caution, Metric, Reader, Reading, SourceFile, Trial
from benchreport_plugins.command_lines import at_a_limited_rate, joined
from benchreport_plugins.pgbench_output import FAILED, Report, contention, script_name, split_reports

# What the report shows by itself, and what changes only the report.
_NO_SETTING = (
    *("client", "jobs", "protocol", "scale", "time", "transactions", "connect", "max-tries", "random-seed"),
    *("select-only", "skip-some-updates", "progress", "progress-timestamp", "report-per-command", "file"),
    *("report-latencies", "log", "log-prefix", "aggregate-interval", "sampling-rate", "builtin"),
)
_SETTINGS = {
    "scaling factor": "scale",
    "query mode": "protocol",
    "partition method": "partition-method",
    "partitions": "partitions",
}


class PgbenchReader(Reader):
    reads = "a pgbench log"

    def recognises(self, head: str) -> bool:
        phrases = ("transaction type: ", "transactions actually processed", " tps, lat ", "pgbench: error: ")
        return any(phrase in head for phrase in phrases)

    def read(self, file: SourceFile) -> Reading:
        runs = split_reports(joined(file.log_lines()))
        trials = list(map(_trial, runs))
        # -j usually grows with -c, so it sets runs apart only where it differs at one count of clients.
        jobs = defaultdict(set)
        for run, trial in zip(runs, trials, strict=True):
            jobs[trial.test, trial.threads].add(run.fields.get("number of threads") if trial.values else None)
        if any(len(each - {None}) > 1 for each in jobs.values()):
            for run, trial in zip(runs, trials, strict=True):
                trial.settings["jobs"] = run.fields.get("number of threads", "")[:9]
        return Reading(trials=trials, metrics={"tps_with_connect": Metric("transactions/s", "higher")})


def _trial(run: Report) -> Trial:
    fields, command = run.fields, run.command
    name, group = script_name(fields.get("transaction type", ""))
    clients = int(run.number("number of clients") or 0)
    trial = Trial(run.line, name, group, clients if 0 < clients < 10**9 else None, excerpt=run.excerpt)
    options = command.options if command else {}
    rate = run.tps
    if fault := run.fault:
        trial.line, trial.fault = fault
        return trial
    trial.test = name or "pgbench"
    trial.facts = {"version": run.server} if run.server else {}
    trial.values = {"tps": rate or 0}
    if "including conn" in run.rates:
        trial.values["tps_with_connect"] = run.rates["including conn"]
    if latency := run.number("latency average"):
        trial.values["latency_avg_ms"] = latency
    if command:
        trial.settings, trial.command = command.settings(_NO_SETTING), command.shown()
        trial.target = command.target + repr(command.arguments)
        if name == "custom" and "file" in options:
            trial.test = script_name(options["file"])[0]
    trial.settings |= {short: fields[label][:40] for label, short in _SETTINGS.items() if label in fields}
    if run.scripts:
        trial.settings["scripts"] = ",".join(run.scripts)[:80]
    if "including reconn" in run.rates or "connect" in options:
        trial.settings["connect"] = "on"
    if (tries := fields.get("maximum number of tries", "1")) != "1":
        trial.settings["max-tries"] = tries[:9]
    if "rate limit schedule lag" in fields or "rate" in options:
        trial.settings.setdefault("rate", "limited")
        at_a_limited_rate(trial)
    trial.partial = not {"transaction type", "number of clients"} <= set(fields) or bool(
        command and command.varies(_NO_SETTING)
    )
    trial.seconds, trial.events = (
        run.number("duration"),
        run.number("number of transactions actually processed"),
    )
    if trial.events and not trial.seconds and rate:
        trial.seconds = trial.events / rate
    trial.cautions += [*_unserved(run, trial), *contention(name, clients, run.number("scaling factor"))]
    # With --progress-timestamp the times are since 1970.
    start = run.progress[0][0] - 1 if run.progress and run.progress[0][0] > 1e9 else 0
    trial.timeline = [(round(second - start, 3), "tps", value) for second, value in run.progress]
    return trial


def _unserved(run: Report, trial: Trial) -> Iterator[Caution]:
    """Under a latency limit, those that are too late to send are skipped."""
    failed, skipped = (
        run.number(f"number of {kind}") for kind in ("failed transactions", "transactions skipped")
    )
    if trial.seconds and (failed, skipped) != (None, None):
        trial.values["errors_s"] = ((failed or 0) + (skipped or 0)) / trial.seconds
    if failed:
        yield FAILED
    late = next((run.number(label) for label in run.fields if label.endswith("latency limit")), None)
    if trial.events and late:
        text = f"{late / trial.events:.1%} of the transactions took longer than the latency limit."
        yield Caution("late", text, summary="Transactions missed the latency limit")
