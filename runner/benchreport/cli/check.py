from typing import Annotated

import typer

from benchreport.cli.compare import Format, print_analysis
from benchreport.cli.gate import Limit, exit_status
from benchreport.cli.run import ExperimentName, Overrides


def command(
    base: Annotated[str, typer.Option(metavar="REV", help="The revision to compare with.")],
    experiment: ExperimentName = None,
    head: Annotated[str | None, typer.Option(metavar="REV", help="Default: the working tree.")] = None,
    form: Annotated[Format, typer.Option("--format", help="How to print the result.")] = Format.table,
    overrides: Overrides = None,
    limit: Limit = None,
    tips: Annotated[
        bool, typer.Option("--tips", help="Compare with the base's tip, not with where the branch left it.")
    ] = False,
) -> None:
    """Build and compare two revisions, as for a pull request. Needs no site and leaves no file."""
    from benchreport.analysis import analyse
    from benchreport.execution.interrupts import interruptible
    from benchreport.execution.progress import Progress
    from benchreport.experiment.template import Template
    from benchreport.jobs.revisions import pull_request
    from benchreport.results.store import read_run
    from benchreport.temporary import temporary_folder

    with interruptible(), temporary_folder() as site:
        job = pull_request(Template.load(experiment, overrides or ()), base, head, tips=tips)
        with (progress := Progress()).shown():
            run = read_run(job.run(site, progress, limit))
    # Nothing is stored, so there is no run to extend. And the one factor would only repeat the ratios.
    run.info.experiment = None
    for variant in run.info.variants:
        variant.factors = {}
    print_analysis(analysis := analyse(run), form)
    raise typer.Exit(exit_status(analysis, limit))
