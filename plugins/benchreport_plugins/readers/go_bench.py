"""The output of `go test -bench`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchreport.api import Metric, Reader, Reading, SourceFile, Trial
from benchreport_plugins.command_lines import CommandLine
from benchreport_plugins.readers.common import MIB, SAME_PROCESS, TIME_PER_OP, decimal

_NAME = r"Benchmark(?![a-z])\S{0,1000}"
_START = re.compile(rf"({_NAME})(\s+)(.*)")
_RESULT = re.compile(
    rf"{_NAME}[ \t]+[0-9]+[ \t]+[0-9.]+ [^\s0-9]|[0-9][ \t]+[0-9.]+ ns/op\b|--- FAIL: Benchmark|^goarch: "
    r'|"Output":"Benchmark',
    re.MULTILINE,
)
_FAILED = re.compile(rf"--- FAIL: ({_NAME})")
_SETTING = re.compile(r"(?!panic:|warning:|error:|go:|signal:)([a-z][a-z0-9_.-]{0,40}):[ \t]+(.{1,200})")
_OWN_SETTINGS = ("pkg", "goos", "goarch", "cpu")
# The end of the count, and the values, whatever a benchmark printed before them.
_TIMED = re.compile(r"[0-9][ \t]++[0-9.]{1,30}+ ns/op\b.*")
_DIRECTION = re.compile(r"Unit +(\S+) .*?\bbetter=(higher|lower)\b")
_PROCS = re.compile(r"-([1-9][0-9]{0,4})$")
# Go's MB is a million bytes.
_UNITS = {
    "ns/op": ("us_per_op", 1e-3),
    "MB/s": ("mib_s", 1e6 / MIB),
    "B/op": ("bytes_per_op", 1.0),
    "allocs/op": ("allocs_per_op", 1.0),
}
_METRICS = TIME_PER_OP | {
    "bytes_per_op": Metric("B/op", "lower"),
    "allocs_per_op": Metric("allocs/op", "lower"),
}


@dataclass
class _Process:
    """One package's test binary. Until the end, its trials have Go's names and units."""

    settings: dict[str, str] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    # A benchmark that prints anything parts its name from its numbers.
    waiting: Trial | None = None

    def add(self, trial: Trial | None = None) -> None:
        self.trials += filter(None, (self.waiting, trial))
        self.waiting = None


class GoBenchReader(Reader):
    reads = "Go's benchmarks"

    def recognises(self, head: str) -> bool:
        return "Benchmark" in head and bool(_RESULT.search(head))

    def read(self, file: SourceFile) -> Reading:
        processes = [*_processes(file)]
        printed = (unit for process in processes for trial in process.trials for unit in trial.values)
        directions = {unit: "higher" for unit in printed if re.search(r"/s(ec)?$", unit)}
        directions |= {
            found[1]: found[2] for _, line in file.log_lines() if (found := _DIRECTION.match(line))
        }
        reading, units = Reading(metrics=dict(_METRICS)), dict(_UNITS)
        for unit, better in directions.items():
            name = "go_" + re.sub(r"[^a-z0-9]+", "_", unit.casefold().replace("/", "_per_")).strip("_")
            if unit not in units and name not in reading.metrics:
                units[unit] = (name, 1.0)
                reading.metrics[name] = Metric(unit, "higher" if better == "higher" else "lower")
        for process in processes:
            counts = Counter(trial.test for trial in process.trials if not trial.fault)
            # A sub-benchmark's failure is reported again for each of its parents.
            parents = {
                trial.test.rpartition("/")[0] for trial in process.trials if trial.fault and "/" in trial.test
            }
            for trial in process.trials:
                trial.cautions = [SAME_PROCESS] * (counts[trial.test] > 1)
                if not trial.fault:
                    _convert(file, trial, units)
                if not (trial.fault and trial.test in parents):
                    reading.trials.append(trial)
        _name(reading.trials)
        return reading


def _processes(file: SourceFile) -> Iterator[_Process]:
    this, announced = _Process(), ""
    for number, line in file.log_lines():
        timed = _TIMED.search(line)
        # Under -v a benchmark is announced first, and what it prints may then run into its result.
        if timed and announced and announced in line and not line.startswith(announced):
            line = line[line.rindex(announced) :]
        announced = line if re.fullmatch(_NAME, line) else announced
        start, setting = _START.match(line), _SETTING.match(line)
        if line.startswith('{"') and '"Action"' in line:
            raise file.error(number, "this is the output of go test -json. Run it without -json.")
        # In the middle of a result, such a line is the benchmark's own output.
        if setting and (setting[1] in _OWN_SETTINGS or not (this.waiting or timed)):
            if this.trials or this.waiting:
                this.add()
                yield this
                this = _Process(dict(this.settings))
            this.settings[setting[1]] = setting[2]
        elif failed := _FAILED.search(line):
            this.waiting = None
            this.add(Trial(number, failed[1], fault="The benchmark failed."))
        elif "--- SKIP" in line:
            this.waiting = None
        elif start and (values := _values(start[3]) or _values(timed[0] if timed else "")):
            this.add(_trial(number, start[1], values, this, line))
        elif start and start[1] != "Benchmark" and (start[2] != " " or start[3][:1].isdigit()):
            this.add()
            this.waiting = Trial(number, start[1], fault="The benchmark's result is missing or damaged.")
        elif this.waiting and timed and (values := _values(timed[0])):
            name, this.waiting = this.waiting.test, None
            this.add(_trial(number, name, values, this, f"{name} {timed[0]}"))
        elif timed and (named := re.search(_NAME, line) or re.search(_NAME, announced)):
            this.add(Trial(number, named[0], fault="Other text has run into the benchmark's result."))
        elif re.match(r"(ok|FAIL)\s+\S", line):
            this.add()
            if line.startswith("FAIL") and not any(trial.fault for trial in this.trials):
                this.add(Trial(number, "", fault="go test failed, so benchmarks may be missing."))
            yield this
            this = _Process({name: value for name, value in this.settings.items() if name != "pkg"})
    this.add()
    yield this


def _values(text: str) -> dict[str, float]:
    """By unit. Empty unless `text` is a count of iterations, then values each with its unit."""
    words = text.split()
    if len(words) % 2 == 0 or not re.fullmatch(r"[0-9]{1,19}", words[0]):
        return {}
    values = {}
    for word, unit in zip(words[1::2], words[2::2], strict=True):
        value = decimal(word)
        if re.match(r"[-+~]?[0-9.]+%?$", unit) or (value is None and unit in _UNITS):
            return {}
        if value is not None:
            values[unit] = value
    return values


def _trial(line: int, name: str, values: dict[str, float], this: _Process, excerpt: str) -> Trial:
    # The package comes first, so that it is what tells equal names apart.
    settings: dict[str, str | float] = {
        key: this.settings[key] for key in _OWN_SETTINGS if key in this.settings
    }
    # Any other may be a path or a password.
    others = CommandLine("", {key: value for key, value in this.settings.items() if key not in settings})
    settings |= others.settings(())
    return Trial(line, name, values=values, settings=settings, target=others.target, excerpt=[excerpt])


def _convert(file: SourceFile, trial: Trial, units: dict[str, tuple[str, float]]) -> None:
    for unit in trial.values:
        if unit not in units:
            file.warn(
                f'{file.name}: "{unit[:40]}" is left out, since nothing says which way is better. '
                f'To keep it, add the line "Unit {unit[:40]} better=higher", or lower.'
            )
    values = trial.values
    trial.values = {name: values[unit] * scale for unit, (name, scale) in units.items() if unit in values}
    # What it allocates stands in for no result.
    own = [unit for unit in values if unit not in ("B/op", "allocs/op")] or [*values]
    trial.metric = next((name for unit, (name, _) in units.items() if unit in own), "")
    if not trial.metric:
        trial.values, trial.fault = {}, "The benchmark has no result in a known unit."


def _name(trials: list[Trial]) -> None:
    """Go adds -GOMAXPROCS unless that is 1, and a sub-benchmark's own name may end alike, as in size-16."""
    names = {trial.test for trial in trials if trial.values}
    stems = {_PROCS.sub("", name) for name in names}
    suffixes = {
        int(found[1]) if name not in stems and (found := _PROCS.search(name)) else 1 for name in names
    }
    always = 1 not in suffixes and (len(suffixes) == 1 or any("/" not in name for name in names))
    for trial in trials:
        found = _PROCS.search(trial.test)
        stem = _PROCS.sub("", trial.test)
        # A benchmark that fails at once is named without the suffix.
        if found and ("/" not in stem or stem in names or (always and int(found[1]) in suffixes)):
            trial.test, trial.threads = stem, int(found[1])
        elif 1 in suffixes or always:
            trial.threads = min(suffixes)
        trial.test = trial.test.removeprefix("Benchmark").removeprefix("_") or trial.test
