"""A sysbench fileio that works in turns. It takes no orders, so the kernel counts its reads and writes."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from benchreport.api import Command, MeasurementError, Paced, Process, Result
from benchreport_plugins.sysbench.validity import require_success

# Built-in commands alone, since starting a program would take much of a turn.
_ANSWER = """while read -r _; do
    all=; { while read -r name count; do all="$all $name$count"; done <"/proc/$1/io"; } 2>/dev/null
    echo "io$all"
done"""
# Several requests, even on a slow disk.
_SHORTEST = 0.05
# A reading may share sysbench's core. Where it is slow, as under emulation, a turn lasts this many of them.
_READINGS_PER_TURN = 25
_PAUSE = 0.001


class Counts(NamedTuple):
    """Requests that sysbench finished, and bytes that storage saw. At a moment, or during a turn."""

    seconds: float
    reads: int
    writes: int
    read_bytes: int
    write_bytes: int

    @property
    def ops(self) -> int:
        return self.reads + self.writes


def counting(pid: int) -> Command:
    """It answers each line with the process's counters."""
    return Command(["sh", "-c", _ANSWER, "sh", str(pid)], any_core=True)


class PacedFileio(Paced):
    """The schedule stops and continues it, and both readings of a turn are taken while it runs."""

    def __init__(
        self,
        process: Process,
        counter: Process,
        block: int,
        seconds: float,
        patience: float,
        conclude: Callable[[Sequence[Counts], int | None], Result],
    ) -> None:
        self.pid, self.seconds, self._block = process.pid, seconds, block
        self._process, self._counter, self._patience, self._conclude = process, counter, patience, conclude
        self._turns: list[tuple[Counts, Counts]] = []
        self._began: Counts | None = None
        self._length, self._quickest = 0.0, math.inf

    def go(self, seconds: float) -> None:
        asked = time.monotonic()
        self._began = self._read()
        self._quickest = min(self._quickest, time.monotonic() - asked)
        self._length = min(max(seconds, _SHORTEST, _READINGS_PER_TURN * self._quickest), self.seconds / 4)

    def wait(self) -> float:
        if not (began := self._began):
            return 0
        time.sleep(max(began.seconds + self._length - time.monotonic(), 0))
        # The request under way is waited for, or a stall would be cut off at the turn's end.
        due = ended = self._read()
        while due and ended and ended.ops == due.ops:
            if ended.seconds - due.seconds > self._patience:
                raise MeasurementError(f"sysbench finished no read or write in {self._patience:g} s.")
            time.sleep(_PAUSE)
            ended = self._read()
        if not ended:
            return 0
        self._turns.append((began, ended))
        return ended.seconds - began.seconds

    def finish(self) -> Result:
        if not self._turns:
            raise MeasurementError("The files were full within one turn. Raise workload.size.")
        turns = [
            Counts._make(after - before for before, after in zip(*turn, strict=True)) for turn in self._turns
        ]
        # Its CPU time also covers the moments around each turn, and those before an early end are uncounted.
        ops = None if self.outcome else self._turns[-1][1].ops - self._turns[0][0].ops
        return self._conclude(turns, ops)

    def _read(self) -> Counts | None:
        """None once sysbench has ended, as seqwr does when its files are full."""
        self._counter.send("\n")
        answer = self._counter.read(self._patience)
        now, counts = time.monotonic(), dict(each.split(":") for each in answer.split()[1:])
        self.outcome = self._process.wait(0 if counts else self._patience)
        if self.outcome:
            require_success(self.outcome)
            return None
        if not counts:
            raise MeasurementError('The kernel counts no IO, which turns need. Set schedule = "blocks".')
        # By bytes and not by calls, since each line of the report that it ends with is a write too.
        requests = (int(counts[name]) // self._block for name in ("rchar", "wchar"))
        return Counts(now, *requests, *(int(counts[name]) for name in ("read_bytes", "write_bytes")))
