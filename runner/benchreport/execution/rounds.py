"""Hands out a run's rounds, and adds more while a budget lasts and a verdict is open."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from statistics import median

from benchreport.execution.recorder import Recorder
from benchreport.experiment.plan import Plan


class Rounds:
    def __init__(self, plan: Plan, recorder: Recorder) -> None:
        self._keys, self._recorder = plan.experiment.keys, recorder
        self._variants = [variant.name for variant in plan.experiment.variants]
        # Where variants are only comparable if they ran together, a round is redone whole.
        self._whole = plan.schedule != "blocks" or plan.machines > 1
        self._last = len(recorder.info.order)
        self._waiting = [number for number in range(1, self._last + 1) if self._unfinished(number)]
        self._running: set[int] = set()
        self._took: list[float] = []
        self._expected = plan.round_seconds
        self._changed = threading.Condition()
        self.over = False

    def wanted(self) -> list[str]:
        """The variants with work to do of their own."""
        if self._keys.budget:
            return self._variants
        with self._changed:
            numbers = [*self._waiting, *self._running]
        return [name for name in self._variants if any(name in self._unfinished(n) for n in numbers)]

    def needed(self, ready: Collection[str]) -> list[str]:
        """Those that must run for the sake of the wanted ones that are ready."""
        return self._variants if self._whole and ready else list(ready)

    def variants_in(self, number: int, ready: Collection[str]) -> list[str]:
        return self.needed([name for name in self._unfinished(number) if name in ready])

    def take(self) -> int | None:
        """Waits while only another machine's round is left, since that may yet come back."""
        with self._changed:
            while not self.over:
                number = self._waiting.pop(0) if self._waiting else self._another()
                if number:
                    self._running.add(number)
                    return number
                if self._running:
                    self._changed.wait()
                else:
                    self.end()
            return None

    @contextmanager
    def running(self, number: int) -> Iterator[None]:
        """A round that ends in an error goes back, for another machine to take."""
        began = time.monotonic()
        try:
            yield
            self._took.append(time.monotonic() - began)
        except BaseException:
            self._waiting.insert(0, number)
            raise
        finally:
            with self._changed:
                self._running.discard(number)
                self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self.over = True
            self._changed.notify_all()

    def _unfinished(self, number: int) -> list[str]:
        finished = {block.variant for block in self._recorder.info.finished if block.round == number}
        return [name for name in self._variants if name not in finished]

    def _another(self) -> int | None:
        budget, info = self._keys.budget, self._recorder.info
        if not budget:
            return None
        if self._is_settled():
            info.stopped = "settled"
        elif self._last and self._recorder.seconds + median(self._took or [self._expected]) > budget:
            info.stopped = "budget"
        elif self._last > len(self._running) and not info.finished:
            # Every variant failed, and would go on failing for the rest of the night.
            info.stopped = None
        else:
            info.stopped, self._last = None, self._last + 1
            return self._last
        return None

    def _is_settled(self) -> bool:
        from benchreport.analysis import is_settled
        from benchreport.analysis.stopping import FIRST_LOOK

        if self._last - len(self._running) < max(self._keys.rounds, FIRST_LOOK):
            return False
        run = self._recorder.stored()
        return bool(run.measurements) and is_settled(run, run.info.precision)
