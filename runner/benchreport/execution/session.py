"""A variant that is up and checked, ready to measure tests."""

import math
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from benchreport.api import (
    Bench,
    Caution,
    Check,
    Command,
    Database,
    Inspection,
    LiveProcess,
    MeasurementError,
    Metric,
    Outcome,
    Paced,
    Result,
    SystemTreatment,
    Test,
    Workspace,
    known_metric,
)
from benchreport.execution.efficiency import disturbances, efficiency
from benchreport.execution.recorder import Recorder, Scope
from benchreport.execution.sampler import Watched, watch
from benchreport.execution.snapshot import Memory
from benchreport.experiment.schema import Variant


def enforce(recorder: Recorder, scope: Scope, found: Inspection) -> None:
    """Record what was found. A failed check means that the variant is not what its name says."""
    changes = recorder.changed_facts(scope.variant, found.facts)
    if changes and recorder.is_fleet:
        # A round's ratios still hold, since its variants share a machine.
        text = f"The machines differ in their software: {'; '.join(changes)}."
        recorder.caution(Scope(scope.variant), Caution("unlike-hardware", text, told="early"))
    elif changes:
        detail = f"{'; '.join(changes)}. Put it back, or start a new run."
        found = Inspection(checks=[Check("same software in every round", "failed", detail)])
    recorder.inspection(scope, found)
    if failed := [f"{check.name}: {check.detail}" for check in found.checks if check.status == "failed"]:
        raise MeasurementError(f"A check failed. {' '.join(failed)}", kind="check")


class Session:
    def __init__(
        self,
        variant: Variant,
        workspace: Workspace,
        database: Database | None,
        recorder: Recorder,
        scope: Scope,
        seed: int,
    ) -> None:
        self.database = database
        self.bench = Bench(workspace, database, seed, self._watch)
        self._variant = variant
        self._recorder = recorder
        self._scope = scope
        self._watched: Watched | None = None
        # A server is proved once, as it starts.
        treatments = variant.treatments.values()
        self.proves_programs = not database and not all(
            isinstance(each, SystemTreatment) for each in treatments
        )

    def prove(self, process: LiveProcess | None) -> None:
        for name, treatment in self._variant.treatments.items():
            if isinstance(treatment, SystemTreatment):
                continue
            if not process:
                raise MeasurementError(
                    f"The process ended before {name} could be proved. Make it run for 0.1 s or more.",
                    kind="check",
                )
            enforce(self._recorder, self._scope, treatment.prove(self.bench.workspace, process))

    def settle(self, scope: Scope) -> None:
        if self.database:
            began = time.monotonic()
            settled = self.database.settle(self._variant.runner.settle_seconds())
            self._recorder.settled(scope, settled, time.monotonic() - began)

    def settle_before(self, test: Test) -> None:
        if test.settle_first:
            self.settle(replace(self._scope, test=test))

    def measure(self, test: Test) -> float:
        """Store the test's values, and give the primary one."""
        self.settle_before(test)
        self._announce(test)
        result = self._variant.runner.measure(self.bench, test)
        watched = self._watched
        if self.proves_programs:
            self.prove(watched.process if watched else None)
        costs = efficiency(watched, result.ops, served=self.database is not None) if watched else {}
        return self.store(test, result, costs, watched.memory if watched else [])

    def pace(self, test: Test) -> AbstractContextManager[Paced]:
        self._announce(test)
        return self._variant.runner.pace(self.bench, test)

    def store(
        self, test: Test, result: Result, costs: dict[str, float], memory: Sequence[tuple[float, Memory]]
    ) -> float:
        """Gives the primary value."""
        scope, values = replace(self._scope, test=test), self._checked(result)
        # The size is also proof that the server outlived the test.
        size = {"disk_mib": self.database.size_mib()} if self.database else {}
        for name, value in (size | costs).items():
            if metric := known_metric(name):
                # Digits past the sixth are below the counters' resolution.
                values.setdefault(name, (float(f"{value:.6g}"), metric))
        for caution in [*result.cautions, *disturbances(costs)]:
            self._recorder.caution(scope, caution)
        rss = [(round(at, 2), "rss_mib", round(reading.rss_mib, 1)) for at, reading in memory]
        self._recorder.result(scope, values, [*result.timeline, *rss])
        return values[self._recorder.info.metric][0]

    def _announce(self, test: Test) -> None:
        self._watched = None
        self.bench.workspace.log(f"# {replace(self._scope, test=test)}")

    def _watch(self, command: Command, *, begins_at: str = "") -> Outcome:
        workspace, database = self.bench.workspace, self.database
        if database and not database.pid:
            return workspace.shell.run(command)
        pid, account = (database.pid, database.account) if database else (None, command.user)
        proving = command.env if self.proves_programs else None
        self._watched = watch(workspace.shell, command, begins_at, pid, account, proving=proving)
        return self._watched.outcome

    def _checked(self, result: Result) -> dict[str, tuple[float, Metric]]:
        metrics = self._variant.runner.metrics()
        if (primary := self._recorder.info.metric) not in result.values:
            raise MeasurementError(f"The runner gave no value for {primary}.")
        for name, value in [*result.values.items(), *((name, value) for _, name, value in result.timeline)]:
            if name not in metrics:
                raise MeasurementError(f"The runner gave a value for {name}, which is not among its metrics.")
            if not math.isfinite(value) or value < 0:
                raise MeasurementError(f"The runner gave {value} for {name}, which can't be a measurement.")
        return {name: (float(value), metrics[name]) for name, value in result.values.items()}
