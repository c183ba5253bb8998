"""What a process has printed and nobody has taken yet."""

import codecs
import select
import threading
from typing import IO

# A server may log all night; the end of its output is what explains a failure.
_MOST_KEPT = 32 * 2**20


class Output:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._chunks: list[str] = []
        self._size = 0
        self._abandoned = self._at_end = False
        self._arrived = threading.Condition()

    def add(self, data: bytes) -> None:
        with self._arrived:
            self._chunks.append(self._decoder.decode(data))
            self._size += len(self._chunks[-1])
            if self._size > 2 * _MOST_KEPT:
                self._chunks, self._size = ["".join(self._chunks)[-_MOST_KEPT:]], _MOST_KEPT
            self._arrived.notify_all()

    def drain(self, pipe: IO[bytes]) -> threading.Thread:
        """Start a thread that adds what comes down a pipe, until its end."""
        self._pipe = pipe

        def read() -> None:
            with pipe:
                while not self._at_end:
                    _readable(pipe, None)
                    with self._arrived:
                        self.add(data := pipe.read(65536))
                        self._at_end = not data

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        return reader

    def catch_up(self, timeout: float) -> None:
        """Wait until the pipe is empty. Its end may never come, if a descendant holds it."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._at_end or not _readable(self._pipe, 0), timeout)

    def abandon(self) -> None:
        """Stop anyone waiting for more."""
        with self._arrived:
            self._abandoned = True
            self._arrived.notify_all()

    def peek(self) -> str:
        with self._arrived:
            return "".join(self._chunks)

    def take(self, timeout: float) -> str:
        with self._arrived:
            self._arrived.wait_for(lambda: self._size or self._abandoned, max(timeout, 0))
            text, self._chunks, self._size = "".join(self._chunks), [], 0
            return text


def _readable(pipe: IO[bytes], milliseconds: int | None) -> bool:
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    return bool(poller.poll(milliseconds))
