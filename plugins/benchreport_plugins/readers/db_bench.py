"""Logs of RocksDB's and LevelDB's db_bench."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchreport.api import Caution, Reader, Reading, SourceFile, Trial
from benchreport_plugins.command_lines import (
    CommandLine,
    at_a_limited_rate,
    find_command,
    joined,
    without_passwords,
)
from benchreport_plugins.readers.common import TIME_PER_OP

_NUMBER = r"(\d{1,30}(?:\.\d{1,30})?)"
_RESULT = (
    rf"(?:^|\s)([A-Za-z]\w{{0,60}}) *: +{_NUMBER} micros/op(?: {_NUMBER} ops/sec"
    rf"(?: {_NUMBER} seconds (\d{{1,30}}) operations)?)?;(?: +{_NUMBER} MB/s)?"
)
_HEADER = (
    r"(Keys|Values|Entries|Prefix|Keys per prefix|Write rate|Read rate|Compression|Memtablerep): +(\w{1,30})"
)
_FAILURE = (
    r"(?i:^(?:\w+ )?error: |\b(?:put|get|open|merge) (?:returned an )?error: )"
    r"|^Received signal|Assertion `.{1,300}' failed"
)
_FLAGS = {
    "Keys": "key-size",
    "Values": "value-size",
    "Entries": "num",
    "Prefix": "prefix-size",
    "Compression": "compression-type",
}
_NO_SETTING = ("benchmarks", "threads", "duration", "seed", "histogram", "statistics", "report-file")
_READS = {
    "point": ("readrandom", "multireadrandom", "readmissing", "readhot"),
    "range": ("seek", "readseq", "readrev", "fwdrange", "revrange"),
}
_WRITES = ("fill", "overwrite", "delete", "update", "merge", "append")
_FOUND = (
    r"\((?P<found>\d{1,30}) of (?P<sought>\d{1,30}) found\)",
    r"\( ?(?:reads|updates):(?P<sought>\d{1,30}) [\w: ]{0,100}?found:(?P<found>\d{1,30})\)",
)
_ENOUGH_FOUND = 0.9


@dataclass
class _Invocation:
    command: CommandLine | None
    # Of the header, or of a benchmark that has started and not yet reported.
    waiting: int = 0
    header: dict[str, str] = field(default_factory=dict)
    unoptimised: bool = False
    version: str = ""
    # The last benchmark that changed the database.
    after: str = ""
    trials: list[Trial] = field(default_factory=list)


class DbBenchReader(Reader):
    reads = "a db_bench log"

    def recognises(self, head: str) -> bool:
        return (
            (" micros/op " in head and " ops/sec" in head)
            or " micros/op;" in head
            or "LevelDB:    version" in head
            or "Initializing RocksDB Options" in head
            or "RocksDB:    version" in head
        )

    def read(self, file: SourceFile) -> Reading:
        trials = [trial for invocation in _split(file) for trial in _finish(invocation)]
        return Reading(trials=trials, metrics=TIME_PER_OP)


def _split(file: SourceFile) -> Iterator[_Invocation]:
    result, header, failure = map(re.compile, (_RESULT, _HEADER, _FAILURE))
    this, warming, last = _Invocation(None), False, None
    for number, line in joined(file.log_lines()):
        command = find_command(line, "db_bench")
        command = command if command and command.options else None
        setting = header.match(line)
        version = re.match(r"(?:Rocks|Level)DB: +version ([\d.]{1,20})", line)
        if command or (version and this.trials) or (setting and (setting[1] in this.header or this.trials)):
            yield this
            this, warming, last = _Invocation(command or this.command, version=this.version), False, None
        if version:
            this.version = version[1]
        elif setting:
            this.header[setting[1]], this.waiting = setting[2], number
        elif " micros/op" in line:
            found, this.waiting, last = result.search(line), 0, None
            # A line cut short may have lost its MB/s.
            if not found or re.fullmatch(r" +[\d.]+( M|( MB/?)?)", line[found.end() :]):
                this.waiting = number
            elif line.endswith(" failure)"):
                this.trials.append(
                    Trial(number, found[1], fault="The compression library is missing or failed.")
                )
            elif not warming:
                this.trials.append(last := _trial(number, found, this))
                last.cautions += _missed_keys(last.test, line)
        elif line.startswith("DB path: "):
            this.waiting = number
        elif line.startswith(("Warming up benchmark", "Running benchmark for")):
            warming = line.startswith("Warming")
        elif line.startswith("Percentiles: ") and last:
            # A mixed benchmark has a histogram for each kind of operation, and none for them all.
            if any(metric.startswith("latency") for metric in last.values):
                last.values = {name: value for name, value in last.values.items() if "latency" not in name}
                last = None
            else:
                percentiles = re.findall(rf"P{_NUMBER}: (\d{{1,30}}\.\d\d)", line)
                last.values |= {
                    f"latency_p{which}_ms": round(float(us) / 1000, 5) for which, us in percentiles
                }
        elif line.startswith(("** ", "STATISTICS")):
            last = None  # the histograms below are RocksDB's own
            this.waiting = 0 if this.trials else this.waiting
        elif line.startswith(("WARNING: Assertions are enabled", "WARNING: Optimization is disabled")):
            this.unoptimised = True
        elif failure.search(line):
            cause = f"db_bench failed: {without_passwords(line)[:200].rstrip('.')}."
            this.trials.append(Trial(number, "", fault=cause))
            this.waiting = 0
    yield this


def _trial(line: int, found: re.Match[str], this: _Invocation) -> Trial:
    name, micros, rate, seconds, operations, mib = found.groups()
    command = this.command
    threads = command.options.get("threads", "") if command else ""
    trial = Trial(line, name, excerpt=[found[0].strip()], partial=not this.header and not command)
    trial.threads = int(threads) if re.fullmatch(r"[1-9][0-9]{0,8}", threads) else None
    trial.facts = {"version": this.version} if this.version else {}
    if rate:
        # It is printed as a whole number, which for compact is 0.
        coarse = float(rate) < 100 and seconds and float(seconds) >= 0.1
        trial.values["ops_s"] = float(operations) / float(seconds) if coarse else float(rate)
    trial.values["us_per_op"] = float(micros)
    # MB/s has one decimal, and only some benchmarks print it. LevelDB prints no rate.
    trial.metric = "ops_s" if rate else "us_per_op"
    if mib:
        trial.values["mib_s"] = float(mib)
    trial.seconds, trial.events = float(seconds or 0) or None, float(operations or 0) or None

    if command:
        trial.command, trial.target = command.shown(), command.target
        trial.settings = {
            k: v for k, v in command.settings(_NO_SETTING).items() if not k.startswith("stats-")
        }
        trial.partial = command.varies(_NO_SETTING)
    trial.settings |= {_FLAGS.get(k, k.casefold().replace(" ", "-")): v for k, v in this.header.items()}
    trial.group = group_of(name)
    if trial.group in _READS:
        trial.settings["after"] = this.after or "opening"
    else:
        this.after = name
    # Under a mixed benchmark, a write rate limits only the background writer.
    if this.header.get("Write rate" if trial.group == "write" else "Read rate", "0") != "0":
        at_a_limited_rate(trial)
    if this.unoptimised:
        trial.cautions.append(Caution("debug-build", "db_bench was a debug build, which is slow."))
    return trial


def group_of(name: str) -> str:
    if "while" in name or "write" in name.removeprefix("overwrite") or "merge" in name[1:]:
        return "mixed"
    reads = next((group for group, starts in _READS.items() if name.startswith(starts)), "")
    return reads or ("write" if name.startswith(_WRITES) else "")


def _missed_keys(name: str, line: str) -> Iterator[Caution]:
    for pattern in _FOUND:
        counts = re.search(pattern, line)
        if counts and name != "readmissing" and int(counts["found"]) < _ENOUGH_FOUND * int(counts["sought"]):
            yield Caution(
                "not-found",
                f"{name} found {counts['found']} of {counts['sought']} keys, and a miss is unlike a hit. "
                "Load the database with fillseq and the same --num.",
                told="early",
                summary="Many keys were not found",
            )


def _finish(this: _Invocation) -> Iterator[Trial]:
    # Threads are never printed, but they show in how much time is spent in each second.
    busy: dict[str, float] = defaultdict(float)
    for trial in this.trials:
        if "ops_s" in trial.values:
            busy[trial.test] = max(busy[trial.test], trial.values["us_per_op"] * trial.values["ops_s"] / 1e6)
    for trial in this.trials:
        if trial.threads is None and trial.values.get("ops_s", 0) >= 100:
            trial.settings["busy-threads"] = max(busy[trial.test], 1.0)
        yield trial
    if this.waiting:
        yield Trial(this.waiting, "", fault="The run is truncated: a benchmark ends without its result.")
