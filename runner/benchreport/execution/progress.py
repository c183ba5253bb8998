"""How far a run has come: a bar with the time left on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from benchreport.errors import printable


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


class Progress:
    """Counts in expected seconds, and stretches what is left by how far off they have been."""

    def __init__(self) -> None:
        self._total, self._machines, self._by_clock = 1.0, 1, False
        self._done = self._step_expected = 0.0
        self._label, self._estimated = "Connecting", True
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
        self._label, self._step_expected, self._step_began = (
            label,
            expected / self._machines,
            time.monotonic(),
        )
        if not self._live:
            left = f"[{min(self._reached() / self._total, 0.99):4.0%}, {duration(self._left())} left] "
            self.say(left * self._estimated + label)

    def open_ended(self) -> None:
        """What follows the expected work has no estimate."""
        self._estimated = False

    def result(self, label: str, text: str) -> None:
        self.say(f"{label}: {text}" if self._live or label != self._label else f"    {text}")

    def skip(self, expected: float) -> None:
        """Work that will not happen after all."""
        if not self._by_clock:
            self._total = max(self._total - expected / self._machines, 1e-9)

    def say(self, line: str) -> None:
        # A closed terminal must not end the run's cleaning.
        with suppress(OSError):
            if self._live:
                self._console.print(printable(line))
            else:
                print(printable(line), file=sys.stderr, flush=True)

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
            Text(self._label, no_wrap=True, overflow="ellipsis"),
        )
        return row
