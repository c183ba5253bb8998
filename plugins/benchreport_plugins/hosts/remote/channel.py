"""A two-way stream of bytes with a `sh` at its other end."""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, cast

from benchreport.api import HostLost
from benchreport_plugins.hosts.output import Output

_PARTING_SECONDS = 2.0


@dataclass(frozen=True)
class Channel:
    reading: int
    writing: int
    close: Callable[[], None]
    # What its carrier said, to explain why it ended.
    last_words: Callable[[], str] = str


def program_channel(argv: Sequence[str], env: Mapping[str, str] | None = None) -> Channel:
    """The standard input and output of a program on this machine, such as ssh."""
    try:
        popen = subprocess.Popen(
            argv,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            # Its own session keeps Ctrl-C from it, so that the host can still be tidied.
            start_new_session=True,
        )
    except OSError as error:
        raise HostLost(f"{argv[0]} could not be started: {error.strerror}. Install it.") from None
    stdin, stdout, stderr = (cast(IO[bytes], pipe) for pipe in (popen.stdin, popen.stdout, popen.stderr))
    complaints = Output()
    reader = complaints.drain(stderr)

    def close() -> None:
        stdin.close()
        for stop in (popen.terminate, popen.kill):
            with suppress(subprocess.TimeoutExpired):
                popen.wait(_PARTING_SECONDS)
            stop()
        popen.wait()
        stdout.close()

    def last_words() -> str:
        reader.join(0.5)
        return complaints.peek()

    return Channel(stdout.fileno(), stdin.fileno(), close, last_words)
