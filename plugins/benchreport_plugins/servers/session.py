"""A client that stays connected, since starting one would cost more than a question that is asked often."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from benchreport.api import MeasurementError, Process
from benchreport_plugins.servers.database import SqlDatabase

_END = "end of the answer"
_ANSWER_SECONDS = 30


class Session:
    def __init__(self, database: SqlDatabase, client: Process) -> None:
        self._database, self._client = database, client
        # What has come of an answer that is still awaited.
        self._arrived: str | None = None

    def ask(self, sql: str, patience: float) -> list[list[str]] | None:
        """None if the answer is late. It is not asked again until that has come, and has been dropped."""
        if self._arrived is not None and self._answer(0.01) is None:
            return None
        self._client.send(f"{sql};\n{self._database.echo(_END)}\n")
        self._arrived = ""
        return self._answer(patience)

    def query(self, sql: str) -> list[list[str]]:
        if (rows := self.ask(sql, _ANSWER_SECONDS)) is None:
            raise MeasurementError("The server did not say what it is doing.", self._client.kill().output)
        return rows

    def _answer(self, patience: float) -> list[list[str]] | None:
        deadline, text = time.monotonic() + patience, self._arrived or ""
        while not text.endswith(f"{_END}\n"):
            more = self._client.read(min(deadline - time.monotonic(), 0.2))
            self._arrived = text = text + more
            if not more and (time.monotonic() >= deadline or self._client.wait(0)):
                return None
        self._arrived = None
        return self._database.parse_rows(text.removesuffix(f"{_END}\n"))


@contextmanager
def session(database: SqlDatabase, *, inside: bool = True) -> Iterator[Session]:
    client = database.shell.spawn(replace(database.client_command(inside=inside), any_core=True))
    try:
        yield Session(database, client)
    finally:
        client.kill()
