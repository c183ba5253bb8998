"""The blocks schedule: within a round, one variant at a time."""

from collections.abc import Sequence

from benchreport.execution.lifecycle import Lifecycle
from benchreport.execution.recorder import Scope
from benchreport.execution.schedules.schedule import Schedule, as_failure
from benchreport.execution.session import Session


class Blocks(Schedule):
    def run_round(self, lifecycles: Sequence[Lifecycle], round_: int) -> None:
        for lifecycle in lifecycles:
            self._block(lifecycle, round_)

    def _block(self, lifecycle: Lifecycle, round_: int) -> None:
        scope = Scope(lifecycle.variant.name, round_)
        what = "booting" if self.plan.boot_seconds(lifecycle.variant) else "starting from fresh data"
        self.progress.step(f"{scope}: {what}", self.plan.start_seconds(lifecycle.variant))
        try:
            with lifecycle.open_round(round_) as session:
                whole = self._tests(session, scope)
        except Exception as error:
            self.recorder.failure(scope, as_failure(error))
            return
        if whole:
            self.recorder.finish([scope.variant], round_)

    def _tests(self, session: Session, block: Scope) -> bool:
        whole = True
        for test in self.plan.tests:
            scope = Scope(block.variant, block.round, test)
            self.progress.step(str(scope), self.plan.test_seconds(test))
            try:
                value = session.measure(test)
            except Exception as error:
                whole = False
                if not self.survives(session, scope, error):
                    break
            else:
                self.progress.result(str(scope), self.shown(value))
        return whole
