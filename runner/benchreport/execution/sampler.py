"""Runs a measured command while sampling the measured process through the host's shell."""

import math
import time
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


def watch(
    shell: Shell,
    command: Command,
    begins_at: str,
    pid: int | None,
    account: str | None,
    *,
    proving: bool = False,
) -> Watched:
    """Sample the server `pid`, or else the command itself. Its make-up is read only when `proving`."""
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
        memory: list[tuple[float, Memory]] = []
        live = None
        moments = [*(_SERVER_MOMENTS if pid else _COMMAND_MOMENTS)]
        due = moments.pop(0)
        if sampler.least_pause() and not proving:
            # The sample at the start stands for the early ones.
            memory, moments = [(0.0, each) for each in [start and start.memory()] if each], []
            due = min(sampler.least_pause(), _LATEST_SECOND_SAMPLE)
        while not (outcome := process.wait(min(began + due, deadline) - time.monotonic())):
            if time.monotonic() >= deadline:
                outcome = process.kill(timed_out=True)
                break
            identify = proving and (moments or not live)
            snapshot = sampler.ask("counters" if identify else "memory", root)
            if reading := snapshot.memory():
                memory.append((time.monotonic() - began, reading))
            if identify and (busiest := snapshot.busiest()):
                live = read_process(shell, busiest, account, command.env) or live
            pause = sampler.memory_interval()
            due = moments.pop(0) if moments else max(due + pause, time.monotonic() - began)

        end = sampler.counters("counters", root) if start and outcome.ok else None
        return Watched(replace(outcome, stdout=early + outcome.stdout), start, end, memory, live)
