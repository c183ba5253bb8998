"""One station's share of a run: set the variants up, then take rounds until none is left."""

from collections.abc import Iterable

from benchreport.api import HostLost, MeasurementError
from benchreport.execution.lifecycle import Lifecycle
from benchreport.execution.recorder import Scope
from benchreport.execution.rounds import Rounds
from benchreport.execution.schedules import SCHEDULES
from benchreport.execution.schedules.schedule import as_failure
from benchreport.execution.station import Shared, Station


class Work:
    def __init__(self, station: Station, run: Shared, rounds: Rounds) -> None:
        self._station, self._run, self._rounds = station, run, rounds
        self._ready: dict[str, Lifecycle] = {}
        self._failed: dict[str, MeasurementError] = {}

    def do(self) -> None:
        run, rounds = self._run, self._rounds
        self._station.clean_up_after(run.dead)
        with self._station.leased(run) as all_lifecycles:
            lifecycles = {lifecycle.variant.name: lifecycle for lifecycle in all_lifecycles}
            self._set_up(lifecycles[name] for name in rounds.wanted() if name not in self._station.awaiting)
            self._set_up(lifecycles[name] for name in rounds.needed(self._ready))
            if self._station.machine and self._failed and not self._ready:
                raise HostLost(f"No variant could be set up. {next(iter(self._failed.values()))}")
            while self._ready and (number := rounds.take()):
                with rounds.running(number):
                    self._round(number)

    def _set_up(self, lifecycles: Iterable[Lifecycle]) -> None:
        """Everything that can fail before measuring."""
        plan, recorder, progress = self._run.plan, self._run.recorder, self._run.progress
        for lifecycle in list(lifecycles):
            scope, machine = Scope(lifecycle.variant.name), self._station.machine
            if scope.variant in self._ready or scope.variant in self._failed:
                continue
            where = f" on {machine}" if machine else ""
            progress.step(f"{scope}: setting up{where}", plan.load_seconds(lifecycle.variant))
            recorder.begin_set_up(scope.variant)
            try:
                lifecycle.set_up([attempt.owner for attempt in self._run.dead])
                self._ready[scope.variant] = lifecycle
            except Exception as error:
                self._failed[scope.variant] = failure = as_failure(error)
                progress.skip(len(plan.order) * plan.block_seconds(lifecycle.variant))
                if not machine:
                    recorder.failure(scope, failure)

    def _round(self, number: int) -> None:
        plan, recorder, machine = self._run.plan, self._run.recorder, self._station.machine
        order = [variant.name for variant in plan.order_in(number)]
        taking_part = self._rounds.variants_in(number, self._ready)
        if not taking_part:
            return
        recorder.begin_round(number, order, taking_part, machine)
        if machine:
            self._run.progress.say(f"Round {number} runs on {machine}.")
            # Other machines may have managed, so the failure belongs to this one's rounds alone.
            for name, failure in self._failed.items():
                recorder.failure(Scope(name, number), failure)
        lifecycles = [self._ready[name] for name in order if name in taking_part and name in self._ready]
        SCHEDULES[plan.schedule](plan, recorder, self._run.progress).run_round(lifecycles, number)
