import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchreport.cli.compare import Format, print_analysis
from benchreport.cli.gate import Limit, gate
from benchreport.cli.run import ExperimentName, Overrides


def command(
    base: Annotated[str, typer.Option(metavar="REV", help="The revision to compare with.")],
    experiment: ExperimentName = None,
    head: Annotated[str | None, typer.Option(metavar="REV", help="Default: the working tree.")] = None,
    form: Annotated[Format, typer.Option("--format", help="How to print the result.")] = Format.table,
    overrides: Overrides = None,
    limit: Limit = None,
) -> None:
    """Build and compare two revisions, as for a pull request. Needs no site and leaves no file."""
    from benchreport.analysis import analyse
    from benchreport.execution.interrupts import interruptible
    from benchreport.execution.progress import Progress
    from benchreport.experiment.template import Template
    from benchreport.jobs.revisions import pull_request
    from benchreport.results.store import read_run

    with interruptible(), tempfile.TemporaryDirectory() as tree, tempfile.TemporaryDirectory() as site:
        job, progress = (
            pull_request(Template.load(experiment, overrides or ()), base, head, Path(tree)),
            Progress(),
        )
        with progress.shown():
            run = read_run(job.run(Path(site), progress, limit))
    # Nothing is stored, so there is no run to extend.
    run.info.experiment = None
    print_analysis(analysis := analyse(run), form)
    raise typer.Exit(gate(analysis, limit, live=True) if limit is not None else 3 if run.info.failures else 0)
