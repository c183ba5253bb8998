"""Shells that change how another shell starts processes."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from benchreport.api import Command, Outcome, Process, Shell
from benchreport.execution.interrupts import is_uninterrupted

Answer = TypeVar("Answer")

_SLICE_SECONDS = 0.5


class _WrappedShell(Shell):
    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def put(self, source: Path, target: str) -> None:
        self._shell.put(source, target)

    def get(self, source: str, target: Path) -> None:
        self._shell.get(source, target)

    def share(self, folder: Path, target: str) -> str:
        return self._shell.share(folder, target)


class OwnedShell(_WrappedShell):
    """Gives every process the run's owner, for the janitor, and keeps it on the run's cores."""

    def __init__(
        self, shell: Shell, owner: str, pinned_to: Sequence[int], tell_janitor: Callable[[int], None]
    ) -> None:
        super().__init__(shell)
        self._owner, self._cores, self._tell_janitor = owner, pinned_to, tell_janitor

    def spawn(self, command: Command) -> Process:
        env = {**command.env, "BENCHREPORT_OWNER": self._owner}
        pinning = ["taskset", "-c", ",".join(map(str, self._cores))]
        launcher = [*(pinning if self._cores and not command.any_core else []), *command.launcher]
        process = self._shell.spawn(replace(command, env=env, launcher=launcher))
        # Such a command is the user's own, and may start with `env -i`.
        if command.inherit_env:
            self._tell_janitor(process.pid)
        return process


class StoppableShell(_WrappedShell):
    """Ctrl-C for a thread, which no signal reaches: it learns of `stop` as it waits on a command.

    It raises KeyboardInterrupt a single time, so that the cleaning can still use it.
    """

    def __init__(self, shell: Shell, stop: threading.Event) -> None:
        super().__init__(shell)
        self._stop, self._raised = stop, False

    def spawn(self, command: Command) -> Process:
        return _Process(self._shell.spawn(command), self)

    def in_slices(self, ask: Callable[[float], Answer], timeout: float) -> Answer:
        deadline = time.monotonic() + timeout
        while True:
            if self._stop.is_set() and not self._raised and not is_uninterrupted():
                self._raised = True
                raise KeyboardInterrupt
            answer = ask(min(deadline - time.monotonic(), _SLICE_SECONDS))
            if answer or time.monotonic() >= deadline:
                return answer


class _Process(Process):
    def __init__(self, process: Process, shell: StoppableShell) -> None:
        self.pid, self._process, self._shell = process.pid, process, shell

    def send(self, text: str) -> None:
        self._process.send(text)

    def close_input(self) -> None:
        self._process.close_input()

    def read(self, timeout: float) -> str:
        return self._shell.in_slices(self._process.read, timeout)

    def wait(self, timeout: float) -> Outcome | None:
        return self._shell.in_slices(self._process.wait, timeout)

    def signal(self, number: int) -> None:
        self._process.signal(number)

    def kill(self, *, timed_out: bool = False) -> Outcome:
        return self._process.kill(timed_out=timed_out)
