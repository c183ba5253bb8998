"""What an experiment lacks on its hosts, what will add noise, and curing what can be cured."""

import sys
from dataclasses import dataclass, field

from benchreport.api import MeasurementError, Problem
from benchreport.execution import preflight, software
from benchreport.execution.lease import scratch_parent
from benchreport.experiment.schema import Experiment
from benchreport.provision.hugo import examine_hugo, install_hugo
from benchreport.provision.packages import install_line, install_packages

_FIX = "`benchreport doctor --fix`"


@dataclass
class Diagnosis:
    missing: list[Problem] = field(default_factory=list)
    noise: list[Problem] = field(default_factory=list)
    downloads: list[list[str]] = field(default_factory=list)

    def lines(self) -> list[str]:
        lines = [f"missing: {problem.text} {_cure(problem)}" for problem in self.missing]
        lines += [f"noise: {problem.text} {problem.cure}" for problem in self.noise]
        if self.downloads:
            names = ", ".join(packages[0] for packages in self.downloads)
            lines.append(f"note: {names} will be fetched from conda-forge, by the run or by {_FIX}.")
        return lines if self.missing else [*lines, "Nothing is missing."]


def diagnose(experiment: Experiment) -> Diagnosis:
    found = Diagnosis()
    for name, host in experiment.hosts.items():
        if lacking := host.prerequisites():
            found.missing += lacking
            continue
        with host.open() as shell:
            found.missing += preflight.missing(experiment, name, shell)
            found.noise += preflight.noise(shell, scratch_parent(shell, host.scratch))
    # Only now: a plugin may need a download for what it found a host to lack.
    found.downloads = preflight.downloads(experiment)
    found.missing += filter(None, [examine_hugo()])
    found.missing, found.noise = list(dict.fromkeys(found.missing)), list(dict.fromkeys(found.noise))
    return found


def fix(found: Diagnosis) -> bool:
    """Whether all went well. Noise is left alone: its cures change the machine."""
    errors = []
    try:
        if packages := list(dict.fromkeys(name for problem in found.missing for name in problem.packages)):
            install_packages(packages)
    except MeasurementError as error:
        errors.append(error)
    try:
        if examine_hugo():
            print("Fetching Hugo from conda-forge.", file=sys.stderr)
            hugo = install_hugo()
            if examine_hugo():
                errors.append(MeasurementError(f'Hugo is ready; now run: export PATH="{hugo.parent}:$PATH"'))
        for release in found.downloads:
            print(f"Fetching {release[0]} from conda-forge.", file=sys.stderr)
            software.fetch(release)
    except MeasurementError as error:
        errors.append(error)
    for failure in errors:
        print(f"error: {failure}", file=sys.stderr)
    return not errors


def _cure(problem: Problem) -> str:
    if problem.packages:
        return f"{problem.cure} Run {_FIX}, or: {install_line(problem.packages)}".strip()
    return problem.cure or f"Run {_FIX}."
