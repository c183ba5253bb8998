from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from benchreport.errors import InputError

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's name or folder.")]


def command(
    run: RunName,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the top of the post.")],
) -> None:
    """Mark a run's post as withdrawn. It keeps its address, and leaves series and summaries."""
    from benchreport.report.publishing import publish
    from benchreport.results.model import Retraction
    from benchreport.results.store import find_run
    from benchreport.results.writer import amend_info

    if not reason.strip():
        raise InputError("--reason is empty. Tell readers what was wrong with the run.")
    site = Path()
    folder = find_run(site, run)
    now = datetime.now().astimezone().replace(microsecond=0)
    text = reason.strip().encode(errors="replace").decode()
    amend_info(folder, retraction=Retraction(date=now, reason=text).model_dump(mode="json"))
    print(publish(site, folder))
