"""What a strategy is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from benchreport.api import Test
from benchreport.execution.measure.participant import Instrument
from benchreport.experiment.schema import Variant
from benchreport.results.model import Run, Stop

# The rounds that this process has handed out, with the seconds that each took. None while it runs.
Taken = Mapping[int, float | None]


@dataclass(frozen=True)
class Batch:
    """One round's work. Its variants and tests need not be among those that the plan lists."""

    round: int
    # In the order they run.
    variants: Sequence[Variant]
    # Each with its length.
    tests: Sequence[Test]
    # Beside the sampler, which every trial has.
    instruments: Sequence[type[Instrument]] = ()


class Strategy(Protocol):
    def next(self, run: Run, taken: Taken) -> Batch | Stop | None:
        """The next batch. Otherwise None, or the reason for stopping that the post should give.

        It changes nothing, and may be asked again without its answer having been measured.
        """
