import shlex
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from benchreport.errors import InputError

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's name or folder.")]


def command(
    run: RunName,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why, for the top of the post. Needed the first time.")
    ] = None,
    replaced_by: Annotated[
        str | None, typer.Option(metavar="RUN", help='The run to send its readers to. "" removes the link.')
    ] = None,
) -> None:
    """Mark a run's post as withdrawn. It keeps its address, and leaves series and summaries."""
    from benchreport.report.publishing import publish
    from benchreport.results.model import Retraction
    from benchreport.results.store import find_run, read_info
    from benchreport.results.writer import amend_info

    site = Path()
    folder = find_run(site, run)
    earlier = read_info(folder).retraction
    if reason and reason.strip():
        now = datetime.now().astimezone().replace(microsecond=0)
        retraction = Retraction(date=now, reason=reason.strip().encode(errors="replace").decode())
    elif earlier and reason is None and replaced_by is not None:
        retraction = earlier
    else:
        raise InputError("--reason is missing or empty. Tell readers what was wrong with the run.")
    if replaced_by is not None:
        retraction.replaced_by = replaced_by and _replacement(site, folder, replaced_by)
    elif earlier:
        retraction.replaced_by = earlier.replaced_by
    amend_info(folder, retraction=retraction.model_dump(mode="json"))
    print(publish(site, folder))


def _replacement(site: Path, retracted: Path, run: str) -> str:
    """The name of a run that readers can be sent to."""
    from benchreport.report.publishing import bundle_of
    from benchreport.results.store import find_run, read_info

    try:
        folder = find_run(site, run)
    except InputError as error:
        raise InputError(f"--replaced-by: {error}") from None
    info = read_info(folder)
    if folder.samefile(retracted):
        fault = "is the run that is being retracted. Name the one that takes its place"
    elif info.retraction:
        fault = "was retracted too. Name a run that stands"
    elif info.draft:
        fault = f"is a draft, which readers can't see. First run `benchreport publish {shlex.quote(run)}`"
    elif not (bundle_of(site, folder) / "index.md").exists():
        fault = f"has no post in this site. First run `benchreport post {shlex.quote(run)}`"
    else:
        return info.name
    raise InputError(f"--replaced-by: {info.name} {fault}.")
