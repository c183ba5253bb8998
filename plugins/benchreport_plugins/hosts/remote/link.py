"""Our end of a channel to multiplexer.sh: sends it requests, routes its answers and notices its silence."""

import itertools
import os
import queue
import secrets
import select
import shlex
import threading
import time
from contextlib import suppress
from importlib.resources import files
from typing import Protocol

from benchreport.api import WALK_TREE, HostLost
from benchreport_plugins.hosts.remote.channel import Channel

_PINGS_IN_PATIENCE = 6
_PARTING_SECONDS = 5.0


class Job(Protocol):
    def hear(self, kind: bytes, text: bytes) -> None: ...

    def abandon(self) -> None: ...


class Link:
    def __init__(self, name: str, channel: Channel, seconds: float, patience: float) -> None:
        self.token = secrets.token_hex(6).encode()
        self.gone = threading.Event()
        self._name = name
        self._channel = channel
        self._patience = patience
        self._jobs: dict[int, Job] = {}
        self._numbers = itertools.count(1)
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._greeted = False
        self._answered = threading.Event()
        self._loss = self._chatter = ""
        self._closed = False
        # The threads own copies, so that closing the channel can't hand them a number that was used again.
        threading.Thread(target=self._write, args=[os.dup(channel.writing)], daemon=True).start()
        threading.Thread(target=self._read, args=[os.dup(channel.reading)], daemon=True).start()
        script = WALK_TREE + files(__package__).joinpath("multiplexer.sh").read_text()
        arguments = f"benchreport-multiplexer {self.token.decode()} {patience:g}"
        # As a file, because under -c bash doesn't tell a signal from an exit status.
        start = f"setsid -w sh /proc/self/fd/5 {arguments} 5<<'SCRIPT'"
        # The first shell outlasts SIGTERM, since Slurm would take its end as leave to kill the tidying.
        self.request(f"trap : TERM; {start}; exit\n{script}SCRIPT")
        try:
            if not self._answered.wait(seconds):
                self._lose(f"it did not answer within {seconds:g} s")
            self.check()
        except BaseException:
            self.close()
            raise

    def check(self) -> None:
        if self.gone.is_set():
            raise HostLost(self._loss)

    def enrol(self, job: Job) -> int:
        number = next(self._numbers)
        self._jobs[number] = job
        self.check()
        return number

    def forget(self, number: int) -> None:
        self._jobs.pop(number, None)

    def request(self, line: str, data: bytes = b"") -> None:
        self._requests.put(line.encode(errors="surrogateescape") + b"\n" + data)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        if self._greeted:
            self.request("exit")
            self.gone.wait(_PARTING_SECONDS)
        self._lose("the connection was closed")
        self._channel.close()

    def _lose(self, reason: str) -> None:
        if self.gone.is_set():
            return
        verb = "was lost" if self._greeted else "could not be reached"
        self._loss = f'Host "{self._name}" {verb}: {reason.rstrip(".")}.'
        self.gone.set()
        self._answered.set()
        self._requests.put(None)
        for job in list(self._jobs.values()):
            job.abandon()

    def _write(self, descriptor: int) -> None:
        # The reader is the one to report a broken channel, after what is still on its way.
        with suppress(OSError):
            while (request := self._requests.get()) is not None:
                pending = memoryview(request)
                while pending:
                    pending = pending[os.write(descriptor, pending) :]
        os.close(descriptor)

    def _read(self, descriptor: int) -> None:
        try:
            self._lose(self._listen(descriptor))
        finally:
            self._lose("its answer made no sense")
            os.close(descriptor)

    def _listen(self, descriptor: int) -> str:
        """Returns why there is no more to hear."""
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        interval = self._patience / _PINGS_IN_PATIENCE
        # Pings are counted, not seconds, so that a pause of this machine isn't held against the host.
        due, unanswered, rest = 0.0, 0, b""
        while not self.gone.is_set():
            if self._greeted and time.monotonic() >= due:
                if unanswered >= _PINGS_IN_PATIENCE:
                    return f"it has been silent for {self._patience:g} s"
                self.request("ping")
                due, unanswered = time.monotonic() + interval, unanswered + 1
            if not poller.poll(1000 * (max(due - time.monotonic(), 0) if self._greeted else 0.2)):
                continue
            try:
                data = os.read(descriptor, 2**18)
            except OSError:
                data = b""
            if not data:
                lines = (self._channel.last_words().strip() or self._chatter).splitlines()
                return " ".join(line.strip() for line in lines[-3:]) or "the connection ended"
            unanswered = 0
            *answers, rest = (rest + data).split(b"\n")
            for answer in answers:
                self._route(answer)
        return ""

    def _route(self, answer: bytes) -> None:
        if not answer.startswith(self.token + b" "):
            # A login script's, which matters only if it is why no shell came.
            self._chatter = answer[:300].decode(errors="replace").strip() or self._chatter
            return
        _, number, kind, *text = answer.split(b" ", 3)
        if kind == b"ready":
            self._greeted, self._chatter = True, ""
            self._answered.set()
        elif job := self._jobs.get(int(number)):
            job.hear(kind, b"".join(text))


def quote(text: str) -> str:
    """As one word of a request, which must stay on one line."""
    return shlex.quote(text).replace("\n", "'\"$br_newline\"'")
