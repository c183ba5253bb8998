"""Which process, if any, is writing a run's folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchreport.errors import InputError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a run's folder for writing. The kernel drops the lock when its holder dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"data/{folder.name} is being written by another benchreport. Let it finish, or stop it."
            ) from None
        yield
    finally:
        os.close(descriptor)


def is_locked(folder: Path) -> bool:
    try:
        with locked(folder):
            return False
    except InputError:
        return True
