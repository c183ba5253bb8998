"""hyperfine's --export-json and --export-csv."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchreport.api import SECRET_WORD, Caution, Reader, Reading, SourceFile, Trial
from benchreport_plugins.command_lines import without_passwords
from benchreport_plugins.readers.common import (
    Header,
    Numbers,
    OddRow,
    Row,
    find_header,
    json_entries,
    json_number,
    read_each,
    rows_below,
)
from benchreport_plugins.readers.hyperfine_scans import apply_parameters

_COLUMNS = {"command", "mean", "stddev", "user", "system"}
_LONGEST_COMMAND = 2000
_WORD = r"""(?:'[^']*'|"[^"]*"|\S+)"""
# A command can be any program's, and these take a password without naming it.
_SECRET_OPTIONS = {
    r"\b(?:mysql|mariadb)": r" -p",
    r"\bsshpass\b|\bmongo": r" -p *",
    r"\b(?:redis|valkey)-": r" -a +",
    r"\bcurl\b": r" (?:-u *|--user +)",
    "": rf"(?i:--[\w-]{{0,20}}{SECRET_WORD} +(?!-))",
}
_SECRET_HEADER = rf"""(?i)((?:authorization|{SECRET_WORD}): *)[^'"]+"""
_TOO_FAST = Caution(
    "too-fast",
    "A run measured 0 s once the shell's start was subtracted. Run hyperfine with -N.",
    told="early",
    summary="A command was too fast to time",
)
# From here on, a shell says that it could not run the command, or that a signal ended it.
_SHELLS_OWN = 126


@dataclass
class _Run(Trial):
    # What every run of its command exited with.
    status: int = 0


class HyperfineReader(Reader):
    reads = "hyperfine's JSON or CSV"

    def recognises(self, head: str) -> bool:
        keys = set(re.findall(r'"(results|command|mean|stddev|times)" *:', head))
        if {"results", "command", "mean"} < keys:
            return True
        return bool(find_header(head.splitlines(), _is_header))

    def read(self, file: SourceFile) -> Reading:
        header = find_header(file.lines(), _is_header)
        trials = list(_from_csv(file, header) if header else _from_json(file))
        apply_parameters(trials)
        return Reading(trials=trials, rival_tests=True, reconcile=_judge_statuses)


def _is_header(names: list[str]) -> bool:
    return set(names) >= _COLUMNS


def _from_csv(file: SourceFile, header: Header) -> Iterator[Trial]:
    rows = rows_below(file, header)
    numbers = Numbers(file, rows, _COLUMNS - {"command"})
    seen: dict[int, Counter[str]] = defaultdict(Counter)
    names = {row.line: _name(row.cells.get("command", ""), seen[row.block]) for row in rows}

    def read_row(row: Row) -> Trial:
        mean = numbers.get(row, "mean")
        if mean is None or not names[row.line]:
            raise OddRow("The row lacks its command or its mean.")
        trial = _timed(row.line, names[row.line], mean)
        user, system = numbers.get(row, "user"), numbers.get(row, "system")
        if user is not None and system is not None:
            trial.values["cpu_seconds"] = user + system
        given = ((name.partition("parameter_"), cell) for name, cell in row.cells.items())
        trial.settings = _settings({name: cell for (_, _, name), cell in given if name})
        return trial

    return read_each(rows, read_row, lambda row: names[row.line])


def _from_json(file: SourceFile) -> Iterator[Trial]:
    for _, entries in json_entries(file, "results", "command"):
        seen: Counter[str] = Counter()
        for line, entry in entries:
            try:
                if not (name := _name(entry["command"], seen)):
                    raise ValueError
                settings = _settings(entry.get("parameters", {}))
                for trial in _runs(line, name, entry):
                    trial.settings = settings
                    yield trial
            except (KeyError, TypeError, ValueError, AttributeError):
                problem = (
                    "the result is not as hyperfine writes it, with a command and times. Export it again."
                )
                raise file.error(line, problem) from None


def _settings(parameters: dict[str, Any]) -> dict[str, str | float]:
    secret = re.compile(SECRET_WORD, re.IGNORECASE)
    return {name: _shown(str(value))[:200] for name, value in parameters.items() if not secret.search(name)}


def _runs(line: int, name: str, entry: dict[str, Any]) -> Iterator[Trial]:
    times = entry.get("times") or [entry["mean"]]
    # Early releases list no exit codes.
    codes = entry.get("exit_codes") or [0] * len(times)
    usual = codes[0] if len(set(codes)) == 1 and codes[0] in range(_SHELLS_OWN) else 0
    for seconds, code in zip(times, codes, strict=True):
        if code == usual:
            yield _timed(line, name, json_number(seconds), usual)
        else:
            yield Trial(line, name, fault=_ending(code))


def _ending(code: Any) -> str:
    end = "was ended by a signal" if code is None else f"exited with code {json_number(abs(code)):.0f}"
    return f"The command {end}."


def _timed(line: int, name: str, seconds: float, status: int = 0) -> Trial:
    # Trial.seconds stays empty: the length is the result, and must not set slow runs apart.
    cautions, values = [] if seconds else [_TOO_FAST], {"seconds": seconds}
    return _Run(line, name, values=values, metric="seconds", command=name, cautions=cautions, status=status)


def _judge_statuses(trials: Sequence[Trial]) -> None:
    """A linter or grep may well exit with 1. But beside a run that did not, it failed, and perhaps early."""
    runs = [trial for trial in trials if isinstance(trial, _Run)]
    statuses: dict[object, set[int]] = defaultdict(set)
    for run in runs:
        statuses[*run.settings.items()].add(run.status)
    for run in runs:
        if run.status and len(statuses[*run.settings.items()]) > 1:
            run.values, run.fault = {}, _ending(run.status)
        elif run.status:
            text = (
                f"Every run exited with code {run.status}, which is taken to be the command's way of ending."
            )
            run.cautions.append(
                Caution("exit-code", text, "early", f"Every run exited with code {run.status}")
            )


def _name(command: str, seen: Counter[str]) -> str:
    """A command that is given twice differs in something unlisted, such as its --prepare."""
    name = _shown(command)
    seen[name] += 1
    return name if seen[name] == 1 or not name else f"{name} #{seen[name]}"


def _shown(command: str) -> str:
    """On one line, and without passwords."""
    name = re.sub(r"\s+", " ", command[:_LONGEST_COMMAND]).strip()
    for program, option in _SECRET_OPTIONS.items():
        if found := re.search(program, name):
            name = name[: found.end()] + re.sub(f"({option}){_WORD}", r"\1<password>", name[found.end() :])
    return without_passwords(re.sub(_SECRET_HEADER, r"\1<password>", name))
