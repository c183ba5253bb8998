"""What each run in a log was, and what it measured."""

import re
from collections.abc import Iterable, Iterator

from benchreport.api import Caution, Trial
from benchreport_plugins.command_lines import CommandLine, at_a_limited_rate, without_passwords
from benchreport_plugins.readers.groups import suite_group, suite_name
from benchreport_plugins.readers.sysbench.split import LoggedRun
from benchreport_plugins.readers.sysbench.values import values_of
from benchreport_plugins.runners.fileio.cases import Case
from benchreport_plugins.sysbench.validity import ERRORS_COUNTED, ROWS_UNCHANGED, overrun

# These change what is printed or how long it takes, or the run itself shows them.
_NO_SETTING = (
    *("test", "threads", "num-threads", "time", "max-time", "events", "max-requests", "tx-rate", "rate"),
    *("report-interval", "report-checkpoints", "histogram", "percentile", "verbosity", "forced-shutdown"),
    *("rand-seed", "rand-init", "init-rng", "warmup-time"),
)
_FORCED = "forcing shutdown"
_BUILT_IN = ("cpu", "memory", "mutex", "threads", "fileio")
# As in the runner: well past the 12% of a long published delete test, the misses are the result.
_SPOILING_SHARE = 0.2


def as_trials(runs: Iterable[LoggedRun], named: str | None) -> Iterator[Trial]:
    previous: tuple[CommandLine, str] | None = None
    for run in runs:
        # A loop, or a command that was pasted only once, speaks for the like runs after it.
        if run.follows and previous and previous[1] == _evident_name(run):
            run.command = previous[0]
        previous = (run.command, _evident_name(run)) if run.command else None
        trial = _trial(run)
        trial.group = suite_group(named or "") or trial.group
        yield trial


def _trial(run: LoggedRun) -> Trial:
    report, command = run.report, run.command
    name = _name(run)
    trial = Trial(run.line, name, _group(run, name), _threads(run), cpus=run.cpus, excerpt=run.excerpt)
    if command:
        trial.command, trial.target = command.shown(_script(command), "run"), command.target
    values = values_of(report, run.checkpointed) if run.whole else {}
    if fault := _fault(run, values):
        trial.line, cause = fault
        trial.fault = without_passwords(command.hide_passwords(cause) if command else cause)[:300]
        return trial
    trial.values, trial.settings, trial.cautions = values, _settings(run), list(_cautions(run, name))
    options = command.options if command else {}
    if "rate" in run.printed or options.get("rate", options.get("tx-rate", "0")) != "0":
        at_a_limited_rate(trial)
    trial.partial = (not run.has_preamble and not command) or bool(command and command.varies(_NO_SETTING))
    trial.seconds, trial.events = report.seconds or None, report.events or None
    trial.timeline = [
        (second, metric, value)
        for metric, intervals in (
            ("qps", report.intervals),
            ("tps", report.tps_intervals),
            ("mib_s", report.file_intervals),
        )
        for second, value in intervals
    ]
    return trial


def _fault(run: LoggedRun, values: dict[str, float]) -> tuple[int, str] | None:
    fatal = [pair for pair in zip(run.fatal_lines, run.report.fatal, strict=True) if _FORCED not in pair[1]]
    if fatal:
        # The first line is often only "unable to connect"; the reason comes next.
        told = list(dict.fromkeys(text[:140].rstrip(".") + "." for _, text in fatal))[:2]
        return fatal[0][0], f"sysbench stopped with FATAL: {' '.join(told)}"
    if not run.whole or run.checkpoint:
        return run.last_line, "The run is truncated: it ends without a whole final summary."
    if not values:
        return run.line, "The run's summary is incomplete: it has no rate."
    if not any(values.get(metric) for metric in ("qps", "tps", "mib_s", "ops_s")):
        return run.line, "The run finished no event."
    return None


def _threads(run: LoggedRun) -> int | None:
    options = run.command.options if run.command else {}
    text = run.printed.get("threads") or options.get("num-threads") or options.get("threads", "")
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,8}", text) else None


def _script(command: CommandLine) -> str:
    """Any other word might be the rest of a password."""
    for word in (command.options.get("test", ""), *command.arguments):
        name = word.rpartition("/")[2]
        if name in _BUILT_IN or re.fullmatch(r"[\w.-]{1,60}\.lua|(oltp|select_|bulk_|tpc)\w{0,40}", name):
            return name.removesuffix(".lua")
    return ""


def _name(run: LoggedRun) -> str:
    evident = _evident_name(run)
    script = _script(run.command) if run.command else ""
    if script == "fileio" and "file-test-mode" not in run.printed and run.command:
        return run.command.options.get("file-test-mode", script)[:20]
    # 0.5 has one script for every mix of statements.
    if script in ("", "oltp", "fileio", "memory"):
        return evident or script
    return suite_name(script) or script


def _evident_name(run: LoggedRun) -> str:
    """What the output alone shows."""
    printed, fields = run.printed, run.report.fields
    if "file-test-mode" in printed:
        return "-".join(filter(None, [printed["file-test-mode"], printed.get("file-block-size")]))
    if "reads/s" in fields or "requests/s" in fields:
        return "fileio"
    if "memory-oper" in printed or "Total operations" in fields or "Operations performed" in fields:
        return "-".join(
            filter(None, ["memory", printed.get("memory-oper"), printed.get("memory-block-size")])
        )
    if "cpu-max-prime" in printed or "events per second" in fields:
        return "cpu"
    if "kind" in printed:
        return printed["kind"].replace("thread", "threads")
    if not run.whole or not run.report.events:
        return ""
    reads, writes = fields.get("read"), fields.get("write")
    if not reads and not writes:
        return "unnamed"
    if reads and writes:
        return "read-write"
    kind = "read" if reads else "write"
    return f"{kind}-only" if (reads or writes or 0) > 1.5 * run.report.events else f"single-{kind}"


def _group(run: LoggedRun, name: str) -> str:
    if mode := run.printed.get("file-test-mode"):
        return Case(mode, 0).group
    return "write" if name == "single-write" else suite_group(name)


def _settings(run: LoggedRun) -> dict[str, str | float]:
    printed = {name: value for name, value in run.printed.items() if name not in ("threads", "kind")}
    if run.version:
        printed["sysbench"] = run.version
    if "file-test-mode" in printed:
        printed.setdefault("file-fsync-freq", "0")
    settings: dict[str, str | float] = {
        **(run.command.settings(_NO_SETTING) if run.command else {}),
        **printed,
    }
    fields, events = run.report.fields, run.report.events
    if "total" in fields and events:
        queries = fields["total"] / events
        # A whole number is the script's own, and not a mean that retries have moved.
        settings["queries-per-event"] = f"{queries:.0f}" if abs(queries - round(queries)) < 0.01 else queries
        settings["reads-per-event"] = fields.get("read", 0) / events
    # That is how the mutex test works, which since 1.0 does not name itself.
    if fields.get("events (avg/stddev)") == 1 and _name(run) == "unnamed":
        settings["events-per-thread"] = "1"
    return settings


def _cautions(run: LoggedRun, name: str) -> Iterator[Caution]:
    fields, options = run.report.fields, run.command.options if run.command else {}
    if re.fullmatch(r"[1-9]\d{0,8}", asked := options.get("time", options.get("max-time", ""))):
        yield from overrun(int(asked), run.report.seconds)
    if run.report.fatal:
        yield Caution("forced-shutdown", "The run ended in a forced shutdown, with transactions unfinished.")
    if run.checkpointed:
        yield Caution("checkpoint", "The numbers cover only the time after the run's last checkpoint report.")
    if fields.get("reconnects"):
        yield Caution("reconnects", "sysbench reconnected to the server during the run.")
    errors = fields.get("ignored errors", fields.get("deadlocks", 0))
    if errors and (share := errors / (errors + run.report.events)) >= 0.001:
        retried = f"{share:.1%} of transactions were retried after a deadlock or conflict"
        yield Caution("errors", f"{retried}, and QPS counts their work.", summary=ERRORS_COUNTED)
    # sysbench counts a write that changed no row as "other".
    one_write = name.startswith(("delete", "update-")) and fields.get("total", 0) < 1.5 * run.report.events
    if one_write and (share := fields.get("other", 0) / (fields.get("total") or 1)) >= _SPOILING_SHARE:
        text = f"{share:.0%} of statements changed no row, and QPS counts them."
        yield Caution("unchanged", text, summary=ROWS_UNCHANGED)
