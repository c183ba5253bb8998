"""The rounds that the experiment asks for."""

from benchreport.execution.machines.pool import Taken
from benchreport.execution.measure.batch import Batch
from benchreport.experiment.plan import Plan
from benchreport.results.model import Run


class Fixed:
    """Gives each round on record that some variant has not finished. A failed one waits for --resume."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def next(self, run: Run, taken: Taken) -> Batch | None:
        finished = {(block.variant, block.round) for block in run.info.finished}
        variants = self._plan.experiment.variants
        for number in range(1, len(run.info.order) + 1):
            if number not in taken and any((variant.name, number) not in finished for variant in variants):
                return Batch(number, self._plan.order_in(number), self._plan.tests)
        return None
