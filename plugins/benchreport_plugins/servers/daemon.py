"""A server process that benchreport started."""

import re
import signal
import time
from collections.abc import Callable
from dataclasses import replace

from benchreport.api import Command, MeasurementError, Outcome, Shell
from benchreport_plugins.memory_kills import MemoryKills

# A huge buffer pool takes minutes to set up, and as long to write back.
START_SECONDS = 900
STOP_SECONDS = 3600
# A launcher for a program whose errors must be read while it runs.
ONE_OUTPUT = ("sh", "-c", 'exec "$@" 2>&1', "sh")
_KEPT = 100_000
_COMPLAINT = re.compile(r"(?:\[ERROR\]|FATAL:|PANIC:|error:)\s*(?:\[MY-\d+\] \[\w+\] )?(.+)")


def complaint(log: str) -> str:
    """The first error in a server's log, which is usually the cause of the rest."""
    found = _COMPLAINT.search(log)
    return found[1].strip()[:300] if found else log.strip().rpartition("\n")[2][:300]


class Daemon:
    def __init__(self, shell: Shell, command: Command) -> None:
        self._memory_kills = MemoryKills(shell)
        self._process = shell.spawn(command)
        self._process.close_input()
        self.pid = self._process.pid
        # The end of what `log_until` has taken, which may yet explain a failure.
        self._taken = ""

    def log_until(self, mark: str, patience: float) -> str:
        """What it has printed on standard output since the last time, which may be slow to arrive."""
        log, deadline = self._process.read(0), time.monotonic() + patience
        while mark not in log and time.monotonic() < deadline:
            log += self._process.read(0.05)
        self._taken = (self._taken + log)[-_KEPT:]
        return log

    def wait_until(self, answers: Callable[[], Outcome]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not (attempt := answers()).ok:
            if ended := self._process.wait(0.02):
                raise self._memory_death(ended) or MeasurementError(
                    f"The server {ended.ending} while starting: {complaint(ended.output)}", ended.output
                )
            # Waiting helps only while there is nobody to talk to.
            if time.monotonic() > deadline or re.search(r"ERROR (1045|2059)|loading shared", attempt.stderr):
                raise MeasurementError(
                    f"The server started but can't be reached: {attempt.stderr.strip()[:300]}",
                    self._process.kill().output,
                )

    def death(self, patience: float = 0) -> MeasurementError | None:
        if ended := self._process.wait(patience):
            ended = self._whole(ended)
            return self._memory_death(ended) or MeasurementError(f"The server {ended.ending}.", ended.output)
        return None

    def stop(self, number: int, patience: float) -> Outcome:
        self._process.signal(number)
        self._process.signal(signal.SIGCONT)
        return self._whole(self._process.wait(patience) or self._process.kill(timed_out=True))

    def _whole(self, ended: Outcome) -> Outcome:
        return replace(ended, stdout=self._taken + ended.stdout)

    def _memory_death(self, ended: Outcome) -> MeasurementError | None:
        killed = ended.status == -signal.SIGKILL or "terminated by signal 9" in ended.output
        if killed and self._memory_kills.happened():
            return MeasurementError(
                "The kernel killed the server for lack of memory.", ended.output, "memory"
            )
        return None
