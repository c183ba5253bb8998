"""The built-in plugins. Each is imported only when its hook is called."""

from benchreport.api import RegisterHost, RegisterReader, RegisterRunner, RegisterServer, hookimpl
from benchreport_plugins.hosts.local import LocalHost
from benchreport_plugins.readers.table import TableReader


@hookimpl
def benchreport_hosts(register: RegisterHost) -> None:
    register("local", LocalHost)


@hookimpl
def benchreport_readers(register: RegisterReader) -> None:
    register("table", TableReader)
