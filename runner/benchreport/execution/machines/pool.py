"""Shares a run's rounds among its machines. One that is lost costs only its unfinished round."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Protocol, TypeVar

from benchreport.api import Caution
from benchreport.errors import BenchreportError
from benchreport.execution.interrupts import uninterrupted
from benchreport.execution.machines.lanes import lanes_of
from benchreport.execution.machines.machine import Machine
from benchreport.execution.machines.shells import StoppableShell
from benchreport.execution.progress import Progress
from benchreport.execution.record.recorder import Recorder
from benchreport.execution.record.store import Scope, StoreError
from benchreport.experiment.schema import Experiment

# Machines that differ in one of these are reported.
_HARDWARE = ("cpu", "cores", "smt", "memory", "filesystem", "kernel", "governor")
# By purpose and round, what this process has handed out, with the seconds that each took. None while it runs.
Taken = Mapping[tuple[str, int], float | None]


class _OfRound(Protocol):
    @property
    def key(self) -> tuple[str, int]: ...


_Batch = TypeVar("_Batch", bound=_OfRound)


class Pool:
    """Each machine has a thread. A lone one has the caller's, where Ctrl-C also ends a boot or a download."""

    def __init__(self, experiment: Experiment, progress: Progress) -> None:
        self._machines, self._progress = _machines_of(experiment), progress
        self.size = len(self._machines)
        several = self._machines if self.size > 1 else []
        self._threads = {m: threading.Thread(target=self._serve, args=[m], daemon=True) for m in several}
        self._stop, self._assigned = threading.Event(), threading.Event()
        self._work: Callable[[Machine], None]
        # A machine that has connected, or that has ended, with its error if it had one.
        self._connections: queue.SimpleQueue[Machine | None] = queue.SimpleQueue()
        self._endings: queue.SimpleQueue[tuple[Machine, BaseException | None]] = queue.SimpleQueue()
        self._connected: list[Machine] = []
        self._taken: dict[tuple[str, int], float | None] = {}
        self._changed = threading.Condition()
        self._over = False

    @contextmanager
    def connected(self) -> Iterator[Machine]:
        """Gives the first machine to answer. The rest may still be in a queue."""
        if not self._threads:
            with self._machines[0].connected():
                yield self._machines[0]
            return
        try:
            for thread in self._threads.values():
                thread.start()
            answers = (self._connections.get() for _ in self._threads)
            if not (first := next(filter(None, answers), None)):
                raise self._endings.get()[1] or BenchreportError("No machine could be reached.")
            yield first
        finally:
            self._dismiss()

    def work(self, work: Callable[[Machine], None], recorder: Recorder) -> None:
        """Have every machine do `work`, which takes rounds until none is left."""
        if not self._threads:
            work(self._machines[0])
            return
        self._work = work
        self._assigned.set()
        try:
            for left in reversed(range(len(self._threads))):
                machine, error = self._endings.get()
                if self._over or not error:
                    break
                if not left or isinstance(error, StoreError) or not isinstance(error, BenchreportError):
                    raise error
                text = f"{machine.name} was lost, and its work went to the other machines."
                # Its last words may hold addresses, so only the terminal gets them.
                self._progress.say(f"{machine.name}: {error}")
                recorder.caution(Scope(), Caution("lost-machine", text, told="setup"))
        finally:
            self._dismiss()
        _report_unlike_hardware(recorder)

    def take(self, choose: Callable[[Taken], _Batch | None]) -> _Batch | None:
        """Waits while only another machine's round is left, since that may yet come back."""
        with self._changed:
            while not self._over:
                if batch := choose(self._taken):
                    self._taken[batch.key] = None
                    return batch
                if None in self._taken.values():
                    self._changed.wait()
                else:
                    self._end()
            return None

    @contextmanager
    def running(self, batch: _OfRound) -> Iterator[None]:
        """A round that ends in an error goes back, for another machine to take."""
        began, took = time.monotonic(), {}
        try:
            yield
            took[batch.key] = time.monotonic() - began
        finally:
            with self._changed:
                del self._taken[batch.key]
                self._taken |= took
                self._changed.notify_all()

    def _end(self) -> None:
        with self._changed:
            self._over = True
            self._changed.notify_all()

    def _serve(self, machine: Machine) -> None:
        try:
            with machine.connected(partial(StoppableShell, stop=self._stop)):
                self._connected.append(machine)
                self._connections.put(machine)
                self._assigned.wait()
                if not self._stop.is_set():
                    self._work(machine)
        except BaseException as error:
            self._endings.put((machine, error))
        else:
            self._endings.put((machine, None))
        self._connections.put(None)

    def _dismiss(self) -> None:
        """A machine that has yet to answer holds nothing that outlives this process."""
        with uninterrupted():
            self._end()
            self._stop.set()
            self._assigned.set()
            for machine in self._connected:
                self._threads[machine].join()


def _machines_of(experiment: Experiment) -> list[Machine]:
    if lanes := lanes_of(experiment):
        (name,) = experiment.hosts
        return [Machine(experiment, experiment.hosts, f"{name}-{n}", lane) for n, lane in enumerate(lanes, 1)]
    machines = {name: host.machines() for name, host in experiment.hosts.items()}
    for name, hosts in machines.items():
        if len(hosts) > 1:
            return [Machine(experiment, {name: host}, f"{name}-{n}") for n, host in enumerate(hosts, 1)]
    return [Machine(experiment, {name: hosts[0] for name, hosts in machines.items()})]


def _report_unlike_hardware(recorder: Recorder) -> None:
    info = recorder.store.info
    used = [info.hosts[machine] for machine in sorted(set(info.machines.values()))]
    levels = {fact: dict.fromkeys(facts.get(fact, "unknown") for facts in used) for fact in _HARDWARE}
    if unlike := [f"{fact} ({', '.join(values)})" for fact, values in levels.items() if len(values) > 1]:
        text = f"The machines differ in {' and '.join(unlike)}. Each ratio is taken on one machine."
        recorder.caution(Scope(), Caution("unlike-hardware", text, told="early"))
