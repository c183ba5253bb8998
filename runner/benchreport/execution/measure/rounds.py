"""One machine's rounds: it sets variants up as batches call for them, and keeps a failure to its variant."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack

from benchreport.api import HostLost, MeasurementError, Test
from benchreport.execution.machines.machine import Machine
from benchreport.execution.measure.batch import Batch
from benchreport.execution.measure.participant import Participant, as_failure, each, sound
from benchreport.execution.measure.schedules import SCHEDULES
from benchreport.execution.measure.trial import run_trial, store_result
from benchreport.execution.measure.variant import InstalledVariant, LiveVariant
from benchreport.execution.record.recorder import Recorder
from benchreport.execution.record.store import Scope
from benchreport.execution.suspension import Suspended
from benchreport.experiment.plan import Plan
from benchreport.experiment.schema import Variant

# For a test during which the run is suspended.
_TRIES = 5


class Rounds:
    def __init__(self, machine: Machine, plan: Plan, recorder: Recorder, dead_owners: Sequence[str]) -> None:
        self._machine, self._plan, self._dead_owners = machine, plan, dead_owners
        self.recorder, self._progress = recorder, recorder.progress
        self._ready: dict[str, InstalledVariant] = {}
        self._failed: dict[str, MeasurementError] = {}

    @property
    def can_go_on(self) -> bool:
        out = {*self._failed, *self._machine.awaiting}
        return any(variant.name not in out for variant in self.recorder.store.info.variants)

    def prepare(self, batch: Batch) -> list[str]:
        """Set up the variants that take part in it, and give their names."""
        store = self.recorder.store
        self.recorder.enlist(batch.variants, batch.tests)
        variants = sorted(batch.variants, key=lambda variant: store.position(variant.name))
        finished = {block.variant for block in store.info.finished if block.round == batch.round}
        wanted = [variant for variant in variants if variant.name not in {*finished, *self._machine.awaiting}]
        taking_part = [variant.name for variant in wanted if self.set_up(variant)]
        if taking_part and self._plan.keeps_rounds_whole:
            for variant in variants:
                self.set_up(variant)
            return [variant.name for variant in variants]
        if self._machine.name and self._failed and not self._ready:
            raise HostLost(f"No variant could be set up. {next(iter(self._failed.values()))}")
        return taking_part

    def measure(self, batch: Batch) -> None:
        if not (taking_part := self.prepare(batch)):
            return
        order, machine = [variant.name for variant in batch.variants], self._machine.name
        self.recorder.begin_round(batch.round, order, batch.tests, taking_part, machine)
        if machine:
            self._progress.say(f"Round {batch.round} runs on {machine}.")
            # Other machines may have managed, so the failure belongs to this one's rounds alone.
            for name in filter(self._failed.__contains__, taking_part):
                self.recorder.failure(Scope(name, batch.round), self._failed[name])
        ready = [name for name in order if name in taking_part and name in self._ready]
        for names in [[name] for name in ready] if self._plan.schedule == "blocks" else [ready]:
            for tries_left in reversed(range(_TRIES)):
                if self._measure_together(names, batch, may_restart=bool(tries_left)):
                    break
                self.recorder.begin_round(batch.round, order, batch.tests, names, machine)

    def record_into(self, recorder: Recorder) -> None:
        """From now on."""
        self.recorder = recorder
        for installed in self._ready.values():
            installed.recorder = recorder

    def up(self, variant: Variant, round_: int) -> AbstractContextManager[LiveVariant]:
        return self._ready[variant.name].up(round_)

    def set_up(self, variant: Variant) -> bool:
        """Once. Gives whether it is ready."""
        name, plan, machine = variant.name, self._plan, self._machine.name
        if name not in self._ready and name not in self._failed:
            self._progress.step(
                f"{name}: setting up{f' on {machine}' if machine else ''}", plan.load_seconds(variant)
            )
            self.recorder.begin_set_up(name)
            try:
                installed = InstalledVariant(variant, self._machine, self.recorder, plan.experiment.keys.seed)
                installed.set_up(self._dead_owners)
                self._ready[name] = installed
            except Exception as error:
                self._failed[name] = as_failure(error)
                self._progress.skip(len(plan.order) * plan.block_seconds(variant))
                if not machine:
                    self.recorder.failure(Scope(name), self._failed[name])
        return name in self._ready

    def _measure_together(self, names: Sequence[str], batch: Batch, *, may_restart: bool) -> bool:
        """Bring these variants up, and give them the batch's tests. False if they must start again."""
        up: dict[str, LiveVariant] = {}
        with ExitStack() as stack:
            stacks = {name: stack.enter_context(ExitStack()) for name in names}
            for name in names:
                installed, scope = self._ready[name], Scope(name, batch.round)
                what = "booting" if self._plan.boot_seconds(installed.variant) else "starting from fresh data"
                self._progress.step(f"{scope}: {what}", self._plan.start_seconds(installed.variant))
                try:
                    up[name] = stacks[name].enter_context(installed.up(batch.round))
                except Exception as error:
                    self.recorder.failure(scope, as_failure(error))
            whole = set(up)
            for index, test in enumerate(batch.tests):
                trial = self._trial([*up.values()], test, index, batch) if up else []
                # What the spoilt try wrote would be there for these variants alone, or in this round alone.
                if _was_suspended(trial) and test.changes_data is not False and may_restart:
                    self._progress.say("The run was suspended, so this part of the round starts again.")
                    return False
                for participant in trial:
                    if participant.error:
                        whole.discard(participant.scope.variant)
                        if not self._survives(participant, participant.error, batch.tests[index + 1 :]):
                            del up[participant.scope.variant]
            for name, own in stacks.items():
                try:
                    own.close()
                except Exception as error:
                    whole.discard(name)
                    self.recorder.failure(Scope(name, batch.round), as_failure(error))
        self.recorder.finish([name for name in names if name in whole], batch.round)
        return True

    def _trial(self, up: Sequence[LiveVariant], test: Test, index: int, batch: Batch) -> list[Participant]:
        alone, info = self._plan.schedule == "blocks", self.recorder.store.info
        label = str(Scope(up[0].variant.name if alone else "", batch.round, test))
        self._progress.step(label, len(up) * self._plan.test_seconds(test))
        schedule, seed = SCHEDULES[self._plan.schedule], up[0].bench.seed + index
        for tries_left in reversed(range(_TRIES if test.changes_data is False else 1)):
            trial = run_trial(up, test, schedule, seed, batch.instruments)
            each(trial, store_result)
            if not (tries_left and _was_suspended(trial)):
                break
            self._progress.say("The run was suspended, so this test starts again.")
        shown = []
        for participant in sound(trial):
            name, value = (
                "" if alone else f"{participant.scope.variant}: ",
                participant.result.values[info.metric],
            )
            shown.append(f"{name}{value:,.{0 if value >= 1000 else 3}f} {info.metrics[info.metric].unit}")
        if shown:
            self._progress.result(label, "; ".join(shown))
        return trial

    def _survives(self, participant: Participant, error: MeasurementError, rest: Sequence[Test]) -> bool:
        """Record a test's failure, and say whether its server can go on to the `rest`."""
        scope, database = participant.scope, participant.database
        if not (trouble := database.trouble() if database else None):
            self.recorder.failure(scope, error)
            return True
        log = f"{error.log.strip()}\n{trouble.log}"
        self.recorder.failure(scope, MeasurementError(str(trouble), log, trouble.kind))
        # Later tests depend on what earlier ones wrote, so a restart could not stand in for this server.
        self._progress.skip(sum(map(self._plan.test_seconds, rest)))
        self.recorder.not_run(scope, rest, "Not run: the server was lost earlier in the round.")
        return False


def _was_suspended(trial: Sequence[Participant]) -> bool:
    return any(isinstance(participant.error, Suspended) for participant in trial)
