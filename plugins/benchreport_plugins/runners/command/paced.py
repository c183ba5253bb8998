"""A program that runs in turns until it ends."""

import math
import time
from collections.abc import Callable

from benchreport.api import Outcome, Paced, Process, Result


class PacedProgram(Paced):
    """Held until its first turn. Then the schedule stops and continues it, so a turn is only a wait."""

    seconds = math.inf

    def __init__(
        self,
        process: Process,
        timeout: float,
        exited: Callable[[Outcome], None],
        conclude: Callable[[Outcome], Result],
    ) -> None:
        self.pid = process.pid
        self._process, self._exited, self._conclude = process, exited, conclude
        # Of its own time.
        self._left = timeout
        self._began = self._length = 0.0

    def go(self, seconds: float) -> None:
        if not self._began:
            self._process.send("\n")
            self._process.close_input()
        self._began, self._length = time.monotonic(), seconds

    def wait(self) -> float:
        self.outcome = self._process.wait(self._began + self._length - time.monotonic())
        worked = time.monotonic() - self._began
        self._left -= worked
        if not self.outcome and self._left <= 0:
            self.outcome = self._process.kill(timed_out=True)
        if self.outcome:
            self._exited(self.outcome)
        return worked

    def finish(self) -> Result:
        assert self.outcome, "it gets turns until it has ended"
        return self._conclude(self.outcome)
