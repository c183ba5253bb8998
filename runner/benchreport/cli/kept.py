import sys
from datetime import date
from typing import Annotated

import typer

from benchreport.cli.run import ExperimentName
from benchreport.errors import printable
from benchreport.quantities import size


def command(
    experiment: ExperimentName = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove all that no run is using.")] = False,
) -> None:
    """List the loaded data that is kept on an experiment's hosts."""
    from tabulate import tabulate

    from benchreport.execution.machines.kept import KeptData
    from benchreport.execution.machines.scratch import scratch_parent
    from benchreport.experiment.loader import load_experiment, source_or_default
    from benchreport.registry import load_registry

    rows = []
    for name, host in load_experiment(source_or_default(experiment), load_registry()).hosts.items():
        for machine in host.machines():
            with machine.open() as shell:
                kept = KeptData(shell, scratch_parent(shell, machine.scratch))
                entries = kept.entries()
                removed = kept.remove(*(entry.name for entry in entries)) if clear else []
            for entry in entries:
                made_for = f"{entry.note.title}: {entry.note.variant}" if entry.note else "unfinished"
                fate = ["removed" if entry.name in removed else "in use"] * clear
                rows.append(
                    [*fate, name, size(entry.mib), date.fromtimestamp(entry.used), printable(made_for)]
                )
    if rows:
        headers = [*[""] * clear, "host", "size", "last used", "loaded for"]
        print(tabulate(rows, headers, "plain", disable_numparse=True))
    else:
        print("No data is kept.", file=sys.stderr)
