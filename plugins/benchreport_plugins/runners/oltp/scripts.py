"""Each benchmark as a script on the host, with its flags."""

from pathlib import Path

from benchreport.api import Connection, Workspace
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.suite import Benchmark
from benchreport_plugins.sysbench.client import Client, Script


class Scripts:
    """Puts the user's own on the host."""

    def __init__(self, workspace: Workspace, client: Client, options: OltpOptions) -> None:
        self._options = options
        # By path, each with the options that it declares.
        self._users: dict[str, tuple[Script, list[str]]] = {}
        for number, given in enumerate(options.scripts):
            path, folder = Path(given.path), f"{workspace.scratch}/script-{number}"
            workspace.shell.output("mkdir", "-p", folder)
            for file in {path, *path.parent.glob("*.lua")}:
                workspace.shell.put(file, f"{folder}/{file.name}")
            script = Script(f"./{path.name}", folder=folder)
            self._users[given.path] = script, client.options_of(script)

    def of(self, benchmark: Benchmark, connection: Connection) -> Script:
        options = self._options
        tables = {"tables": str(options.tables), "table-size": str(options.rows)}
        if connection.table_engine:
            # Without it, a MyRocks run tests InnoDB.
            tables["mysql-storage-engine"] = connection.table_engine.lower()
        if benchmark.size:
            tables["range-size"] = str(benchmark.size)
        script, declared = self._users.get(benchmark.script, (Script(benchmark.script), [*tables]))
        flags = [f"--{name}={value}" for name, value in tables.items() if name in declared]
        return script._replace(flags=[*flags, options.prepared_flag, *benchmark.flags])
