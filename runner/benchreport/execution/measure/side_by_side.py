"""Steps that are not measured, taken for several variants at once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

from benchreport.execution.interrupts import uninterrupted

Item = TypeVar("Item")


def side_by_side(step: Callable[[Item], object], items: Sequence[Item], stop: threading.Event) -> None:
    """An error in one, or Ctrl-C, sets `stop` until all have unwound."""
    threads = ThreadPoolExecutor(len(items) or 1)
    try:
        done, _ = wait([threads.submit(step, item) for item in items], return_when=FIRST_EXCEPTION)
        for future in done:
            future.result()
    except BaseException:
        stop.set()
        raise
    finally:
        with uninterrupted():
            threads.shutdown()
            stop.clear()
