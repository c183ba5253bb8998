"""Carries out a plan: opens the run's folder and its stations, sets them to work, and unwinds."""

import threading
import time
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from benchreport import __version__
from benchreport.declarations import declarations
from benchreport.execution.boots import boot_request, still_awaited
from benchreport.execution.fleet import Fleet
from benchreport.execution.journal import Attempt, Journal, find_resumable
from benchreport.execution.privacy import learn_experiment
from benchreport.execution.progress import Progress
from benchreport.execution.recorder import Recorder, StoreError
from benchreport.execution.rounds import Rounds
from benchreport.execution.scrubber import Scrubber
from benchreport.execution.station import Shared, stations_of
from benchreport.execution.work import Work
from benchreport.experiment.plan import Plan, make_plan
from benchreport.experiment.resolved import exact_form
from benchreport.experiment.schema import Experiment
from benchreport.results import model
from benchreport.results.store import INFO_FILE, read_run
from benchreport.results.writer import claim_folder, locked


class Executor:
    def __init__(self, site: Path, experiment: Experiment, progress: Progress) -> None:
        self._site = site
        self._experiment = experiment
        self._progress = progress
        self.folder: Path | None = None

    def run(self, *, resume: bool) -> tuple[Path, model.RunInfo]:
        stations = stations_of(self._experiment)
        fleet = Fleet(stations) if len(stations) > 1 else None
        with ExitStack() as stack:
            first = stack.enter_context(fleet.connected() if fleet else stations[0].connected())
            scrubber = Scrubber()
            scrubber.add(first.private)
            public = learn_experiment(scrubber, self._experiment, self._site)
            journal = self._journal(resume)
            folder = self._site / "data" / journal.run
            stack.enter_context(locked(folder))
            self.folder = folder
            earlier = read_run(folder) if (folder / INFO_FILE).exists() else None
            if earlier and earlier.info.status == "complete":
                first.clean_up_after(journal.attempts)
                self._progress.say(f"data/{journal.run} is already complete.")
                return folder, earlier.info

            plan = make_plan(self._experiment, first.free_mib, earlier.info if earlier else None)
            info = (
                earlier.info if earlier else self._new_info(plan, journal.run, scrubber.clean_table(public))
            )
            recorder = Recorder(folder, info, scrubber, self._progress, is_fleet=fleet is not None)
            recorder.open(earlier)
            self._progress.say(f"Schedule: {plan.schedule}, since {plan.schedule_reason}.")
            self._progress.expect(plan.seconds_after(info), plan.machines)
            try:
                shared, rounds = self._shared(plan, recorder, journal), Rounds(plan, recorder)
                if fleet:
                    fleet.work(shared, rounds)
                else:
                    Work(first, shared, rounds).do()
            except BaseException:
                with suppress(StoreError):
                    recorder.close("interrupted")
                raise
            if awaited := still_awaited(first.awaiting, info):
                recorder.close("interrupted")
                self._progress.say(f"The run is not finished. {boot_request(awaited)}")
            else:
                recorder.close("partial" if info.failures else "complete")
            return folder, info

    def _shared(self, plan: Plan, recorder: Recorder, journal: Journal) -> Shared:
        saving = threading.Lock()

        def enrol(attempt: Attempt) -> None:
            with saving:
                journal.attempts.append(attempt)
                journal.save(self._site)

        def owners() -> list[str]:
            return [attempt.owner for attempt in journal.attempts]

        return Shared(plan, recorder, self._progress, list(journal.attempts), enrol, owners)

    def _journal(self, resume: bool) -> Journal:
        experiment = self._experiment
        new = Journal(
            run="",
            source=experiment.source,
            title=experiment.keys.title,
            started=time.time(),
            experiment=exact_form(experiment),
        )
        if resume:
            if found := find_resumable(self._site, new):
                self._progress.say(f"Resuming data/{found.run}.")
                return found
            self._progress.say("There is no run of this experiment to resume, so this is a new one.")
        new.run = claim_folder(self._site, new.title, datetime.now().date()).name
        new.save(self._site)
        return new

    def _new_info(self, plan: Plan, name: str, public: dict[str, object]) -> model.RunInfo:
        experiment, keys = self._experiment, self._experiment.keys
        # With a budget, a round goes on record as it begins.
        order = plan.order[:1] if keys.budget else plan.order
        primary, metric = next(iter(experiment.runner.metrics().items()))
        return model.RunInfo(
            benchreport=__version__,
            name=name,
            title=experiment.keys.title,
            date=datetime.now().astimezone().replace(microsecond=0),
            series=experiment.keys.series,
            draft=experiment.keys.draft,
            experiment=public,
            runner=experiment.keys.runner,
            bases=experiment.bases,
            within=experiment.keys.within,
            tolerance=experiment.keys.tolerance / 100,
            metric=primary,
            metrics={primary: model.MetricRecord(unit=metric.unit, better=metric.better)},
            notices=[
                model.Caveat(kind=model.AUTHOR, text=text, told="early")
                for text in filter(None, [experiment.keys.caveat])
            ],
            schedule=plan.stored_schedule,
            schedule_reason=plan.schedule_reason,
            rounds=len(order),
            precision=keys.precision and keys.precision / 100,
            budget_seconds=keys.budget,
            order=[[variant.name for variant in variants] for variants in order],
            tests=[model.TestRecord(name=t.name, group=t.group, threads=t.threads) for t in plan.tests],
            declared=declarations(
                experiment.runner,
                plan.tests,
                (treatment for v in experiment.variants for treatment in v.treatments.values()),
                (factor for v in experiment.variants for factor in v.factors),
            ),
            variants=[
                model.VariantRecord(name=v.name, host=v.host, factors=v.factors) for v in experiment.variants
            ],
        )
