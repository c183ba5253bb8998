"""The instrument of a long test: what the server did in each second, and what the host did to it."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from itertools import pairwise

from benchreport.api import Gauge, Result, Vitals
from benchreport.execution.measure.participant import Instrument, Participant
from benchreport.execution.measure.snapshot import Snapshot
from benchreport.results.model import HOST_EVENT, OTHER_WORK, PAUSE, SERVER_EVENT, STEAL

# Past this many readings of a gauge, only every second or third one is stored.
_MOST_READINGS = 3600
# Of the time of the run's cores, in one second.
_DISTURBING = 0.25
# A reading that comes this late shows that we did not run either.
_FROZEN_SECONDS = 0.5


class Events:
    """Each is known only to the moments of the readings around it."""

    def __init__(self) -> None:
        self._ended: list[tuple[float, str, float]] = []
        self._starts: dict[str, float] = {}

    def note(self, since: float, now: float, ended: Collection[str], under_way: Collection[str]) -> None:
        for kind in sorted({*ended, *(self._starts.keys() - set(under_way))}):
            start = self._starts.pop(kind, since)
            self._ended.append((start, kind, now - start))
        for kind in under_way:
            self._starts.setdefault(kind, since)

    def rows(self, end: float) -> list[tuple[float, str, float]]:
        unfinished = [(start, kind, end - start) for kind, start in self._starts.items()]
        return sorted((round(at, 1), kind, round(span, 1)) for at, kind, span in [*self._ended, *unfinished])


class Monitor(Instrument):
    needs_process = False

    def __init__(self, subject: Participant) -> None:
        super().__init__(subject)
        assert subject.database
        self._look: Callable[[], Vitals | None] = subject.stack.enter_context(subject.database.watch_vitals())
        # Moments and values by turns.
        self._readings: dict[Gauge, array[float]] = defaultdict(lambda: array("d"))
        self._server = Events()
        self._host: list[tuple[float, str, float]] = []
        self._vitals: Vitals | None = None
        self._pulse: tuple[float, Snapshot] | None = None
        self._last = 0.0

    def start(self) -> None:
        self.sample()

    def sample(self) -> None:
        subject = self.subject
        if subject.database and subject.database.pid and not subject.paced:
            self._feel_pulse(subject.worked)
        self._read()
        self._last, self.due = subject.worked, math.floor(subject.worked) + 1

    def stop(self) -> None:
        if self.subject.worked - self._last > 0.5:
            self._read()

    def report(self, result: Result, trial: Sequence[Participant]) -> Result:
        if not self._last:  # as in a duet, which is one turn
            return Result({})
        self.subject.live.recorder.declare(self._readings)
        rows = [row for gauge, readings in self._readings.items() for row in _stored(gauge, readings)]
        end = self.subject.worked
        return Result({}, timeline=[*rows, *self._server.rows(end), *self._host])

    def _read(self) -> None:
        with self.subject.resumed() if self.subject.paced and not self.subject.outcome else nullcontext():
            vitals = self._look()
        if not vitals:
            return
        before, self._vitals, now = self._vitals, vitals, self.subject.worked
        for gauge, value in vitals.gauges.items():
            self._readings[gauge].extend((now, value))
        ended = [kind for kind, mark in vitals.ended.items() if before and before.ended.get(kind) != mark]
        named = ([SERVER_EVENT + kind for kind in kinds] for kinds in (ended, vitals.under_way))
        self._server.note(self._last, now, *named)

    def _feel_pulse(self, now: float) -> None:
        subject, (since, before) = self.subject, self._pulse or (0.0, None)
        is_frozen = now - self.due > _FROZEN_SECONDS
        if before and not is_frozen and now - since < subject.tree.seconds_between_samples - 0.1:
            return
        pulse = subject.tree.pulse(subject.pid, None if subject.live.apart else subject.client_pid)
        seen = [PAUSE] if is_frozen or pulse.has_stopped else []
        seen += _disturbances(before, pulse, subject.live.cores) if before else []
        self._host += [(round(since, 1), HOST_EVENT + kind, round(now - since, 1)) for kind in seen]
        self._pulse = now, pulse


def _disturbances(before: Snapshot, after: Snapshot, cores: Sequence[int]) -> list[str]:
    first, last, used, using = before.host(cores), after.host(cores), before.cpu(), after.cpu()
    if not (first and last and used and using) or after.changed or last.uptime <= first.uptime:
        return []
    capacity, stolen, busy = last.seconds_since(first)
    foreign = busy - (sum(using) - sum(used))
    return [kind for kind, took in ((STEAL, stolen), (OTHER_WORK, foreign)) if took >= _DISTURBING * capacity]


def _stored(gauge: Gauge, readings: "array[float]") -> list[tuple[float, str, float]]:
    stride = 2 * math.ceil(len(readings) / 2 / _MOST_READINGS)
    points = list(zip(readings[::stride], readings[1::stride], strict=True))
    if gauge.kind == "flow":
        points = [
            (at, max(b - a, 0) / (at - since)) for (since, a), (at, b) in pairwise(points) if at > since
        ]
    return [(round(at, 1), gauge.name, float(f"{value:.6g}")) for at, value in points]
