"""The sysbench on a host."""

import re

from benchreport.api import MeasurementError, Outcome, Problem, Shell, Workspace
from benchreport_plugins.sysbench.validity import without_histogram


def missing_program(shell: Shell, chosen: str | None) -> list[Problem]:
    if shell.which(shell.expand(chosen or "sysbench")):
        return []
    if chosen:
        return [Problem(f"There is no program {chosen}.", "Correct workload.sysbench.")]
    return [Problem("sysbench is not installed.", packages=("sysbench",))]


def read_version(shell: Shell, program: str) -> str:
    banner = shell.output(program, "--version")
    if not (found := re.match(r"sysbench ([1-9]\S*)", banner)):
        raise MeasurementError(f'This is "{banner[:80]}", and sysbench 1.0 or later is needed.')
    return found[1]


def logged(workspace: Workspace, outcome: Outcome) -> Outcome:
    workspace.log(f"$ {outcome.command}\n{without_histogram(outcome.output)}")
    return outcome
