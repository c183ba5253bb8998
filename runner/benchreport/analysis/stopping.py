"""Runs that look at their verdicts after every round, and stop once those are settled."""

from benchreport.analysis.model import Judged
from benchreport.results.model import RunInfo

# No run stops before this many rounds.
FIRST_LOOK = 3
# Later looks share most of their data, so these parts may add up to more than 1 and still spend less.
# tests/benchmarks/stopping.py measures it.
_SPENDING = 0.75


def share_of_look(info: RunInfo, rounds: int) -> float:
    """The part of a post's chance of a false claim that the analysis after this many rounds may spend."""
    looked = info.budget_seconds is not None or info.precision is not None
    return _SPENDING / rounds if looked and rounds >= FIRST_LOOK else 1


def settled(result: Judged, precision: float | None) -> bool:
    if result.ratio is None:
        return True  # what failed in every round so far is not worth waiting for
    if result.high is None:
        return False
    return result.verdict != "inconclusive" or result.high <= result.ratio * (1 + (precision or 0))
