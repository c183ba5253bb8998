"""Ctrl-C, SIGTERM and a closed terminal all unwind a run the same way."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

_uninterrupted = ContextVar("uninterrupted", default=False)


@contextmanager
def interruptible() -> Iterator[None]:
    """The first signal raises KeyboardInterrupt. Later ones are dropped, so that the cleaning finishes."""
    interrupted = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal interrupted
        if not interrupted:
            interrupted = True
            raise KeyboardInterrupt

    with _handling(interrupt):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds signals back until the block has ended."""
    held: list[int] = []
    token = _uninterrupted.set(True)
    try:
        with _handling(lambda number, frame: held.append(number)):
            yield
    finally:
        _uninterrupted.reset(token)
        if held:
            signal.raise_signal(held[0])


def is_uninterrupted() -> bool:
    return _uninterrupted.get()


@contextmanager
def _handling(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup a hang-up must stay ignored.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)
