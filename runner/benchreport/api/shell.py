"""Commands and outcomes are values. Only a host knows where they run."""

import shlex
import signal
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from benchreport.errors import MeasurementError

_FIRST_PROGRAM = """
for name; do
    path=$(command -v -- "$name") && [ -f "$path" ] && [ -x "$path" ] && echo "$path" && break
done
:
"""
# Shell code. `walk PID` adds a process and its descendants to $pids, and starts no process to do so.
# `walk PID '*'` also follows what threads other than the first have started, which is slower.
# `walk PID '*' STOP` stops each before its children are listed, so that it can start no more.
WALK_TREE = """
walk() {
    pids="$pids $1"
    [ -z "$3" ] || kill -s "$3" "$1"
    for list in /proc/"$1"/task/${2:-$1}/children; do
        children=
        read -r children <"$list"
        for child in $children; do walk "$child" "$2" "$3"; done
    done
}
"""
# If a program were only paused, it would have a start on the others, and its first sleep would pass unseen.
_HELD = ("/bin/sh", "-c", 'echo && read -r _ && exec "$@"', "sh")
_HOME = 'if [ -n "$1" ]; then getent passwd -- "$1" | cut -d: -f6; else echo "$HOME"; fi'


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    timeout: float = 60
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None
    stdin: str = field(default="", repr=False)
    # The account to switch to. Only root can.
    user: str | None = None
    # Off, the user's PGOPTIONS or LD_PRELOAD can't leak into a measurement.
    inherit_env: bool = False
    # Programs such as taskset that `argv` is handed to. A host runs both; messages name only `argv`.
    launcher: Sequence[str] = ()
    # For work that is not measured, and so need not keep to the cores that the experiment chose.
    any_core: bool = False
    # Asks for the outcome's peak RSS, which costs a remote host two more programs.
    metered: bool = False
    # What it leaves running lives on. Otherwise that is killed as it exits.
    lingers: bool = False

    def __str__(self) -> str:
        return shlex.join(self.argv)


@dataclass(frozen=True)
class Outcome:
    command: Command
    status: int  # negative: ended by that signal
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool = False
    # User and system CPU seconds, where the host can tell.
    cpu: tuple[float, float] | None = None
    # Of its largest process, likewise.
    peak_rss_mib: float | None = None

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def ending(self) -> str:
        """How it ended, as the rest of a sentence about the program."""
        if self.timed_out:
            return f"did not finish within {self.command.timeout:g} s"
        if self.status >= 0:
            return f"exited with status {self.status}"
        names = {member.value: member.name for member in signal.Signals}
        return f"was killed by {names.get(-self.status, f'signal {-self.status}')}"

    def check(self) -> "Outcome":
        """Itself, or a MeasurementError if the command failed."""
        if self.ok:
            return self
        last_words = (self.stderr.strip() or self.stdout.strip()).rpartition("\n")[2][:300]
        cause = f"{PurePosixPath(self.command.argv[0]).name} {self.ending}"
        raise MeasurementError(f"{cause}: {last_words}" if last_words else f"{cause}.", self.output)


class Process(ABC):
    """A running command, in a process group of its own, with its standard input open."""

    pid: int

    @abstractmethod
    def send(self, text: str) -> None:
        """Write to its standard input."""

    @abstractmethod
    def close_input(self) -> None: ...

    @abstractmethod
    def read(self, timeout: float) -> str:
        """Take the standard output that has arrived, waiting up to `timeout` for some."""

    @abstractmethod
    def wait(self, timeout: float) -> Outcome | None:
        """Its outcome, with the output not yet taken, or None while it runs."""

    @abstractmethod
    def signal(self, number: int) -> None: ...

    @abstractmethod
    def kill(self, *, timed_out: bool = False) -> Outcome:
        """End it and its descendants now. Harmless once it has ended."""


class Shell(ABC):
    """A host's POSIX shell. A host implements `spawn`, `put` and `get`."""

    @abstractmethod
    def spawn(self, command: Command) -> Process:
        """Start a command. The caller feeds its input and enforces its deadline."""

    @abstractmethod
    def put(self, source: Path, target: str) -> None:
        """Copy a file or folder to the host."""

    @abstractmethod
    def get(self, source: str, target: Path) -> None:
        """Copy a file or folder from the host."""

    def share(self, folder: Path, target: str) -> str:
        """Where the host can read a local folder that won't change: itself, or a copy at `target`."""
        self.put(folder, target)
        return target

    def run(self, command: Command) -> Outcome:
        process = self.spawn(command)
        try:
            process.send(command.stdin)
            process.close_input()
            return process.wait(command.timeout) or process.kill(timed_out=True)
        finally:
            process.kill()

    def hold(self, command: Command) -> Process:
        """Get a command as far as its program, which starts once the process is sent a newline."""
        process = self.spawn(replace(command, launcher=[*command.launcher, *_HELD]))
        while not (process.read(0.05) or process.wait(0)):
            pass
        return process

    def output(self, *argv: str, timeout: float = 60) -> str:
        """What a command that must succeed prints."""
        return self.run(Command(argv, timeout)).check().stdout.strip()

    def script(self, text: str, *arguments: str, timeout: float = 60) -> str:
        """What a shell script that must succeed prints. Its arguments arrive as $1, $2..., never as code."""
        return self.output("sh", "-c", text, "sh", *arguments, timeout=timeout)

    def which(self, *candidates: str) -> str | None:
        """The first of these names or paths that is a program."""
        return self.script(_FIRST_PROGRAM, *candidates) or None

    def expand(self, path: str) -> str:
        """With a leading ~ or ~USER replaced by that home on the host."""
        if not path.startswith("~"):
            return path
        user, slash, rest = path[1:].partition("/")
        home = self.script(_HOME, user)
        if not home:
            raise MeasurementError(f"The host has no home for ~{user}. Write out the path {path}.")
        return home + slash + rest

    def write(self, path: str, text: str) -> None:
        """Create a file that only its owner can read."""
        self.run(Command(["sh", "-c", 'umask 077 && cat >"$1"', "sh", path], stdin=text)).check()
