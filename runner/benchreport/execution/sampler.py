"""Runs a measured command while sampling the measured process through the host's shell."""

import time
from dataclasses import dataclass, field, replace
from importlib.resources import files

from benchreport.api import Command, Outcome, Process, Shell
from benchreport.execution.snapshot import Memory, Snapshot

_ANSWER_SECONDS = 10.0
# Keeps the sampler's share of a core constant when a server has hundreds of processes.
_PROCESSES_PER_SECOND = 40
_FIRST_SAMPLE = 0.5


@dataclass
class Watched:
    outcome: Outcome
    start: Snapshot | None = None
    end: Snapshot | None = None
    memory: list[tuple[float, Memory]] = field(default_factory=list)


class Sampler:
    def __init__(self, shell: Shell, account: str | None) -> None:
        script = files(__package__).joinpath("sampler.sh").read_text()
        # As the server's own account, since even root may be barred from another's counters.
        self._process = shell.spawn(Command(["sh", "-c", script], cwd="/", user=account))
        self._stuck = False

    def close(self) -> None:
        self._process.kill()

    def ask(self, request: str, pid: int) -> Snapshot:
        self._process.send(f"{request} {pid}\n")
        answer, deadline = "\n", time.monotonic() + _ANSWER_SECONDS
        while not answer.endswith("\n.\n"):
            # A late answer would be taken for the next request's.
            self._stuck = self._stuck or time.monotonic() > deadline
            if self._stuck:
                return Snapshot("")
            answer += self._process.read(1)
        return Snapshot(answer[1:-2])

    def counters(self, request: str, pid: int) -> Snapshot | None:
        for _ in range(50):
            if (snapshot := self.ask(request, pid)).steady:
                return snapshot
            time.sleep(0.01)
        return None


def watch(shell: Shell, command: Command, begins_at: str, pid: int | None, account: str | None) -> Watched:
    """Sample the process `pid`, or else the command itself."""
    sampler = Sampler(shell, account)
    try:
        process = shell.spawn(command)
        try:
            process.send(command.stdin)
            process.close_input()
            return _follow(
                process, sampler, time.monotonic() + command.timeout, begins_at, pid or process.pid
            )
        finally:
            process.kill()
    finally:
        sampler.close()


def _follow(process: Process, sampler: Sampler, deadline: float, begins_at: str, pid: int) -> Watched:
    early, outcome = "", None
    while begins_at not in early and not outcome and time.monotonic() < deadline:
        early += process.read(0.05)
        outcome = process.wait(0)

    began = time.monotonic()
    start = None if outcome else sampler.counters("start", pid)
    memory = []
    due = began + _FIRST_SAMPLE
    while not (outcome := process.wait(min(due, deadline) - time.monotonic())):
        if time.monotonic() >= deadline:
            outcome = process.kill(timed_out=True)
            break
        snapshot = sampler.ask("memory", pid)
        if reading := snapshot.memory():
            memory.append((time.monotonic() - began, reading))
        due = max(due + max(1, snapshot.processes / _PROCESSES_PER_SECOND), time.monotonic())

    end = sampler.counters("end", pid) if start and outcome.ok else None
    return Watched(replace(outcome, stdout=early + outcome.stdout), start, end, memory)
