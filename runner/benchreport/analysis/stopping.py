"""Runs that look at their verdicts after every round, and stop once those are settled."""

import math

from benchreport.analysis.intervals import ORDINARY
from benchreport.analysis.model import Judged, size
from benchreport.results.model import RunInfo

# No run stops before this many rounds.
FIRST_LOOK = 3
# Later looks share most of their data, so these parts may add up to more than 1 and still spend less.
# tests/benchmarks/stopping.py measures it.
_SPENDING = 0.75
# A test stops when its interval happens to be narrow. Drawn at this level, 95% of them still hold.
_LEVEL_WITH_LOOKS = 0.02
# A change is measured until its margin is the tolerance, or this part of the change.
_MARGIN_OF_A_CHANGE = 0.1


def share_of_look(info: RunInfo, rounds: int) -> float:
    """The part of a post's chance of a false claim that the analysis after this many rounds may spend."""
    return _SPENDING / rounds if info.looked and rounds >= FIRST_LOOK else 1


def level_of_intervals(info: RunInfo) -> float:
    return _LEVEL_WITH_LOOKS if info.looked else ORDINARY


def near_tolerance(result: Judged) -> bool:
    """A real difference of about the tolerance, which no time may be enough to put on one side of it."""
    return result.verdict == "inconclusive" and not (result.low or 1) <= 1 <= (result.high or 1)


def settled(result: Judged, info: RunInfo) -> bool:
    if result.ratio is None:
        return True  # what failed in every round so far is not worth waiting for
    if not result.high or not result.low:
        return False
    margin = math.log(max(result.high / result.ratio, result.ratio / result.low))
    if result.verdict == "same" or margin <= math.log1p(info.precision or 0):
        return True
    if result.verdict == "inconclusive":
        return near_tolerance(result) and margin <= 0.7 * info.tolerance
    return margin <= max(info.tolerance, _MARGIN_OF_A_CHANGE * size(result))
