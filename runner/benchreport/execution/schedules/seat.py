"""One variant's part in a test that several are up for: its paced client and its server, or its program."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from operator import sub

from benchreport.api import HostLost, MeasurementError, Paced, Result, Test
from benchreport.execution.efficiency import cpu_between, host_shares, memory_peaks, per_operation
from benchreport.execution.sampler import Sampler, Trace
from benchreport.execution.session import Session
from benchreport.execution.snapshot import Scheduled, Snapshot


@dataclass(frozen=True)
class Reading:
    server: Snapshot | None
    server_threads: Snapshot
    client_threads: Snapshot


class Seat:
    """After an error it is out: the error is kept, and everything else does nothing."""

    def __init__(self, name: str, session: Session) -> None:
        self.name, self.session = name, session
        self.error: Exception | None = None
        self.worked = 0.0
        self.start: Reading | None = None
        self.end: Reading | None = None
        self.paced: Paced
        self.result: Result
        self.trace: Trace
        self._sampler: Sampler
        # What is measured and paused: the server, or else the program.
        self._root: int
        self._pauses = 0
        self._paused = False

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except HostLost:
            raise
        except Exception as error:
            self.error = self.error or error

    def take(self, stack: ExitStack, test: Test) -> None:
        """Warm up and connect, then pause the server, so that it does nothing until it is measured."""
        workspace, database = self.session.bench.workspace, self.session.database
        assert not database or database.pid, "the planner shares only servers that we start"
        self._sampler = Sampler(workspace.shell, database.account if database else None)
        stack.callback(self._sampler.close)
        stack.callback(self.resume)
        self.paced = stack.enter_context(self.session.pace(test))
        self._root = (database.pid if database else None) or self.paced.pid
        proving = workspace.setup.env if self.session.proves_programs else None
        self.trace = Trace(
            self._sampler, self._root, lambda: self.worked, served=bool(database), proving=proving
        )
        self.pause()

    def pause(self) -> None:
        if self.paced.outcome:
            return
        self._paused, self._pauses = True, self._pauses + 1
        self._sampler.ask("pause", self._root)
        if self._sampler.stuck:
            raise MeasurementError("The process could not be paused for the other variants' turns.")

    def resume(self) -> None:
        if self._paused:
            self._sampler.ask("resume", self._root)
            self._paused = False

    def read_start(self) -> None:
        self.start = self._read("start")

    def read_end(self) -> None:
        self.end = self._read("counters")

    def finish(self) -> None:
        self.resume()
        self.result = self.paced.finish()
        if self.session.proves_programs:
            self.session.prove(self.trace.process)

    def _read(self, request: str) -> Reading:
        sampler = self._sampler
        counters = sampler.counters(request, self._root)
        return Reading(counters, sampler.ask("threads", self._root), sampler.ask("threads", self.paced.pid))

    def sample_if_due(self) -> None:
        if self.worked >= self.trace.due and not self.paced.outcome:
            self.trace.sample()

    def scheduled(self) -> Scheduled | None:
        """The server's and its clients' threads together, during the test."""
        if not (self.start and self.end and self.end.server_threads.threads):
            return None
        before = self.start.server_threads.threads | self.start.client_threads.threads
        after = self.end.server_threads.threads | self.end.client_threads.threads
        changes = [map(sub, now, before.get(thread, Scheduled())) for thread, now in after.items()]
        return Scheduled(*map(sum, zip(*changes, strict=True)))

    def cpu_seconds(self) -> float | None:
        if outcome := self.paced.outcome:
            return sum(outcome.cpu) if outcome.cpu else None
        return used.running if (used := self.scheduled()) else None

    def costs(self) -> dict[str, float]:
        assert self.start
        assert self.end
        start, end, ops = self.start.server, self.end.server, self.result.ops
        values = memory_peaks(self.trace.memory, end, self.paced.outcome)
        if ops and start and end:
            values |= per_operation(start, end, cpu_between(start, end), ops)
        if ops and (used := self.scheduled()):
            # The host's own count would mix the variants. A pause wakes each idle thread twice.
            by_pausing = 2 * (self._pauses - 1) * len(self.end.server_threads.threads)
            values["cs_per_op"] = max(used.slices - by_pausing, 0) / ops
        return values


def sound(seats: Sequence[Seat]) -> list[Seat]:
    return [seat for seat in seats if not seat.error]


def each(seats: Sequence[Seat], step: Callable[[Seat], object]) -> None:
    for seat in sound(seats):
        with seat.guarded():
            step(seat)


def window(seats: Sequence[Seat]) -> tuple[Snapshot, Snapshot]:
    """The host after the last seat's first reading, and before the first seat's last."""
    first, last = seats[-1].start, seats[0].end
    assert first
    assert last
    return first.client_threads, last.server_threads


def shared_costs(seats: Sequence[Seat]) -> dict[str, float]:
    """What disturbed the host, which is the same for all."""
    before, after = (snapshot.host() for snapshot in window(sound(seats)))
    if not (before and after) or after.uptime <= before.uptime:
        return {}
    used = [None if seat.error else seat.cpu_seconds() for seat in seats]
    return host_shares(before, after, None if None in used else sum(filter(None, used)))
