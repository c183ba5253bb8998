"""A sink for each purpose of a batch: the run's own rows, a search's, and profiles."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from benchreport.api import MeasurementError, Metric, Result
from benchreport.execution.record.profiles import Reading, condense, operations, usual_us
from benchreport.execution.record.recorder import Destination, Recorder
from benchreport.execution.record.store import Scope, Store
from benchreport.experiment.schema import Variant
from benchreport.results.model import Bisection, Change, Run
from benchreport.results.store import SEARCH_FOLDER
from benchreport.results.writer import RunWriter

if TYPE_CHECKING:
    from benchreport.analysis.model import Cell

Purpose = Literal["verdict", "search", "profile"]


class Found(NamedTuple):
    """A search's conclusion."""

    # Its own run, from before this conclusion.
    run: Run
    bisection: Bisection
    # Those on either side of its steps.
    variants: Sequence[Variant] = ()
    over: bool = False


class Subject(NamedTuple):
    """What is profiled: some cells of a run, or of its search."""

    run: Run
    cells: "Sequence[Cell]"
    variants: Sequence[Variant]
    # For the rounds beyond the fewest.
    seconds: float


class SearchSink(Recorder):
    """A search is stored as a run of its own, in the folder of the run that it follows."""

    def __init__(self, to: Destination, found: Found) -> None:
        (folder := to.folder / SEARCH_FOLDER).mkdir(exist_ok=True)
        super().__init__(to, Store(folder, found.run, to.progress.say))

    def conclude(self, conclusion: Found) -> None:
        """After every round, so that a run that is cut short has that much to tell."""
        found = conclusion.bisection
        steps = [
            each.model_copy(update={"changes": [*map(self._clean, each.changes)]}) for each in found.steps
        ]
        with self.store.changing() as info:
            info.bisection = found.model_copy(update={"steps": steps})
        if conclusion.over:
            self.store.close("complete")

    def _clean(self, change: Change) -> Change:
        subject, files = self._scrubber.clean_output(change.subject), change.files
        return change.model_copy(
            update={"subject": subject, "files": [*map(self._scrubber.clean_symbol, files)]}
        )


class ProfileSink(Recorder):
    """Keeps only profiles. The rest goes into a copy of the run, so none of it can touch a verdict.

    That copy knows what the run was measured with, so it refuses other software as the run would.
    """

    tells_rounds = False

    def __init__(self, to: Destination, subject: Subject) -> None:
        self._subject, self._copy = subject, tempfile.TemporaryDirectory()
        self._folder = to.folder / SEARCH_FOLDER if subject.run.info.bisection else to.folder
        # By variant and round, and then by test and threads.
        self._readings: dict[tuple[str, int | None], dict[tuple[str, int | None], Reading]] = defaultdict(
            dict
        )
        # The cells that got a profile.
        self.profiled = 0
        info = subject.run.info.model_copy(deep=True)
        super().__init__(to, Store(Path(self._copy.name), Run(info, []), to.progress.say))

    def conclude(self, conclusion: Subject) -> None:
        """It is the subject that the sink was opened with."""

    def forget_round(self, variants: Sequence[str], number: int) -> None:
        super().forget_round(variants, number)
        with self.store.lock:
            for variant in variants:
                self._readings.pop((variant, number), None)

    def result(
        self, scope: Scope, result: Result, metrics: Mapping[str, Metric], readings: Sequence[Reading] = ()
    ) -> None:
        assert scope.test
        for reading in readings:
            reading.ops = result.ops or operations(self.store.info, result.values, reading.seconds)
            if reading.ops and reading.cpu:
                with self.store.lock:
                    self._readings[scope.variant, scope.round][scope.test.name, scope.test.threads] = reading

    def failure(self, scope: Scope, error: MeasurementError) -> None:
        """A missing profile is no reason to fail a run."""
        self.warn_once(f"{replace(scope, round=None)}: a profiled round failed: {error}")

    def close(self, *, whole: bool) -> None:
        with self._copy:
            if whole:
                self._store_profiles()

    def _store_profiles(self) -> None:
        run = self._subject.run
        for cell in self._subject.cells:
            both = [
                [
                    self._readings[name, number].get((cell.test, cell.threads))
                    for name in (cell.base, cell.variant)
                ]
                for number in sorted(self._schedules)
            ]
            if len(rounds := [(base, variant) for base, variant in both if base and variant]) < 2:
                self.warn_once(f"{cell.variant} could not be profiled on {cell.test}.")
                continue
            key = (cell.variant, cell.base, cell.test, cell.threads)
            schedule = self._schedules[max(self._schedules)]
            profile = condense(key, rounds, schedule, usual_us(run, key[1:]), self._scrubber)
            RunWriter(self._folder).add_profile(run.info, profile)
            self.profiled += 1
            if profile.lack:
                self.warn_once(profile.lack)


_OPENERS: dict[Purpose, Callable[[Destination, Any], Recorder]] = {
    "search": SearchSink,
    "profile": ProfileSink,
}


class Sinks(dict[Purpose, Recorder]):
    """The `first` is also told of the hosts. Any other opens with the first conclusion of its purpose."""

    def __init__(self, to: Destination, purpose: Purpose, first: Recorder) -> None:
        super().__init__({purpose: first})
        self._to, self.first = to, first
        self.conclusions: dict[Purpose, Any] = {}

    def conclude(self, conclusions: Mapping[Purpose, Any]) -> None:
        for purpose, conclusion in conclusions.items():
            if purpose not in self:
                self._to.progress.open_ended()
                self[purpose] = _OPENERS[purpose](self._to, conclusion)
            self[purpose].conclude(conclusion)
            self.conclusions[purpose] = conclusion

    @contextmanager
    def in_use(self) -> Iterator[None]:
        whole = False
        try:
            yield
            whole = True
        finally:
            for sink in self.values():
                sink.close(whole=whole)

    def snapshot(self) -> Run:
        run = self.first.store.snapshot()
        return replace(run, search=self["search"].store.snapshot()) if "search" in self else run
