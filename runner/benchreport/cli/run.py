import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchreport.cli.gate import Limit, gate
from benchreport.cli.post import warn_of_old_theme

if TYPE_CHECKING:
    from benchreport.execution.progress import Progress
    from benchreport.execution.record.extension import Extension
    from benchreport.experiment.schema import Experiment

_RESUME = "Repeat the command with --resume to finish."


ExperimentName = Annotated[
    str | None, typer.Argument(help="A file or a recipe's name. Default: benchreport.toml.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Such as rounds=5 or variant.NAME.server.version=18."),
]


@contextmanager
def resumable() -> "Iterator[Progress]":
    """For a command that takes up its unfinished run by itself."""
    from benchreport.execution.interrupts import interruptible
    from benchreport.execution.progress import Progress

    progress = Progress()
    try:
        with interruptible(), progress.shown():
            yield progress
    except KeyboardInterrupt:
        progress.say("Interrupted. What was measured is kept. Repeat the command to finish.")
        raise typer.Exit(130) from None


def command(
    experiment: ExperimentName = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Print the plan, its duration and what it will publish, and stop."),
    ] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Finish this experiment's latest run.")] = False,
    extend: Annotated[
        str | None,
        typer.Option(
            "--extend", metavar="RUN", help="Add rounds, time or a variant to a stored run, as --set says."
        ),
    ] = None,
    overrides: Overrides = None,
    limit: Limit = None,
) -> None:
    """Measure, store the data and write the post. Prints its tl;dr, and then its path."""
    from benchreport.errors import HostLost
    from benchreport.execution.executor import Executor
    from benchreport.execution.interrupts import interruptible
    from benchreport.execution.machines.capacity import refuse
    from benchreport.execution.plan_text import describe, shortfalls_here
    from benchreport.execution.progress import Progress
    from benchreport.execution.strategy.planned import as_planned

    site, progress = Path.cwd(), Progress()
    loaded, extension = _load(site, experiment, extend, overrides or [])
    if dry_run:
        print(describe(loaded, site), flush=True)
        refuse(shortfalls_here(loaded))
        return

    again = f"Finish it with `benchreport run --extend {extension.run}`." if extension else _RESUME
    executor = Executor(site, loaded, progress, partial(as_planned, limit=limit))
    try:
        with interruptible():
            with progress.shown():
                folder, info = executor.run(resume=resume, extension=extension)
            from benchreport.report.publishing import publish

            progress.say("Writing the post.")
            post = publish(site, folder)
    except KeyboardInterrupt:
        kept = f" What was measured is in data/{executor.folder.name}." if executor.folder else ""
        progress.say(f"Interrupted. Every process was stopped and the scratch data removed.{kept} {again}")
        raise typer.Exit(130) from None
    except HostLost as error:
        if not executor.folder:
            raise
        kept = f"What was measured is in data/{executor.folder.name}."
        raise HostLost(f"{error} {kept} {again}") from None

    _print_tldr(folder)
    print(post.relative_to(site), flush=True)
    if not (site / "hugo.toml").exists():
        progress.say("This folder is not a Hugo site yet. `benchreport init` makes it one.")
    else:
        warn_of_old_theme(site)
        progress.say(f"To read it, run `hugo server` and open http://localhost:1313/posts/{folder.name}/")
    if info.failures:
        variants = ", ".join(dict.fromkeys(failure.variant for failure in info.failures))
        print(
            f"error: some results are missing for {variants}. The post says which and why, the logs are in "
            f"data/{folder.name}/raw/, and {'--extend' if extension else '--resume'} tries those again.",
            file=sys.stderr,
        )
    if limit is not None:
        from benchreport.analysis import analyse
        from benchreport.results.store import read_run

        raise typer.Exit(gate(analyse(read_run(folder, timeline=False)), limit, live=True))
    raise typer.Exit(3 if info.failures else 0)


def _print_tldr(folder: Path) -> None:
    from benchreport.analysis import analyse
    from benchreport.report.amended import as_told
    from benchreport.report.comparison.as_text import printable
    from benchreport.report.topics import tldr
    from benchreport.results.store import read_run

    for bullet in tldr(analyse(as_told(read_run(folder)))):
        print(f"- {printable(bullet.text)}")


def _load(
    site: Path, source: str | None, extend: str | None, overrides: list[str]
) -> "tuple[Experiment, Extension | None]":
    from benchreport.execution.record.again import experiment_of
    from benchreport.execution.record.extension import Extension, measured_here
    from benchreport.experiment.loader import load_experiment
    from benchreport.registry import load_registry

    if extend is None:
        return load_experiment(source, load_registry(), overrides), None
    info = measured_here(site, extend)[1]
    if source:
        # A number of rounds would otherwise take the budget away, and with it the lengths that it chose.
        kept = (
            [f"budget={info.experiment['budget']}"] if info.experiment and "budget" in info.experiment else []
        )
        experiment = load_experiment(source, load_registry(), [*kept, *overrides])
    else:
        experiment = experiment_of(site, info, overrides, f"benchreport run FILE --extend {info.name}")
    # Who asks for a number of rounds gets that many, and not another budget's worth.
    asked = {assignment.partition("=")[0].strip() for assignment in overrides}
    seconds = 0 if "rounds" in asked and "budget" not in asked else experiment.keys.budget or 0
    return experiment, Extension(info.name, seconds)
