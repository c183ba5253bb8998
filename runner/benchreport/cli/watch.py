from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from benchreport.cli.gate import Limit, exit_status
from benchreport.cli.run import ExperimentName, Overrides


def command(
    experiment: ExperimentName = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what it would measure, and stop.")
    ] = False,
    overrides: Overrides = None,
    limit: Limit = None,
    only_next: Annotated[bool, typer.Option("--next", help="Measure only the oldest such release.")] = False,
) -> None:
    """Measure each release or tag that has no post yet, and bisect its loss."""
    from benchreport.analysis import analyse
    from benchreport.analysis.history import between
    from benchreport.cli.run import resumable
    from benchreport.execution.record.resume import mark_told
    from benchreport.experiment.template import Template
    from benchreport.jobs.watching import sole_watcher, unwatched
    from benchreport.report.publishing import publish
    from benchreport.results.store import read_run

    site, statuses, told = Path.cwd(), {0}, []
    template = Template.load(experiment, overrides or ())
    with resumable() as progress, nullcontext() if dry_run else sole_watcher(site, progress.say):
        for job in islice(unwatched(template, site, progress.say), 1 if only_next else None):
            *bases, new = (str(each["name"]) for each in job.variants)
            if dry_run:
                print(f"{new}, beside {' and '.join(reversed(bases))}")
                continue
            folder = job.run(site, progress, limit)
            print(publish(site, folder).relative_to(site), flush=True)
            run = read_run(folder, timeline=False)
            statuses.add(exit_status(analyse(run), None))
            # An old loss against the fixed base would trip it for ever.
            statuses.add(exit_status(analyse(between(run, bases[-1], new)), limit))
            told.append(folder.name)
        # Only now, since an interrupt takes the exit status of every release with it.
        mark_told(site, told)
    raise typer.Exit(1 if 1 in statuses else max(statuses))
