"""What a strategy asks a machine to measure."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchreport.api import Test
from benchreport.execution.measure.participant import Instruments
from benchreport.experiment.schema import Variant


@dataclass(frozen=True)
class Batch:
    """One round's work. Its variants and tests need not be among those that the plan lists."""

    round: int
    # In the order they run.
    variants: Sequence[Variant]
    # Each with its length.
    tests: Sequence[Test]
    # Beside the sampler, which every trial has.
    instruments: Instruments = ()
