"""What an experiment lacks on its hosts, what will add noise, and curing what can be cured."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from benchreport.api import Command, Host, HostLost, MeasurementError, Problem, Shell
from benchreport.execution.machines import capacity, preflight, software
from benchreport.execution.machines.scratch import scratch_parent
from benchreport.execution.measure import perf
from benchreport.experiment.plan import make_plan
from benchreport.experiment.schema import Experiment
from benchreport.provision.hugo import examine_hugo, install_hugo
from benchreport.provision.packages import install_line, install_packages, install_packages_on

_FIX = "`benchreport doctor --fix`"


@dataclass
class Diagnosis:
    missing: list[str] = field(default_factory=list)
    noise: list[str] = field(default_factory=list)
    downloads: list[list[str]] = field(default_factory=list)
    # System packages to install: on this machine, and on others by name.
    packages: list[str] = field(default_factory=list)
    elsewhere: dict[str, tuple[Host[Any], list[str]]] = field(default_factory=dict)
    # By label. A run can do without perf, so this is no fault.
    without_perf: dict[str, Host[Any]] = field(default_factory=dict)

    def lines(self) -> list[str]:
        lines = [f"missing: {text}" for text in dict.fromkeys(self.missing)]
        lines += [f"noise: {text}" for text in dict.fromkeys(self.noise)]
        if self.downloads:
            names = ", ".join(packages[0] for packages in self.downloads)
            lines.append(f"note: {names} will be fetched from conda-forge, by the run or by {_FIX}.")
        for label, host in self.without_perf.items():
            cure = (
                "Ask its administrators for it." if host.packages_go == "nowhere" else f"{_FIX} installs it."
            )
            lines.append(f"note: {label} has no perf, so profiles will name no functions. {cure}")
        return lines if self.missing else [*lines, "Nothing is missing."]

    def lacks_here(self, problems: Sequence[Problem]) -> None:
        self.missing += [f"{problem.text} {_cure(problem)}" for problem in problems]
        self.packages = _packages(problems, self.packages)


def diagnose(experiment: Experiment) -> Diagnosis:
    found = Diagnosis()
    found.lacks_here(capacity.too_many_clients(make_plan(experiment)))
    for name, host in experiment.hosts.items():
        if problems := host.prerequisites():
            found.lacks_here(problems)
            continue
        # Machines with the same options, such as a cluster's nodes, can't be chosen between: one is tried.
        machines = {machine.options.model_dump_json(): machine for machine in host.machines()}
        for number, machine in enumerate(machines.values(), 1):
            label = f"{name}-{number}" if len(machines) > 1 else name
            try:
                with machine.open() as shell:
                    plan = make_plan(experiment, preflight.free_memory_mib(shell))
                    lacks = preflight.missing(experiment, name, shell)
                    lacks += capacity.lack_of_room(plan, name, shell, scratch_parent(shell, machine.scratch))
                    _examine(found, lacks, label, machine, shell)
                    if experiment.keys.profile != "off" and not perf.installed(shell):
                        found.without_perf[label] = machine
            except HostLost as error:
                found.missing.append(f"{label}: {error}")
    # Only now: a plugin may need a download for what it found a host to lack.
    found.downloads = preflight.downloads(experiment)
    found.lacks_here(list(filter(None, [examine_hugo()])))
    return found


def _examine(found: Diagnosis, lacks: Sequence[Problem], label: str, host: Host[Any], shell: Shell) -> None:
    place = "" if host.packages_go == "here" else f"{label}: "
    noise = preflight.noise(shell, scratch_parent(shell, host.scratch))
    found.noise += [f"{place}{problem.text} {problem.cure}" for problem in noise]
    if host.packages_go == "here":
        found.lacks_here(lacks)
        return
    for problem in lacks:
        cure = problem.cure
        if problem.packages and host.packages_go == "there":
            cure += f" Run {_FIX}, or on that host: {install_line(problem.packages, shell)}"
        elif problem.packages:
            cure += f" Ask the host's administrators for {', '.join(problem.packages)}."
        found.missing.append(f"{place}{problem.text} {cure.strip()}")
    if host.packages_go == "there" and (packages := _packages(lacks)):
        found.elsewhere[label] = host, packages


def fix(found: Diagnosis) -> bool:
    """Whether all went well. Noise is left alone: its cures change the machine."""
    errors = []

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except (MeasurementError, HostLost) as error:
            errors.append(error)

    if found.packages:
        with attempt():
            install_packages(found.packages)
    for label, (host, packages) in found.elsewhere.items():
        with attempt(), host.open() as shell:
            install_packages_on(label, shell, packages)
    for label, host in found.without_perf.items():
        _install_perf(label, host)
    with attempt():
        if examine_hugo():
            print("Fetching Hugo from conda-forge.", file=sys.stderr)
            hugo = install_hugo()
            if examine_hugo():
                errors.append(MeasurementError(f'Hugo is ready; now run: export PATH="{hugo.parent}:$PATH"'))
        for release in found.downloads:
            print(f"Fetching {release[0]} from conda-forge.", file=sys.stderr)
            software.fetch(release)
    for failure in errors:
        print(f"error: {failure}", file=sys.stderr)
    return not errors


def _install_perf(label: str, host: Host[Any]) -> None:
    """If that fails, the next diagnosis still has its note."""
    if host.packages_go == "nowhere":
        return
    with suppress(MeasurementError, HostLost), host.open() as shell:
        # Ubuntu has one for each kernel.
        is_ubuntu = shell.run(Command(["grep", "-qi", "ubuntu", "/etc/os-release"])).ok
        packages = [f"linux-tools-{shell.output('uname', '-r')}" if is_ubuntu else "linux-perf"]
        if host.packages_go == "here":
            install_packages(packages)
        else:
            install_packages_on(label, shell, packages)


def _packages(problems: Sequence[Problem], known: Sequence[str] = ()) -> list[str]:
    return list(dict.fromkeys([*known, *(name for problem in problems for name in problem.packages)]))


def _cure(problem: Problem) -> str:
    if problem.packages:
        return f"{problem.cure} Run {_FIX}, or: {install_line(problem.packages)}".strip()
    return problem.cure or f"Run {_FIX}."
