"""The one loop: look at what is known, choose what to measure, measure it, store it."""

from collections.abc import Callable, Sequence

from benchreport.execution.machines.machine import Machine
from benchreport.execution.machines.pool import Pool, Taken
from benchreport.execution.measure.batch import Batch
from benchreport.execution.measure.rounds import Rounds
from benchreport.execution.record.resume import Attempt
from benchreport.execution.record.sinks import Sinks
from benchreport.execution.strategy import Known, Strategy
from benchreport.experiment.plan import Plan


class Loop:
    """Every machine of the pool goes through it. `dead` are the attempts of earlier processes."""

    def __init__(
        self, pool: Pool, plan: Plan, dead: Sequence[Attempt], enrol: Callable[[Attempt], Sequence[str]]
    ) -> None:
        self._pool, self._plan, self._dead, self._enrol = pool, plan, [*dead], enrol
        self._starts: dict[str, float] = {}

    def run(
        self,
        strategy: Strategy,
        sinks: Sinks,
        once_loaded: Callable[[Machine], Strategy | None] = lambda _: None,
    ) -> None:
        """`once_loaded` may give another strategy, now that the first variants' data has been measured."""

        def known(taken: Taken) -> Known:
            return Known(sinks.snapshot(), dict(taken), dict(sinks.conclusions), dict(self._starts))

        def choose(taken: Taken) -> Batch | None:
            choice = strategy.next(known(taken))
            sinks.conclude(choice.conclusions)
            return choice.batch

        def work(machine: Machine) -> None:
            nonlocal strategy
            machine.clean_up_after(self._dead)
            with machine.in_use(self._plan, sinks.first, self._enrol):
                rounds = Rounds(machine, self._plan, [each.owner for each in self._dead], self._starts)
                # Before it takes a round, which a machine that is quicker to set up might have run.
                if (likely := strategy.next(known({})).batch) and likely.purpose in sinks:
                    rounds.prepare(likely, sinks[likely.purpose])
                with sinks.first.store.lock:
                    strategy = once_loaded(machine) or strategy
                while rounds.can_go_on and (batch := self._pool.take(choose)):
                    with self._pool.running(batch):
                        rounds.measure(batch, sinks[batch.purpose])

        with sinks.in_use():
            self._pool.work(work, sinks.first)
