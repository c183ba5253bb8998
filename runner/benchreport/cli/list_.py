import sys
from pathlib import Path

import typer

from benchreport.errors import InputError, printable


def command() -> None:
    """List the runs in data/."""
    from tabulate import tabulate

    from benchreport.results.locking import is_locked
    from benchreport.results.store import read_info, run_folders

    runs, damaged = [], False
    for folder in run_folders(Path()):
        try:
            info = read_info(folder)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            damaged = True
            continue
        status = "imported" if info.origin == "imported" else str(info.status)
        if status == "running" and not is_locked(folder):
            status = "died"
        status += ", draft" * info.draft + ", retracted" * bool(info.retraction)
        title = printable(" ".join(((info.amendments and info.amendments.title) or info.title).split()))
        runs.append((info.date, [info.name, status, len(info.variants), info.rounds, title]))

    if runs:
        rows = [row for _, row in sorted(runs)]
        print(
            tabulate(rows, ["run", "status", "variants", "rounds", "title"], "plain", disable_numparse=True)
        )
    elif not damaged:
        print("There are no runs in data/. Make one with `benchreport run`.", file=sys.stderr)
    if damaged:
        raise typer.Exit(2)
