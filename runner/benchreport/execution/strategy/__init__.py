"""What to measure next. A strategy only reads the run, so a simulation can drive the real one."""

from typing import Protocol

from benchreport.execution.machines.pool import Taken
from benchreport.execution.measure.batch import Batch
from benchreport.execution.strategy.budget import Budget
from benchreport.execution.strategy.fixed import Fixed
from benchreport.experiment.plan import Plan
from benchreport.results.model import Run, Stop


class Strategy(Protocol):
    def next(self, run: Run, taken: Taken) -> Batch | Stop | None:
        """The next batch. Otherwise None, or the reason for stopping that the post should give.

        It changes nothing, and may be asked again without its answer having been measured.
        """


def strategy_for(plan: Plan) -> Strategy:
    return Budget(plan) if plan.experiment.keys.budget else Fixed(plan)
