"""Finds, initialises, starts and stops MySQL and MariaDB."""

import signal
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import ClassVar, TypeVar

from pydantic import field_validator

from benchreport.api import Command, Connection, Listen, Outcome, Problem, Shell, Workspace
from benchreport_plugins.binaries import compiler_of
from benchreport_plugins.servers.checks import as_switch
from benchreport_plugins.servers.daemon import START_SECONDS, STOP_SECONDS, Daemon
from benchreport_plugins.servers.database import SqlDatabase
from benchreport_plugins.servers.mysql.database import MysqlDatabase
from benchreport_plugins.servers.mysql.inspection import asked_cache_mib
from benchreport_plugins.servers.mysql.rocksdb_plugin import missing_libraries, rocksdb_flags
from benchreport_plugins.servers.options import ServerOptions
from benchreport_plugins.servers.sql_server import CLIENT_ACCOUNT, SqlServer

_PORT = 3306
_MARIADB_PACKAGES = ("mariadb-server-core", "mariadb-client-core")
# Fixed when the data directory is made.
_INITIAL_SETTINGS = ("innodb_page_size", "innodb_data_file_path", "innodb_undo_", "lower_case_table_names")


class MysqlOptions(ServerOptions):
    reserved = frozenset(
        {
            "basedir",
            "datadir",
            "socket",
            "port",
            "pid_file",
            "user",
            "skip_networking",
            "bind_address",
            "mysqlx",
        }
    )


class MariadbOptions(MysqlOptions):
    @field_validator("version")
    @classmethod
    def _not_on_conda_forge(cls, version: str) -> str:
        raise ValueError(
            "conda-forge has no server for this engine. Set server.prefix to a build, "
            "or remove this key to use the installed MariaDB."
        )


AnyMysqlOptions = TypeVar("AnyMysqlOptions", bound=MysqlOptions)


class _MysqlFamily(SqlServer[AnyMysqlOptions]):
    # "MySQL", "MariaDB", or None for either.
    product: ClassVar[str | None]
    table_engine: ClassVar[str] = "InnoDB"
    usual_max_clients = 151

    _client = ""
    _banner = ""
    _compiler: str | None = None
    _account_flags: Sequence[str] = ()
    _engine_flags: Sequence[str] = ()

    def cache_mib(self) -> float | None:
        return asked_cache_mib(self.table_engine, self.options.settings)

    def locate(self, shell: Shell, prefix: str | None) -> Problem | None:
        if not self.options.is_users and (problem := self._locate_server(shell, prefix)):
            return problem
        names = ["mysql", "mariadb"] if self.product == "MySQL" else ["mariadb", "mysql"]
        own = [f"{self._prefix}/bin/{name}" for name in names] if self.program else []
        self._client = shell.which(*own, *names) or ""
        if not self._client:
            return Problem("No mysql or mariadb client is installed.", packages=("mariadb-client-core",))
        return None

    def install(self, workspace: Workspace) -> None:
        super().install(workspace)
        if self.program:
            self._compiler = compiler_of(workspace.shell, self.program)
            self._account_flags = ["--user=root"] if workspace.shell.output("id", "-u") == "0" else []

    def connect(self, workspace: Workspace, name: str) -> SqlDatabase:
        options = self.options
        host, port = options.host_and_port()
        connection = Connection(
            "mysql",
            name,
            options.user or "root",
            options.password(),
            socket=None if host else self.users_socket(workspace.shell) or f"{workspace.sockets}/mysql.sock",
            # To a MySQL client, "localhost" means the default socket.
            host="127.0.0.1" if host == "localhost" else host,
            port=port or _PORT,
            table_engine=self.table_engine,
        )
        database = MysqlDatabase(workspace.shell, self._client, connection, options)
        database.product, database.compiler = self.product, self._compiler
        return database

    def initialise(self, workspace: Workspace, data: str) -> Outcome:
        settings = [_flag(n, v) for n, v in self.options.settings.items() if n.startswith(_INITIAL_SETTINGS)]
        if "MariaDB" not in self._banner:
            argv = [
                self.program,
                *self._folders(workspace, data),
                "--initialize-insecure",
                *self._account_flags,
            ]
            return workspace.shell.run(Command([*argv, *settings], START_SECONDS))
        names = ("mariadb-install-db", "mysql_install_db")
        script = workspace.shell.which(
            *(f"{self._prefix}/{d}/{name}" for d in ("bin", "scripts") for name in names)
        )
        # The script splits its arguments at spaces, so it is given plain names for both folders.
        links = workspace.sockets
        workspace.shell.script(
            'mkdir -- "$1" && ln -sfn -- "$1" "$3/data" && ln -sfn -- "$2" "$3/base"',
            data,
            self._prefix,
            links,
        )
        argv = [script or names[0], "--no-defaults", f"--basedir={links}/base", f"--datadir={links}/data"]
        argv += [f"--tmpdir={links}", "--force", "--skip-test-db", "--auth-root-authentication-method=normal"]
        return workspace.shell.run(Command([*argv, *settings], START_SECONDS))

    def start_command(self, workspace: Workspace, data: str) -> Command:
        argv = [
            self.program,
            *self._folders(workspace, data),
            f"--socket={workspace.sockets}/mysql.sock",
            f"--pid-file={workspace.sockets}/mysql.pid",
            *(_listening(workspace.listen) if workspace.listen else ["--skip-networking"]),
            *([] if "MariaDB" in self._banner else ["--loose-mysqlx=OFF"]),
            # 5.7 won't write a binlog without one.
            "--server-id=1",
            *self._account_flags,
            *self._engine_flags,
            *self._upstream_defaults(),
            *(_flag(name, value) for name, value in self.options.settings.items()),
        ]
        return Command(argv, STOP_SECONDS, workspace.setup.env)

    def admit(self, database: SqlDatabase, password: str) -> None:
        others = (
            "SELECT CONCAT(QUOTE(user), '@', QUOTE(host)) FROM mysql.user WHERE host NOT IN ('localhost', '')"
        )
        statements = [f"DROP USER {account}" for (account,) in database.query(others)]
        statements.append(f"CREATE USER {CLIENT_ACCOUNT} IDENTIFIED BY '{password}'")
        database.query("; ".join([*statements, f"GRANT ALL ON *.* TO {CLIENT_ACCOUNT}"]))

    def stop(self, workspace: Workspace, daemon: Daemon, *, cleanly: bool) -> Outcome:
        ended = daemon.stop(signal.SIGTERM, STOP_SECONDS) if cleanly else daemon.stop(signal.SIGKILL, 30)
        workspace.shell.script('rm -f -- "$1"/mysql.*', workspace.sockets)
        return ended

    def _upstream_defaults(self) -> list[str]:
        """conda-forge compiles in other character sets, which differ between its releases."""
        version, settings = self.options.version, self.options.settings
        asked = {name.removeprefix("loose_"): value for name, value in settings.items()}
        if not version or "character_set_server" in asked:
            return []
        usual = "latin1_swedish_ci" if version.split(".")[0] == "5" else "utf8mb4_0900_ai_ci"
        collation = asked.get("collation_server", usual)
        return [f"--character-set-server={collation.partition('_')[0]}", f"--collation-server={collation}"]

    @property
    def _prefix(self) -> str:
        return str(PurePosixPath(self.program).parents[1])

    def _folders(self, workspace: Workspace, data: str) -> list[str]:
        tmpdir = f"--tmpdir={workspace.setup.workdir}"
        return ["--no-defaults", f"--basedir={self._prefix}", f"--datadir={data}", tmpdir]

    def _locate_server(self, shell: Shell, prefix: str | None) -> Problem | None:
        names = ["mysqld", "mariadbd"] if self.product == "MySQL" else ["mariadbd", "mysqld"]
        roots = [prefix] if prefix else ["/usr", "/usr/local/mysql"]
        paths = [
            f"{root}/{folder}/{name}"
            for root in roots
            for folder in ("bin", "sbin", "libexec")
            for name in names
        ]
        found = shell.which(*([] if prefix else names), *paths)
        fetch = 'Set server.version, such as "8.4", to fetch MySQL.'
        if not found:
            if prefix:
                return Problem(
                    f"There is no bin/{names[0]} in {prefix}.", "Set server.prefix to the build's prefix."
                )
            if self.product == "MySQL":
                return Problem("MySQL is not installed.", fetch)
            return Problem("MariaDB is not installed.", packages=_MARIADB_PACKAGES)
        self.program = found if prefix else shell.output("readlink", "-f", found)
        self._banner = shell.run(Command([self.program, "--no-defaults", "--version"])).output
        actual = "MariaDB" if "MariaDB" in self._banner else "MySQL"
        if " Ver " not in self._banner:
            return Problem(f"{self.program} does not run: {self._banner.strip()[:300]}", "Repair the build.")
        if self.product and actual != self.product:
            cure = f'Set server.engine to "{actual.lower()}", or server.prefix to a build of {self.product}.'
            return Problem(
                f"{self.program} is {actual}, not {self.product}.",
                f"{cure} {fetch}" if actual == "MariaDB" else cure,
            )
        return None


class MysqlServer(_MysqlFamily[MysqlOptions]):
    """MySQL 5.7 and later, with InnoDB."""

    product = "MySQL"

    def downloads(self) -> Sequence[str]:
        if not (version := self.options.version):
            return []
        # conda-forge split the package at 8.0.
        names = ["mysql"] if version.split(".")[0] == "5" else ["mysql-server", "mysql-client"]
        return [f"{name}={version}" for name in names]


class MariadbServer(_MysqlFamily[MariadbOptions]):
    """MariaDB 10.4 and later, with InnoDB."""

    product = "MariaDB"


class MyrocksServer(_MysqlFamily[MariadbOptions]):
    """MariaDB, or a MySQL build that has RocksDB, with the MyRocks engine."""

    product = None
    table_engine = "ROCKSDB"

    def examine(self, shell: Shell) -> Sequence[Problem]:
        installed = not (self.options.prefix or self.options.is_users)
        return [*super().examine(shell), *(missing_libraries(shell) if installed else [])]

    def install(self, workspace: Workspace) -> None:
        super().install(workspace)
        if self.program:
            self._engine_flags = rocksdb_flags(workspace, self.program, self._prefix, self.options.settings)


def _listening(listen: Listen) -> list[str]:
    """With names resolved, a client on the loopback address would pass for root@localhost."""
    return [f"--bind-address={listen.address}", f"--port={listen.port}", "--skip-name-resolve"]


def _flag(name: str, value: str) -> str:
    switch = as_switch(value)
    # --log-bin=OFF turns the binlog on, and names its files OFF.
    if name == "log_bin" and switch is not None:
        return "--log-bin=binlog" if switch else "--skip-log-bin"
    if name.startswith(("skip_", "disable_")) and switch:
        return f"--{name}"
    return f"--{name}={value}"
