"""Logs of Linux's iostat, extended or not."""

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence

from benchreport.api import Metric, Reader, Reading, SourceFile, Usage, suggest

# Column: the metric, and how many of the column's units make one of its own. A kB is 1024 bytes here.
_COLUMNS = {"r/s": ("read_iops", 1), "w/s": ("write_iops", 1), "tps": ("iops", 1), "%util": ("util_pct", 1)}
for _short, _long, _per_mib in (("kB", "kB", 1024), ("MB", "MB", 1), ("sec", "Blk", 2048)):
    _COLUMNS |= dict.fromkeys((f"r{_short}/s", f"{_long}_read/s"), ("read_mib_s", _per_mib))
    _COLUMNS |= dict.fromkeys((f"w{_short}/s", f"{_long}_wrtn/s"), ("write_mib_s", _per_mib))
# -h prints a unit with each amount.
_MIB = {"k": 2**-10, "M": 1, "G": 2**10, "T": 2**20}
_VALUE = r"(\d{1,12}(?:[.,]\d{1,9})?)([kMGT%]?)"
# A RAID or mapped device carries the same IO as the disks under it, less their overhead.
_STACKED = ("md", "dm-")
_IDLE_SHARE = 0.01


class IostatReader(Reader):
    reads = "an iostat log"

    def recognises(self, head: str) -> bool:
        return "Device" in head and any(column in head for column in (" r/s ", " tps ", " rrqm/s "))

    def read(self, file: SourceFile) -> Reading:
        log = _Log()
        for number, line in file.log_lines():
            log.add(number, line)
        devices = log.usage()
        if not devices:
            if not log.devices:
                return Reading()
            fix = "Record `iostat -x 1` for as long as the test runs."
            file.warn(f"{file.place(log.header_line)}: iostat's only report is the average since boot. {fix}")
            return Reading(usage=[Usage("iostat", {})])
        if log.damaged:
            file.warn(
                f"{file.place(log.damaged)}: this row does not fit the header. Such rows were left out."
            )
        usage = [Usage(f"iostat {name}", devices[name]) for name in _choose(file, devices)]
        return Reading(usage=usage, metrics={"util_pct": Metric("%", "lower")})


class _Log:
    def __init__(self) -> None:
        self.value = re.compile(_VALUE, re.ASCII)
        self.devices: dict[str, dict[str, array[float]]] = defaultdict(
            lambda: defaultdict(lambda: array("d"))
        )
        # For each metric, the reports so far, and which of them are averages since boot.
        self.reports: dict[str, int] = defaultdict(int)
        self.since_boot: dict[str, set[int]] = defaultdict(set)
        self.columns: list[str] = []
        self.name_last = False
        self.header_line = self.damaged = 0
        self.banner_line, self.omits_first, self.wrapped = 0, False, ""

    def add(self, number: int, line: str) -> None:
        words = line.split()
        if not words:
            return
        if words[0] == "Linux":
            self.banner_line, self.columns = number, []
            return
        if self.banner_line:
            # Under -y, which omits the first report, its empty line is still printed.
            if not (self.omits_first or number - self.banner_line == 3):
                for metric, _ in _COLUMNS.values():
                    self.since_boot[metric].add(self.reports[metric])
            self.banner_line, self.omits_first = 0, False
        if words[0] in ("Device", "Device:") or words[-1] == "Device":
            self._add_header(number, words)
        elif words[0] == "avg-cpu:":
            self.columns = []
        elif command := re.search(r"\biostat( +[-\w]+)+", line):
            self.omits_first = bool(re.search(r" -[a-zA-Z]*y", command[0]))
        elif self.columns:
            self._add_row(number, words)

    def _add_header(self, number: int, words: list[str]) -> None:
        self.name_last, self.header_line = words[-1] == "Device", number
        self.columns = words[:-1] if self.name_last else words[1:]
        for metric in {_COLUMNS[column][0] for column in self.columns if column in _COLUMNS}:
            self.reports[metric] += 1

    def _add_row(self, number: int, words: list[str]) -> None:
        # Old versions give a long name a line of its own.
        if len(words) == 1:
            self.wrapped = words[0]
            return
        if self.wrapped and len(words) == len(self.columns):
            words = [self.wrapped, *words]
        self.wrapped = ""
        name, cells = (words[-1], words[:-1]) if self.name_last else (words[0], words[1:])
        if len(cells) != len(self.columns):
            if len(cells) > 2 and all(map(self.value.fullmatch, cells[:3])):
                self.damaged = self.damaged or number
            return
        wanted = [
            (_COLUMNS[c], self.value.fullmatch(cell))
            for c, cell in zip(self.columns, cells, strict=True)
            if c in _COLUMNS
        ]
        for (metric, per_unit), found in wanted:
            if not found:
                self.damaged = self.damaged or number
                continue
            value = float(found[1].replace(",", "."))
            series = self.devices[name][metric]
            # -z leaves out a device while it is idle.
            series.extend([0] * (self.reports[metric] - 1 - len(series)))
            if len(series) < self.reports[metric]:
                series.append(value * _MIB[found[2]] if found[2] in _MIB else value / per_unit)

    def usage(self) -> dict[str, dict[str, Sequence[float]]]:
        found: dict[str, dict[str, Sequence[float]]] = defaultdict(dict)
        for name, metrics in self.devices.items():
            for metric, series in metrics.items():
                # The very last report may just be cut short.
                series.extend([0] * (self.reports[metric] - 1 - len(series)))
                if kept := array(
                    "d", (v for at, v in enumerate(series) if at not in self.since_boot[metric])
                ):
                    found[name][metric] = kept
        return found


def _choose(file: SourceFile, devices: dict[str, dict[str, Sequence[float]]]) -> list[str]:
    """The one that counts comes first."""
    if wanted := file.hints.device:
        name = wanted.removeprefix("/dev/")
        if name not in devices:
            raise file.error(None, f'there is no device "{name}" for --device. {suggest(name, devices)}')
        return [name]
    moved = {
        name: sum(sum(metrics.get(metric, ())) for metric in ("read_mib_s", "write_mib_s"))
        for name, metrics in devices.items()
    }
    ranked = sorted(moved, key=lambda name: -moved[name] * (1.1 if name.startswith(_STACKED) else 1))
    if busy := [name for name in ranked[1:] if moved[name] > _IDLE_SHARE * moved[ranked[0]]]:
        file.warn(
            f"iostat shows IO on several devices: a test's cost is taken from {ranked[0]}, and not from "
            f"{', '.join(sorted(busy)[:5])}. Choose with --device."
        )
    return ranked
