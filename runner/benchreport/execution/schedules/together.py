"""What turns and duet share: every variant is up for the whole round, and they take each test together."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack

from benchreport.api import Result, Test
from benchreport.execution.lifecycle import Lifecycle
from benchreport.execution.recorder import Scope
from benchreport.execution.schedules.schedule import Schedule, as_failure
from benchreport.execution.schedules.seat import Seat, each, shared_costs, sound
from benchreport.execution.session import Session


class Together(Schedule):
    @abstractmethod
    def share(self, seats: Sequence[Seat], seed: int) -> None:
        """Let the seats, which are paused, do their work."""

    def judge(self, seats: Sequence[Seat]) -> None:
        """Give an error to each seat whose numbers can't be trusted."""

    def kept(self, result: Result) -> Result:
        return result

    def run_round(self, lifecycles: Sequence[Lifecycle], round_: int) -> None:
        with ExitStack() as stack:
            stacks = {lifecycle.variant.name: stack.enter_context(ExitStack()) for lifecycle in lifecycles}
            sessions: dict[str, Session] = {}
            for lifecycle in lifecycles:
                scope = Scope(lifecycle.variant.name, round_)
                expected = self.plan.start_seconds(lifecycle.variant)
                self.progress.step(f"{scope}: starting from fresh data", expected)
                try:
                    sessions[scope.variant] = stacks[scope.variant].enter_context(
                        lifecycle.open_round(round_)
                    )
                except Exception as error:
                    self.recorder.failure(scope, as_failure(error))
            whole = set(sessions)
            for test in self.plan.tests:
                for name, cause in self._test(sessions, round_, test).items():
                    whole.discard(name)
                    if not self.survives(sessions[name], Scope(name, round_, test), cause):
                        del sessions[name]
            for name, own in stacks.items():
                try:
                    own.close()
                except Exception as error:
                    whole.discard(name)
                    self.recorder.failure(Scope(name, round_), as_failure(error))
        self.recorder.finish([name for name in stacks if name in whole], round_)

    def _test(self, sessions: dict[str, Session], round_: int, test: Test) -> dict[str, Exception]:
        """Gives the errors, by variant."""
        if not sessions:
            return {}
        label = str(Scope("", round_, test))
        self.progress.step(label, len(sessions) * self.plan.test_seconds(test))
        seats = [Seat(name, session) for name, session in sessions.items()]
        with ExitStack() as stack:
            each(seats, lambda seat: seat.session.settle_before(test))
            each(seats, lambda seat: seat.take(stack, test))
            each(seats, Seat.read_start)
            if sound(seats):
                self.share(seats, seats[0].session.bench.seed + self.plan.tests.index(test))
            each(seats, Seat.read_end)
            each(seats, Seat.finish)
            self.judge(seats)
        shown = []
        for seat in sound(seats):
            with seat.guarded():
                result = self.kept(seat.result)
                costs = seat.costs() | shared_costs(seats)
                shown.append(
                    f"{seat.name}: {self.shown(seat.session.store(test, result, costs, seat.trace.memory))}"
                )
        if shown:
            self.progress.result(label, "; ".join(shown))
        return {seat.name: seat.error for seat in seats if seat.error}
