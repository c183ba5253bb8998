"""A pgbench that stays connected. It takes no orders, but it can only wait while its server is paused."""

import signal
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from benchreport.api import Command, MeasurementError, Outcome, Paced, Process, Result, Shell
from benchreport_plugins.runners.pgbench.log import Turn, require_report

_CLOCK = ("sh", "-c", "while read -r _; do date +%s.%N; done")
_READINGS = 8
# The unmeasured start of a turn, in which the core's caches fill and the server's processes wake.
_LEAD_IN = 0.001
# Each turn's edges are known only to about a millisecond.
_SHORTEST = 0.02


class _Clock(NamedTuple):
    """One moment by our clock and by the host's, and how far apart the two readings may be."""

    ours: float
    theirs: float
    doubt: float


class PacedPgbench(Paced):
    """Its log says afterwards which transactions fell in which turn."""

    def __init__(
        self,
        shell: Shell,
        process: Process,
        seconds: float,
        patience: float,
        conclude: Callable[[Outcome, Sequence[Turn]], Result],
    ) -> None:
        self.pid, self.seconds = process.pid, seconds
        self._shell, self._process, self._patience, self._conclude = shell, process, patience, conclude
        self._clock = _read_clock(shell)
        self.lead_in = _LEAD_IN + 2 * self._clock.doubt
        self._turns: list[tuple[float, float]] = []
        self._began = self._length = 0.0

    def go(self, seconds: float) -> None:
        self.lead_in = max(self.lead_in, self.least_lead_in)
        self._began, self._length = time.monotonic(), self.lead_in + max(seconds, _SHORTEST)

    def wait(self) -> float:
        if ended := self._process.wait(self._began + self._length - time.monotonic()):
            require_report(ended)
            raise MeasurementError("pgbench ended before its test was over.", ended.output)
        self._turns.append((self._began, time.monotonic()))
        return self._turns[-1][1] - self._began - self.lead_in

    def finish(self) -> Result:
        # It takes this for the end of its --time.
        self._process.signal(signal.SIGALRM)
        outcome = self._process.wait(self._patience) or self._process.kill(timed_out=True)
        first, last = self._clock, _read_clock(self._shell)
        speed = (last.theirs - first.theirs) / (last.ours - first.ours)

        def theirs(moment: float) -> float:
            return first.theirs + speed * (moment - first.ours)

        turns = [
            Turn(*map(theirs, (began, ended, began + self.lead_in - first.doubt, ended - first.doubt)))
            for began, ended in self._turns
        ]
        return self._conclude(outcome, turns)


def _read_clock(shell: Shell) -> _Clock:
    process, readings = shell.spawn(Command(_CLOCK, any_core=True)), []
    try:
        for _ in range(_READINGS):
            asked = time.monotonic()
            process.send("\n")
            answer = process.read(10).strip()
            if not answer.replace(".", "", 1).isdigit():
                raise MeasurementError(
                    "For turns, the client's host needs a `date` that prints %N. Use blocks."
                )
            doubt = (time.monotonic() - asked) / 2
            readings.append(_Clock(asked + doubt, float(answer), doubt))
    finally:
        process.kill()
    return min(readings, key=lambda reading: reading.doubt)
