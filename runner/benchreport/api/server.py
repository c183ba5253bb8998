"""A server starts, settles and inspects a database."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Literal

from benchreport.api.plugin import Caution, Check, Plugin, PluginOptions, Workspace
from benchreport.api.shell import Shell
from benchreport.errors import MeasurementError
from benchreport.results.model import BuildFacts, Gauge


@dataclass(frozen=True)
class Connection:
    dialect: Literal["mysql", "postgres"]
    database: str
    user: str
    password: str = field(default="", repr=False)
    # MySQL's socket file, or the folder that holds PostgreSQL's.
    socket: str | None = None
    host: str | None = None
    port: int | None = None
    table_engine: str | None = None


@dataclass(frozen=True)
class Inspection:
    """What a live system says of itself. The fields are those of a stored variant."""

    facts: Mapping[str, str] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    cautions: Sequence[Caution] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    asked: Sequence[str] = ()
    traits: Mapping[str, str] = field(default_factory=dict)
    cache_mib: float | None = None
    # For a thing, (what was asked, what came of it). Variants that differ only in the first are flagged.
    fingerprints: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    build: BuildFacts | None = None
    # By setting or trait: parts of the names of the tasks and waits that it governs, as a profile has them.
    governs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # How many connections it admits.
    max_clients: int | None = None


@dataclass(frozen=True)
class Settled:
    finished: bool
    state: Mapping[str, str]


@dataclass(frozen=True)
class Vitals:
    """A server at one moment. An event goes by its kind, a noun such as "checkpoint"."""

    gauges: Mapping[Gauge, float] = field(default_factory=dict)
    # For each kind, a number that changes whenever one ends.
    ended: Mapping[str, float] = field(default_factory=dict)
    under_way: Collection[str] = ()


@dataclass(frozen=True)
class LogCycle:
    """A server's work repeats after so much log or so many seconds, whichever comes first."""

    # All that it has written so far.
    written_mib: float
    mib: float
    seconds: float = math.inf


class Database(ABC):
    """A running server, and a database on it that belongs to this run."""

    connection: Connection
    # Through the port that `Workspace.listen` asks for.
    for_client: Connection | None = None
    # The server's top process on the host and the account it runs as, if it can be sampled.
    pid: int | None = None
    account: str | None = None

    @abstractmethod
    def query(self, sql: str, timeout: float = 60) -> list[list[str]]: ...

    @abstractmethod
    def inspect(self) -> Inspection: ...

    @abstractmethod
    def settle(self, timeout: float) -> Settled:
        """Do the work that writes left behind, and wait at most `timeout` for it to finish."""

    @abstractmethod
    def size_mib(self) -> float:
        """The tables' and indexes' size on disk."""

    @abstractmethod
    def trouble(self) -> MeasurementError | None:
        """What is wrong, if the server has died or stopped answering."""

    def new_errors(self) -> Sequence[str]:
        """Of the statements that failed since this was last asked, whatever their clients made of that."""
        return ()

    def watch_threads(self) -> AbstractContextManager[Callable[[], Mapping[int, tuple[str, str | None]]]]:
        """For a profile, a function that is called while a test works, about 50 times a second.

        By the kernel's id for a thread, it gives its kind ("" for one that only serves this watch) and what
        it waits for ("" for nothing, None to ask the kernel).
        """
        return nullcontext(dict)

    def read_counters(self) -> Mapping[str, float]:
        """For a profile: the server's own counts of its work, which only ever rise."""
        return {}

    def query_plan(self, statement: str) -> str:
        """For a profile: its steps, one a line, without estimates or values. "" if it has none."""
        return ""

    def watch_vitals(self) -> AbstractContextManager[Callable[[], Vitals | None]]:
        """For a long test, a function that is called once a second.

        It must be cheap, and give None within half a second if the server is slow to answer.
        """
        return nullcontext(lambda: None)

    def log_cycle(self) -> LogCycle | None:
        """Asked before and after a test that writes, to tell how many checkpoint cycles it covered."""
        return None

    def cacheable_mib(self) -> float:
        """How much data a read of all of it would leave in memory, its own or the kernel's."""
        return math.inf

    def survives_kill(self) -> bool:
        """Whether its data is whole after a kill. Rounds that only read then need no copy of it."""
        return False


class Server(Plugin[PluginOptions]):
    @property
    def restorable(self) -> bool:
        """Whether all its data is in the work directory. If not, the data is loaded again for each round."""
        return True

    def cache_mib(self) -> float | None:
        """The size that its cache should have, for the planner."""
        return None

    def max_clients(self) -> int | None:
        """The connections that it should admit, for the planner."""
        return None

    def build_identity(self, shell: Shell) -> str:
        """What tells its installed programs from others of the same release. Kept data is keyed by it."""
        return ""

    def refuses(self, change: str) -> str | None:
        """Why a treatment can't change this field of the setup, and the fix."""
        return None

    @abstractmethod
    def install(self, workspace: Workspace) -> None:
        """Find or fetch the programs. Called once, before anything is measured."""

    @abstractmethod
    def serve(self, workspace: Workspace, *, keep: bool) -> AbstractContextManager[Database]:
        """Start on the work directory, which may be empty. With `keep`, shut down cleanly afterwards."""

    def remove_leftovers(self, workspace: Workspace, owner: str) -> None:
        """Remove what the dead run `owner` made outside its workspace."""
