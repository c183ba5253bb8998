import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Default: the current folder.")] = Path(),
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Give a site this release's theme, and keep its own changes.")
    ] = False,
) -> None:
    """Make a site, with a default experiment and no posts. Overwrites nothing."""
    if upgrade:
        _upgrade(folder)
        return
    from benchreport.experiment.loader import DEFAULT_RECIPE
    from benchreport.provision.site import create_site
    from benchreport.registry import load_registry

    for path in create_site(folder, load_registry().recipes[DEFAULT_RECIPE]):
        print(f"warning: {folder / path} was already there, and is unchanged.", file=sys.stderr)
    print(f"The site is in {folder.resolve()}. Next:")
    if folder.resolve() != Path.cwd():
        print(f"  cd {shlex.quote(str(folder))}")
    print("  benchreport doctor --fix\n  benchreport run && hugo build")


def _upgrade(folder: Path) -> None:
    from benchreport.provision.theme import SET_ASIDE, bundled_theme, upgrade_theme

    outcomes = upgrade_theme(folder, bundled_theme())
    for name, outcome in outcomes.items():
        if outcome == "conflict":
            print(
                f"warning: {folder / name} has changes of yours that could not be merged, and is unchanged. "
                f"Take what you want from {folder / SET_ASIDE / name}.",
                file=sys.stderr,
            )
        else:
            print(f"{outcome} {folder / name}")
    if not outcomes:
        print("The theme is up to date.", file=sys.stderr)
