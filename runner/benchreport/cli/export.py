from typing import Annotated

import typer

from benchreport.cli.compare import SOURCES_HELP, warn


def command(sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=SOURCES_HELP)]) -> None:
    """Print the normalized measurements as CSV."""
    from benchreport.sources import load
    from benchreport.sources.export import export

    print(export(load(sources, warn), warn), end="")
