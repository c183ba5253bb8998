"""One run from end to end: look at what is known, choose what to measure, measure it, store it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from benchreport.execution import suspension
from benchreport.execution.machines.boots import boot_request, still_awaited
from benchreport.execution.machines.machine import Machine
from benchreport.execution.machines.pool import Pool, Taken
from benchreport.execution.measure.batch import Batch
from benchreport.execution.measure.rounds import Rounds
from benchreport.execution.plan_text import publication_notice
from benchreport.execution.progress import Progress
from benchreport.execution.record.extension import Extension, extend
from benchreport.execution.record.privacy import scrubber_for, secrets_of
from benchreport.execution.record.recorder import Recorder, new_info
from benchreport.execution.record.resume import Attempt, Journal, journal_to_extend, open_journal
from benchreport.execution.record.store import Store, StoreError
from benchreport.execution.strategy import Strategy, strategy_for
from benchreport.experiment.plan import Plan, make_plan
from benchreport.experiment.schema import Experiment
from benchreport.results.model import Run, RunInfo
from benchreport.results.store import INFO_FILE, read_run
from benchreport.results.writer import locked


class Executor:
    """The run is stored under `site`, which may be any folder, a temporary one too."""

    def __init__(
        self,
        site: Path,
        experiment: Experiment,
        progress: Progress,
        strategy: Callable[[Plan], Strategy] = strategy_for,
    ) -> None:
        self._site, self._experiment, self._progress, self._strategy = site, experiment, progress, strategy
        self._pool = Pool(experiment, progress)
        self.folder: Path | None = None

    def run(self, *, resume: bool = False, extension: Extension | None = None) -> tuple[Path, RunInfo]:
        experiment, progress = self._experiment, self._progress
        with ExitStack() as stack:
            stack.enter_context(suspension.watched())
            first = stack.enter_context(self._pool.connected())
            # Before a folder is claimed, since a password may be missing.
            passwords = [secret for variant in experiment.variants for secret in secrets_of(variant)]
            scrubber, public = scrubber_for(experiment, self._site, first.private, passwords)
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
            work = partial(self._work, plan, self._strategy(plan), recorder, journal, [*journal.attempts])
            try:
                self._pool.work(work, recorder)
            except BaseException:
                with suppress(StoreError):
                    store.close("interrupted")
                raise
            if awaited := still_awaited(first.awaiting, store.info):
                store.close("interrupted")
                progress.say(f"The run is not finished. {boot_request(awaited)}")
            else:
                store.close("partial" if store.info.failures else "complete")
            return folder, store.info

    def _work(
        self,
        plan: Plan,
        strategy: Strategy,
        recorder: Recorder,
        journal: Journal,
        dead: Sequence[Attempt],
        machine: Machine,
    ) -> None:
        """One machine's share of the run. `dead` are the attempts of earlier processes."""

        def choose(taken: Taken) -> Batch | None:
            chosen = strategy.next(recorder.store.snapshot(), taken)
            recorder.store.info.stopped = chosen if isinstance(chosen, str) else None
            return chosen if isinstance(chosen, Batch) else None

        machine.clean_up_after(dead)
        with machine.in_use(plan, recorder, partial(journal.enrol, self._site)):
            rounds = Rounds(machine, plan, recorder, [attempt.owner for attempt in dead])
            # Before it takes a round, which a machine that is quicker to set up might have run.
            if isinstance(likely := strategy.next(recorder.store.snapshot(), {}), Batch):
                rounds.prepare(likely)
            while rounds.can_go_on and (batch := self._pool.take(choose)):
                with self._pool.running(batch.round):
                    rounds.measure(batch)
