"""Several machines, each with a thread of its own. One that is lost costs only its unfinished round."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from benchreport.api import Caution
from benchreport.errors import BenchreportError
from benchreport.execution.interrupts import uninterrupted
from benchreport.execution.recorder import Scope, StoreError
from benchreport.execution.rounds import Rounds
from benchreport.execution.station import Shared, Station
from benchreport.execution.stoppable import StoppableShell
from benchreport.execution.work import Work

# Machines that differ in one of these are reported.
_HARDWARE = ("cpu", "cores", "smt", "memory", "filesystem", "kernel", "governor")


class Fleet:
    def __init__(self, stations: Sequence[Station]) -> None:
        self._stop, self._assigned = threading.Event(), threading.Event()
        self._work: Callable[[Station], Work] | None = None
        # A station that has connected, or that has ended, with its error if it had one.
        self._connections: queue.SimpleQueue[Station | None] = queue.SimpleQueue()
        self._endings: queue.SimpleQueue[tuple[Station, BaseException | None]] = queue.SimpleQueue()
        self._connected: list[Station] = []
        self._threads = {s: threading.Thread(target=self._serve, args=[s], daemon=True) for s in stations}

    @contextmanager
    def connected(self) -> Iterator[Station]:
        """Gives the first machine to answer. The rest may still be in a queue."""
        try:
            for thread in self._threads.values():
                thread.start()
            answers = (self._connections.get() for _ in self._threads)
            if not (first := next(filter(None, answers), None)):
                raise self._endings.get()[1] or BenchreportError("No machine could be reached.")
            yield first
        finally:
            self._dismiss()

    def work(self, run: Shared, rounds: Rounds) -> None:
        self._work = partial(Work, run=run, rounds=rounds)
        self._assigned.set()
        try:
            for left in reversed(range(len(self._threads))):
                station, error = self._endings.get()
                if rounds.over or not error:
                    break
                if not left or isinstance(error, StoreError) or not isinstance(error, BenchreportError):
                    raise error
                text = f"{station.machine} was lost, and its work went to the other machines."
                # Its last words may hold addresses, so only the terminal gets them.
                run.progress.say(f"{station.machine}: {error}")
                run.recorder.caution(Scope(""), Caution("lost-machine", text, told="setup"))
        finally:
            rounds.end()
            self._dismiss()
        _report_unlike_hardware(run)

    def _serve(self, station: Station) -> None:
        try:
            with station.connected(partial(StoppableShell, stop=self._stop)):
                self._connected.append(station)
                self._connections.put(station)
                self._assigned.wait()
                if self._work and not self._stop.is_set():
                    self._work(station).do()
        except BaseException as error:
            self._endings.put((station, error))
        else:
            self._endings.put((station, None))
        self._connections.put(None)

    def _dismiss(self) -> None:
        """A machine that has yet to answer holds nothing that outlives this process."""
        with uninterrupted():
            self._stop.set()
            self._assigned.set()
            for station in self._connected:
                self._threads[station].join()


def _report_unlike_hardware(run: Shared) -> None:
    info = run.recorder.info
    used = [info.hosts[machine] for machine in sorted(set(info.machines.values()))]
    levels = {fact: dict.fromkeys(facts.get(fact, "unknown") for facts in used) for fact in _HARDWARE}
    if unlike := [f"{fact} ({', '.join(values)})" for fact, values in levels.items() if len(values) > 1]:
        text = f"The machines differ in {' and '.join(unlike)}. Each ratio is taken on one machine."
        run.recorder.caution(Scope(""), Caution("unlike-hardware", text, told="early"))
