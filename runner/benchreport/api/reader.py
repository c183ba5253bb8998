"""Readers turn files that people already have into measurements."""

import html
import io
import itertools
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, ClassVar

from benchreport.api.plugin import Caution
from benchreport.errors import InputError
from benchreport.hints import Hints
from benchreport.results.model import Measurement, Metric

_COLOUR = re.compile(r"\x1b(\[[0-9;?]{0,30}[A-Za-z]|\][^\x07\x1b]{0,200}\x07)")
_DATE = r"(\d{4}[-/]\d\d[-/]\d\d[T _]|\d\d[./]\d\d[./]\d{2,4} |([A-Z][a-z]{2} ){1,2} ?\d\d? )"
_TIME = r"\d\d:\d\d:\d\d([.,]\d{1,9})?( ?(Z|UTC|[AP]M|[-+]\d\d:?\d\d))?"
# What quoting, docker compose, kubectl, `ts` and CI systems put before each line.
_MARGIN = re.compile(
    rf"(> ?)*([\w.-]{{1,60}}[-_]\d{{1,3}} +\| |\[pod/[\w./-]+\] )?"
    rf"(\[?({_DATE}?{_TIME}|\d{{10}}\.\d+)\]?:?[ \t])?"
)
# What a web page or a comment on one adds.
_HTML = re.compile(r"<br ?/?>(?=\s*$)|(&(?:lt|gt|amp|quot|nbsp);)", re.IGNORECASE)
_SAMPLED_LINES, _FEWEST_SHAPES = 1000, 6


def _without_margin(line: str) -> str:
    margin = _MARGIN.match(line)
    return line[margin.end() if margin else 0 :]


@dataclass(frozen=True)
class SourceFile:
    """A file, already unpacked, that can be read as a stream any number of times."""

    name: str  # as the user typed it
    variant: str  # for results that name none
    open: Callable[[], IO[bytes]]
    encoding: str
    warn: Callable[[str], None]
    hints: Hints = field(default_factory=Hints)

    def lines(self) -> Iterator[str]:
        """Each with its line ending."""
        with io.TextIOWrapper(self.open(), self.encoding, errors="replace", newline="") as text:
            yield from text

    def log_lines(self, longest: int | None = 8192) -> Iterator[tuple[int, str]]:
        """(number, line) as a program printed it: without colours, margins or outer spaces."""
        shared = self._shared_margin
        for number, line in enumerate(self._plain_lines(longest), 1):
            if shared and (found := shared.match(line + " ")):
                line = _without_margin(line[found.end() :])
            yield number, line.strip()

    @cached_property
    def _shared_margin(self) -> re.Pattern[str] | None:
        """What a container, a journal or CI put before nearly every line, whatever its numbers."""
        lines = itertools.islice(self._plain_lines(200), _SAMPLED_LINES)
        # Like lines count once, or a thousand reports of progress would pass for a margin.
        shapes = sorted({re.sub(r"\d+", "0", " ".join(line.split())) + " " for line in lines} - {" "})
        if len(shapes) < _FEWEST_SHAPES:
            return None
        odd = len(shapes) // 10
        spans = (shapes[first : len(shapes) - odd + first] for first in range(odd + 1))
        common = max((os.path.commonprefix([span[0], span[-1]]) for span in spans), key=len)  # noqa: RUF071
        if not (margin := re.match(r".*[ |\]]", common)):
            return None
        return re.compile(r"\s*+" + re.escape(margin[0]).replace("0", r"\d++").replace("\\ ", r"\s++"))

    def _plain_lines(self, longest: int | None) -> Iterator[str]:
        for line in self.lines():
            line = line[:longest]
            if "\x1b" in line:
                line = _COLOUR.sub("", line)
            if not line.isascii():
                line = line.replace("\ufeff", "").replace("\u00a0", " ")
            if "<" in line or "&" in line:
                line = _HTML.sub(lambda found: html.unescape(found[1] or ""), line)
            yield _without_margin(line)

    def place(self, line: int | None) -> str:
        return f"{self.name}, line {line}" if line else self.name

    def error(self, line: int | None, problem: str) -> InputError:
        """`problem` says what is wrong and how to fix it."""
        return InputError(f"{self.place(line)}: {problem}")


@dataclass
class Trial:
    """One execution of a benchmark, as a log shows it. benchreport decides which ones repeat each other."""

    line: int
    test: str  # empty if it failed before showing that
    group: str = ""
    threads: int | None = None
    # By the names of known metrics, or of those in `Reading.metrics`.
    values: dict[str, float] = field(default_factory=dict)
    # Why it has no values; `line` is then where that shows.
    fault: str | None = None
    # All that shows of the workload. Text must be equal in repetitions. A float is something observed, such
    # as reads per transaction, and must be near. These may appear in a test's name.
    settings: dict[str, str | float] = field(default_factory=dict)
    # Of the thing under test, such as its "version". Like settings, but expected to differ between variants.
    facts: dict[str, str] = field(default_factory=dict)
    # The log leaves out settings that the program prints, so nothing shows that it repeats its neighbours.
    partial: bool = False
    # What it ran against, such as a host and port. It too must be equal, but is never shown.
    target: str = ""
    # Its length. Repetitions took about as long, or did the same work.
    seconds: float | None = None
    events: float | None = None
    cpus: int | None = None
    cautions: list[Caution] = field(default_factory=list)
    # (second, metric, value)
    timeline: Sequence[tuple[float, str, float]] = ()
    # The command, without passwords, and the lines that the values came from. `import` stores them.
    command: str = ""
    excerpt: Sequence[str] = ()
    # The metric to compare it by. Default: its first of qps, tps, mib_s and ops_s, or else its first value.
    metric: str = ""
    # The variant, where the log names it. Default: the file's.
    variant: str = ""
    # Where tests are rivals: which it is, if `settings` say what it was given to do. Default: its test.
    rival: str = ""


@dataclass
class Usage:
    """What a monitor saw of the host, or of one device, during a test."""

    name: str
    # Each metric's samples. Those that give a cost per operation are cs_s, user_pct, system_pct, read_iops,
    # read_mib_s and write_mib_s.
    samples: dict[str, Sequence[float]]


@dataclass
class Reading:
    """What one file holds: a table's measurements, a log's trials or a monitor's usage."""

    # No two share variant, test, threads, round and metric. Repetitions that the file does not number are
    # counted from 1 under the schedule "unpaired".
    measurements: list[Measurement] = field(default_factory=list)
    # Each variant's level of each factor. A variant listed here is shown even if it has no measurement.
    variants: dict[str, dict[str, str]] = field(default_factory=dict)
    # What the file says of each variant, such as its "engine" and "version".
    facts: dict[str, dict[str, str]] = field(default_factory=dict)
    # Tests that it names without a value, each with its group and threads. They are shown as missing.
    blank: list[tuple[str, str, int | None]] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    # The first is the one that counts for a test's efficiency.
    usage: list[Usage] = field(default_factory=list)
    # For the metrics of trials and usage that benchreport doesn't know by name.
    metrics: dict[str, Metric] = field(default_factory=dict)
    # Whether its tests are alternatives, as a user's commands are. In a lone file they are then the variants.
    rival_tests: bool = False
    # Whether its first variant is the base, whatever their names.
    base_is_first: bool = False
    # For what only other files can show. Called once, with the trials of all the files that name it.
    reconcile: Callable[[Sequence[Trial]], None] | None = None


class Reader(ABC):
    # What it reads, in a few words, for the message about a file that nothing recognises.
    reads: ClassVar[str]
    # A reader that accepts almost any file is asked only if the others find nothing.
    last_resort: ClassVar[bool] = False
    # A binary reader is asked about binary files alone, and sees their bytes as Latin-1.
    binary: ClassVar[bool] = False

    @abstractmethod
    def recognises(self, head: str) -> bool:
        """Judge by `head`, 64 KB or so of the text; a file's name proves nothing."""

    @abstractmethod
    def read(self, file: SourceFile) -> Reading:
        """Raise `file.error(...)` rather than guess."""
