"""A few brief rounds of the largest changes, in the placement that they did not have."""

from benchreport.execution.measure.batch import Batch
from benchreport.execution.record.sinks import Subject
from benchreport.execution.strategy import Choice, Known, Strategy
from benchreport.execution.strategy.lengths import after_their_writes, key_of
from benchreport.execution.strategy.shortcuts import manners_of
from benchreport.execution.strategy.worth_profiling import largest_changes
from benchreport.experiment.plan import Plan
from benchreport.results.metrics import is_about_time, is_latency
from benchreport.results.model import Run

_ROUNDS = 3


class OtherPlacement(Strategy):
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def has_begun(self, known: Known) -> bool:
        return "placement" in known.conclusions

    def next(self, known: Known) -> Choice:
        plan, taken = self._plan, known.rounds("placement")
        if not (subject := known.conclusions.get("placement") or self._subject(known.run)):
            return Choice()
        first = subject.run.info.rounds + 1
        if not (number := next((n for n in range(first, first + _ROUNDS) if n not in taken), None)):
            return Choice()
        wanted = {(cell.test, cell.threads) for cell in subject.cells}
        manners = manners_of(plan, subject.run.info)
        for key in wanted:
            other = manners[key].placement == "together"
            manners[key] = manners[key]._replace(placement="apart" if other else "together")
        names = {name for cell in subject.cells for name in (cell.variant, cell.base)}
        variants = [variant for variant in plan.order_in(number) if variant.name in names]
        tests = [test for test, _ in after_their_writes(plan.tests, wanted)]
        news = f"Trying the other placement, round {number - first + 1}"
        batch = Batch(number, variants, tests, plan.schedule, "placement", news=news, manners=manners)
        return Choice(batch, {"placement": subject})

    def _subject(self, run: Run) -> Subject | None:
        info = run.info
        placed = any(trial.placement for trial in info.trials)
        is_rate = is_about_time(info.metrics[info.metric].unit) and not is_latency(info.metric)
        if not (placed and is_rate and run.measurements) or run.search:
            return None
        # A brief try says nothing of a test that needs long rounds or turns, or that was given its length.
        brief = {key_of(test) for test in self._plan.tests if test.flexible}
        brief -= {(way.test, way.threads) for way in info.ways if way.doubt or way.bursts}
        cells = largest_changes(run, brief)
        return Subject(run, cells, self._plan.experiment.variants, 0) if cells else None
