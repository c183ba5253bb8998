"""What to measure next. A strategy only reads what is known, so a simulation can drive the real one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from benchreport.execution.machines.pool import Taken
from benchreport.execution.measure.batch import Batch
from benchreport.execution.record.sinks import Purpose
from benchreport.results.model import Run


@dataclass(frozen=True)
class Known:
    # With its search, once that has begun.
    run: Run
    taken: Taken = field(default_factory=dict)
    # The latest for each purpose.
    conclusions: Mapping[Purpose, Any] = field(default_factory=dict)
    # By variant: the seconds that it took to come up for its first round.
    starts: Mapping[str, float] = field(default_factory=dict)

    def rounds(self, purpose: Purpose) -> dict[int, float | None]:
        return {number: seconds for (own, number), seconds in self.taken.items() if own == purpose}

    @property
    def running(self) -> int:
        return sum(seconds is None for seconds in self.taken.values())


class Choice(NamedTuple):
    batch: Batch | None = None
    # For each purpose's sink: what the strategy has found so far, such as why it stops.
    conclusions: Mapping[Purpose, Any] = {}
    # The time is up, for the strategies that would follow too.
    is_last: bool = False


class Strategy(ABC):
    @abstractmethod
    def next(self, known: Known) -> Choice:
        """It changes nothing, and may be asked again without its batch having been measured."""

    def has_begun(self, known: Known) -> bool:
        """True ends the strategies before this one, though they may have more to ask for."""
        return False


class Then(Strategy):
    """Each in turn. The next one waits for the rounds that are running, since any of them may come back."""

    def __init__(self, *strategies: Strategy) -> None:
        self._strategies = strategies

    def next(self, known: Known) -> Choice:
        begun = [place for place, each in enumerate(self._strategies) if each.has_begun(known)]
        conclusions: dict[Purpose, Any] = {}
        for strategy in self._strategies[max(begun, default=0) :]:
            choice = strategy.next(replace(known, conclusions={**known.conclusions, **conclusions}))
            conclusions |= choice.conclusions
            if choice.batch or choice.is_last or known.running:
                break
        return choice._replace(conclusions=conclusions)

    def has_begun(self, known: Known) -> bool:
        return any(each.has_begun(known) for each in self._strategies)
