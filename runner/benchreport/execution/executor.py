"""One run from end to end: look at what is known, choose what to measure, measure it, store it."""

import math
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec

from benchreport.errors import Hopeless, InputError
from benchreport.execution import suspension
from benchreport.execution.explaining import Explainer, aside
from benchreport.execution.machines.boots import boot_request, still_awaited
from benchreport.execution.machines.machine import Machine
from benchreport.execution.machines.pool import Pool, Taken
from benchreport.execution.measure.batch import Batch
from benchreport.execution.measure.rounds import Rounds
from benchreport.execution.plan_text import publication_notice
from benchreport.execution.progress import Progress
from benchreport.execution.record.extension import Extension, extend, first_difference
from benchreport.execution.record.privacy import scrubber_for, secrets_of
from benchreport.execution.record.recorder import Recorder, new_info
from benchreport.execution.record.resume import Attempt, Journal, journal_of, journal_to_extend, open_journal
from benchreport.execution.record.scrubber import Scrubber
from benchreport.execution.record.store import Store, StoreError
from benchreport.execution.strategy import Strategy, strategy_for
from benchreport.execution.strategy.explain import Profiling, left_to_explain
from benchreport.experiment.plan import Plan, make_plan
from benchreport.experiment.schema import Experiment, Table
from benchreport.results.model import Run, RunInfo
from benchreport.results.store import INFO_FILE, SEARCH_FOLDER, read_run
from benchreport.results.writer import locked

if TYPE_CHECKING:
    from benchreport.analysis.model import Cell
    from benchreport.execution.searching import Quest, Searcher

_Arguments = ParamSpec("_Arguments")
# Of the run's own time, for profiled rounds beyond the fewest.
_PROFILING_SHARE = 0.16


class Executor:
    """The run is stored under `site`, which may be any folder, a temporary one too."""

    def __init__(
        self,
        site: Path,
        experiment: Experiment,
        progress: Progress,
        strategy: Callable[[Plan], Strategy] = strategy_for,
        quest: "Quest | None" = None,
    ) -> None:
        self._site, self._experiment, self._progress, self._strategy = site, experiment, progress, strategy
        self._pool = Pool(experiment, progress)
        self._quest = quest
        self._search: Searcher | None = None
        self.folder: Path | None = None
        self.free_mib: float | None = None

    def run(self, *, resume: bool = False, extension: Extension | None = None) -> tuple[Path, RunInfo]:
        experiment, progress = self._experiment, self._progress
        with ExitStack() as stack:
            stack.enter_context(suspension.watched())
            first = stack.enter_context(self._pool.connected())
            # Before a folder is claimed, since a password may be missing.
            scrubber, public = self._scrubber(first)
            if extension:
                journal = journal_to_extend(self._site, experiment, extension.run)
            else:
                journal = open_journal(self._site, experiment, progress.say, resume=resume)
            folder = self._site / "data" / journal.run
            stack.enter_context(locked(folder))
            self.folder = folder
            earlier = read_run(folder, to_finish=True) if (folder / INFO_FILE).exists() else None
            if earlier and earlier.info.status == "complete" and not extension:
                first.clean_up_after(journal.attempts)
                progress.say(f"data/{journal.run} is already complete.")
                return folder, earlier.info

            plan = make_plan(experiment, first.free_mib, earlier.info if earlier else None)
            plan, self.free_mib = self._quest.narrowed(plan) if self._quest else plan, first.free_mib
            if earlier and extension:
                extend(earlier.info, plan, public, extension.seconds)
            store = Store(folder, earlier or Run(new_info(plan, journal.run, public), []), progress.say)
            recorder = Recorder(store, plan, scrubber, progress)
            progress.say(f"Schedule: {plan.schedule}, since {plan.schedule_reason}.")
            for line in publication_notice(public):
                progress.say(line)
            left = (store.info.budget_seconds or 0) - (store.info.seconds or 0)
            progress.expect(
                left if left > 0 else plan.seconds_after(store.info), plan.machines, by_clock=left > 0
            )
            if self._quest and not self._quest.follows:
                progress.open_ended()
            dead, explain = (
                [*journal.attempts],
                _once(partial(self._explain, plan, scrubber, folder, recorder)),
            )
            begin_search = cache(partial(self._begin_search, recorder, plan, folder, scrubber))
            work = partial(
                self._work, plan, self._strategy(plan), recorder, journal, dead, begin_search, explain
            )
            try:
                self._pool.work(work, recorder)
            except BaseException as error:
                with suppress(StoreError):
                    store.close("interrupted")
                if isinstance(error, Hopeless) and not store.snapshot().measurements:
                    shutil.rmtree(folder)
                raise
            if awaited := still_awaited(first.awaiting, store.info):
                store.close("interrupted")
                progress.say(f"The run is not finished. {boot_request(awaited)}")
            else:
                store.close("partial" if store.info.failures else "complete")
            return folder, store.info

    def profile(self, folder: Path, cells: "Sequence[Cell]") -> int:
        """Of a stored run, whose other files stay as they are. Gives how many cells got a profile."""
        with ExitStack() as stack:
            stack.enter_context(suspension.watched())
            first = stack.enter_context(self._pool.connected())
            stack.enter_context(locked(folder))
            run, (scrubber, public) = read_run(folder), self._scrubber(first)
            if changed := first_difference(run.info, public):
                raise InputError(
                    f"{self._experiment.source} has another {changed} than data/{run.info.name} was measured "
                    "with. Undo the change, or name the right file with --experiment."
                )
            plan = make_plan(self._experiment, first.free_mib, run.info)
            journal = journal_of(self._site, folder.name) or journal_to_extend(
                self._site, plan.experiment, folder.name
            )
            recorder = stack.enter_context(aside(run, plan, scrubber, self._progress))
            dead, how, stored = (
                [*journal.attempts],
                Profiling(run, plan, cells, plan.experiment.variants, first.free_mib),
                [],
            )

            def work(machine: Machine) -> None:
                with self._rounds(plan, recorder, journal, dead, machine) as rounds:
                    explainer = Explainer(run, cells, how, rounds, self._progress)
                    explainer.measure(math.inf)
                    stored.append(explainer.store(folder, scrubber))

            self._pool.work(_once(work), recorder)
            return sum(stored)

    def _scrubber(self, first: Machine) -> tuple[Scrubber, Table]:
        passwords = [secret for variant in self._experiment.variants for secret in secrets_of(variant)]
        return scrubber_for(self._experiment, self._site, first.private, passwords)

    @contextmanager
    def _rounds(
        self, plan: Plan, recorder: Recorder, journal: Journal, dead: Sequence[Attempt], machine: Machine
    ) -> Iterator[Rounds]:
        """`dead` are the attempts of earlier processes."""
        machine.clean_up_after(dead)
        with machine.in_use(plan, recorder, partial(journal.enrol, self._site)):
            yield Rounds(machine, plan, recorder, [attempt.owner for attempt in dead])

    def _begin_search(
        self, recorder: Recorder, plan: Plan, folder: Path, scrubber: Scrubber
    ) -> "Searcher | None":
        if self._quest:
            self._search = self._quest.begin(
                recorder.store.snapshot(), plan, folder, scrubber, self._progress
            )
        return self._search

    def _explain(
        self,
        plan: Plan,
        scrubber: Scrubber,
        folder: Path,
        recorder: Recorder,
        machine: Machine,
        rounds: Rounds,
    ) -> None:
        run, mode = recorder.store.snapshot(), plan.experiment.keys.profile
        seconds = math.inf if mode == "all" else _PROFILING_SHARE * (run.info.seconds or 0)
        searched, cells, variants = self._search.finish() if self._search else (run, [], [])
        if cells:
            run, folder = searched, folder / SEARCH_FOLDER
        else:
            cells, variants = left_to_explain(run, mode), plan.experiment.variants
        if machine.awaiting or mode == "off" or not cells:
            return
        with aside(run, plan, scrubber, self._progress) as copy:
            rounds.record_into(copy)
            explainer = Explainer(
                run, cells, Profiling(run, plan, cells, variants, machine.free_mib), rounds, self._progress
            )
            explainer.measure(seconds)
            explainer.store(folder, scrubber)

    def _work(
        self,
        plan: Plan,
        strategy: Strategy,
        recorder: Recorder,
        journal: Journal,
        dead: Sequence[Attempt],
        begin_search: "Callable[[], Searcher | None]",
        explain: Callable[[Machine, Rounds], None],
        machine: Machine,
    ) -> None:
        """One machine's share of the run."""

        def choose(taken: Taken) -> Batch | None:
            if not self._search and not (run := recorder.store.snapshot()).search:
                chosen = strategy.next(run, taken)
                recorder.store.info.stopped = chosen if isinstance(chosen, str) else None
                if isinstance(chosen, Batch) or None in taken.values():
                    return chosen if isinstance(chosen, Batch) else None
            if not (search := begin_search()):
                return None
            rounds.record_into(search.recorder)
            return search.next(taken)

        with self._rounds(plan, recorder, journal, dead, machine) as rounds:
            # Before it takes a round, which a machine that is quicker to set up might have run.
            if isinstance(likely := strategy.next(recorder.store.snapshot(), {}), Batch):
                rounds.prepare(likely)
            while rounds.can_go_on and (batch := self._pool.take(choose)):
                with self._pool.running(batch.round):
                    rounds.measure(batch)
            explain(machine, rounds)


def _once(work: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """For the first machine to get there. The others wait, since the first to end dismisses the pool."""
    lock, waiting = threading.Lock(), [work]

    def first_only(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> None:
        with lock:
            if waiting:
                waiting.pop()(*arguments, **named)

    return first_only
