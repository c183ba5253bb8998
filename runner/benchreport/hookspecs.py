"""The five hooks. A plugin module implements any of them with `@hookimpl`."""

import pluggy

from benchreport.api import RegisterHost, RegisterReader, RegisterRunner, RegisterServer, RegisterTreatment

PROJECT = "benchreport"

hookspec = pluggy.HookspecMarker(PROJECT)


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
