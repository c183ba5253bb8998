"""How many seconds a round is expected to take."""

from benchreport.api import Test
from benchreport.execution.measure.batch import Batch

# What a turn costs, with its lead-in and changing over, for each second that is measured.
_COST_OF_TURNS, _COST_OF_LONG_TURNS = 1.2, 1.05


def measuring_seconds(batch: Batch) -> float:
    """Its tests' own time, for all of its variants."""

    def cost(test: Test) -> float:
        if not test.flexible or batch.schedule != "turns":
            return 1
        manner = batch.manner(test)
        is_long = (manner.background or manner.long) and not manner.bursts
        return _COST_OF_LONG_TURNS if is_long else _COST_OF_TURNS

    return len(batch.variants) * sum(test.seconds * cost(test) for test in batch.tests)
