"""The five hooks. A plugin module implements any of them with `@hookimpl`."""

from collections.abc import Callable
from typing import Any

import pluggy

from benchreport.api.host import Host
from benchreport.api.reader import Reader
from benchreport.api.runner import Runner
from benchreport.api.server import Server
from benchreport.api.treatment import Treatment

PROJECT = "benchreport"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)

RegisterRunner = Callable[[str, type[Runner[Any]]], None]
RegisterServer = Callable[[str, type[Server[Any]]], None]
RegisterTreatment = Callable[[str, type[Treatment[Any]]], None]
RegisterHost = Callable[[str, type[Host[Any]]], None]
RegisterReader = Callable[[str, type[Reader]], None]


@hookspec
def benchreport_runners(register: RegisterRunner) -> None:
    """Names for an experiment's `runner`."""


@hookspec
def benchreport_servers(register: RegisterServer) -> None:
    """Names for a variant's `server.engine`."""


@hookspec
def benchreport_treatments(register: RegisterTreatment) -> None:
    """Keys for a variant."""


@hookspec
def benchreport_hosts(register: RegisterHost) -> None:
    """Names for a host's `kind`."""


@hookspec
def benchreport_readers(register: RegisterReader) -> None:
    """File formats for `import`, `compare` and `export`."""
