from typing import Annotated

import typer


def command(
    experiment: Annotated[
        str | None, typer.Argument(help="A file or a recipe's name. Default: benchreport.toml.")
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Install what is missing, through sudo if need be.")
    ] = False,
) -> None:
    """Say what is missing or will add noise, and the cure."""
    from benchreport.experiment.loader import load_experiment, source_or_default
    from benchreport.provision import doctor
    from benchreport.registry import load_registry

    loaded = load_experiment(source_or_default(experiment), load_registry())
    found, fixed = doctor.diagnose(loaded), True
    if fix:
        fixed = doctor.fix(found)
        found = doctor.diagnose(loaded)
    print("\n".join(found.lines()))
    if found.missing or not fixed:
        raise typer.Exit(3)
