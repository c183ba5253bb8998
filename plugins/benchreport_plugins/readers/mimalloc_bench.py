"""The results of mimalloc-bench: its benchres.csv, or all that bench.sh prints."""

import re

from benchreport.api import Metric, Reader, Reading, SourceFile, Trial
from benchreport_plugins.readers.common import decimal

_HEADER = re.compile(
    r"#[ \t]*(test|benchmark)[ \t]+alloc(ator)?[ \t]+(time|elapsed)[ \t]+rss[ \t]+user[ \t]+sys"
)
# GNU time's %E %M %U %S %F %R. bench.sh drops a leading "0:", and derives some times from a rate.
_ROW = re.compile(
    r"([\w.+-]{1,60})\s+([\w.+-]{1,60})\s+((?:[0-9]{1,4}:){0,2}[0-9.]{1,20})\s+([0-9]{1,15})"
    r"\s+([0-9]{1,9}\.[0-9]{2})\s+([0-9]{1,9}\.[0-9]{2})\s+([0-9]{1,15})\s+([0-9]{1,15})"
)
_LIKE_ROW = re.compile(r"([\w.+-]{1,60})\s+([A-Za-z][\w.+-]{0,60})\s+[0-9.][0-9.:,]{0,30}(\s|$)")
_PROGRESS = re.compile(r"benchmarking on [0-9]+ cores|---- [0-9]+: |run [0-9]+: ")
_FAILURE = re.compile(r"Command (terminated by signal|exited with non-zero status) [0-9]{1,3}")
_METRICS = {"major_faults": Metric("faults", "lower"), "minor_faults": Metric("faults", "lower")}


class MimallocBenchReader(Reader):
    reads = "mimalloc-bench's results"

    def recognises(self, head: str) -> bool:
        # benchres.csv may have no header, but a table of someone's own would start with one.
        lines = (line.strip() for line in head.splitlines())
        first = next((line for line in lines if line and not _FAILURE.match(line)), "")
        return bool(
            _HEADER.search(head) or _ROW.fullmatch(first) or re.match(r"benchmarking on \d+ cores", first)
        )

    def read(self, file: SourceFile) -> Reading:
        trials: list[Trial] = []
        # bench.sh prints each row among the programs' output, and then all of them again under a header.
        running: list[Trial] | None = None
        fault = None
        for number, line in file.log_lines():
            if _HEADER.match(line):
                running, fault = None, None
            elif _PROGRESS.match(line):
                if line.startswith("benchmarking") and running:
                    trials, running = trials + running, None
                running, fault = running or [], None
            elif failure := _FAILURE.match(line):
                fault = f"{failure[0]}."
            elif row := _ROW.fullmatch(line):
                (trials if running is None else running).append(_trial(number, row, fault))
                fault = None
            elif running is None and (row := _LIKE_ROW.match(line)):
                fault = fault or "The row is not a test, an allocator and six numbers."
                trials.append(Trial(number, row[1], variant=row[2], fault=fault))
                fault = None
        return Reading(trials=trials + (running or []), metrics=_METRICS)


def _trial(line: int, row: re.Match[str], fault: str | None) -> Trial:
    test, allocator, elapsed, kib, user, system, major, minor = row.groups()
    *larger, last = elapsed.split(":")
    seconds = decimal(last)
    if seconds is not None:
        seconds += sum(int(part) * 60**power for power, part in enumerate(reversed(larger), 1))
    if fault or not seconds:
        return Trial(line, test, variant=allocator, fault=fault or "The run has no time.")
    values = {
        "seconds": seconds,
        "peak_rss_mib": int(kib) / 1024,
        "cpu_seconds": float(user) + float(system),
        "major_faults": float(major),
        "minor_faults": float(minor),
    }
    return Trial(line, test, values=values, metric="seconds", variant=allocator, excerpt=[row[0]])
