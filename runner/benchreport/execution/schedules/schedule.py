"""What the schedules share: how a test's success or failure goes on record."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Sequence

from benchreport.errors import BenchreportError, MeasurementError
from benchreport.execution.lifecycle import Lifecycle
from benchreport.execution.progress import Progress
from benchreport.execution.recorder import Recorder, Scope
from benchreport.execution.session import Session
from benchreport.experiment.plan import Plan


class Schedule(ABC):
    def __init__(self, plan: Plan, recorder: Recorder, progress: Progress) -> None:
        self.plan = plan
        self.recorder = recorder
        self.progress = progress

    @abstractmethod
    def run_round(self, lifecycles: Sequence[Lifecycle], round_: int) -> None: ...

    def shown(self, value: float) -> str:
        info = self.recorder.info
        return f"{value:,.{0 if value >= 1000 else 3}f} {info.metrics[info.metric].unit}"

    def survives(self, session: Session, scope: Scope, error: Exception) -> bool:
        """Record a test's failure, and say whether its server can go on to the next."""
        failure = as_failure(error)
        trouble = session.database.trouble() if session.database else None
        if not trouble:
            self.recorder.failure(scope, failure)
            return True
        log = f"{failure.log.strip()}\n{trouble.log}"
        self.recorder.failure(scope, MeasurementError(str(trouble), log, trouble.kind))
        # Later tests depend on what earlier ones wrote, so a restart could not stand in for this server.
        assert scope.test
        rest = self.plan.tests[self.plan.tests.index(scope.test) + 1 :]
        self.progress.skip(sum(map(self.plan.test_seconds, rest)))
        self.recorder.not_run(scope, rest, "Not run: the server was lost earlier in the round.")
        return False


def as_failure(error: Exception) -> MeasurementError:
    """A plugin's bug costs its variant, not the night. Errors about the run as a whole go on up."""
    if isinstance(error, MeasurementError):
        return error
    if isinstance(error, BenchreportError):
        raise error
    return MeasurementError(f"A plugin failed with {error!r}.", "".join(traceback.format_exception(error)))
