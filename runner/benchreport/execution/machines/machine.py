"""Where a whole round can run: one member of a pool, or else the experiment's hosts together."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from benchreport.api import Boot, Caution, Host, InputError, Listen, Problem, Shell
from benchreport.execution.machines.boots import BY_HAND, awaiting_other_boots, enter_boot, returning
from benchreport.execution.machines.capacity import lack_of_room, too_many_clients
from benchreport.execution.machines.cores import Cores
from benchreport.execution.machines.facts import read_host_facts, throttling, without_boot
from benchreport.execution.machines.network import address_for, free_port
from benchreport.execution.machines.preflight import BUSY, free_memory_mib
from benchreport.execution.machines.scratch import (
    Scratch,
    clean_up_after,
    is_busy,
    make_scratch,
    scratch_folders,
    scratch_parent,
)
from benchreport.execution.record.privacy import environment_of, private_names
from benchreport.execution.record.recorder import Recorder
from benchreport.execution.record.resume import Attempt
from benchreport.execution.record.store import Scope
from benchreport.experiment.booting import boot_of, boots_on
from benchreport.experiment.plan import Plan
from benchreport.experiment.scheduling import Sizes
from benchreport.experiment.schema import Experiment, Variant

_SEVERAL_NODES = Caution(
    "numa",
    "The run’s cores are on several NUMA nodes, so where its memory happened to lie adds noise. "
    "Where hosts.NAME.cores fits one node, the run keeps to one.",
    told="setup",
)


class Machine:
    """It has a `name` only where the pool has several. A `lane` is its share of this machine's cores."""

    def __init__(
        self,
        experiment: Experiment,
        hosts: dict[str, Host[Any]],
        name: str | None = None,
        lane: Sequence[int] = (),
    ) -> None:
        self.name, self._hosts, self._lane = name, hosts, lane
        self._experiment, self._runner = experiment, experiment.variants[0].anew().runner
        self._password = secrets.token_hex(16)
        self._boots = {host: boots for host in hosts if (boots := boots_on(experiment, host))}
        self._shells: dict[str, Shell] = {}
        # The variants that need a boot by hand other than the present one.
        self.awaiting: dict[str, Boot] = {}
        self.private: dict[str, str] = {}
        self.free_mib: float | None = None
        # By host, while it is in use.
        self.scratch: dict[str, Scratch] = {}

    @contextmanager
    def connected(self, wrap: Callable[[Shell], Shell] = lambda shell: shell) -> Iterator[None]:
        with ExitStack() as stack:
            for name, host in self._hosts.items():
                shell = self._shells[name] = wrap(stack.enter_context(host.open()))
                # Without its runner no variant has a chance, so there is nothing to record.
                for problem in self._runner.examine(shell) if self._experiment.runs_on(name) else ():
                    cure = problem.cure or "`benchreport doctor --fix` installs it."
                    raise InputError(f"{problem.text} {cure}")
                if name in self._boots and host.options.reboot_by_hand:
                    self.awaiting |= awaiting_other_boots(shell, self._boots[name], name)
                self.private |= private_names(shell)
                if any(variant.host == name for variant in self._experiment.variants):
                    self.free_mib = free_memory_mib(shell)
            yield

    def shortfalls(self, plan: Plan, sizes: Sizes | None = None) -> list[Problem]:
        """With `sizes`, the data is loaded already."""
        found = too_many_clients(plan)
        for name, shell in self._shells.items():
            found += lack_of_room(plan, name, shell, scratch_parent(shell, self._hosts[name].scratch), sizes)
        return found

    def clean_up_after(self, dead: Sequence[Attempt]) -> None:
        for attempt in dead:
            for name, shell in self._shells.items():
                if folders := attempt.folders.get(self.name or name):
                    clean_up_after(shell, attempt.owner, folders)

    @contextmanager
    def in_use(
        self, plan: Plan, recorder: Recorder, enrol: Callable[[Attempt], Sequence[str]]
    ) -> Iterator[None]:
        """`enrol` puts an attempt in the journal, and gives the owners of all this run's attempts."""
        with ExitStack() as stack:
            for name, host in self._hosts.items():
                shell, owner, label = self._shells[name], secrets.token_hex(6), self.name or name
                folders = scratch_folders(scratch_parent(shell, host.scratch), owner)
                # On record before they exist, so that a later run can always prove them its own.
                owners = enrol(Attempt(owner=owner, folders={label: folders}))
                recorder.withhold(self.private | dict.fromkeys(folders, "<scratch>"))
                recorder.withhold_inherited(environment_of(shell))
                busy = is_busy(shell, owners)
                if name in self._boots and not host.options.reboot_by_hand:
                    if busy:
                        raise InputError(
                            f"Another benchreport run is using {name}, and a reboot would end it. Wait."
                        )
                    tidy = partial(clean_up_after, shell, owner, folders)
                    stack.enter_context(returning(host, label, recorder.progress, tidy))
                cores = 1 if plan.schedule == "duet" else host.options.cores
                lane = self._lane or _one_node(shell, plan)
                made = make_scratch(shell, owner, folders, cores, host.options.client_cores, lane)
                self.scratch[name] = stack.enter_context(made)
                self._describe(name, cores, plan, recorder)
                if busy:
                    summary = "The host was busy with other work"
                    recorder.caution(Scope(), Caution("busy-host", BUSY, summary=summary))
            yield

    @property
    def can_place(self) -> bool:
        return all(len(scratch.ranked_cores) > 1 for scratch in self.scratch.values())

    def client_scratch(self, variant: Variant) -> Scratch | None:
        """None where the load generator shares its server's cores."""
        apart = self._experiment.client_is_apart(variant)
        return self.scratch[self._experiment.keys.client_host or variant.host] if apart else None

    def listen(self, variant: Variant, recorder: Recorder) -> Listen | None:
        """For a server of ours that is about to start."""
        client, host = self._experiment.keys.client_host, self._hosts[variant.host]
        if not (client and variant.server and variant.server.restorable):
            return None
        address = address_for(self._hosts[client], host, variant.host)
        recorder.withhold({address: "<host>"})
        recorder.withhold_password(self._password)
        return Listen(
            address, free_port(self._shells[variant.host], host.options.listen_port), self._password
        )

    def boot(self, variant: Variant, scope: Scope, recorder: Recorder) -> None:
        if (name := variant.host) in self._boots:
            enter_boot(
                self._hosts[name], self.name or name, boot_of(variant), self.scratch[name], scope, recorder
            )

    def _describe(self, name: str, cores: int | None, plan: Plan, recorder: Recorder) -> None:
        host = self._hosts[name]
        said = host.inspect()
        facts = read_host_facts(self._shells[name], self.scratch[name].folder) | dict(said.facts)
        own = f"{(count := len(self.scratch[name].cores))} core{'s' * (count > 1)}"
        if host.options.client_cores:
            facts["pinning"] = f"{own} for the server, and {host.options.client_cores} for its clients"
        elif cores:
            alone = self._experiment.keys.client_host and len(self._hosts) > 1
            facts["pinning"] = own if alone else f"server and clients share {own}"
        elif plan.places and self.can_place:
            facts["pinning"] = "chosen for each test"
        if len((host_cores := Cores(self._shells[name])).nodes) > 1:
            used = host_cores.spanned({*self.scratch[name].cores, *self.scratch[name].client_cores})
            facts["NUMA nodes used"] = f"{used} of {len(host_cores.nodes)}"
            if used > 1:
                recorder.caution(Scope(), _SEVERAL_NODES)
        if name in self._boots:
            facts = without_boot(facts, recorder.store.info.hosts.get(name, {}))
            if host.options.reboot_by_hand:
                recorder.caution(Scope(), BY_HAND)
        recorder.host(self.name or name, facts)
        if text := throttling(facts, len(self.scratch[name].cores)):
            recorder.caution(Scope(), Caution("cpu-quota", text, told="early"))
        for caution in said.cautions:
            recorder.caution(Scope(), caution)


def _one_node(shell: Shell, plan: Plan) -> list[int]:
    """For a run that places its tests, if a node has room for the clients and their servers' threads."""
    if not plan.places or len((cores := Cores(shell)).nodes) == 1 or not shell.which("taskset"):
        return []
    most = max(test.threads or len(cores.allowed) for test in plan.tests)
    return cores.nodes[0] if 2 * most <= len(cores.nodes[0]) else []
