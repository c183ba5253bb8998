"""When a result needs no more rounds."""

import math

from benchreport.analysis import Analysis
from benchreport.analysis.after_writes import twin_rows
from benchreport.analysis.model import Judged, TestKey, near_tolerance, size
from benchreport.results.model import RunInfo

# A change is measured until its margin is the tolerance, or this part of the change.
_MARGIN_OF_A_CHANGE = 0.1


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


def open_tests(analysis: Analysis, fewest_rounds: int) -> set[TestKey]:
    """Those that more rounds would help. The run must carry its `budget_seconds`, to allow for the looks."""
    tests, info = analysis.tests, analysis.study.info
    places = {index for index, cell in enumerate(analysis.cells) if 0 < cell.rounds < fewest_rounds}
    places |= {index for index, cell in enumerate(analysis.cells) if not settled(cell, info)}
    for each in analysis.comparisons:
        for group in (*each.groups, *each.means):
            if not settled(group, info) and places.isdisjoint(group.cells):
                places.update(group.cells)
    found = {tests[index % len(tests)] for index in places}

    # A variant's ratio to its own twin drifts with the host, and need not settle where the base's can serve.
    twins = twin_rows(analysis.study)
    for result in [each for each in analysis.after_writes if each.base] or analysis.after_writes:
        if not settled(result, info):
            found |= {
                tests[row] for pair in twins.items() for row in pair if tests[row].threads == result.threads
            }
    return found
