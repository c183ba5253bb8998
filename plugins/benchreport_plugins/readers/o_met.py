"""Small Datum's o.met: for each sysbench test, each server's rate and costs per operation."""

import re

from benchreport.api import Caution, Metric, Reader, Reading, SourceFile, Trial
from benchreport_plugins.readers.common import decimal
from benchreport_plugins.readers.groups import suite_group, suite_name

_COLUMNS = {
    "o/s": "qps",
    # Of the whole host, whose count of CPUs isn't given, so it can't be made a time.
    "cpu/o": "cpu_pct_per_qps",
    "cs/o": "cs_per_op",
    "r/o": "reads_per_op",
    "rKB/o": "read_kib_per_op",
    "wKB/o": "write_kib_per_op",
}
_TITLE = re.compile(r"sb\.met\.(\S{1,200})")
_PART = re.compile(r"\.(range|pk|dop)([0-9]{1,9})(?=\.|$)")
_SCAN = Caution("scan-unit", "The rate of scan is a score, not queries per second.", told="setup")


class OMetReader(Reader):
    reads = "Small Datum's o.met"

    def recognises(self, head: str) -> bool:
        return "cpu/o" in head and "dbms" in head and ("--- absolute" in head or "sb.met." in head)

    def read(self, file: SourceFile) -> Reading:
        trials = []
        title, untitled, relative = "", 0, False
        names: list[str] = []
        for number, line in file.log_lines():
            words = line.split()
            if found := _TITLE.fullmatch(line):
                title, names, relative = found[1], [], False
            elif len(words) == 5 and words[0] == "base1" and words[1] != words[4]:
                raise file.error(number, "the rows below differ in threads. Summarise one count at a time.")
            elif line.startswith("--- "):
                title, names, relative = title if not names else "", [], line != "--- absolute"
            elif words[-1:] == ["dbms"] and "o/s" in words and not relative:
                title, names = title if not names else "", words
                untitled += not title
                if untitled > bool(file.hints.test):
                    fix = "Put a line such as sb.met.point-query.dop16 above it."
                    raise file.error(number, f"nothing names this block's test. {fix}")
            elif names and any(decimal(word) is not None for word in words[:2]):
                trials.append(_trial(file, number, title, names, line))
        return Reading(trials=trials, metrics={"cpu_pct_per_qps": Metric("% CPU per op/s", "lower")})


def _trial(file: SourceFile, number: int, title: str, names: list[str], line: str) -> Trial:
    *cells, label = line.split()
    parts, test = dict(_PART.findall(title)), _PART.sub("", title) or file.hints.test or "sysbench"
    trial = Trial(
        number, test, suite_group(test), int(parts.pop("dop", 0)) or None, metric="qps", variant=label
    )
    if len(cells) != len(names) - 1:
        raise file.error(
            number, f"the row has {len(cells) + 1} cells, not {len(names)}. Correct or remove it."
        )
    row = dict(zip(names, cells, strict=False))
    for column, metric in _COLUMNS.items():
        if column in row:
            if (value := decimal(row[column])) is None:
                problem = f'{column} is "{row[column][:40]}", not a number. Correct or remove the row.'
                raise file.error(number, problem)
            trial.values[metric] = value
    if not trial.values["qps"]:
        trial.values, trial.fault = {}, "The rate is 0."
    trial.settings, trial.excerpt = dict(parts), [line]
    trial.cautions = [_SCAN] * (suite_name(test) == "scan")
    return trial
