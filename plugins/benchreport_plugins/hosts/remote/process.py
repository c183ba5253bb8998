"""A process on another machine, as one job of its multiplexer."""

import itertools
import re
import signal
import threading
import time
from collections import deque

from benchreport.api import Command, MeasurementError, Outcome, Process
from benchreport_plugins.hosts.output import Output
from benchreport_plugins.hosts.remote.link import Link, quote

# A process in uninterruptible IO outlives SIGKILL.
_KILL_SECONDS = 30.0
# As in multiplexer.sh.
_PIECE_BYTES = 250
# Input goes as orders, and so few bytes of them are ahead of its receipts that their pipe never fills.
# What doesn't fit in an order goes by one of a few files, and counts as the longest order.
_AHEAD, _ORDER = 4000, 500
_FILE_BYTES = 2**19
_UPTIME_TICK = 0.01


class RemoteProcess(Process):
    def __init__(self, link: Link, command: Command, become: str) -> None:
        """`become` is the shell code that turns a fresh subshell into the command."""
        self.pid = 0
        self._link = link
        self._command = command
        self._changed = threading.Condition()
        self._streams = {b"out": Output(), b"err": Output()}
        self._held = dict.fromkeys(self._streams, b"")
        self._input: deque[bytes | None] = deque()
        self._files = itertools.cycle(range(_AHEAD // _ORDER))
        # Bytes of orders for which a receipt is yet to be asked, and for each one that has been.
        self._unasked = 0
        self._asked: deque[int] = deque()
        self._refusal = ""
        self._status: int | None = None
        self._started = self._seconds = 0.0
        self._cpu: tuple[float, float] | None = None
        self._peak_rss_mib: float | None = None
        self._number = link.enrol(self)
        link.request(f"become() {{ {become}; }}; start {self._number} {int(command.lingers)}")
        with self._changed:
            self._changed.wait_for(lambda: self.pid or self._refusal or self._over or link.gone.is_set())
        if not self.pid:
            link.check()
            reason = self._refusal or self._streams[b"err"].peek().strip()
            raise MeasurementError(f"{command.argv[0]} could not be started: {reason}.")

    def send(self, text: str) -> None:
        self._queue(text.encode(errors="surrogateescape"))

    def send_bulk(self, data: bytes) -> None:
        """Like `send`, but waits until what went before is on its way."""
        with self._changed:
            self._changed.wait_for(lambda: not self._input or self._over or self._link.gone.is_set())
        self._queue(data)

    def close_input(self) -> None:
        with self._changed:
            self._input.append(None)
            self._feed()

    def read(self, timeout: float) -> str:
        text = self._streams[b"out"].take(timeout)
        if not text:
            self._link.check()
        return text

    def wait(self, timeout: float) -> Outcome | None:
        if self._await_end(timeout):
            return self._outcome(timed_out=False)
        self._link.check()
        return None

    def signal(self, number: int) -> None:
        self._link.check()
        self._link.request(f"send_signal {self._number} {int(number)}")

    def kill(self, *, timed_out: bool = False) -> Outcome:
        if not self._over:
            self._link.request(f"end_job {self._number}")
            # A deadline that passed because the host fell silent is no fault of the command.
            if not self._await_end(_KILL_SECONDS) and timed_out:
                self._link.check()
        return self._outcome(timed_out)

    def hear(self, kind: bytes, text: bytes) -> None:
        if kind in self._held and not self._add(kind, text):
            return
        with self._changed:
            if kind == b"started":
                self.pid, self._started = int(text), time.monotonic()
            elif kind == b"refused":
                self._refusal = text.decode(errors="replace")
            elif kind == b"fed":
                self._asked.popleft()
                self._feed()
            elif kind == b"ended":
                self._note_end(text.decode())
            if self._over:
                self._link.forget(self._number)
            self._changed.notify_all()

    def abandon(self) -> None:
        self._streams[b"out"].abandon()
        with self._changed:
            self._changed.notify_all()

    @property
    def _over(self) -> bool:
        return self._status is not None and not self._held

    def _await_end(self, timeout: float) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._over or self._link.gone.is_set(), max(timeout, 0))
            return self._over

    def _add(self, stream: bytes, piece: bytes) -> bool:
        """Take a piece of a line of output, and say whether it was the last."""
        text, token = self._held[stream] + piece, self._link.token
        if len(piece) == _PIECE_BYTES:
            # The token that ends it may straddle two pieces.
            text, self._held[stream] = text[: -len(token)], text[-len(token) :]
        elif text.endswith(token):
            self._streams[stream].add(text.removesuffix(token))
            del self._held[stream]
            return True
        else:
            text, self._held[stream] = text + b"\n", b""
        self._streams[stream].add(text)
        return False

    def _note_end(self, report: str) -> None:
        status, began, ended, peak_kib, cpu = report.split(" ", 4)
        self._peak_rss_mib = int(peak_kib) / 1024 or None
        # Our clock is finer, and the host's bounds what the network can add to it.
        there = float(ended) - float(began)
        here = time.monotonic() - self._started
        self._seconds = min(max(here, there - _UPTIME_TICK), there + _UPTIME_TICK)
        spans = re.findall(r"(\d+)m([\d.]+)s", cpu.replace(",", "."))
        if len(spans) == 2:
            user, system = (60 * int(minutes) + float(seconds) for minutes, seconds in spans)
            self._cpu = (user, system)
        self._status = int(status)

    def _outcome(self, timed_out: bool) -> Outcome:
        status = -signal.SIGKILL if self._status is None else self._status
        stdout, stderr = (stream.peek() for stream in self._streams.values())
        return Outcome(
            self._command, status, stdout, stderr, self._seconds, timed_out, self._cpu, self._peak_rss_mib
        )

    def _queue(self, data: bytes) -> None:
        self._link.check()
        with self._changed:
            self._input.extend(data[at : at + _FILE_BYTES] for at in range(0, len(data), _FILE_BYTES))
            self._feed()

    def _feed(self) -> None:
        while self._input and self._unasked + sum(self._asked) <= _AHEAD - _ORDER and not self._over:
            data = self._input.popleft()
            if data is None:
                self._link.request(f"order {self._number} close")
            elif len(data) < _ORDER and len(order := f"text{_escaped(data)}") < _ORDER:
                self._link.request(f"order {self._number} {quote(order)}")
                self._unasked += len(order) + 1
            else:
                self._link.request(f"receive {self._number} {next(self._files)} {len(data)}", data)
                self._unasked += _ORDER
            if self._unasked >= _AHEAD / 2:
                self._link.request(f"order {self._number} tell")
                self._asked.append(self._unasked)
                self._unasked = 0


def _escaped(data: bytes) -> str:
    """For printf's %b."""
    return re.sub(rb"[^ -\[\]-~]", lambda found: b"\\0%03o" % found[0][0], data).decode()
