"""Runs a measured command while sampling the measured process through the host's shell."""

import math
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib.resources import files

from benchreport.api import Command, LiveProcess, Outcome, Shell
from benchreport.execution.live_process import read_process
from benchreport.execution.snapshot import Memory, Snapshot

_ANSWER_SECONDS = 10.0
# Keeps the sampler's share of a core constant when a server has hundreds of processes.
_PROCESSES_PER_SECOND = 40
# The first samples, in seconds; then one a second. A command may be brief, or start out as a wrapper.
_SERVER_MOMENTS = (0.5,)
_COMMAND_MOMENTS = (0.02, 0.1, 0.3, 0.7, 1.5)
# Where a sample takes longer than this, as under emulation, samples get a fiftieth of the time.
_SLOW_SECONDS, _SPACING = 0.02, 50
# But one slow answer may be chance.
_LATEST_SECOND_SAMPLE = 5


@dataclass
class Watched:
    outcome: Outcome
    start: Snapshot | None
    end: Snapshot | None
    memory: list[tuple[float, Memory]]
    # The command's busiest process. None if nothing is to be proved, or if it was over too soon.
    process: LiveProcess | None


class Sampler:
    def __init__(self, shell: Shell, account: str | None) -> None:
        script = files(__package__).joinpath("sampler.sh").read_text()
        # As the server's own account, since even root may be barred from another's counters.
        self._process = shell.spawn(Command(["sh", "-c", script], cwd="/", user=account, any_core=True))
        self._shell, self._account = shell, account
        self._processes = 0
        self._quickest = math.inf
        self.stuck = False

    def close(self) -> None:
        self._process.kill()

    def ask(self, request: str, pid: int) -> Snapshot:
        self._process.send(f"{request} {pid}\n")
        answer, asked = "\n", time.monotonic()
        while not answer.endswith("\n.\n"):
            # A late answer would be taken for the next request's.
            self.stuck = self.stuck or time.monotonic() > asked + _ANSWER_SECONDS
            if self.stuck:
                return Snapshot("")
            answer += self._process.read(1)
        snapshot = Snapshot(answer[1:-2])
        if snapshot.processes:
            self._processes, self._quickest = (
                snapshot.processes,
                min(self._quickest, time.monotonic() - asked),
            )
        return snapshot

    def memory_interval(self) -> float:
        """Seconds to leave between samples of the process tree that was last sampled."""
        return max(1, self._processes / _PROCESSES_PER_SECOND, self.least_pause())

    def least_pause(self) -> float:
        return _SPACING * self._quickest if _SLOW_SECONDS < self._quickest < math.inf else 0

    def counters(self, request: str, pid: int) -> Snapshot | None:
        for _ in range(50):
            if (snapshot := self.ask(request, pid)).steady:
                return snapshot
            time.sleep(0.01)
        return None

    def read_process(self, pid: int, variables: Collection[str]) -> LiveProcess | None:
        return read_process(self._shell, pid, self._account, variables)


class Trace:
    """Samples of a process tree during a test. `due` is when to take the next, by the test's own `clock`.

    With `proving`, the variables that a proof needs, it also reads what the busiest process is made of.
    """

    def __init__(
        self,
        sampler: Sampler,
        root: int,
        clock: Callable[[], float],
        *,
        served: bool,
        proving: Collection[str] | None,
    ) -> None:
        self.memory: list[tuple[float, Memory]] = []
        self.process: LiveProcess | None = None
        self._moments = [*(_SERVER_MOMENTS if served else _COMMAND_MOMENTS)]
        self.due = self._moments.pop(0)
        self._sampler, self._root, self._clock, self._proving = sampler, root, clock, proving

    def space_out(self, start: Snapshot | None) -> None:
        """Where a sample is slow, the one at the start stands for the early ones."""
        if self._sampler.least_pause() and self._proving is None:
            self.memory = [(0.0, each) for each in [start and start.memory()] if each]
            self.due, self._moments = min(self._sampler.least_pause(), _LATEST_SECOND_SAMPLE), []

    def sample(self) -> None:
        proving = self._proving if self._moments or not self.process else None
        snapshot = self._sampler.ask("memory" if proving is None else "counters", self._root)
        if reading := snapshot.memory():
            self.memory.append((self._clock(), reading))
        if proving is not None and (busiest := snapshot.busiest()):
            self.process = self._sampler.read_process(busiest, proving) or self.process
        later = max(self.due + self._sampler.memory_interval(), self._clock())
        self.due = self._moments.pop(0) if self._moments else later


def watch(
    shell: Shell,
    command: Command,
    begins_at: str,
    pid: int | None,
    account: str | None,
    *,
    proving: Collection[str] | None = None,
) -> Watched:
    """Sample the server `pid`, or else the command itself."""
    with ExitStack() as stack:
        sampler = Sampler(shell, account)
        stack.callback(sampler.close)
        process = shell.spawn(command)
        stack.callback(process.kill)
        process.send(command.stdin)
        process.close_input()
        deadline = time.monotonic() + command.timeout

        early, outcome = "", None
        while begins_at not in early and not outcome and time.monotonic() < deadline:
            early += process.read(0.05)
            outcome = process.wait(0)

        began, root = time.monotonic(), pid or process.pid
        start = None if outcome else sampler.counters("start", root)
        trace = Trace(sampler, root, lambda: time.monotonic() - began, served=bool(pid), proving=proving)
        trace.space_out(start)
        while not (outcome := process.wait(min(began + trace.due, deadline) - time.monotonic())):
            if time.monotonic() >= deadline:
                outcome = process.kill(timed_out=True)
                break
            trace.sample()

        end = sampler.counters("counters", root) if start and outcome.ok else None
        return Watched(
            replace(outcome, stdout=early + outcome.stdout), start, end, trace.memory, trace.process
        )
