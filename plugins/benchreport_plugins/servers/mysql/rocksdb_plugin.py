"""Finds the RocksDB engine for a server."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from benchreport.api import Command, MeasurementError, Problem, Shell, Workspace
from benchreport_plugins.debian import unpacked_libraries

_LIBRARY = "ha_rocksdb.so"
_PLUGIN_FOLDERS = ("lib/plugin", "lib/mysql/plugin", "lib64/mysql/plugin", "lib64/mariadb/plugin")
_OTHERWISE = "Install your system's RocksDB engine for MariaDB, or set server.prefix to a build that has it."


def missing_libraries(shell: Shell) -> list[Problem]:
    """Unpacking Debian's package doesn't bring what it depends on."""
    if shell.which("dpkg") and not shell.script("/sbin/ldconfig -p | grep libsnappy.so.1; :"):
        return [Problem("MyRocks needs the Snappy library.", packages=("libsnappy1v5",))]
    return []


def rocksdb_flags(workspace: Workspace, server: str, prefix: str, settings: Mapping[str, str]) -> list[str]:
    shell, default = workspace.shell, "--default-storage-engine=ROCKSDB"
    if "plugin_dir" in settings:
        return [f"--plugin-load-add={_LIBRARY}", default]
    for folder in (f"{prefix}/{name}" for name in _PLUGIN_FOLDERS):
        if shell.run(Command(["test", "-f", f"{folder}/{_LIBRARY}"])).ok:
            return [f"--plugin-dir={folder}", f"--plugin-load-add={_LIBRARY}", default]
    if (
        "--rocksdb"
        in shell.run(Command([server, "--no-defaults", "--verbose", "--help"], cwd=workspace.scratch)).stdout
    ):
        return [default]
    version = shell.script("dpkg-query -W -f '${Version}' mariadb-server-core 2>/dev/null; :")
    if prefix != "/usr" or not version:
        raise MeasurementError(f"The server in {prefix} has no {_LIBRARY}. {_OTHERWISE}")
    for problem in missing_libraries(shell):
        raise MeasurementError(f"{problem.text} `benchreport doctor --fix` installs it.")
    # Installing the package would pull in a MariaDB service and start it.
    libraries = unpacked_libraries(shell, f"mariadb-plugin-rocksdb={version}", _OTHERWISE)
    return [f"--plugin-dir={PurePosixPath(libraries[0]).parent}", f"--plugin-load-add={_LIBRARY}", default]
