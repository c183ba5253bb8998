"""More rounds while a verdict is open and the budget lasts."""

from statistics import median

from benchreport.execution.machines.pool import Taken
from benchreport.execution.measure.batch import Batch
from benchreport.execution.strategy.fixed import Fixed
from benchreport.experiment.plan import Plan
from benchreport.results.model import Run, Stop


class Budget:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def next(self, run: Run, taken: Taken) -> Batch | Stop | None:
        # Here, since numpy would slow the start of every other run.
        from benchreport.analysis import is_settled
        from benchreport.analysis.stopping import FIRST_LOOK

        plan, info = self._plan, run.info
        if unfinished := Fixed(plan).next(run, taken):
            return unfinished
        took = [seconds for seconds in taken.values() if seconds is not None]
        last = max([len(info.order), *taken])
        ended = last - (len(taken) - len(took))
        enough = ended >= max(plan.experiment.keys.rounds, FIRST_LOOK)
        if enough and run.measurements and is_settled(run, info.precision):
            return "settled"
        if (info.seconds or 0) + median(took or [plan.round_seconds]) > (info.budget_seconds or 0):
            return "budget"
        if ended and not info.finished:
            # Every variant failed, and would go on failing for the rest of the night.
            return None
        return Batch(last + 1, plan.order_in(last + 1), plan.tests)
