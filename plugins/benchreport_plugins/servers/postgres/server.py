"""Finds, initialises, starts and stops PostgreSQL."""

import re
import signal
from collections.abc import Sequence
from pathlib import PurePosixPath

from benchreport.api import Command, Connection, Outcome, Problem, Shell, Workspace
from benchreport_plugins.servers.checks import as_switch
from benchreport_plugins.servers.daemon import ONE_OUTPUT, START_SECONDS, STOP_SECONDS, Daemon
from benchreport_plugins.servers.database import SqlDatabase
from benchreport_plugins.servers.options import ServerOptions
from benchreport_plugins.servers.postgres.account import ACCOUNT_FOR_ROOT, reachable_prefix
from benchreport_plugins.servers.postgres.database import PostgresDatabase
from benchreport_plugins.servers.postgres.inspection import asked_cache_mib
from benchreport_plugins.servers.sql_server import CLIENT_ACCOUNT, SqlServer

_PORT = 5432
_SUPERUSER = CLIENT_ACCOUNT
# "md5" also takes a password that is stored for SCRAM.
_ADMITTED = f"local all all trust\nhost all {CLIENT_ACCOUNT} all md5\n"
_INSTALLED = """
{
    readlink -f "$(command -v postgres)"
    ls -d /usr/lib/postgresql/*/bin/postgres /usr/pgsql-*/bin/postgres | sort -Vr
} 2>/dev/null | grep '/postgres$' | head -n 1
"""
_SHARED_FILES = """
for pid in "$1" $(cat /proc/"$1"/task/"$1"/children); do cat /proc/"$pid"/maps; done 2>/dev/null |
    grep -o '/dev/shm/PostgreSQL[.0-9]*' | sort -u
"""
# The pid file outlives only a server that was killed, and its seventh line names the SysV segment.
_FREE_SHARED_MEMORY = """
[ -f "$1" ] || exit 0
ipcrm -m $(sed -n '7s/.* //p' "$1") 2>/dev/null
shift
rm -f -- "$@"
"""


class PostgresOptions(ServerOptions):
    reserved = frozenset({"data_directory", "listen_addresses", "port", "unix_socket_directories"})


class PostgresServer(SqlServer[PostgresOptions]):
    """PostgreSQL 9.5 and later."""

    usual_max_clients = 100

    _bin = ""
    _copied = False
    _client = ""
    _account: str | None = None
    _shared_files: Sequence[str] = ()

    def downloads(self) -> Sequence[str]:
        return [f"postgresql={self.options.version}"] if self.options.version else []

    def cache_mib(self) -> float | None:
        return asked_cache_mib(self.options.settings)

    def locate(self, shell: Shell, prefix: str | None) -> Problem | None:
        server = shell.which(f"{prefix}/bin/postgres") if prefix else shell.script(_INSTALLED)
        if server:
            self.program, self._bin = server, str(PurePosixPath(server).parent)
        elif prefix:
            return Problem(
                f"There is no bin/postgres in {prefix}.", "Set server.prefix to the build's prefix."
            )
        elif not self.options.is_users:
            return Problem("PostgreSQL is not installed.", 'Set server.version, such as "18", to fetch it.')
        self._client = shell.which(f"{self._bin}/psql", "psql") or ""
        return None if self._client else Problem("psql is not installed.", packages=("postgresql-client",))

    def install(self, workspace: Workspace) -> None:
        super().install(workspace)
        if not self.options.is_users:
            self._account = ACCOUNT_FOR_ROOT if workspace.shell.output("id", "-u") == "0" else None
            prefix = str(PurePosixPath(self._bin).parent)
            reachable = reachable_prefix(workspace, prefix, self._account)
            self._bin, self._copied = f"{reachable}/bin", reachable != prefix

    def connect(self, workspace: Workspace, name: str) -> SqlDatabase:
        options = self.options
        host, port = options.host_and_port()
        socket = None if host else self.users_socket(workspace.shell) or workspace.sockets
        if socket and (file := re.fullmatch(r"(.*)/\.s\.PGSQL\.(\d+)", socket)):
            socket, port = file[1], int(file[2])
        user, port = options.user or _SUPERUSER, workspace.listen.port if workspace.listen else port
        connection = Connection("postgres", name, user, options.password(), socket, host, port or _PORT)
        return PostgresDatabase(workspace.shell, self._client, connection, options)

    def initialise(self, workspace: Workspace, data: str) -> Outcome:
        shell = workspace.shell
        if self._account:
            shell.script(
                'account=$1; shift; chown -- "$account" "$@"',
                self._account,
                workspace.setup.workdir,
                workspace.sockets,
            )
        initdb = f"{self._bin}/initdb"
        # Fixed, so that the host's locale can't differ between runs.
        argv = [initdb, "-D", data, "-U", _SUPERUSER, "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        checksums = as_switch(self.options.settings.get("data_checksums", ""))
        if checksums:
            argv.append("--data-checksums")
        elif checksums is False and "--no-data-checksums" in self._run(shell, initdb, "--help").stdout:
            argv.append("--no-data-checksums")
        return self._run(shell, *argv)

    def start_command(self, workspace: Workspace, data: str) -> Command:
        listen = workspace.listen
        settings = {
            # A crash must end the test, not pause it.
            "restart_after_crash": "off",
            **self.options.settings,
            "listen_addresses": listen.address if listen else "",
            "port": str(listen.port if listen else _PORT),
            **({"hba_file": f"{data}/pg_hba.conf"} if listen else {}),
            "unix_socket_directories": workspace.sockets,
            # Marks the process as this run's, where its environment can't be read.
            "benchreport.owner": workspace.owner,
        }
        settings.pop("data_checksums", None)
        flags = [part for name, value in settings.items() for part in ("-c", f"{name}={value}")]
        argv = [f"{self._bin}/postgres", "-D", data, *flags]
        return Command(argv, STOP_SECONDS, workspace.setup.env, "/", user=self._account, launcher=ONE_OUTPUT)

    def admit(self, database: SqlDatabase, password: str) -> None:
        database.query(f"ALTER ROLE {CLIENT_ACCOUNT} PASSWORD '{password}'")
        database.shell.script('printf %s "$2" >"$1/pg_hba.conf"', database.data_folder, _ADMITTED)

    def started(self, workspace: Workspace, database: SqlDatabase) -> None:
        finder = Command(["sh", "-c", _SHARED_FILES, "sh", str(database.pid)], cwd="/", user=self._account)
        self._shared_files = workspace.shell.run(finder).stdout.split()

    def stop(self, workspace: Workspace, daemon: Daemon, *, cleanly: bool) -> Outcome:
        # On SIGQUIT it skips the checkpoint, and gives a stuck backend five seconds.
        ended = daemon.stop(signal.SIGINT, STOP_SECONDS) if cleanly else daemon.stop(signal.SIGQUIT, 8)
        pid_file = f"{workspace.setup.workdir}/data/postmaster.pid"
        workspace.shell.script(_FREE_SHARED_MEMORY, pid_file, *self._shared_files)
        self._shared_files = ()
        return ended

    def _run(self, shell: Shell, *argv: str) -> Outcome:
        # A copied initdb's own path to libpq still points at the original.
        env = {"TZ": "UTC"} | ({"LD_LIBRARY_PATH": f"{self._bin}/../lib"} if self._copied else {})
        return shell.run(Command(argv, START_SECONDS, env, "/", user=self._account))
