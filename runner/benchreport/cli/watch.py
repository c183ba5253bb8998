from pathlib import Path
from typing import Annotated

import typer

from benchreport.cli.gate import Limit, gate
from benchreport.cli.run import ExperimentName, Overrides


def command(
    experiment: ExperimentName = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what it would measure, and stop.")
    ] = False,
    overrides: Overrides = None,
    limit: Limit = None,
) -> None:
    """Measure each release or tag that has no post yet, and bisect its loss."""
    from benchreport.analysis import analyse
    from benchreport.analysis.history import between
    from benchreport.cli.run import resumable
    from benchreport.experiment.template import Template
    from benchreport.jobs.watching import unwatched
    from benchreport.report.publishing import publish
    from benchreport.results.store import read_run

    site, statuses = Path.cwd(), {0}
    for job in unwatched(Template.load(experiment, overrides or ()), site):
        *bases, new = (str(each["name"]) for each in job.variants)
        if dry_run:
            print(f"{new}, beside {' and '.join(reversed(bases))}")
            continue
        with resumable() as progress:
            folder = job.run(site, progress, limit)
        print(publish(site, folder).relative_to(site), flush=True)
        run = read_run(folder, timeline=False)
        statuses.add(3 if run.info.failures else 0)
        if limit is not None:
            # An old loss against the fixed base would trip it for ever.
            statuses.add(gate(analyse(between(run, bases[-1], new)), limit, live=True))
    raise typer.Exit(1 if 1 in statuses else max(statuses))
