"""Carries out a plan: opens the run's folder and its hosts, runs the schedule, and unwinds."""

import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from benchreport import __version__
from benchreport.api import Caution, Shell
from benchreport.errors import InputError
from benchreport.execution import software
from benchreport.execution.blocks import Blocks
from benchreport.execution.facts import read_host_facts
from benchreport.execution.journal import Attempt, Journal, find_resumable
from benchreport.execution.lease import Lease, clean_up_after, is_busy, lease, lease_folders, scratch_parent
from benchreport.execution.lifecycle import Lifecycle
from benchreport.execution.preflight import BUSY
from benchreport.execution.progress import Progress
from benchreport.execution.recorder import Recorder, Scope, StoreError
from benchreport.execution.scrubber import Scrubber, secret_values
from benchreport.experiment.plan import Plan
from benchreport.experiment.resolved import exact_form, public_form
from benchreport.results import model
from benchreport.results.store import INFO_FILE, read_run
from benchreport.results.writer import claim_folder, locked

# Rounds from before and after a change in one of these would not be repetitions.
_FIXED_FACTS = ("cpu", "cores", "kernel", "filesystem")
_NAMES = 'id -un; uname -n; echo "$HOME"; hostname -f 2>/dev/null; :'


class Executor:
    def __init__(self, site: Path, plan: Plan, progress: Progress) -> None:
        self._site = site
        self._plan = plan
        self._experiment = plan.experiment
        self._progress = progress
        self._scrubber = Scrubber()
        self.folder: Path | None = None

    def run(self, *, resume: bool) -> tuple[Path, model.RunInfo]:
        with ExitStack() as stack:
            shells = {name: stack.enter_context(host.open()) for name, host in self._experiment.hosts.items()}
            self._require_runner(shells)
            public = self._learn_what_is_private(shells)
            journal = self._journal(resume)
            folder = self._site / "data" / journal.run
            stack.enter_context(locked(folder))
            self.folder = folder
            earlier = read_run(folder) if (folder / INFO_FILE).exists() else None
            for attempt in journal.attempts:
                for name, folders in attempt.folders.items():
                    clean_up_after(shells[name], attempt.owner, folders)
            if earlier and earlier.info.status == "complete":
                self._progress.say(f"data/{journal.run} is already complete.")
                return folder, earlier.info

            dead_owners = [attempt.owner for attempt in journal.attempts]
            leases = self._lease_hosts(stack, shells, journal)
            facts = {name: self._host_facts(name, shells[name], leases[name]) for name in shells}
            if earlier:
                self._refuse_changed_hosts(earlier.info, facts)
            info = earlier.info if earlier else self._new_info(journal.run, public)
            recorder = Recorder(folder, info, self._scrubber, self._progress)
            recorder.open(earlier)
            try:
                for name, held in leases.items():
                    recorder.host(name, facts[name])
                    if is_busy(shells[name], [held.owner, *dead_owners]):
                        recorder.caution(Scope(""), Caution("busy-host", BUSY))
                Blocks(self._plan, recorder, self._progress).run(
                    self._lifecycles(leases, recorder), dead_owners
                )
            except BaseException:
                with suppress(StoreError):
                    recorder.close("interrupted")
                raise
            recorder.close("partial" if info.failures else "complete")
            return folder, info

    def _require_runner(self, shells: dict[str, Shell]) -> None:
        """Without its runner no variant has a chance, so there is nothing to record."""
        for shell in shells.values():
            for problem in self._experiment.runner.examine(shell):
                cure = problem.cure or "`benchreport doctor --fix` installs it."
                raise InputError(f"{problem.text} {cure}")

    def _learn_what_is_private(self, shells: dict[str, Shell]) -> dict[str, object]:
        """And give the experiment's public form."""
        public, private = public_form(self._experiment)
        scrubber = self._scrubber
        scrubber.add_secrets(secret_values(public))
        for variant in self._experiment.variants:
            for plugin in variant.plugins:
                scrubber.add_secrets(plugin.secrets())
        for shell in shells.values():
            user, host, home, *full_host = [*shell.script(_NAMES).split("\n"), "", ""]
            scrubber.add({user: "<user>", home: "<home>"})
            scrubber.add(dict.fromkeys([host, host.partition(".")[0], *full_host], "<host>"))
        scrubber.add({str(self._site): "<site>", str(software.cache_folder()): "<cache>"})
        scrubber.add({str(Path(__file__).parents[3]): "<benchreport>"})
        scrubber.add({value: scrubber.clean(stand_in) for value, stand_in in private.items()})
        cleaned: dict[str, object] = scrubber.clean_table(public)
        return cleaned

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

    def _lease_hosts(self, stack: ExitStack, shells: dict[str, Shell], journal: Journal) -> dict[str, Lease]:
        leases = {}
        for name, shell in shells.items():
            owner = secrets.token_hex(6)
            options = self._experiment.hosts[name].options
            folders = lease_folders(scratch_parent(shell, options.scratch), owner)
            # On record before they exist, so that a later run can always prove them its own.
            journal.attempts.append(Attempt(owner=owner, folders={name: folders}))
            journal.save(self._site)
            self._scrubber.add(dict.fromkeys(folders, "<scratch>"))
            leases[name] = stack.enter_context(lease(shell, owner, folders, options.cores))
        return leases

    def _host_facts(self, name: str, shell: Shell, held: Lease) -> dict[str, str]:
        facts = read_host_facts(shell, held.scratch)
        if cores := self._experiment.hosts[name].options.cores:
            facts["pinning"] = f"server and clients share {cores} core{'s' * (cores > 1)}"
        return facts

    def _refuse_changed_hosts(self, info: model.RunInfo, facts: dict[str, dict[str, str]]) -> None:
        for name, before in info.hosts.items() if info.finished else ():
            for fact in _FIXED_FACTS:
                if (now := self._scrubber.clean(facts[name].get(fact, ""))) != before.get(fact, ""):
                    raise InputError(
                        f"data/{info.name} began on {fact} {before.get(fact)}, and the host now has {now}. "
                        "Go back to it, or leave out --resume to start a new run."
                    )

    def _lifecycles(self, leases: dict[str, Lease], recorder: Recorder) -> dict[str, Lifecycle]:
        return {
            variant.name: Lifecycle(
                variant,
                position,
                leases[variant.host],
                recorder,
                partial(self._fetch, leases[variant.host]),
                self._experiment.keys.seed,
            )
            for position, variant in enumerate(self._experiment.variants, 1)
        }

    def _fetch(self, held: Lease, packages: Sequence[str]) -> str:
        if not software.is_fetched(packages):
            self._progress.say(f"Fetching {packages[0]} from conda-forge.")
        prefix = software.fetch(packages)
        return held.shell.share(prefix, f"{held.scratch}/{prefix.name}")

    def _new_info(self, name: str, public: dict[str, object]) -> model.RunInfo:
        experiment, plan = self._experiment, self._plan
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
                model.Notice(kind="author", text=text) for text in filter(None, [experiment.keys.caveat])
            ],
            schedule=plan.schedule,
            schedule_reason=plan.schedule_reason,
            rounds=len(plan.order),
            order=[[variant.name for variant in variants] for variants in plan.order],
            tests=[model.TestRecord(name=t.name, group=t.group, threads=t.threads) for t in plan.tests],
            variants=[
                model.VariantRecord(name=v.name, host=v.host, factors=v.factors) for v in experiment.variants
            ],
        )
