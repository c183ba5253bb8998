"""Finds the RocksDB engine for a server."""

from collections.abc import Mapping

from benchreport.api import Command, MeasurementError, Problem, Shell, Workspace

_LIBRARY = "ha_rocksdb.so"
_PLUGIN_FOLDERS = ("lib/plugin", "lib/mysql/plugin", "lib64/mysql/plugin", "lib64/mariadb/plugin")
# Installing Debian's package would pull in a MariaDB service and start it. Unpacking needs no root either.
_UNPACK_DEBIAN_PACKAGE = """
set -e
version=$(dpkg-query -W -f '${Version}' mariadb-server-core)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/benchreport/myrocks-$(echo "$version" | tr -c 'a-z0-9.\\n' -)
if [ ! -f "$cache/ha_rocksdb.so" ]; then
    cd "$1"
    apt-get download -qq "mariadb-plugin-rocksdb=$version" >&2
    dpkg -x mariadb-plugin-rocksdb*.deb unpacked
    mkdir -p "$cache"
    cp "$(find unpacked -name ha_rocksdb.so)" "$cache/$$"
    mv "$cache/$$" "$cache/ha_rocksdb.so"
fi
echo "$cache"
"""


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
    if prefix != "/usr":
        raise MeasurementError(f"The build in {prefix} has no {_LIBRARY}. Build it with the RocksDB engine.")
    for problem in missing_libraries(shell):
        raise MeasurementError(f"{problem.text} `benchreport doctor --fix` installs it.")
    argv = ["sh", "-c", _UNPACK_DEBIAN_PACKAGE, "sh", workspace.scratch]
    unpacked = shell.run(Command(argv, timeout=600, inherit_env=True))
    if not unpacked.ok:
        raise MeasurementError(
            f"The installed MariaDB has no {_LIBRARY}, and it could not be fetched. "
            "Install your system's package for it (mariadb-plugin-rocksdb, mariadb-rocksdb-engine), "
            "or set server.prefix.",
            unpacked.output,
        )
    return [f"--plugin-dir={unpacked.stdout.strip()}", f"--plugin-load-add={_LIBRARY}", default]
