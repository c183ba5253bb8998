"""A process on this machine, with threads that drain its output and time its end."""

import os
import queue
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from benchreport.api import Command, Outcome, Process
from benchreport_plugins.hosts.output import Output

# How long output may trail the process, which it does while a descendant writes to the pipe.
_DRAIN_SECONDS = 1.0
# A process in uninterruptible IO outlives SIGKILL.
_KILL_SECONDS = 30.0
# The kernel's RSS counters lag by a little for each core.
_RSS_SLACK = 1.1


class Child(Process):
    def __init__(self, command: Command, popen: subprocess.Popen[bytes], started: float) -> None:
        stdin, stdout, stderr = (cast(IO[bytes], pipe) for pipe in (popen.stdin, popen.stdout, popen.stderr))
        self.pid = popen.pid
        self._command = command
        self._popen = popen
        self._started = started
        self._seconds = 0.0
        self._cpu: tuple[float, float] | None = None
        self._peak_rss_mib: float | None = None
        self._reaped = self._killed = False
        self._ended = threading.Event()
        self._input: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._stdout, self._stderr = Output(), Output()
        self._stdout.drain(stdout)
        self._stderr.drain(stderr)
        threading.Thread(target=self._feed, args=[stdin], daemon=True).start()
        threading.Thread(target=self._reap, daemon=True).start()

    def send(self, text: str) -> None:
        self._input.put(text)

    def close_input(self) -> None:
        self._input.put(None)

    def read(self, timeout: float) -> str:
        return self._stdout.take(timeout)

    def wait(self, timeout: float) -> Outcome | None:
        return self._outcome(timed_out=False) if self._ended.wait(max(timeout, 0)) else None

    def signal(self, number: int) -> None:
        if not self._reaped:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self, *, timed_out: bool = False) -> Outcome:
        if not self._reaped:
            self._killed = True
            # Stopped, it can't start more while they are listed. PostgreSQL's leave the group.
            self.signal(signal.SIGSTOP)
            for pid in _descendants(self.pid):
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)
            self.signal(signal.SIGKILL)
        self._ended.wait(_KILL_SECONDS)
        return self._outcome(timed_out)

    def _outcome(self, timed_out: bool) -> Outcome:
        status = -signal.SIGKILL if self._popen.returncode is None else self._popen.returncode
        return Outcome(
            self._command,
            status,
            self._stdout.peek(),
            self._stderr.peek(),
            self._seconds,
            timed_out,
            self._cpu,
            self._peak_rss_mib,
        )

    def _feed(self, pipe: IO[bytes]) -> None:
        with suppress(BrokenPipeError), pipe:
            while (text := self._input.get()) is not None:
                pending = memoryview(text.encode(errors="surrogateescape"))
                while pending:
                    pending = pending[pipe.write(pending) :]

    def _reap(self) -> None:
        os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        self._seconds = time.monotonic() - self._started
        # Until it is reaped its id can't be reused, so this hits only what it left behind.
        if not self._command.lingers or self._killed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self._reaped = True
        _, status, usage = os.wait4(self.pid, 0)
        self._popen.returncode = os.waitstatus_to_exitcode(status)
        self._cpu = (usage.ru_utime, usage.ru_stime)
        # A child starts out with its parent's peak, so only a higher one is its own.
        if usage.ru_maxrss > _own_peak_kib() * _RSS_SLACK:
            self._peak_rss_mib = usage.ru_maxrss / 1024
        self.close_input()
        for output in (self._stdout, self._stderr):
            output.catch_up(_DRAIN_SECONDS)
        self._ended.set()


def _own_peak_kib() -> int:
    """Not getrusage's, which in turn starts out as the peak of whatever started benchreport."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    # Not a glob, which raises if any process on the machine ends while it looks.
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            parent = int(Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(name))
    found = list(children.get(root, []))
    for pid in found:
        found += children.get(pid, [])
    return found
