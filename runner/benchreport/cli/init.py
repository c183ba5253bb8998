import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Default: the current folder.")] = Path(),
) -> None:
    """Make a site, with a default experiment and no posts. Overwrites nothing."""
    from benchreport.experiment.loader import DEFAULT_RECIPE
    from benchreport.provision.site import create_site
    from benchreport.registry import load_registry

    for path in create_site(folder, load_registry().recipes[DEFAULT_RECIPE]):
        print(f"warning: {folder / path} was already there, and is unchanged.", file=sys.stderr)
    print(f"The site is in {folder.resolve()}. Next:")
    if folder.resolve() != Path.cwd():
        print(f"  cd {shlex.quote(str(folder))}")
    print("  benchreport doctor --fix\n  benchreport run && hugo build")
