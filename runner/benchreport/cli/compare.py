import gc
import os
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from benchreport.cli.gate import Limit, gate
from benchreport.cli.reading import reads_files
from benchreport.hints import Hints

if TYPE_CHECKING:
    from benchreport.analysis import Analysis

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...",
        help="A run, a file, a folder, a glob or a path pattern; VARIANT=SOURCE names its variant.",
    ),
]
Bases = Annotated[
    list[str] | None,
    typer.Option(
        "--base", metavar="V", help="The variant to divide by; may be given twice. Default: the earliest."
    ),
]
Within = Annotated[
    list[str] | None,
    typer.Option(metavar="FACTOR", help="Compare only variants that share this factor's level."),
]
MetricName = Annotated[
    str | None, typer.Option("--metric", metavar="M", help="What to compare. Default: the primary metric.")
]


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    json = "json"
    text = "text"


def warn(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)


@reads_files
def command(
    sources: Sources,
    hints: Hints,
    base: Bases = None,
    within: Within = None,
    metric: MetricName = None,
    form: Annotated[Format, typer.Option("--format", help="How to print the result.")] = Format.table,
    limit: Limit = None,
) -> None:
    """Analyse results and print the comparison. Writes nothing and needs no site."""
    # The arrays are small, and numpy's threads take longer to start than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for them reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # What it makes is kept to its end, so there is nothing to collect.
    gc.disable()
    from benchreport.analysis import analyse
    from benchreport.sources import load

    analysis = analyse(
        load(sources, warn, hints, base or ()), bases=base or (), within=within or (), metric=metric
    )
    if not metric:
        warn_of_hidden_tests(analysis)
    print_analysis(analysis, form)
    if limit is not None:
        raise typer.Exit(gate(analysis, limit))


def warn_of_hidden_tests(analysis: "Analysis") -> None:
    compared = {test.name for test in analysis.tests}
    if row := next((row for row in analysis.run.measurements if row.test not in compared), None):
        own = analysis.run.info.test_metrics.get(row.test, row.metric)
        warn(f"{row.test} can't be compared by {analysis.metric}. For it, pass --metric {own}.")


def print_analysis(analysis: "Analysis", form: Format) -> None:
    if form is Format.json:
        from benchreport.report.comparison.as_json import as_json

        print(as_json(analysis))
    elif form is Format.text:
        from benchreport.report.comparison.as_mail import as_mail

        print(as_mail(analysis))
    else:
        from benchreport.report.comparison.as_text import as_text

        print(as_text(analysis, markdown=form is Format.markdown))
