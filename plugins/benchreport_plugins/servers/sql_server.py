"""What the SQL servers share: a private one that benchreport starts, or a visit to the user's own."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import ClassVar, TypeVar

from benchreport.api import Command, MeasurementError, Outcome, Problem, Server, Shell, Workspace
from benchreport_plugins.servers.daemon import Daemon, complaint
from benchreport_plugins.servers.database import SqlDatabase
from benchreport_plugins.servers.options import ServerOptions

CLIENT_ACCOUNT = "sbtest"
AnyServerOptions = TypeVar("AnyServerOptions", bound=ServerOptions)
# Where a program's pages lie in memory is worth some tenths of a percent, and would be so in every round.
_REREAD = 'dd if="$1" iflag=nocache count=0 2>/dev/null; cat -- "$1" >/dev/null 2>&1; :'
# Data that an earlier run kept may belong to the server's own account, which then needs the sockets too.
_TAKE_OVER = """
chmod 700 -- "$@" || exit
if [ ! -d "$1/data" ]; then echo fresh; elif [ ! -O "$1/data" ]; then chown "$(stat -c %u "$1/data")" "$2"; fi
"""


class SqlServer(Server[AnyServerOptions]):
    usual_max_clients: ClassVar[int]
    # The server's own, once it is located.
    program = ""

    @abstractmethod
    def locate(self, shell: Shell, prefix: str | None) -> Problem | None:
        """Find the programs under `prefix`, or else the installed ones. For the user's server, the client."""

    @abstractmethod
    def connect(self, workspace: Workspace, name: str) -> SqlDatabase: ...

    @abstractmethod
    def initialise(self, workspace: Workspace, data: str) -> Outcome: ...

    @abstractmethod
    def start_command(self, workspace: Workspace, data: str) -> Command: ...

    @abstractmethod
    def stop(self, workspace: Workspace, daemon: Daemon, *, cleanly: bool) -> Outcome: ...

    @abstractmethod
    def admit(self, database: SqlDatabase, password: str) -> None:
        """Let CLIENT_ACCOUNT in over TCP with this password, and nobody else."""

    def started(self, workspace: Workspace, database: SqlDatabase) -> None:
        """Called once a private server answers."""

    @property
    def restorable(self) -> bool:
        return not self.options.is_users

    def max_clients(self) -> int | None:
        settings = self.options.settings
        if asked := settings.get("max_connections") or settings.get("loose_max_connections"):
            return int(asked) if asked.isdecimal() else None
        return None if self.options.is_users else self.usual_max_clients

    def build_identity(self, shell: Shell) -> str:
        return shell.script('sha256sum <"$1"', self.program, timeout=600)

    def refuses(self, change: str) -> str | None:
        if self.options.is_users:
            return "it can't apply to a server that you run. Remove server.socket or server.address."
        if change == "prefix" and (self.options.version or self.options.prefix):
            return "it provides the server. Remove server.version or server.prefix."
        return None

    def secrets(self) -> Sequence[str]:
        return [self.options.password()]

    def examine(self, shell: Shell) -> Sequence[Problem]:
        problem = None if self.options.version else self.locate(shell, self._own_prefix(shell))
        return [problem] if problem else []

    def install(self, workspace: Workspace) -> None:
        prefix = workspace.setup.prefix or self._own_prefix(workspace.shell)
        if self.options.version:
            prefix = workspace.fetch(self.downloads())
        if problem := self.locate(workspace.shell, prefix):
            fix = "`benchreport doctor --fix` installs it." if problem.packages else ""
            raise MeasurementError(" ".join(filter(None, [problem.text, fix, problem.cure])))

    @contextmanager
    def serve(self, workspace: Workspace, *, keep: bool) -> Iterator[SqlDatabase]:
        with self._visit(workspace) if self.options.is_users else self._host(workspace, keep) as database:
            yield database

    def remove_leftovers(self, workspace: Workspace, owner: str) -> None:
        if self.options.is_users:
            self.connect(workspace, f"benchreport_{owner}").drop()

    def users_socket(self, shell: Shell) -> str | None:
        return self.options.socket and shell.expand(self.options.socket)

    def _own_prefix(self, shell: Shell) -> str | None:
        return self.options.prefix and shell.expand(self.options.prefix)

    @contextmanager
    def _visit(self, workspace: Workspace) -> Iterator[SqlDatabase]:
        database = self.connect(workspace, f"benchreport_{workspace.owner}")
        if not (ping := database.ping()).ok:
            reason = " ".join(ping.stderr.split())[:300] or f"the client {ping.ending}."
            raise MeasurementError(f"Your server can't be reached: {reason}")
        database.create()
        try:
            yield database
        except BaseException:
            with suppress(MeasurementError):
                database.drop()
            raise
        database.drop()

    @contextmanager
    def _host(self, workspace: Workspace, keep: bool) -> Iterator[SqlDatabase]:
        shell, data = workspace.shell, f"{workspace.setup.workdir}/data"
        fresh = shell.script(_TAKE_OVER, workspace.setup.workdir, workspace.sockets) == "fresh"
        if workspace.listen and (fresh or keep):
            # A new server has accounts with no password, and kept data an old one. The port waits for that.
            with self._host(replace(workspace, listen=None), keep=True) as closed:
                self.admit(closed, workspace.listen.password)
            fresh = False
        if fresh and not (made := self.initialise(workspace, data)).ok:
            raise MeasurementError(
                f"The server could not be initialised: {complaint(made.output)}", made.output
            )

        command = self.start_command(workspace, data)
        shell.script(_REREAD, command.argv[0])
        database = self.connect(workspace, "sbtest")
        daemon = Daemon(shell, command)
        cleanly = False
        try:
            database.daemon, database.data_folder = daemon, data
            database.pid, database.account = daemon.pid, command.user
            if listen := workspace.listen:
                through = replace(database.connection, socket=None, host=listen.address, port=listen.port)
                database.for_client = replace(through, user=CLIENT_ACCOUNT, password=listen.password)
            daemon.wait_until(database.ping)
            self.started(workspace, database)
            if fresh:
                database.create()
            yield database
            cleanly = keep
        finally:
            ended = self.stop(workspace, daemon, cleanly=cleanly)
            workspace.log(f"$ {command}\n{_last_lines(ended.output)}")
        if cleanly and not ended.ok:
            raise MeasurementError(
                f"The server {ended.ending} instead of shutting down cleanly.", ended.output
            )


def _last_lines(log: str, most: int = 200) -> str:
    lines = log.splitlines()
    return "\n".join([f"({len(lines) - most} earlier lines left out)"] * (len(lines) > most) + lines[-most:])
