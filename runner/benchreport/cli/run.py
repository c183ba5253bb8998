import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    experiment: Annotated[
        str | None, typer.Argument(help="A file or a recipe's name. Default: benchreport.toml.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan and its duration, and stop.")
    ] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Finish this experiment's latest run.")] = False,
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Such as rounds=5 or variant.NAME.server.version=18."
        ),
    ] = None,
) -> None:
    """Measure, store the data and write the post."""
    from benchreport.errors import HostLost
    from benchreport.execution.executor import Executor
    from benchreport.execution.interrupts import interruptible
    from benchreport.execution.plan_text import describe
    from benchreport.execution.progress import Progress
    from benchreport.experiment.loader import load_experiment
    from benchreport.registry import load_registry

    loaded = load_experiment(experiment, load_registry(), overrides or [])
    if dry_run:
        print(describe(loaded))
        return

    site, progress = Path.cwd(), Progress()
    executor = Executor(site, loaded, progress)
    try:
        with interruptible():
            with progress.shown():
                folder, info = executor.run(resume=resume)
            from benchreport.report.publishing import publish

            progress.say("Writing the post.")
            post = publish(site, folder)
    except KeyboardInterrupt:
        kept = f" What was measured is in data/{executor.folder.name}." if executor.folder else ""
        progress.say(
            f"Interrupted. Every process was stopped and the scratch data removed.{kept} "
            "Repeat the command with --resume to finish."
        )
        raise typer.Exit(130) from None
    except HostLost as error:
        if not executor.folder:
            raise
        kept = f"What was measured is in data/{executor.folder.name}."
        raise HostLost(f"{error} {kept} Repeat the command with --resume to finish.") from None

    print(post.relative_to(site))
    if not (site / "hugo.toml").exists():
        progress.say("This folder is not a Hugo site yet. `benchreport init` makes it one.")
    else:
        progress.say(f"To read it, run `hugo server` and open http://localhost:1313/posts/{folder.name}/")
    if info.failures:
        variants = ", ".join(dict.fromkeys(failure.variant for failure in info.failures))
        print(
            f"error: some results are missing for {variants}. The post says which and why, the logs are in "
            f"data/{folder.name}/raw/, and --resume tries those again.",
            file=sys.stderr,
        )
        raise typer.Exit(3)
