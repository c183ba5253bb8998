"""A run of a history's two ends, and then a search of that history for the test that changed most."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from statistics import median

from benchreport.analysis import analyse
from benchreport.analysis.history import between
from benchreport.analysis.model import FIRST_LOOK, Cell, size
from benchreport.api import Test
from benchreport.errors import Hopeless
from benchreport.execution.measure.batch import Batch
from benchreport.execution.record.sinks import Found
from benchreport.execution.strategy import Choice, Known, Strategy
from benchreport.execution.strategy.budget import Budget, LongRound
from benchreport.execution.strategy.lengths import after_their_writes
from benchreport.execution.strategy.line import History, Point
from benchreport.execution.strategy.search import Search, Unmeasured
from benchreport.execution.strategy.shortcuts import manners_of
from benchreport.execution.strategy.stopping import settled
from benchreport.experiment.plan import Plan
from benchreport.experiment.schema import Variant
from benchreport.results import model
from benchreport.results.model import Bisection, Run
from benchreport.results.ways import way_of

# Of the budget and in rounds: the most that goes to choosing a test.
_SHARE_FOR_THE_ENDS, _MOST_FOR_THE_ENDS = 1 / 3, 25
# A search has a night's budget unless it is given one, and may need many such rounds.
_LONG_ROUND = LongRound(_SHARE_FOR_THE_ENDS / 3, 20)
# A restart costs more than this, so a shorter test would save nothing.
_SHORTEST_WITH_A_SERVER = 1.0


def require_working(info: model.RunInfo) -> None:
    for failure in info.failures:
        if failure.variant not in {block.variant for block in info.finished}:
            raise Hopeless(f"Nothing can be compared, since {failure.variant} fails. {failure.cause}")


class Ends(Strategy):
    """Compares the ends, until it is clear which test has changed most."""

    def __init__(self, plan: Plan, tests: Sequence[str]) -> None:
        self._budget, self._tests = Budget(plan, [settled], _LONG_ROUND), tests

    def next(self, known: Known) -> Choice:
        run, info = known.run, known.run.info
        require_working(info)
        choice = self._budget.next(known)
        if not (choice.batch and run.measurements) or choice.batch.round <= max(len(info.order), FIRST_LOOK):
            return choice
        largest = _most_changed(analyse(run).cells, self._tests)
        spent = (info.seconds or 0) > _SHARE_FOR_THE_ENDS * (info.budget_seconds or 0)
        clear = largest and largest.verdict in ("better", "worse")
        if clear or spent or choice.batch.round > _MOST_FOR_THE_ENDS:
            return choice._replace(batch=None)
        return choice


def _most_changed(cells: Sequence[Cell], tests: Sequence[str]) -> Cell | None:
    """A settled change comes before an open one, and that before one that is settled as the same."""
    ranks = {"better": 2, "worse": 2, "same": 0}
    cells = [cell for cell in cells if cell.ratio and cell.test in (tests or [cell.test])]
    return max(cells, key=lambda cell: (ranks.get(cell.verdict, 1), size(cell)), default=None)


class Bisect(Strategy):
    """Searches for one of the `tests`, or for any if none is named.

    Where it `follows` a run that has a purpose and a budget of its own, only a settled loss is searched for.
    """

    def __init__(
        self,
        plan: Plan,
        history: History,
        variant_at: Callable[[Point], Variant],
        tests: Sequence[str] = (),
        *,
        follows: bool = False,
    ) -> None:
        self._plan, self._history, self._tests, self._follows = plan, history, tests, follows
        own = {variant.name: variant for variant in plan.experiment.variants}
        self._variant = cache(lambda point: own.get(point.name) or variant_at(point))

    def has_begun(self, known: Known) -> bool:
        return known.run.search is not None

    def next(self, known: Known) -> Choice:
        if not (run := known.run.search or self._begun(known.run)):
            return Choice()
        info, before = run.info, run.info.bisection
        assert before
        if before.finished and before.outcome == "no-change":
            return Choice(None, {"search": Found(run, before, over=True)})
        search, wanted = Search(run, self._history, _build_cost(known, run), known.running), None
        outcome: model.Outcome = "unsettled"
        try:
            outcome = search.outcome()
        except Unmeasured as lack:
            wanted = lack.points
        found = Found(run, self._so_far(before, info, search, outcome))
        if not wanted or (info.seconds or 0) >= (info.budget_seconds or 0):
            names = dict.fromkeys(name for step in search.steps for name in (step.before, step.after))
            variants = [self._variant(search.compared[name]) for name in names]
            return Choice(None, {"search": found._replace(variants=variants, over=not known.running)})

        number = max([known.run.info.rounds, len(info.order), *known.rounds("search")]) + 1
        order = [*map(self._variant, random.Random(number).sample(wanted, len(wanted)))]
        batch = Batch(number, order, self._lasting(known.run, before.test), self._plan.schedule, "search")
        # The ends have had their long round, if they needed one.
        manners = {
            key: each._replace(long=None) for key, each in manners_of(self._plan, known.run.info).items()
        }
        batch = replace(batch, manners=manners)
        if new := [each.name for each in wanted if each.name not in {tried.name for tried in info.variants}]:
            left = f", with {len(search.suspects)} left" if search.suspects else ""
            batch = replace(batch, news=f"Trying {' and '.join(new)}{left}.")
        return Choice(batch, {"search": found})

    def _lasting(self, run: Run, searched: model.TestRecord) -> list[Test]:
        """As long as the run's own rounds ever made it, but for a long round that it does not need."""
        key, plan = (searched.name, searched.threads), self._plan
        trials = [trial for trial in run.info.trials if (trial.test, trial.threads) == key]
        used = [trial.seconds or 0 for trial in trials if not trial.long or way_of(run.info, *key).doubt]
        length = max([0, *used, _SHORTEST_WITH_A_SERVER if plan.experiment.variants[0].server else 0])
        return [
            replace(test, seconds=test.warmup + length)
            if test.flexible and length and not is_needed
            else test
            for test, is_needed in after_their_writes(plan.tests, [key])
        ]

    def _so_far(
        self, before: Bisection, info: model.RunInfo, search: Search, outcome: model.Outcome
    ) -> Bisection:
        tried, line = {each.name for each in info.variants}, self._history.points(info)
        return before.model_copy(
            update={
                "steps": search.steps,
                "outcome": "found" if search.steps else outcome,
                "finished": outcome != "unsettled" and not search.suspects,
                "length": len(line) - 1,
                "line": {point.name: place for place, point in enumerate(line) if point.name in tried},
                "suspects": [point.at for point in search.suspects],
            }
        )

    def _begun(self, run: Run) -> Run | None:
        """It knows the run's variants, so it refuses other software under their names as the run would."""
        good, bad = self._history.good.name, self._history.bad.name
        cells = analyse(between(run, good, bad)).cells
        cells = [cell for cell in cells if cell.verdict == "worse" or not self._follows]
        if not (cell := _most_changed(cells, self._tests)):
            return None
        info = run.info.model_copy(deep=True)
        budget = info.budget_seconds or model.SEARCH_BUDGET
        info.budget_seconds = budget if self._follows else max(budget - (info.seconds or 0), 0)
        info.seconds, info.stopped, info.precision, info.rounds = 0, None, None, 0
        info.order, info.trials, info.finished, info.settlings = [], [], [], []
        info.ways, info.set_aside = [], []
        info.files, info.notices, info.failures, info.machines = [], [], [], {}
        test = model.TestRecord(name=cell.test, group=cell.group, threads=cell.threads)
        info.bisection = Bisection(kind=self._history.kind, good=good, bad=bad, test=test)
        if cell.verdict == "same":
            info.bisection.outcome, info.bisection.finished = "no-change", True
        return Run(info, [])


def _build_cost(known: Known, search: Run) -> float:
    """In rounds: how much longer those took that had a variant to set up."""
    seen, ended = {each.name for each in known.run.info.variants}, known.rounds("search")
    building: list[float] = []
    plain: list[float] = []
    for number, names in enumerate(search.info.order, 1):
        if seconds := ended.get(number):
            (plain if seen.issuperset(names) else building).append(seconds)
        seen.update(names)
    return max(median(building) / median(plain) - 1, 0) if building and plain else 1
