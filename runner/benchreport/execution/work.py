"""What each machine does for a run: its own rounds, then any search, and then the profiles."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchreport.execution.explaining import Explainer, aside
from benchreport.execution.machines.machine import Machine
from benchreport.execution.machines.pool import Pool, Taken
from benchreport.execution.measure.batch import Batch
from benchreport.execution.measure.rounds import Rounds
from benchreport.execution.record.recorder import Recorder
from benchreport.execution.record.resume import Journal
from benchreport.execution.record.scrubber import Scrubber
from benchreport.execution.strategy import Strategy
from benchreport.execution.strategy.explain import Profiling, left_to_explain
from benchreport.experiment.plan import Plan
from benchreport.experiment.schema import Variant
from benchreport.results.model import Run
from benchreport.results.store import SEARCH_FOLDER

if TYPE_CHECKING:
    from benchreport.analysis.model import Cell
    from benchreport.execution.searching import Quest, Searcher

# Of the run's own time, for profiled rounds beyond the fewest.
_PROFILING_SHARE = 0.16


@dataclass
class Work:
    site: Path
    pool: Pool
    plan: Plan
    journal: Journal
    recorder: Recorder
    scrubber: Scrubber
    quest: "Quest | None" = None

    def __post_init__(self) -> None:
        self._folder, self._progress = self.site / "data" / self.journal.run, self.recorder.progress
        # The attempts of earlier processes.
        self._dead = [*self.journal.attempts]
        self._own_rounds_done = self.recorder.store.snapshot().search is not None
        self._last_lock, self._last_done = threading.Lock(), False
        # The cells that got a profile.
        self.profiled = 0

    def measure(self, strategy: Strategy, machine: Machine) -> None:
        with self._rounds(machine) as rounds:
            # Before it takes a round, which a machine that is quicker to set up might have run.
            if isinstance(likely := strategy.next(self.recorder.store.snapshot(), {}), Batch):
                rounds.prepare(likely)
            while rounds.can_go_on and (batch := self.pool.take(partial(self._choose, strategy, rounds))):
                with self.pool.running(batch.round):
                    rounds.measure(batch)
            self._once(partial(self._explain, machine, rounds))

    def profile(self, run: Run, cells: "Sequence[Cell]", machine: Machine) -> None:
        def all_of_it() -> None:
            with self._rounds(machine) as rounds:
                self._profile(run, cells, self.plan.experiment.variants, machine, rounds, math.inf)

        self._once(all_of_it)

    @contextmanager
    def _rounds(self, machine: Machine) -> Iterator[Rounds]:
        machine.clean_up_after(self._dead)
        with machine.in_use(self.plan, self.recorder, partial(self.journal.enrol, self.site)):
            yield Rounds(machine, self.plan, self.recorder, [attempt.owner for attempt in self._dead])

    def _choose(self, strategy: Strategy, rounds: Rounds, taken: Taken) -> Batch | None:
        if not self._own_rounds_done:
            chosen = strategy.next(self.recorder.store.snapshot(), taken)
            self.recorder.store.info.stopped = chosen if isinstance(chosen, str) else None
            if isinstance(chosen, Batch):
                return chosen
            # A round that is still running may come back.
            self._own_rounds_done = None not in taken.values()
        if not (self._own_rounds_done and self._search):
            return None
        rounds.record_into(self._search.recorder)
        return self._search.next(taken)

    @cached_property
    def _search(self) -> "Searcher | None":
        run = self.recorder.store.snapshot()
        return (
            self.quest.begin(run, self.plan, self._folder, self.scrubber, self._progress)
            if self.quest
            else None
        )

    def _once(self, step: Callable[[], None]) -> None:
        """For the first machine to get there. The others wait, since the first to end dismisses the pool."""
        with self._last_lock:
            if not self._last_done:
                self._last_done = True
                step()

    def _explain(self, machine: Machine, rounds: Rounds) -> None:
        """A search's steps, or else the run's own changes."""
        run, experiment = self.recorder.store.snapshot(), self.plan.experiment
        mode = experiment.keys.profile
        seconds = math.inf if mode == "all" else _PROFILING_SHARE * (run.info.seconds or 0)
        searched, cells, variants = self._search.finish() if self._search else (run, [], [])
        if not cells:
            searched, cells, variants = run, left_to_explain(run, mode), experiment.variants
        if cells and mode != "off" and not machine.awaiting:
            with aside(searched, self.plan, self.scrubber, self._progress) as copy:
                rounds.record_into(copy)
                self._profile(searched, cells, variants, machine, rounds, seconds)

    def _profile(
        self,
        run: Run,
        cells: "Sequence[Cell]",
        variants: Sequence[Variant],
        machine: Machine,
        rounds: Rounds,
        seconds: float,
    ) -> None:
        explainer = Explainer(
            run, cells, Profiling(run, self.plan, cells, variants, machine.free_mib), rounds
        )
        explainer.measure(seconds)
        self.profiled = explainer.store(
            self._folder / SEARCH_FOLDER if run.info.bisection else self._folder, self.scrubber
        )
