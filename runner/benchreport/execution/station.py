"""Where a whole round can run: the experiment's hosts together, or one machine of a fleet."""

import copy
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchreport.api import Boot, Caution, Host, InputError, Shell
from benchreport.execution.boots import BY_HAND, Booter, awaiting_other_boots, returning
from benchreport.execution.facts import read_host_facts, without_boot
from benchreport.execution.journal import Attempt
from benchreport.execution.lease import Lease, clean_up_after, is_busy, lease, lease_folders, scratch_parent
from benchreport.execution.lifecycle import Lifecycle
from benchreport.execution.preflight import BUSY, free_memory_mib
from benchreport.execution.privacy import private_names
from benchreport.execution.progress import Progress
from benchreport.execution.recorder import Recorder, Scope
from benchreport.execution.releases import provide
from benchreport.experiment.booting import boots_on
from benchreport.experiment.plan import Plan
from benchreport.experiment.schema import Experiment


@dataclass(frozen=True)
class Shared:
    """What every station of a run shares."""

    plan: Plan
    recorder: Recorder
    progress: Progress
    # Earlier processes' goes at this run, and what puts one of this process's on record.
    dead: Sequence[Attempt]
    enrol: Callable[[Attempt], None]
    owners: Callable[[], list[str]]


class Station:
    def __init__(
        self, experiment: Experiment, hosts: dict[str, Host[Any]], machine: str | None = None
    ) -> None:
        self.machine = machine
        self._hosts = hosts
        # Plugins keep what they installed, which differs from machine to machine.
        self._variants = copy.deepcopy(experiment.variants) if machine else experiment.variants
        self._boots = {name: boots for name in hosts if (boots := boots_on(experiment, name))}
        # The variants that need a boot by hand other than the present one.
        self.awaiting: dict[str, Boot] = {}
        self._shells: dict[str, Shell] = {}
        self.private: dict[str, str] = {}
        self.free_mib: float | None = None

    @contextmanager
    def connected(self, wrap: Callable[[Shell], Shell] = lambda shell: shell) -> Iterator["Station"]:
        with ExitStack() as stack:
            for name, host in self._hosts.items():
                shell = self._shells[name] = wrap(stack.enter_context(host.open()))
                # Without its runner no variant has a chance, so there is nothing to record.
                for problem in self._variants[0].runner.examine(shell):
                    cure = problem.cure or "`benchreport doctor --fix` installs it."
                    raise InputError(f"{problem.text} {cure}")
                if name in self._boots and host.options.reboot_by_hand:
                    self.awaiting |= awaiting_other_boots(shell, self._boots[name], name)
                self.private |= private_names(shell)
                self.free_mib = free_memory_mib(shell)
            yield self

    def clean_up_after(self, dead: Sequence[Attempt]) -> None:
        for attempt in dead:
            for name, shell in self._shells.items():
                if folders := attempt.folders.get(self.machine or name):
                    clean_up_after(shell, attempt.owner, folders)

    @contextmanager
    def leased(self, run: Shared) -> Iterator[list[Lifecycle]]:
        with ExitStack() as stack:
            leases = {name: self._lease(stack, run, name) for name in self._hosts}
            booters = {
                name: Booter(self._hosts[name], boots, leases[name], run.recorder, self.machine or name)
                for name, boots in self._boots.items()
            }
            fetchers = {
                name: partial(provide, held.shell, held.scratch, say=run.progress.say)
                for name, held in leases.items()
            }
            seed = run.plan.experiment.keys.seed
            yield [
                Lifecycle(
                    variant,
                    position,
                    leases[variant.host],
                    run.recorder,
                    fetchers[variant.host],
                    seed,
                    booters.get(variant.host),
                )
                for position, variant in enumerate(self._variants, 1)
            ]

    def _lease(self, stack: ExitStack, run: Shared, name: str) -> Lease:
        shell, host, owner = self._shells[name], self._hosts[name], secrets.token_hex(6)
        folders = lease_folders(scratch_parent(shell, host.scratch), owner)
        # On record before they exist, so that a later run can always prove them its own.
        run.enrol(Attempt(owner=owner, folders={self.machine or name: folders}))
        run.recorder.withhold(self.private | dict.fromkeys(folders, "<scratch>"))
        tidy = partial(clean_up_after, shell, owner, folders)
        cores = 1 if run.plan.schedule == "duet" else host.options.cores
        if name in self._boots and not host.options.reboot_by_hand:
            if is_busy(shell, run.owners()):
                raise InputError(f"Another benchreport run is using {name}, and a reboot would end it. Wait.")
            stack.enter_context(returning(host, self.machine or name, run.progress, tidy))
        held = stack.enter_context(lease(shell, owner, folders, cores))
        said = host.inspect()
        facts = read_host_facts(shell, held.scratch) | dict(said.facts)
        if cores:
            facts["pinning"] = f"server and clients share {cores} core{'s' * (cores > 1)}"
        if name in self._boots:
            facts = without_boot(facts, run.recorder.info.hosts.get(name, {}))
            if host.options.reboot_by_hand:
                run.recorder.caution(Scope(""), BY_HAND)
        run.recorder.host(self.machine or name, facts)
        for caution in said.cautions:
            run.recorder.caution(Scope(""), caution)
        if is_busy(shell, run.owners()):
            run.recorder.caution(
                Scope(""), Caution("busy-host", BUSY, summary="The host was busy with other work")
            )
        return held


def stations_of(experiment: Experiment) -> list[Station]:
    machines = {name: host.machines() for name, host in experiment.hosts.items()}
    for name, hosts in machines.items():
        if len(hosts) > 1:
            return [Station(experiment, {name: host}, f"{name}-{n}") for n, host in enumerate(hosts, 1)]
    return [Station(experiment, {name: hosts[0] for name, hosts in machines.items()})]
