"""Real servers for tests that talk to one directly."""

import secrets
from contextlib import contextmanager

from benchreport.api import Bench, Setup, Workspace
from benchreport.execution import software
from benchreport.execution.lease import lease, lease_folders
from benchreport.registry import load_registry
from benchreport_plugins.hosts.local import LocalShell
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.runner import OltpRunner


@contextmanager
def workspace():
    owner = secrets.token_hex(6)
    with lease(LocalShell(), owner, lease_folders("/var/tmp", owner), None) as held:
        workdir, sockets = f"{held.scratch}/work", f"{held.sockets}/s"
        held.shell.output("mkdir", workdir, sockets)
        yield Workspace(
            held.shell, Setup(workdir), held.scratch, sockets, owner, lambda p: str(software.fetch(p)), print
        )


@contextmanager
def serving(engine, server_class=None, **options):
    """A Bench on a fresh server."""
    server_class = server_class or load_registry().servers[engine]
    server = server_class(server_class.options_model.model_validate(options))
    with workspace() as place:
        server.install(place)
        with server.serve(place, keep=False) as database:
            yield Bench(place, database, 1, lambda command, begins_at="": place.shell.run(command))


def runner_on(bench, **workload):
    runner = OltpRunner(OltpOptions.model_validate({"seconds": 1, "warmup": 0} | workload))
    runner.install(bench.workspace)
    return runner


def measure(bench, **workload):
    runner = runner_on(bench, **workload)
    (test,) = runner.tests()
    return runner.measure(bench, test)
