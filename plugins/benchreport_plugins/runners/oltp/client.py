"""sysbench command lines for one variant's database."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from benchreport.api import Command, Connection, MeasurementError, Workspace
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.suite import Benchmark
from benchreport_plugins.sysbench.program import read_version


class Client:
    """Puts the scripts on the host."""

    def __init__(self, workspace: Workspace, options: OltpOptions) -> None:
        self._shell, self._options = workspace.shell, options
        self._program = self._shell.expand(options.sysbench or "sysbench")
        self._config = f"{workspace.scratch}/sysbench.conf"
        self._ours = f"{workspace.scratch}/lua"
        self._shell.put(Path(str(files(__package__) / "lua")), self._ours)
        self._users: dict[str, str] = {}
        self._table_options: dict[str, list[str]] = {}
        for number, script in enumerate(options.scripts):
            path, folder = Path(script.path), f"{workspace.scratch}/script-{number}"
            self._shell.output("mkdir", "-p", folder)
            for file in {path, *path.parent.glob("*.lua")}:
                self._shell.put(file, f"{folder}/{file.name}")
            self._users[script.path] = folder
            usage = self._shell.run(Command([self._program, f"./{path.name}", "help"], cwd=folder)).stdout
            self._table_options[script.path] = re.findall(r"--([a-z_-]+)", usage.replace("_", "-"))

    def version(self) -> str:
        return read_version(self._shell, self._program)

    def command(
        self, benchmark: Benchmark, connection: Connection, verb: str, flags: Sequence[str], timeout: float
    ) -> Command:
        options = self._options
        tables = {"tables": str(options.tables), "table-size": str(options.rows)}
        if connection.table_engine:
            # Without it, a MyRocks run tests InnoDB.
            tables["mysql-storage-engine"] = connection.table_engine.lower()
        if benchmark.size:
            tables["range-size"] = str(benchmark.size)
        script, folder = benchmark.script, self._ours
        if benchmark.users:
            # sysbench refuses an option that the script doesn't declare.
            tables = {name: value for name, value in tables.items() if name in self._table_options[script]}
            script, folder = f"./{Path(script).name}", self._users[script]
        argv = [
            self._program,
            script,
            *self._connection_flags(connection),
            *(f"--{name}={value}" for name, value in tables.items()),
            # 1.0 and 1.1 have different defaults.
            "--rand-type=uniform",
            f"--db-ps-mode={'auto' if options.prepared else 'disable'}",
            *benchmark.flags,
            *flags,
            verb,
        ]
        env = {"PGPASSWORD": connection.password} if connection.dialect == "postgres" else {}
        return Command(argv, timeout, env, folder)

    def encrypts(self, connection: Connection) -> bool:
        """For MySQL."""
        argv = [self._program, "benchreport_cipher.lua", *self._connection_flags(connection), "cipher"]
        printed = self._shell.run(Command(argv, cwd=self._ours)).check().stdout
        if not (found := re.search(r"^cipher=(.*)", printed, re.MULTILINE)):
            raise MeasurementError("sysbench could not ask the server about its connection.", printed)
        return bool(found[1])

    def wrapped(self, command: Command, wrapper: str) -> Command:
        """The same test, inside one of lua/benchreport_*.lua."""
        program, script, *flags = command.argv
        # sysbench finds a stock script by its bare name, as Lua finds a module.
        script = f"./{Path(script).name}" if script.startswith("./") or script.endswith(".lua") else script
        argv = [program, f"{self._ours}/benchreport_{wrapper}.lua", *flags]
        return replace(command, argv=argv, env={**command.env, "BENCHREPORT_SCRIPT": script})

    def _connection_flags(self, connection: Connection) -> list[str]:
        driver = "pgsql" if connection.dialect == "postgres" else "mysql"
        flags = [
            f"--db-driver={driver}",
            f"--{driver}-db={connection.database}",
            f"--{driver}-user={connection.user}",
        ]
        if driver == "mysql" and connection.socket:
            flags.append(f"--mysql-socket={connection.socket}")
        else:
            flags += [
                f"--{driver}-host={connection.socket or connection.host}",
                f"--{driver}-port={connection.port}",
            ]
        if driver == "mysql" and connection.password:
            # On the command line, any user could read it.
            self._shell.write(self._config, f"mysql-password={_quoted(connection.password)}\n")
            flags.append(f"--config-file={self._config}")
        return flags


def _quoted(password: str) -> str:
    """For sysbench's config file, which has two kinds of quotes and no escapes."""
    for quote in "\"'":
        if quote not in password:
            return f"{quote}{password}{quote}"
    if re.search(r"^['\"#]|[\s,]", password):
        raise MeasurementError("sysbench can't read a password that has both kinds of quotes. Use another.")
    return password
