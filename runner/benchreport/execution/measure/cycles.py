"""The instrument of a test that writes: how long its server takes from one checkpoint to the next."""

import time
from collections.abc import Sequence

from benchreport.api import Result
from benchreport.execution.measure.participant import Instrument, Participant
from benchreport.results.metrics import CYCLE


class Cycles(Instrument):
    def __init__(self, subject: Participant) -> None:
        super().__init__(subject)
        assert subject.database
        self._before, self._began = subject.database.log_cycle(), time.monotonic()

    def report(self, result: Result, trial: Sequence[Participant]) -> Result:
        """In the variant's own time. Its timers also run while it is paused."""
        subject, elapsed = self.subject, time.monotonic() - self._began
        if not (self._before and subject.database and (after := subject.database.log_cycle())):
            return Result({})
        cycles = max((after.written_mib - self._before.written_mib) / after.mib, elapsed / after.seconds)
        return Result({CYCLE: subject.running / cycles} if cycles > 0 else {})
