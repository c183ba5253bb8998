"""Logs of pgbench, from PostgreSQL 8.4 on."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchreport.api import Caution, Metric, Reader, Reading, SourceFile, Trial
from benchreport_plugins.readers.commands import (
    RATE_LIMITED,
    CommandLine,
    find_command,
    joined,
    without_passwords,
)

_NUMBER = r"(\d{1,30}(?:\.\d{1,30})?)"
_FIELD = (
    r"(transaction type|scaling factor|partition method|partitions|query mode|maximum number of tries"
    r"|duration|number of [a-z ]{1,40}|latency average|rate limit schedule lag|average connection time)"
    r" ?[:=] *(\S.*)"
)
_TPS = rf"tps = {_NUMBER} \((including conn|including reconn|excluding conn|without initial)"
_PROGRESS = rf"progress: {_NUMBER} s, {_NUMBER} tps"
_FAILURE = r"(?i)pgbench: (error|fatal):|client \d+ aborted|run was aborted|connection to database .* failed"
_SHORT = {
    "b": "builtin=",
    "c": "client=",
    "D": "define=",
    "f": "file=",
    "F": "fillfactor=",
    "h": "host=",
    "j": "jobs=",
    "L": "latency-limit=",
    "M": "protocol=",
    "p": "port=",
    "P": "progress=",
    "R": "rate=",
    "s": "scale=",
    "t": "transactions=",
    "T": "time=",
    "U": "username=",
    "I": "init-steps=",
    "C": "connect",
    "i": "initialize",
    "l": "log",
    "n": "no-vacuum",
    "N": "skip-some-updates",
    "r": "report-per-command",
    "S": "select-only",
    "v": "vacuum-all",
}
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
_SCRIPTS = {
    "tpc-b (sort of)": ("tpcb-like", "write"),
    "select only": ("select-only", "point"),
    "simple update": ("simple-update", "write"),
    "update only pgbench_accounts": ("simple-update", "write"),
    "custom query": ("custom", ""),
    "multiple scripts": ("multiple-scripts", ""),
}


@dataclass
class _Run:
    line: int = 0
    last_line: int = 0
    command: CommandLine | None = None
    server: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    rates: dict[str, float] = field(default_factory=dict)
    progress: list[tuple[float, float]] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    failure: tuple[int, str] | None = None
    excerpt: list[str] = field(default_factory=list)

    def number(self, label: str) -> float | None:
        found = re.match(rf"{_NUMBER}(?![.,]?\d)", self.fields.get(label, ""))
        return float(found[1]) if found else None


class PgbenchReader(Reader):
    reads = "a pgbench log"

    def recognises(self, head: str) -> bool:
        phrases = ("transaction type: ", "transactions actually processed", " tps, lat ", "pgbench: error: ")
        return any(phrase in head for phrase in phrases)

    def read(self, file: SourceFile) -> Reading:
        runs = [run for run in _split(file) if run.fields or run.rates or run.progress or run.failure]
        trials = list(map(_trial, runs))
        # -j usually grows with -c, so it sets runs apart only where it differs at one count of clients.
        jobs = defaultdict(set)
        for run, trial in zip(runs, trials, strict=True):
            jobs[trial.test, trial.threads].add(run.fields.get("number of threads") if trial.values else None)
        if any(len(each - {None}) > 1 for each in jobs.values()):
            for run, trial in zip(runs, trials, strict=True):
                trial.settings["jobs"] = run.fields.get("number of threads", "")[:9]
        return Reading(trials=trials, metrics={"tps_with_connect": Metric("transactions/s", "higher")})


def _split(file: SourceFile) -> Iterator[_Run]:
    field_, tps, progress, failure = map(re.compile, (_FIELD, _TPS, _PROGRESS, _FAILURE))
    run = _Run()
    for number, line in joined(file.log_lines()):
        if failure.search(line):
            # Only one error is printed after the summary that it spoils.
            if run.rates and "was aborted" not in line:
                yield run
                run = _Run(command=run.command)
            run.failure = run.failure or (number, line)
            continue
        step, labelled, rate = progress.match(line), field_.match(line), tps.match(line)
        command = None if "counter stats" in line else find_command(line, "pgbench", _SHORT)
        command = command if command and command.options else None
        reported = bool(run.fields or run.rates)
        if (
            command
            or (
                line.startswith(("pgbench (", "starting vacuum"))
                and (reported or run.progress or run.failure)
            )
            or (step and (reported or (run.progress and float(step[1]) <= run.progress[-1][0])))
            or (labelled and (run.rates or labelled[1] in run.fields))
            or (rate and rate[2] in run.rates)
        ):
            yield run
            run = _Run(command=command or run.command)
        if step:
            run.progress.append((float(step[1]), float(step[2])))
        elif labelled:
            run.fields[labelled[1]] = labelled[2]
        elif rate:
            run.rates[rate[2]] = float(rate[1])
        elif found := re.match(r"(?:SQL script \d+: |- weight: )(<.*>|\S+)", line):
            run.scripts.append(_script(found[1])[0])
        elif line.startswith("pgbench ("):
            # The server's version is given only where it is not pgbench's own.
            run.server = "".join(re.findall(r"(?:^pgbench \(|, server )(\d[\w.]{0,20})", line)[-1:])
        if step or labelled or rate:
            run.line, run.last_line = run.line or number, number
            run.excerpt += [] if step else [line[:200]]
    yield run


def _script(text: str) -> tuple[str, str]:
    plain = text.casefold().removeprefix("<builtin: ").removesuffix(">")
    return _SCRIPTS.get(plain, (re.split(r"[/\\]", text)[-1].removesuffix(".sql")[:60], ""))


def _trial(run: _Run) -> Trial:
    fields, command = run.fields, run.command
    name, group = _script(fields.get("transaction type", ""))
    clients = int(run.number("number of clients") or 0)
    trial = Trial(run.line, name, group, clients if 0 < clients < 10**9 else None, excerpt=run.excerpt)
    options = command.options if command else {}
    # With -C, old versions take the time to connect off twice.
    order = ("including conn",) if "connect" in options and "excluding conn" in run.rates else ()
    rate = next(
        (
            run.rates[k]
            for k in (*order, "without initial", "including reconn", "excluding conn")
            if k in run.rates
        ),
        None,
    )
    if fault := _fault(run, rate):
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
            trial.test = _script(options["file"])[0]
    trial.settings |= {short: fields[label][:40] for label, short in _SETTINGS.items() if label in fields}
    if run.scripts:
        trial.settings["scripts"] = ",".join(run.scripts)[:80]
    if "including reconn" in run.rates or "connect" in options:
        trial.settings["connect"] = "on"
    if (tries := fields.get("maximum number of tries", "1")) != "1":
        trial.settings["max-tries"] = tries[:9]
    if "rate limit schedule lag" in fields or "rate" in options:
        trial.settings.setdefault("rate", "limited")
        trial.cautions.append(RATE_LIMITED)
    if run.number("number of failed transactions"):
        trial.cautions.append(
            Caution("failed-transactions", "Some transactions failed, and TPS leaves them out.")
        )
    trial.partial = not {"transaction type", "number of clients"} <= set(fields) or bool(
        command and command.varies(_NO_SETTING)
    )
    trial.seconds, trial.events = (
        run.number("duration"),
        run.number("number of transactions actually processed"),
    )
    if trial.events and not trial.seconds and rate:
        trial.seconds = trial.events / rate
    # With --progress-timestamp the times are since 1970.
    start = run.progress[0][0] - 1 if run.progress and run.progress[0][0] > 1e9 else 0
    trial.timeline = [(round(second - start, 3), "tps", value) for second, value in run.progress]
    return trial


def _fault(run: _Run, rate: float | None) -> tuple[int, str] | None:
    if run.failure:
        return run.failure[0], f"pgbench failed: {without_passwords(run.failure[1])[:200].rstrip('.')}."
    if rate is None:
        return run.last_line, "The run is truncated: it ends without its final tps."
    counts = re.match(
        r"(\d{1,30})/(\d{1,30})", run.fields.get("number of transactions actually processed", "")
    )
    excused = sum(
        run.number(f"number of {kind}") or 0 for kind in ("failed transactions", "transactions skipped")
    )
    if counts and int(counts[1]) + excused < int(counts[2]):
        return run.line, f"The run was aborted after {counts[1]} of its {counts[2]} transactions."
    return None if rate else (run.line, "The run finished no transaction.")
