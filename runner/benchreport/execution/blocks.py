"""The blocks schedule: within a round, one variant at a time."""

import traceback
from collections.abc import Mapping, Sequence

from benchreport.errors import BenchreportError, MeasurementError
from benchreport.execution.lifecycle import Lifecycle
from benchreport.execution.progress import Progress
from benchreport.execution.recorder import Recorder, Scope
from benchreport.execution.session import Session
from benchreport.experiment.plan import Plan


class Blocks:
    def __init__(self, plan: Plan, recorder: Recorder, progress: Progress) -> None:
        self._plan = plan
        self._recorder = recorder
        self._progress = progress

    def run(self, lifecycles: Mapping[str, Lifecycle], dead_owners: Sequence[str]) -> None:
        finished = {(block.variant, block.round) for block in self._recorder.info.finished}
        pending = [
            (variant.name, round_)
            for round_, variants in enumerate(self._plan.order, 1)
            for variant in variants
            if (variant.name, round_) not in finished
        ]
        ready = set()
        for name, lifecycle in lifecycles.items():
            wanted = sum(variant == name for variant, _ in pending)
            if not wanted:
                self._progress.skip(self._plan.load_seconds(lifecycle.variant))
            elif self._set_up(lifecycle, dead_owners):
                ready.add(name)
            dropped = len(self._plan.order) - (wanted if name in ready else 0)
            self._progress.skip(dropped * self._plan.block_seconds(lifecycle.variant))
        for name, round_ in pending:
            if name in ready:
                self._block(lifecycles[name], round_)

    def _set_up(self, lifecycle: Lifecycle, dead_owners: Sequence[str]) -> bool:
        scope = Scope(lifecycle.variant.name)
        self._progress.step(f"{scope}: setting up", self._plan.load_seconds(lifecycle.variant))
        self._recorder.begin(scope)
        try:
            lifecycle.set_up(dead_owners)
        except Exception as error:
            self._recorder.failure(scope, _as_failure(error))
            return False
        return True

    def _block(self, lifecycle: Lifecycle, round_: int) -> None:
        scope = Scope(lifecycle.variant.name, round_)
        self._progress.step(f"{scope}: starting from fresh data", self._plan.start_seconds(lifecycle.variant))
        self._recorder.begin(scope)
        try:
            with lifecycle.open_round(round_) as session:
                whole = self._tests(session, scope)
        except Exception as error:
            self._recorder.failure(scope, _as_failure(error))
            return
        if whole:
            self._recorder.finish(scope.variant, round_)

    def _tests(self, session: Session, block: Scope) -> bool:
        whole = True
        for position, test in enumerate(self._plan.tests, 1):
            scope = Scope(block.variant, block.round, test)
            self._progress.step(str(scope), self._plan.test_seconds(test))
            try:
                value = session.measure(test)
            except Exception as error:
                whole, failure = False, _as_failure(error)
                trouble = session.database.trouble() if session.database else None
                if trouble:
                    log = f"{failure.log.strip()}\n{trouble.log}"
                    self._recorder.failure(scope, MeasurementError(str(trouble), log, trouble.kind))
                    self._abandon(block, position)
                    break
                self._recorder.failure(scope, failure)
            else:
                info = self._recorder.info
                self._progress.result(
                    f"{value:,.{0 if value >= 1000 else 3}f} {info.metrics[info.metric].unit}"
                )
        return whole

    def _abandon(self, block: Scope, done: int) -> None:
        """Later tests depend on what earlier ones wrote, so a restart could not stand in for this server."""
        rest = self._plan.tests[done:]
        self._progress.skip(sum(map(self._plan.test_seconds, rest)))
        self._recorder.not_run(block, rest, "Not run: the server was lost earlier in the round.")


def _as_failure(error: Exception) -> MeasurementError:
    """A plugin's bug costs its variant, not the night. Errors about the run as a whole go on up."""
    if isinstance(error, MeasurementError):
        return error
    if isinstance(error, BenchreportError):
        raise error
    return MeasurementError(f"A plugin failed with {error!r}.", "".join(traceback.format_exception(error)))
