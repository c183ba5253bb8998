"""Real servers for tests that talk to one directly."""

import secrets
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from benchreport.api import Bench, Result, Setup, Test, Workspace
from benchreport.execution.machines import software
from benchreport.execution.machines.scratch import make_scratch, scratch_folders
from benchreport.execution.measure.participant import Participant
from benchreport.execution.measure.sampler import Sampler
from benchreport.execution.measure.variant import LiveVariant
from benchreport.execution.record.store import Scope
from benchreport.registry import load_registry
from benchreport.results.ways import Manner
from benchreport_plugins.hosts.local import LocalShell
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.runner import OltpRunner


@contextmanager
def workspace():
    owner = secrets.token_hex(6)
    with make_scratch(LocalShell(), owner, scratch_folders("/var/tmp", owner), None) as held:
        workdir, sockets = f"{held.folder}/work", f"{held.sockets}/s"
        held.shell.output("mkdir", workdir, sockets)
        yield Workspace(
            held.shell, Setup(workdir), held.folder, sockets, owner, lambda p: str(software.fetch(p)), print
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


def sampled(shell, command, begins_at="", server=None, ops=None, instruments=()):
    """The command's outcome, and the sampler's report on `server` or else on the command."""
    outcomes = []

    def measure(bench, test):
        outcomes.append(bench.watch(command, begins_at=begins_at))
        return Result({}, ops)

    variant = SimpleNamespace(
        runner=SimpleNamespace(measure=measure, metrics=dict, progress_in=str), treatments={}
    )
    recorder = SimpleNamespace(underway=lambda *news: None)
    live = LiveVariant(variant, Bench(SimpleNamespace(shell=shell), server, 1, None), Scope(), recorder)
    with ExitStack() as stack:
        participant = Participant(live, Test("sampled"), stack, Manner())
        participant.attach([*instruments, Sampler])
        participant.work_alone()
    return outcomes[0], participant.instrument(Sampler).report(participant.result, [participant])


def runner_on(bench, **workload):
    runner = OltpRunner(OltpOptions.model_validate({"seconds": 1, "warmup": 0} | workload))
    runner.install(bench.workspace)
    return runner


def measure(bench, **workload):
    runner = runner_on(bench, **workload)
    (test,) = runner.tests()
    return runner.measure(bench, test)
