"""One variant's life: install, load once, then open from fresh data for each round."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from benchreport.api import Database, Inspection, MeasurementError, Setup, SystemTreatment, Workspace
from benchreport.execution.boots import Booter
from benchreport.execution.lease import Lease
from benchreport.execution.live_process import read_process
from benchreport.execution.recorder import Recorder, Scope
from benchreport.execution.session import Session, enforce
from benchreport.execution.training import training
from benchreport.experiment.schema import Variant
from benchreport.results.model import Load

# Long enough to copy a terabyte from a slow disk.
_COPY_SECONDS = 6 * 3600


class Lifecycle:
    def __init__(
        self,
        variant: Variant,
        position: int,
        lease: Lease,
        recorder: Recorder,
        fetch: Callable[[Sequence[str]], str],
        seed: int,
        booter: Booter | None,
    ) -> None:
        self.variant = variant
        self._recorder = recorder
        self._seed = seed
        self._booter = booter
        scratch = f"{lease.scratch}/{position}"
        self._template = f"{scratch}/loaded"
        self._workspace = Workspace(
            lease.shell,
            Setup(f"{scratch}/work"),
            scratch,
            f"{lease.sockets}/s{position}",
            lease.owner,
            fetch,
            log=lambda text: None,
            variant=variant.name,
            factors=variant.factors,
        )
        self._restorable = variant.server.restorable if variant.server else True

    def set_up(self, dead_owners: Sequence[str]) -> None:
        """Everything that can fail before measuring, so that a mistake shows in minutes and not overnight."""
        scope, variant = Scope(self.variant.name), self.variant
        if self._booter:
            self._booter.enter(scope)
        self._workspace.shell.script('mkdir -m 711 -- "$@"', self._workspace.scratch, self._workspace.sockets)
        for treatment in variant.treatments.values():
            treatment.install(self._logging(scope), training(variant, self._logging(scope), self._seed))
        with ExitStack() as stack:
            workspace = self._treated(stack, scope)
            workspace.shell.script('mkdir -p -m 711 -- "$1"', workspace.setup.workdir)
            enforce(self._recorder, scope, Inspection(facts=variant.runner.install(workspace)))
            if variant.server and variant.engine:
                self._recorder.engine(variant.name, variant.engine)
                variant.server.install(workspace)
                for owner in dead_owners:
                    variant.server.remove_leftovers(workspace, owner)
            with self._served(workspace, scope, keep=True) as session:
                if self._restorable:
                    self._load(session, scope)
            workspace.shell.script(
                'mv -- "$1" "$2"', workspace.setup.workdir, self._template, timeout=_COPY_SECONDS
            )

    @contextmanager
    def open_round(self, round_: int) -> Iterator[Session]:
        scope = Scope(self.variant.name, round_)
        if self._booter:
            self._booter.enter(scope)
        with ExitStack() as stack:
            workspace = self._treated(stack, scope)
            shell, workdir = workspace.shell, workspace.setup.workdir
            stack.callback(shell.script, 'rm -rf -- "$1"', workdir, timeout=_COPY_SECONDS)
            # Written out now, the copy's dirty pages can't land in a test.
            restore = 'cp -a -- "$1" "$2" && { sync -f "$2" 2>/dev/null || sync; }'
            shell.script(restore, self._template, workdir, timeout=_COPY_SECONDS)
            session = stack.enter_context(self._served(workspace, scope, keep=False))
            if not self._restorable:
                self._load(session, scope)
            self.variant.runner.warm_up(session.bench)
            yield session

    def _logging(self, scope: Scope) -> Workspace:
        return replace(self._workspace, log=lambda text: self._recorder.log(scope, text))

    def _treated(self, stack: ExitStack, scope: Scope) -> Workspace:
        workspace = self._logging(scope)
        for treatment in self.variant.treatments.values():
            workspace = replace(workspace, setup=stack.enter_context(treatment.apply(workspace)))
            if isinstance(treatment, SystemTreatment):
                enforce(self._recorder, scope, treatment.inspect(workspace))
        self._recorder.withhold({workspace.setup.workdir: "<workdir>"})
        return workspace

    @contextmanager
    def _served(self, workspace: Workspace, scope: Scope, *, keep: bool) -> Iterator[Session]:
        with ExitStack() as stack:
            server = self.variant.server
            database = stack.enter_context(server.serve(workspace, keep=keep)) if server else None
            with _blaming(database):
                seed = self._round_seed(scope.round or 0)
                session = Session(self.variant, workspace, database, self._recorder, scope, seed)
                if database:
                    enforce(self._recorder, scope, database.inspect())
                if database and database.pid and self.variant.treatments:
                    session.prove(
                        read_process(workspace.shell, database.pid, database.account, workspace.setup.env)
                    )
                elif database:
                    session.prove(None)
                yield session

    def _load(self, session: Session, scope: Scope) -> None:
        loaded = self.variant.runner.prepare(replace(session.bench, seed=self._seed))
        if loaded:
            enforce(self._recorder, scope, Inspection(checks=loaded.checks))
        session.settle(scope)
        if loaded:
            size = session.database.size_mib() if session.database else None
            self._recorder.loaded(
                scope.variant, Load(rows=loaded.rows, seconds=loaded.seconds, disk_mib=size)
            )

    def _round_seed(self, round_: int) -> int:
        return zlib.crc32(f"{self._seed} {round_}".encode()) >> 1


@contextmanager
def _blaming(database: Database | None) -> Iterator[None]:
    """A client's complaint about a dead server says less than the server's death does."""
    try:
        yield
    except MeasurementError as error:
        raise (database and database.trouble()) or error from None
