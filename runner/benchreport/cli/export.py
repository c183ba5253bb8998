from typing import Annotated

import typer

from benchreport.cli.compare import Sources, warn
from benchreport.cli.reading import reads_files
from benchreport.hints import Hints


@reads_files
def command(
    sources: Sources,
    hints: Hints,
    metric: Annotated[
        str | None, typer.Option("--metric", metavar="M", help="What a wide table holds. Default: qps.")
    ] = None,
) -> None:
    """Print the normalized measurements as CSV. Writes nothing and needs no site."""
    from benchreport.sources import load
    from benchreport.sources.export import export

    print(export(load(sources, warn, hints), warn), end="")
