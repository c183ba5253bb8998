"""Notices that the run was stopped, as by Ctrl-Z, or that its machine slept or was frozen."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchreport.errors import MeasurementError

# Only a stop sends a signal. The rest shows as a gap between beats, longer than any wait for a busy core.
_BEAT_SECONDS, _GAP_SECONDS = 0.5, 2.5


class Suspended(MeasurementError):
    def __init__(self) -> None:
        super().__init__("The run or its machine was suspended during every try of the test.")


class _Heartbeat:
    def __init__(self) -> None:
        self.count = 0
        self.last: float | None = None

    def beat(self) -> None:
        if (last := self.last) is not None:
            self.last = _now()
            self.count += self.last - last > _GAP_SECONDS

    def continued(self, *_: object) -> None:
        self.count += 1


_heart = _Heartbeat()


def suspensions() -> int:
    """A number that changes with each one, while they are being `watched`."""
    _heart.beat()
    return _heart.count


@contextmanager
def watched() -> Iterator[None]:
    ended = threading.Event()

    def keep_beating() -> None:
        while not ended.wait(_BEAT_SECONDS):
            _heart.beat()

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGCONT, signal.signal(signal.SIGCONT, _heart.continued))
        _heart.last = _now()
        threading.Thread(target=keep_beating, daemon=True).start()
        stack.callback(setattr, _heart, "last", None)
        stack.callback(ended.set)
        yield


def _now() -> float:
    """Unlike the monotonic clock, this one goes on while the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
