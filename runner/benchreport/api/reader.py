"""Readers turn files that people already have into measurements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from benchreport.errors import InputError
from benchreport.results.model import Better, Measurement, Schedule

__all__ = ["Better", "Reader", "Reading", "Schedule", "SourceFile"]


@dataclass(frozen=True)
class SourceFile:
    """A text file, already decoded, that can be read as a stream any number of times."""

    name: str  # as the user typed it
    variant: str  # for results that name none
    lines: Callable[[], Iterator[str]]  # each with its line ending
    warn: Callable[[str], None]

    def error(self, line: int | None, problem: str) -> InputError:
        """`problem` says what is wrong and how to fix it."""
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {problem}")


@dataclass
class Reading:
    """What one file holds.

    No two measurements share variant, test, threads, round and metric. Repetitions that the file does not
    number are counted from 1 under the schedule "unpaired".
    """

    measurements: list[Measurement] = field(default_factory=list)
    # Each variant's level of each factor. A variant listed here is shown even if it has no measurement.
    variants: dict[str, dict[str, str]] = field(default_factory=dict)


class Reader(ABC):
    # What it reads, in a few words, for the message about a file that nothing recognises.
    reads: ClassVar[str]
    # A reader that accepts almost any file is asked after the others.
    last_resort: ClassVar[bool] = False

    @abstractmethod
    def recognises(self, head: str) -> bool:
        """Judge by `head`, the first 64 KB or so of the text; a file's name proves nothing."""

    @abstractmethod
    def read(self, file: SourceFile) -> Reading:
        """Raise `file.error(...)` rather than guess."""
