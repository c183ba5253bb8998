from pathlib import Path
from typing import Annotated

import typer


def command(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's name or folder, or its post.")],
    tests: Annotated[
        list[str] | None,
        typer.Option("--test", metavar="T", help="May be given again. Default: those that changed most."),
    ] = None,
    variants: Annotated[
        list[str] | None,
        typer.Option("--variant", metavar="V", help="Profiled beside its base. May be given again."),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            "--experiment", metavar="FILE", help="For a run that is stored without its private paths."
        ),
    ] = None,
) -> None:
    """Profile a stored run's variants, and add that to its post."""
    from benchreport.errors import MeasurementError
    from benchreport.execution.executor import Executor
    from benchreport.execution.interrupts import interruptible
    from benchreport.execution.progress import Progress
    from benchreport.execution.record.again import experiment_of
    from benchreport.execution.record.extension import measured_here
    from benchreport.execution.strategy.worth_profiling import asked_for
    from benchreport.experiment.loader import load_experiment
    from benchreport.registry import load_registry
    from benchreport.report.publishing import publish
    from benchreport.results.store import read_run

    site, progress = Path.cwd(), Progress()
    folder, info = measured_here(site, run)
    cells = asked_for(read_run(folder), tests or (), variants or ())
    if source:
        experiment = load_experiment(source, load_registry())
    else:
        experiment = experiment_of(site, info, (), f"benchreport profile {info.name} --experiment FILE")
    executor = Executor(site, experiment, progress)
    with interruptible():
        with progress.shown():
            stored = executor.profile(folder, cells)
        if stored:
            print(publish(site, folder).relative_to(site))
    if stored < len(cells):
        raise MeasurementError(
            f"{len(cells) - stored} of {len(cells)} results got no profile, as told above."
        )
