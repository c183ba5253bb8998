"""What the SQL databases share: talking through the server's own command-line client."""

import math
import re
import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from benchreport.api import Command, Connection, Database, MeasurementError, Outcome, Shell
from benchreport_plugins.servers.daemon import Daemon
from benchreport_plugins.servers.options import ServerOptions

_PING_SECONDS = 5
_MOST_CLIENTS = 8
# As psql and mysql report a statement that failed.
_ERROR = re.compile(r"(?m)^(?:psql:<stdin>:(\d+): (?:ERROR|error): +|ERROR \d+ \(\w+\) at line (\d+): )(.*)")


class SqlDatabase(Database):
    # Set on a server that benchreport started. On the user's own, nothing outside our database is touched.
    daemon: Daemon | None = None
    data_folder = ""

    def __init__(self, shell: Shell, client: str, connection: Connection, options: ServerOptions) -> None:
        self.shell = shell
        self.client = client
        self.connection = connection
        self.options = options

    @abstractmethod
    def client_command(self, *, inside: bool) -> Command:
        """The client, reading SQL on its input. Not `inside`, it works before our database exists."""

    @abstractmethod
    def parse_rows(self, printed: str) -> list[list[str]]: ...

    @abstractmethod
    def echo(self, words: str) -> str:
        """Input that makes the client print these words on a line."""

    @abstractmethod
    def drop(self) -> None: ...

    def create(self) -> None:
        # No IF NOT EXISTS: a database that is already there is not ours.
        self.execute(f"CREATE DATABASE {self.connection.database}", inside=False).check()

    def execute(self, sql: str, timeout: float = 60, *, inside: bool = True) -> Outcome:
        return self.shell.run(replace(self.client_command(inside=inside), stdin=f"{sql};\n", timeout=timeout))

    def query(self, sql: str, timeout: float = 60) -> list[list[str]]:
        outcome = self.execute(sql, timeout)
        if not outcome.ok and (error := _ERROR.search(outcome.stderr)):
            cause = f"The server refused the statement at line {error[1] or error[2]}: {error[3][:300]}"
            raise MeasurementError(f"{cause.rstrip('.')}.", outcome.stderr)
        return self.parse_rows(outcome.check().stdout)

    def host_memory_mib(self) -> float:
        """Unknown for the user's server, which may be elsewhere."""
        if not self.daemon:
            return math.inf
        return int(self.shell.script("sed -n 's/^MemTotal: *//p' /proc/meminfo").split()[0]) / 1024

    def rows_if_any(self, sql: str) -> list[list[str]]:
        """For what a server may refuse, at no cost but the answer."""
        outcome = self.shell.run(replace(self.client_command(inside=True), stdin=f"{sql};\n", any_core=True))
        return self.parse_rows(outcome.stdout) if outcome.ok else []

    def ping(self) -> Outcome:
        return self.execute("SELECT 1", _PING_SECONDS, inside=False)

    def execute_side_by_side(self, statements: Sequence[str], deadline: float) -> bool:
        """Whether they all finished before the deadline."""
        with ExitStack() as stack:
            clients = []
            for first in range(min(len(statements), _MOST_CLIENTS)):
                client = self.shell.spawn(self.client_command(inside=True))
                stack.callback(client.kill)
                client.send("".join(f"{sql};\n" for sql in statements[first::_MOST_CLIENTS]))
                client.close_input()
                clients.append(client)
            outcomes = [client.wait(deadline - time.monotonic()) for client in clients]
        for outcome in filter(None, outcomes):
            outcome.check()
        return all(outcomes)

    def trouble(self) -> MeasurementError | None:
        if self.daemon and (death := self.daemon.death()):
            return death
        if (ping := self.ping()).ok:
            return None
        if ping.timed_out:
            return MeasurementError(f"The server froze: it gave no answer within {_PING_SECONDS} s.")
        # A crashing server takes a moment to go.
        death = self.daemon.death(_PING_SECONDS) if self.daemon else None
        return death or MeasurementError(f"The server stopped answering: {ping.stderr.strip()[:300]}")
