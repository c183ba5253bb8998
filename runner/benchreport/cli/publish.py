import sys
from pathlib import Path
from typing import Annotated

import typer

from benchreport.cli.retract import RunName
from benchreport.errors import InputError


def command(
    run: RunName,
    reinstate: Annotated[bool, typer.Option("--reinstate", help="Take back the run's retraction.")] = False,
) -> None:
    """Put a draft on the site."""
    from benchreport.report.publishing import publish
    from benchreport.results.store import find_run, read_info
    from benchreport.results.writer import amend_info

    site = Path()
    folder = find_run(site, run)
    info = read_info(folder)
    if info.retraction and not reinstate:
        raise InputError(f"{info.name} was retracted. To stand by its results again, add --reinstate.")
    if info.draft or info.retraction:
        amend_info(folder, draft=False, retraction=None)
    else:
        print(f"{info.name} is published already.", file=sys.stderr)
    print(publish(site, folder))
