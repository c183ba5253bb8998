"""The instrument that tells a program's own waiting from its waiting for a busy core."""

from collections.abc import Sequence

from benchreport.api import Result
from benchreport.execution.measure.participant import Instrument, Participant
from benchreport.execution.measure.snapshot import Scheduled
from benchreport.results.metrics import RUNNABLE

# A thread's counters end with it, so they are read this often: in seconds, and as a share of the time so far.
_EVERY, _SHARE = 0.01, 0.02


class Runnable(Instrument):
    def __init__(self, subject: Participant) -> None:
        super().__init__(subject)
        self._threads: dict[str, Scheduled] = {}

    def start(self) -> None:
        self.due = _EVERY

    def sample(self) -> None:
        subject = self.subject
        self._threads |= subject.tree.ask("threads", subject.pid).threads
        self.due = subject.worked + max(_EVERY, _SHARE * subject.worked)

    def report(self, result: Result, trial: Sequence[Participant]) -> Result:
        outcome = self.subject.outcome
        if not (outcome and outcome.cpu and outcome.seconds):
            return Result({})
        running = sum(each.running for each in self._threads.values())
        queued = sum(each.queued for each in self._threads.values())
        # What was not seen queued as much as what was, unless too little was seen to say.
        queued *= min(sum(outcome.cpu) / running, 2) if running else 0
        return Result({RUNNABLE: (sum(outcome.cpu) + queued) / outcome.seconds})
