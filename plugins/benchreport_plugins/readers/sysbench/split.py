"""Cutting a log into runs, so that none is given the numbers or the settings of another."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from benchreport_plugins.command_lines import CommandLine, find_command, joined
from benchreport_plugins.readers.sysbench.preamble import read_setting
from benchreport_plugins.sysbench.output import Report

_BANNER = re.compile(r"sysbench (\d[\w.-]{1,30})(?::\s+multi-threaded| \(using|$)")
_OPTIONS = "Running the test with following options"
_INTERVAL = re.compile(r"\[\s*\d+s\s*\] ")
# The parts of a summary, in the order they are printed.
_HEADINGS = {
    **dict.fromkeys(("SQL statistics:", "OLTP test statistics:", "File operations:", "CPU speed:"), 1),
    **dict.fromkeys(("Operations performed:", "Total operations:"), 1),
    **dict.fromkeys(("General statistics:", "Test execution summary:", "Throughput:"), 2),
}
_HEADING = re.compile("|".join(_HEADINGS))
_LAST_NUMBER = re.compile(r"sum:\s+\d+\.\d\d|approx\..* percentile:\s+[\d.]+[mu]?s")
_CPUS = re.compile(r"([1-9]\d{0,4}) CPUs")
_MOST_FATALS = 20
_LONGEST_EXCERPT = 200


@dataclass
class LoggedRun:
    line: int
    last_line: int = 0
    command: CommandLine | None = None
    # No other command was shown between the last run and this one.
    follows: bool = False
    cpus: int | None = None
    version: str = ""
    has_preamble: bool = False
    printed: dict[str, str] = field(default_factory=dict)
    report: Report = field(default_factory=Report)
    fatal_lines: list[int] = field(default_factory=list)
    # It got as far as its options, an interval or its summary, which prepare and cleanup never do.
    started: bool = False
    headings: list[str] = field(default_factory=list)
    # Every number that we use has been printed.
    whole: bool = False
    checkpoint: bool = False
    checkpointed: bool = False
    excerpt: list[str] = field(default_factory=list)


def split_runs(lines: Iterable[tuple[int, str]]) -> Iterator[LoggedRun]:
    splitter = _Splitter()
    for number, line in joined(lines):
        splitter.add(number, line)
        yield from splitter.done
        splitter.done.clear()
    splitter.close(0)
    yield from splitter.done


class _Splitter:
    def __init__(self) -> None:
        self.run = LoggedRun(1)
        self.done: list[LoggedRun] = []
        self.commands: list[CommandLine] = []
        self.prompted = False
        self.cpus: int | None = None

    def close(self, number: int) -> None:
        if self.run.started or self.run.report.fatal:
            if not self.run.started and self.run.version:
                self._take_command()
            self.done.append(self.run)
        self.run = LoggedRun(number)

    def add(self, number: int, line: str) -> None:
        if "sysbench" in line and self._add_start(number, line):
            return
        if "FATAL:" in line:
            self._add_fatal(number, line)
        elif _INTERVAL.match(line):
            self._add_interval(number, line)
        elif heading := _HEADING.match(line):
            self._add_heading(number, line, heading[0])
        elif line.startswith(_OPTIONS):
            if self.run.started:
                self.close(number)
            self._start(number, line)
        elif setting := read_setting(line):
            self._add_setting(number, line, *setting)
        elif self.run.headings:
            self._add_summary(number, line)
        elif self.run.started:
            # Other output may look like a field, so before the summary only a histogram counts.
            if " |" in line:
                self.run.report.add(line)
            self.run.last_line = number
        if line.endswith("CPUs") and (found := _CPUS.fullmatch(line)):
            self.cpus = int(found[1])

    def _add_start(self, number: int, line: str) -> bool:
        if banner := _BANNER.search(line):
            self.close(number)
            self.run.version = banner[1]
            self.run.excerpt.append(f"sysbench {banner[1]}")
            return True
        command = find_command(line, "sysbench")
        if command is None or not {"run", "prepare", "cleanup", "prewarm", "warmup"} & set(command.arguments):
            return False
        if not command.options and len(command.arguments) > 2:
            return False  # prose
        if self.run.started or self.run.version:
            self.close(number)
        self.prompted = True
        if "run" in command.arguments and command not in self.commands[-1:]:
            self.commands.append(command)
        return True

    def _take_command(self) -> None:
        # With several commands above it, nothing shows which one a run came from.
        self.run.command = self.commands[0] if len(self.commands) == 1 else None
        self.run.follows = not self.prompted
        self.commands, self.prompted = [], False

    def _start(self, number: int, line: str | None) -> None:
        run = self.run
        if not run.started:
            run.started, run.cpus = True, self.cpus
            run.line = run.line if run.version else number
            self._take_command()
        run.last_line = number
        if line and len(run.excerpt) < _LONGEST_EXCERPT:
            run.excerpt.append(line[:200])

    def _add_fatal(self, number: int, line: str) -> None:
        run = self.run
        if run.whole and not run.checkpoint:
            if not line.startswith("FATAL:"):
                return  # another program's
            if not run.version:
                self.close(number)
                run = self.run
        if len(run.fatal_lines) < _MOST_FATALS:
            run.report.add(line)
            run.fatal_lines.append(number)

    def _add_interval(self, number: int, line: str) -> None:
        # The reporting thread may print once more while the summary is written.
        if self.run.whole and not self._resume():
            self.close(number)
        self._start(number, None)
        if "Checkpoint report" in line:
            self.run.checkpoint = True
        else:
            self.run.report.add(line)

    def _resume(self) -> bool:
        """A checkpoint's summary looks like the last one, but the run goes on with its counters reset."""
        run = self.run
        if not run.checkpoint:
            return False
        run.report.fields, run.report.rates, run.report.histogram, run.headings = {}, {}, [], []
        run.checkpoint, run.checkpointed, run.whole = False, True, False
        run.report.complete = False
        return True

    def _add_heading(self, number: int, line: str, heading: str) -> None:
        seen = self.run.headings
        again = seen and (self.run.whole or heading in seen or _HEADINGS[heading] == 1)
        if again and not self._resume():
            self.close(number)
        self._start(number, line)
        self.run.headings.append(heading)
        self.run.report.add(line)

    def _add_setting(self, number: int, line: str, name: str, value: str) -> None:
        if name == "threads":
            if self.run.headings or self.run.has_preamble:
                self.close(number)
            self.run.has_preamble = True
        elif self.run.headings or not self.run.started:
            return  # prepare prints some too
        self._start(number, line)
        self.run.printed[name] = value

    def _add_summary(self, number: int, line: str) -> None:
        run = self.run
        if run.whole and not line.startswith(("events (avg", "execution time (avg")):
            return
        label = line.partition(":")[0]
        # The rest of a summary that lost its start must not fill in one that lost its end.
        if label in run.report.fields and "IOPS=" not in line and label != "sum":
            self.close(number)
            return
        if run.report.add(line):
            self._start(number, line)
            run.whole = run.whole or run.report.complete or self._ends_numbers(line)

    def _ends_numbers(self, line: str) -> bool:
        return bool(_LAST_NUMBER.match(line)) and "sum" in self.run.report.fields
