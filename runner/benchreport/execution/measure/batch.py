"""What a strategy asks a machine to measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchreport.api import Test
from benchreport.execution.measure.participant import Instruments
from benchreport.execution.record.sinks import Purpose
from benchreport.experiment.schema import Variant
from benchreport.results.model import Schedule
from benchreport.results.ways import Key, Manner


@dataclass(frozen=True)
class Batch:
    """One round's work. Its variants, tests and schedule need not be those of the plan."""

    round: int
    # In the order they run.
    variants: Sequence[Variant]
    # Each with its length.
    tests: Sequence[Test]
    schedule: Schedule
    # Names the sink that stores it.
    purpose: Purpose = "verdict"
    # Beside the sampler, which every trial has.
    instruments: Mapping[Test, Instruments] = field(default_factory=dict)
    # A line for the terminal.
    news: str = ""
    manners: Mapping[Key, Manner] = field(default_factory=dict)

    def manner(self, test: Test) -> Manner:
        return self.manners.get((test.name, test.threads), Manner())

    @property
    def key(self) -> tuple[str, int]:
        return self.purpose, self.round
