from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from benchreport.cli.run import ExperimentName, Overrides


class Format(StrEnum):
    table = "table"
    json = "json"


def command(
    good: Annotated[str, typer.Option(metavar="A", help="The older commit or release, or a variant.")],
    bad: Annotated[str, typer.Option(metavar="B", help="The newer one, or another variant.")],
    experiment: ExperimentName = None,
    test: Annotated[str | None, typer.Option(metavar="T", help="Default: the one that changed most.")] = None,
    form: Annotated[Format, typer.Option("--format", help="How to print the result.")] = Format.table,
    overrides: Overrides = None,
) -> None:
    """Find the commit, release or setting at which a test changes, and write the post."""
    from benchreport.cli.run import resumable
    from benchreport.execution.record.resume import mark_told
    from benchreport.experiment.template import Template
    from benchreport.jobs.revisions import bisection
    from benchreport.report.comparison.bisection import bisection_as_json, bisection_as_text
    from benchreport.report.publishing import publish
    from benchreport.results.store import read_run

    site = Path.cwd()
    job = bisection(Template.load(experiment, overrides or ()), good, bad, test)
    with resumable() as progress:
        folder = job.run(site, progress)
    # Before the post, whose failure must not cost the answer.
    run = read_run(folder)
    print(bisection_as_json(run) if form is Format.json else bisection_as_text(run), flush=True)
    with resumable():
        post = publish(site, folder)
    progress.say(f"The post is {post.relative_to(site)}")
    mark_told(site, [folder.name])
