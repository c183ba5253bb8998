"""The rounds that the experiment asks for."""

from benchreport.execution.measure.batch import Batch
from benchreport.execution.strategy import Choice, Known, Strategy
from benchreport.experiment.plan import Plan


class Fixed(Strategy):
    """Gives each round on record that some variant has not finished. A failed one waits for --resume."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def next(self, known: Known) -> Choice:
        plan, info, taken = self._plan, known.run.info, known.rounds("verdict")
        finished = {(block.variant, block.round) for block in info.finished}
        variants = {variant.name: variant for variant in plan.experiment.variants}
        for number, recorded in enumerate(info.order, 1):
            # With a pool, a later round may have gone on record first.
            names = recorded or [variant.name for variant in plan.order_in(number)]
            order = [variants[name] for name in names if name in variants]
            if number not in taken and any((variant.name, number) not in finished for variant in order):
                return Choice(Batch(number, order, plan.tests, plan.schedule))
        return Choice()
