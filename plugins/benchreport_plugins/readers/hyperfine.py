"""hyperfine's --export-json and --export-csv."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from benchreport.api import SECRET_WORD, Caution, Reader, Reading, SourceFile, Trial
from benchreport_plugins.command_lines import without_passwords
from benchreport_plugins.readers.common import (
    Header,
    Numbers,
    find_header,
    json_entries,
    json_number,
    rows_below,
)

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


class HyperfineReader(Reader):
    reads = "hyperfine's JSON or CSV"

    def recognises(self, head: str) -> bool:
        if all(key in head for key in ('"results"', '"command"', '"mean"')):
            return True
        return bool(find_header(head.splitlines(), _is_header))

    def read(self, file: SourceFile) -> Reading:
        header = find_header(file.lines(), _is_header)
        return Reading(trials=list(_from_csv(file, header) if header else _from_json(file)), rival_tests=True)


def _is_header(names: list[str]) -> bool:
    return set(names) >= _COLUMNS


def _from_csv(file: SourceFile, header: Header) -> Iterator[Trial]:
    rows = rows_below(file, header)
    numbers = Numbers(file, rows, _COLUMNS - {"command"})
    seen: dict[int, Counter[str]] = {}
    for row in rows:
        mean = numbers.get(row, "mean")
        if mean is None or not row.cells["command"]:
            raise file.error(row.line, "the row lacks its command or its mean. Correct or remove it.")
        trial = _timed(row.line, _name(row.cells["command"], seen.setdefault(row.block, Counter())), mean)
        user, system = numbers.get(row, "user"), numbers.get(row, "system")
        if user is not None and system is not None:
            trial.values["cpu_seconds"] = user + system
        yield trial


def _from_json(file: SourceFile) -> Iterator[Trial]:
    for _, entries in json_entries(file, "results", "command"):
        seen: Counter[str] = Counter()
        for line, entry in entries:
            try:
                yield from _runs(line, _name(entry["command"], seen), entry)
            except (KeyError, TypeError, ValueError) as error:
                problem = f"the result is not as hyperfine writes it ({str(error)[:60]}). Export it again."
                raise file.error(line, problem) from None


def _runs(line: int, name: str, entry: dict[str, Any]) -> Iterator[Trial]:
    times = entry.get("times") or [entry["mean"]]
    # Early releases list no exit codes.
    for seconds, code in zip(times, entry.get("exit_codes") or [0] * len(times), strict=True):
        if code == 0:
            yield _timed(line, name, json_number(seconds))
        else:
            end = (
                "was ended by a signal" if code is None else f"exited with code {json_number(abs(code)):.0f}"
            )
            yield Trial(line, name, fault=f"The command {end}.")


def _timed(line: int, name: str, seconds: float) -> Trial:
    # Trial.seconds stays empty: the length is the result, and must not set slow runs apart.
    cautions = [] if seconds else [_TOO_FAST]
    return Trial(line, name, values={"seconds": seconds}, metric="seconds", command=name, cautions=cautions)


def _name(command: str, seen: Counter[str]) -> str:
    """A command that is given twice differs in something unlisted, such as its --prepare."""
    name = re.sub(r"\s+", " ", command[:_LONGEST_COMMAND]).strip()
    if not name:
        raise ValueError("no command")
    for program, option in _SECRET_OPTIONS.items():
        if found := re.search(program, name):
            name = name[: found.end()] + re.sub(f"({option}){_WORD}", r"\1<password>", name[found.end() :])
    name = without_passwords(re.sub(_SECRET_HEADER, r"\1<password>", name))
    seen[name] += 1
    return name if seen[name] == 1 else f"{name} #{seen[name]}"
