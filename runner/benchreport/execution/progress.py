"""How far a run has come: a bar with the time left on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from benchreport.errors import printable
from benchreport.quantities import duration
from benchreport.results.model import Underway

# A long test gets about twenty lines, within these seconds of one another.
_LINES, _SOONEST, _LATEST = 20, 10, 300


class Progress:
    """Counts in expected seconds, and stretches what is left by how far off they have been."""

    def __init__(self) -> None:
        self._total, self._machines, self._by_clock = 1.0, 1, False
        self._done = self._step_expected = 0.0
        self._label, self._estimated = "Connecting", True
        # Of the test that is under way, and when each of its variants last had a line.
        self._news = ""
        self._told: dict[str, float] = {}
        # The subjects and kinds of the warnings so far, each of which is given once.
        self.warned: set[tuple[str, str]] = set()
        self._began = self._step_began = time.monotonic()
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._live = sys.stderr.isatty() and not self._console.is_dumb_terminal

    @contextmanager
    def shown(self) -> Iterator[None]:
        # Once a second: drawing competes with the test for the CPU.
        bar = Live(console=self._console, get_renderable=self._bar, refresh_per_second=1, transient=True)
        if self._live:
            bar.start()
        try:
            yield
        finally:
            with suppress(OSError):
                bar.stop()

    def expect(self, seconds: float, machines: int, *, by_clock: bool = False) -> None:
        """With several machines, each one's step moves the whole on by only its part.

        A budget is spent `by_clock`, whatever the steps were expected to take.
        """
        self._by_clock, self._estimated, self._done = by_clock, True, 0
        self._total, self._machines, self._began = max(seconds, 1e-9), machines, time.monotonic()

    def step(self, label: str, expected: float) -> None:
        self._done += self._step_expected
        self._news, self._told = "", {}
        self._label, self._step_expected, self._step_began = (
            label,
            expected / self._machines,
            time.monotonic(),
        )
        if not self._live:
            self._say_with_time_left(label)

    def tick(self, subject: str, news: str, length: float) -> bool:
        """News of a test that lasts `length`. True if it is time for another line of it."""
        self._news, now = f": {news}" if subject == self._label else f"; {subject}: {news}", time.monotonic()
        if now - self._told.get(subject, self._step_began) < min(max(length / _LINES, _SOONEST), _LATEST):
            return False
        self._told[subject] = now
        if not self._live:
            self._say_with_time_left(f"{subject}: {news}")
        return True

    def standing(self, step: str) -> Underway:
        now = datetime.now().astimezone().replace(microsecond=0)
        if not self._estimated:
            return Underway(at=now, step=step)
        return Underway(at=now, step=step, share=round(self._share(), 3), seconds_left=round(self._left()))

    def open_ended(self) -> None:
        """What follows the expected work has no estimate."""
        self._estimated = False

    def result(self, label: str, text: str) -> None:
        self.say(f"{label}: {text}" if self._live or label != self._label else f"    {text}")

    def skip(self, expected: float) -> None:
        """Work that will not happen after all."""
        if not self._by_clock:
            self._total = max(self._total - expected / self._machines, 1e-9)

    def skip_step(self) -> None:
        """The present one will take next to no time."""
        self.skip(self._step_expected * self._machines)
        self._step_expected = 0

    def say(self, line: str) -> None:
        # A closed terminal must not end the run's cleaning.
        with suppress(OSError):
            if self._live:
                self._console.print(printable(line))
            else:
                print(printable(line), file=sys.stderr, flush=True)

    def _say_with_time_left(self, line: str) -> None:
        self.say(f"[{self._share():4.0%}, {duration(self._left())} left] " * self._estimated + line)

    def _share(self) -> float:
        return min(self._reached() / self._total, 0.99)

    def _reached(self) -> float:
        if self._by_clock:
            return time.monotonic() - self._began
        return self._done + min(time.monotonic() - self._step_began, self._step_expected)

    def _left(self) -> float:
        # The estimate counts as a quarter of the run's worth of evidence, so that one slow download fades.
        prior = self._total / 4
        pace = (time.monotonic() - self._began + prior) / (self._reached() + prior)
        return max(self._total - self._reached(), 0) * pace

    def _bar(self) -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(
            ProgressBar(self._total, self._reached(), width=20),
            Text(f"{duration(self._left())} left" if self._estimated else "", no_wrap=True),
            Text(printable(self._label + self._news), no_wrap=True, overflow="ellipsis"),
        )
        return row
