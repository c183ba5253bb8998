"""One run from end to end: it connects, opens the run's folder, goes through the loop, and closes it."""

import math
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchreport.errors import Hopeless, InputError
from benchreport.execution import suspension
from benchreport.execution.loop import Loop
from benchreport.execution.machines.boots import boot_request, still_awaited
from benchreport.execution.machines.capacity import refuse
from benchreport.execution.machines.machine import Machine
from benchreport.execution.machines.pool import Pool
from benchreport.execution.plan_text import publication_notice
from benchreport.execution.progress import Progress
from benchreport.execution.record.extension import (
    Extension,
    added_nothing,
    extend,
    first_difference,
    require_same_inputs,
)
from benchreport.execution.record.privacy import scrubber_for, secrets_of
from benchreport.execution.record.publication import Publication
from benchreport.execution.record.recorder import Destination, Recorder, new_info
from benchreport.execution.record.resume import Journal, journal_of, journal_to_extend, open_journal
from benchreport.execution.record.scrubber import Scrubber
from benchreport.execution.record.sinks import ProfileSink, Sinks, Subject
from benchreport.execution.record.store import Store, StoreError
from benchreport.execution.strategy import Strategy, Then
from benchreport.execution.strategy.lengths import after_their_writes
from benchreport.execution.strategy.other_placement import OtherPlacement
from benchreport.execution.strategy.planned import as_planned
from benchreport.execution.strategy.profile import Profile
from benchreport.experiment.plan import Plan, make_plan
from benchreport.experiment.scheduling import UNTIL_LOADED, Sizes
from benchreport.experiment.schema import Experiment
from benchreport.results.locking import locked
from benchreport.results.model import Run, RunInfo
from benchreport.results.store import INFO_FILE, read_run

if TYPE_CHECKING:
    from benchreport.analysis.model import Cell


class Executor:
    """The run is stored under `site`, which may be any folder, a temporary one too."""

    def __init__(
        self,
        site: Path,
        experiment: Experiment,
        progress: Progress,
        strategy: Callable[[Plan], Strategy] = as_planned,
    ) -> None:
        self._site, self._experiment, self._progress, self._strategy = site, experiment, progress, strategy
        self._pool = Pool(experiment, progress)
        self.folder: Path | None = None
        self.free_mib: float | None = None

    def run(
        self,
        *,
        resume: bool = False,
        extension: Extension | None = None,
        only: Sequence[str] = (),
        open_ended: bool = False,
        untold: bool = False,
    ) -> tuple[Path, RunInfo]:
        """`only` names the tests to measure, where not all are wanted.

        An `open_ended` run is not finished before its search is. An `untold` one waits for `mark_told`.
        """
        experiment, progress = self._experiment, self._progress
        with ExitStack() as stack:
            stack.enter_context(suspension.watched())
            first = stack.enter_context(self._pool.connected())
            # Before a folder is claimed, since a password may be missing.
            scrubber, public = self._scrubber(first)
            if extension:
                journal = journal_to_extend(self._site, experiment, extension.run)
            else:
                journal = open_journal(self._site, experiment, progress.say, resume=resume, untold=untold)
            folder = self._site / "data" / journal.run
            stack.enter_context(locked(folder))
            self.folder = folder
            earlier = read_run(folder, to_finish=True) if (folder / INFO_FILE).exists() else None
            if earlier and earlier.info.status == "complete" and not extension:
                first.clean_up_after(journal.attempts)
                progress.say(f"data/{journal.run} is already complete.")
                return folder, earlier.info

            plan = self._plan(first, earlier.info if earlier else None, only)
            first.clean_up_after(journal.attempts)
            if problems := first.shortfalls(plan):
                if not earlier:
                    shutil.rmtree(folder)
                refuse(problems)
            self.free_mib, before = first.free_mib, None
            if earlier and extension:
                before = earlier.info.model_copy(deep=True)
                extend(earlier.info, plan, public, extension.seconds)
            run = earlier or Run(new_info(plan, journal.run), [])
            # Also of a run that goes on, whose marks may have changed.
            public.enter(run.info)
            store = Store(folder, run, progress.say)
            to = Destination(folder, plan, scrubber, progress)
            sinks = Sinks(to, "verdict", Recorder(to, store, extending=bool(extension)))
            if plan.schedule_reason != UNTIL_LOADED:
                progress.say(f"Schedule: {plan.schedule}, since {plan.schedule_reason}.")
            for line in publication_notice(public):
                progress.say(line)
            left = (store.info.budget_seconds or 0) - (store.info.seconds or 0)
            progress.expect(
                left if left > 0 else plan.seconds_after(store.info), plan.machines, by_clock=left > 0
            )
            if open_ended:
                progress.open_ended()
            try:
                once_loaded = partial(self._once_loaded, store, only)
                self._loop(plan, journal).run(self._whole_strategy(plan, first), sinks, once_loaded)
            except BaseException as error:
                with suppress(StoreError):
                    if before and isinstance(error, InputError) and added_nothing(before, store.info):
                        store.go_back_to(before)
                    else:
                        store.close("interrupted")
                if isinstance(error, Hopeless) and not store.snapshot().measurements:
                    shutil.rmtree(folder)
                raise
            if awaited := still_awaited(first.awaiting, store.info):
                store.close("interrupted")
                progress.say(f"The run is not finished. {boot_request(awaited)}")
            elif open_ended and "search" in sinks and sinks.conclusions["search"].cut_short:
                store.close("interrupted")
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
            require_same_inputs(run.info, public)
            plan = self._plan(first, run.info)
            journal = journal_of(self._site, folder.name) or journal_to_extend(
                self._site, plan.experiment, folder.name
            )
            to = Destination(folder, plan, scrubber, self._progress)
            subject = Subject(run, cells, plan.experiment.variants, math.inf)
            sink = ProfileSink(to, subject)
            self._progress.open_ended()
            self._loop(plan, journal).run(Profile(plan, first.free_mib, subject), Sinks(to, "profile", sink))
            return sink.profiled

    def _plan(
        self, machine: Machine, begun: RunInfo | None, only: Sequence[str] = (), sizes: Sizes | None = None
    ) -> Plan:
        plan = replace(make_plan(self._experiment, machine.free_mib, begun, sizes), machines=self._pool.size)
        return _narrowed(plan, only) if only else plan

    def _whole_strategy(self, plan: Plan, machine: Machine) -> Strategy:
        afterwards = [] if machine.awaiting else [OtherPlacement(plan), Profile(plan, machine.free_mib)]
        return Then(self._strategy(plan), *afterwards)

    def _once_loaded(self, store: Store, only: Sequence[str], machine: Machine) -> Strategy | None:
        """For data whose size could not be known in advance."""
        if self._experiment.runner.data_mib() is not None:
            return None
        info = store.info
        sizes = {each.name: each.load.disk_mib for each in info.variants if each.load and each.load.disk_mib}
        refuse(machine.shortfalls(plan := self._plan(machine, info, only, sizes), sizes))
        if info.schedule_reason != UNTIL_LOADED:
            return None
        with store.changing():
            info.schedule, info.schedule_reason = plan.stored_schedule, plan.schedule_reason
        self._progress.say(f"Schedule: {plan.schedule}, since {plan.schedule_reason}.")
        return self._whole_strategy(plan, machine)

    def _loop(self, plan: Plan, journal: Journal) -> Loop:
        return Loop(self._pool, plan, journal.attempts, partial(journal.enrol, self._site))

    def _scrubber(self, first: Machine) -> tuple[Scrubber, Publication]:
        passwords = [secret for variant in self._experiment.variants for secret in secrets_of(variant)]
        return scrubber_for(self._experiment, self._site, first.private, passwords)


def _narrowed(plan: Plan, names: Sequence[str]) -> Plan:
    wanted = [(test.name, test.threads) for test in plan.tests if test.name in names]
    return replace(plan, tests=[test for test, _ in after_their_writes(plan.tests, wanted)])
