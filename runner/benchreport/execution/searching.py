"""A search that follows a run's own rounds. It is stored as a run of its own, in that run's folder."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import median

from benchreport.analysis import analyse
from benchreport.analysis.history import between, confirmation
from benchreport.analysis.model import Cell, size
from benchreport.analysis.stopping import FIRST_LOOK
from benchreport.api import Test
from benchreport.errors import Hopeless
from benchreport.execution.history.line import History, Point
from benchreport.execution.machines.pool import Taken
from benchreport.execution.measure.batch import Batch
from benchreport.execution.progress import Progress
from benchreport.execution.record.recorder import Recorder
from benchreport.execution.record.scrubber import Scrubber
from benchreport.execution.record.store import Store
from benchreport.execution.strategy.bisect import Search, Unmeasured
from benchreport.execution.strategy.budget import Budget, after_their_writes
from benchreport.experiment.plan import Plan
from benchreport.experiment.schema import Variant
from benchreport.experiment.template import Template
from benchreport.results import model
from benchreport.results.model import Bisection, Change, Run, Stop
from benchreport.results.store import SEARCH_FOLDER

# Of the budget and in rounds: the most that goes to choosing a test.
_SHARE_FOR_THE_ENDS, _MOST_FOR_THE_ENDS = 1 / 3, 25
# A restart costs more than this, so a shorter test would save nothing.
_SHORTEST_WITH_A_SERVER = 1.0


@dataclass(frozen=True)
class Quest:
    """What to search, once a run of the history's two ends is done."""

    template: Template
    history: History
    # By name. With none, any of them.
    tests: Sequence[str] = ()
    # For a run that has a purpose and a budget of its own: only a settled loss is searched for.
    follows: bool = False

    def narrowed(self, plan: Plan) -> Plan:
        wanted = [
            (test.name, test.threads) for test in plan.tests if test.name in (self.tests or [test.name])
        ]
        return replace(plan, tests=[test for test, _ in after_their_writes(plan.tests, wanted)])

    def begin(
        self, run: Run, plan: Plan, folder: Path, scrubber: Scrubber, progress: Progress
    ) -> "Searcher | None":
        """None if there is nothing to search for. One that was begun goes on."""
        ends = between(run, self.history.good.name, self.history.bad.name)
        cells = [cell for cell in analyse(ends).cells if cell.verdict == "worse" or not self.follows]
        if not (cell := _most_changed(cells, self.tests)):
            return None
        (folder / SEARCH_FOLDER).mkdir(exist_ok=True)
        store = Store(folder / SEARCH_FOLDER, run.search or _begun(run, self, cell), progress.say)
        progress.open_ended()
        return Searcher(self, plan, Recorder(store, plan, scrubber, progress), run, scrubber)


def require_working(info: model.RunInfo) -> None:
    for failure in info.failures:
        if failure.variant not in {block.variant for block in info.finished}:
            raise Hopeless(f"Nothing can be compared, since {failure.variant} fails. {failure.cause}")


class Ends:
    """A strategy that compares the ends, until it is clear which test has changed most."""

    def __init__(self, plan: Plan, tests: Sequence[str]) -> None:
        self._budget, self._tests = Budget(plan), tests

    def next(self, run: Run, taken: Taken) -> Batch | Stop | None:
        require_working(info := run.info)
        chosen = self._budget.next(run, taken)
        if (
            not isinstance(chosen, Batch)
            or chosen.round <= max(len(info.order), FIRST_LOOK)
            or not run.measurements
        ):
            return chosen
        largest = _most_changed(analyse(run).cells, self._tests)
        spent = (info.seconds or 0) > _SHARE_FOR_THE_ENDS * (info.budget_seconds or 0)
        clear = largest and largest.verdict in ("better", "worse")
        return None if clear or spent or chosen.round > _MOST_FOR_THE_ENDS else chosen


def _most_changed(cells: Sequence[Cell], tests: Sequence[str]) -> Cell | None:
    """A settled change comes before an open one, and that before one that is settled as the same."""
    ranks = {"better": 2, "worse": 2, "same": 0}
    cells = [cell for cell in cells if cell.ratio and cell.test in (tests or [cell.test])]
    return max(cells, key=lambda cell: (ranks.get(cell.verdict, 1), size(cell)), default=None)


class Searcher:
    def __init__(self, quest: Quest, plan: Plan, recorder: Recorder, run: Run, scrubber: Scrubber) -> None:
        self.recorder, self._quest, self._plan, self._scrubber = recorder, quest, plan, scrubber
        assert recorder.store.info.bisection
        self._bisection, self._first_round = recorder.store.info.bisection, run.info.rounds + 1
        key = self._bisection.test.name, self._bisection.test.threads
        used = [trial.seconds or 0 for trial in run.info.trials if (trial.test, trial.threads) == key]
        length = max([0, *used, _SHORTEST_WITH_A_SERVER if plan.experiment.variants[0].server else 0])
        self._tests: list[Test] = [
            replace(test, seconds=test.warmup + length)
            if test.flexible and length and not is_needed
            else test
            for test, is_needed in after_their_writes(plan.tests, [key])
        ]
        self._variant = cache(self._make)
        self._points: dict[str, Point] = {}
        # The rounds that had a variant to set up.
        self._builds: set[int] = set()

    def next(self, taken: Taken) -> Batch | None:
        """Also records how far it has come, so that a run that is cut short has that to tell."""
        if self._bisection.finished and self._bisection.outcome == "no-change":
            return None
        run = self.recorder.store.snapshot()
        running = sum(seconds is None for seconds in taken.values())
        search, wanted = Search(run, self._quest.history, self._build_cost(taken), running), None
        outcome: model.Outcome = "unsettled"
        try:
            outcome = search.outcome()
        except Unmeasured as lack:
            wanted = lack.points
        self._record(run, search, outcome)
        if not wanted or (run.info.seconds or 0) >= (run.info.budget_seconds or 0):
            return None
        number = max([self._first_round - 1, len(run.info.order), *taken]) + 1
        if new := [
            point.name for point in wanted if point.name not in {each.name for each in run.info.variants}
        ]:
            self._builds.add(number)
            left = f", with {len(search.suspects)} left" if search.suspects else ""
            self.recorder.progress.say(f"Trying {' and '.join(new)}{left}.")
        self._points |= {point.name: point for point in wanted}
        order = random.Random(number).sample(wanted, len(wanted))
        return Batch(number, [self._variant(point) for point in order], self._tests)

    def finish(self) -> tuple[Run, list[Cell], list[Variant]]:
        """Gives its run, the cells of its steps, and their variants."""
        self.recorder.store.close("complete")
        run = self.recorder.store.snapshot()
        cells = [
            cell for step in self._bisection.steps if (cell := confirmation(run, step.before, step.after))
        ]
        names = dict.fromkeys(name for cell in cells for name in (cell.base, cell.variant))
        return run, cells, [self._variant(self._points[name]) for name in names]

    def _make(self, point: Point) -> Variant:
        own = {variant.name: variant for variant in self._plan.experiment.variants}
        tables = [self._quest.history.good.table, point.table]
        return own.get(point.name) or self._quest.template.experiment(tables).variants[1]

    def _build_cost(self, taken: Taken) -> float:
        ended = {
            number: seconds for number, seconds in taken.items() if seconds and number >= self._first_round
        }
        building = [seconds for number, seconds in ended.items() if number in self._builds]
        plain = [seconds for number, seconds in ended.items() if number not in self._builds]
        return max(median(building) / median(plain) - 1, 0) if building and plain else 1

    def _record(self, run: Run, search: Search, outcome: model.Outcome) -> None:
        def clean(change: Change) -> Change:
            texts = {"subject": self._scrubber.clean_output(change.subject)}
            return change.model_copy(
                update=texts | {"files": [*map(self._scrubber.clean_symbol, change.files)]}
            )

        self._points |= search.compared
        known, line = {each.name for each in run.info.variants}, self._quest.history.points(run.info)
        with self.recorder.store.changing():
            found = self._bisection
            found.steps = [
                step.model_copy(update={"changes": [*map(clean, step.changes)]}) for step in search.steps
            ]
            found.outcome = "found" if found.steps else outcome
            found.finished = outcome != "unsettled" and not search.suspects
            found.length = len(line) - 1
            found.line = {point.name: place for place, point in enumerate(line) if point.name in known}
            found.suspects = [point.at for point in search.suspects]


def _begun(run: Run, quest: Quest, cell: Cell) -> Run:
    """It knows the run's variants, so that it refuses other software under their names as the run would."""
    info, history = run.info.model_copy(deep=True), quest.history
    budget = info.budget_seconds or model.SEARCH_BUDGET
    info.budget_seconds = budget if quest.follows else max(budget - (info.seconds or 0), 0)
    info.seconds, info.stopped, info.precision, info.rounds = 0, None, None, 0
    info.order, info.trials, info.finished, info.settlings, info.files, info.notices = [], [], [], [], [], []
    info.failures, info.machines = [], {}
    test = model.TestRecord(name=cell.test, group=cell.group, threads=cell.threads)
    info.bisection = Bisection(kind=history.kind, good=history.good.name, bad=history.bad.name, test=test)
    if cell.verdict == "same":
        info.bisection.outcome, info.bisection.finished = "no-change", True
    return Run(info, [])
