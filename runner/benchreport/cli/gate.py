"""`--fail-on-regression`, for the commands that have it."""

import math
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from benchreport.errors import InputError

if TYPE_CHECKING:
    from benchreport.analysis import Analysis


def _percent(text: str) -> float:
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise InputError(f'--fail-on-regression takes a percentage of 0 or more, such as 5, not "{text}".')
    return percent


Limit = Annotated[
    float | None,
    typer.Option(
        "--fail-on-regression",
        metavar="PCT",
        parser=_percent,
        help="Exit with 1 if anything is worse by more than PCT percent.",
    ),
]


def gate(analysis: "Analysis", limit: float, *, live: bool = False) -> int:
    """Prints its reasons, and gives the exit status."""
    from benchreport.report.comparison.as_text import printable
    from benchreport.report.comparison.gate import judge_gate

    status, lines = judge_gate(analysis, limit, live=live)
    for line in lines:
        print(printable(line), file=sys.stderr)
    return status


def exit_status(analysis: "Analysis", limit: float | None) -> int:
    """Of a run that compared a revision with earlier ones."""
    from benchreport.report.comparison.gate import has_failures

    return 3 * has_failures(analysis) if limit is None else gate(analysis, limit, live=True)
