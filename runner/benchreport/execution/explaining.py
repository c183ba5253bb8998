"""Profiled rounds. They go into a copy of the run that is thrown away, so none can touch a verdict."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchreport.api import Test
from benchreport.execution.measure.participant import Participant, as_failure
from benchreport.execution.measure.profiler import Profiler
from benchreport.execution.measure.rounds import Rounds
from benchreport.execution.measure.schedules import SCHEDULES
from benchreport.execution.measure.trial import run_trial
from benchreport.execution.measure.variant import LiveVariant
from benchreport.execution.progress import Progress
from benchreport.execution.record.profiles import Reading, condense
from benchreport.execution.record.recorder import Recorder
from benchreport.execution.record.scrubber import Scrubber
from benchreport.execution.record.store import Store
from benchreport.execution.strategy.explain import Profiling
from benchreport.experiment.plan import Plan
from benchreport.experiment.schema import Variant
from benchreport.results.model import Run
from benchreport.results.writer import RunWriter

if TYPE_CHECKING:
    from benchreport.analysis.model import Cell

_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 6


@contextmanager
def aside(run: Run, plan: Plan, scrubber: Scrubber, progress: Progress) -> Iterator[Recorder]:
    """It knows what the run was measured with, so it refuses other software as the run would."""
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder), Run(run.info.model_copy(deep=True), []), progress.say)
        yield Recorder(store, plan, scrubber, progress)


class Explainer:
    def __init__(self, run: Run, cells: "Sequence[Cell]", how: Profiling, rounds: Rounds) -> None:
        self._run, self._cells, self._how, self._rounds = run, cells, how, rounds
        self._progress, self._warn = rounds.recorder.progress, rounds.recorder.warn_once
        # By variant, test and threads, and then by round.
        self._readings: dict[tuple[str, str, int | None], dict[int, Reading]] = defaultdict(dict)
        self._tests: list[Test] = []

    def measure(self, seconds: float) -> None:
        """The fewest rounds, and more while they fit into this time."""
        began = time.monotonic()
        self._progress.open_ended()
        for done in range(_MOST_ROUNDS):
            if done >= _FEWEST_ROUNDS and (time.monotonic() - began) * (done + 1) / done > seconds:
                return
            number = self._run.info.rounds + done + 1
            ready = [variant for variant in self._how.variants(number) if self._rounds.set_up(variant)]
            self._progress.step(f"Profiling, round {done + 1}", 0)
            for variants in [ready] if self._how.schedule == "turns" else [[each] for each in ready]:
                try:
                    self._together(variants, number, plans=not done)
                except Exception as error:
                    self._warn(f"a profiled round failed: {as_failure(error)}")

    def store(self, folder: Path, scrubber: Scrubber) -> int:
        """Gives the number of cells that got a profile."""
        stored = 0
        for cell in self._cells:
            base, variant = (
                self._readings[name, cell.test, cell.threads] for name in (cell.base, cell.variant)
            )
            if len(rounds := [(base[number], variant[number]) for number in base if number in variant]) < 2:
                self._warn(f"{cell.variant} could not be profiled on {cell.test}.")
                continue
            key = (cell.variant, cell.base, cell.test, cell.threads)
            profile = condense(key, rounds, self._how.schedule, self._how.usual_us(cell), scrubber)
            RunWriter(folder).add_profile(self._run.info, profile)
            stored += 1
            if profile.lack:
                self._warn(profile.lack)
        return stored

    def _together(self, variants: Sequence[Variant], number: int, *, plans: bool) -> None:
        with ExitStack() as stack:
            began = time.monotonic()
            up = [stack.enter_context(self._rounds.up(variant, number)) for variant in variants]
            if not up:
                return
            self._tests = self._tests or self._how.tests((time.monotonic() - began) / len(up))
            for test in self._tests:
                for participant in self._trial(up, test, plans=plans):
                    self._keep(participant, number)

    def _trial(self, up: Sequence[LiveVariant], test: Test, *, plans: bool) -> list[Participant]:
        schedule, seed = SCHEDULES[self._how.schedule], up[0].bench.seed
        if not self._how.wants(test):
            run_trial(up, test, schedule, seed, [])
            return []
        frequency = self._how.frequency(test, [live.variant.name for live in up])
        return run_trial(up, test, schedule, seed, [partial(Profiler, frequency=frequency, plans=plans)])

    def _keep(self, participant: Participant, number: int) -> None:
        name, test = participant.scope.variant, participant.test
        if participant.error:
            self._warn(f"{name}, {test.name}: a profiled trial failed: {participant.error}")
        elif reading := participant.instrument(Profiler).reading:
            reading.ops = participant.result.ops or self._how.operations(
                participant.result.values, reading.seconds
            )
            if reading.ops and reading.cpu:
                self._readings[name, test.name, test.threads][number] = reading
