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
        variants = {variant.name: variant for variant in self._plan.experiment.variants}
        for number, recorded in enumerate(run.info.order, 1):
            # With a pool, a later round may have gone on record first.
            names = recorded or [variant.name for variant in self._plan.order_in(number)]
            order = [variants[name] for name in names if name in variants]
            if number not in taken and any((variant.name, number) not in finished for variant in order):
                return Batch(number, order, self._plan.tests)
        return None
