"""A treatment changes one thing, and proves that it did."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import ClassVar, Self

from benchreport.api.boot import Boot
from benchreport.api.plugin import Plugin, PluginOptions, Setup, Workspace
from benchreport.api.server import Inspection
from benchreport.results.model import Factor


@dataclass(frozen=True)
class LiveProcess:
    """The measured process, as the kernel showed it while it ran."""

    executable: str
    # Every file mapped into it, by its real path.
    files: Sequence[str]
    # Only the variables that the setup names, and the loader's. Empty if it has overwritten them all.
    env: Mapping[str, str]
    # The absolute paths on the command lines of all the measured command's processes.
    arguments: Sequence[str] = ()


@dataclass(frozen=True)
class Training:
    """The experiment's workload, for a treatment that learns from it."""

    # Changes whenever the workload does.
    identity: str
    # A phrase for the post.
    description: str
    # Loads the data under a setup, calls back, runs each test once, and stops cleanly. Nothing is stored.
    run: Callable[[Setup, Callable[[], None]], None]


class Treatment(Plugin[PluginOptions]):
    """Its name is a variant's key: `name = "x"` is short for `name.<shorthand> = "x"`."""

    shorthand: ClassVar[str] = "name"
    # The fields of Setup that it changes, so that a conflict is found before anything starts.
    changes: ClassVar[frozenset[str]] = frozenset()
    # What a post must know of its `factors`, by name.
    declared_factors: ClassVar[Mapping[str, Factor]] = {}

    @abstractmethod
    def factors(self) -> Mapping[str, str]:
        """This variant's level of each factor that the treatment has. Those that vary are published."""

    def among(self, others: Sequence[Self]) -> Self:
        """Itself, or one with other options, where a default depends on the experiment's other variants."""
        return self

    def room(self) -> float:
        """How many variants can have it applied on one machine at once, as turns need."""
        return math.inf if self.changes <= {"env", "prefix"} else 0

    def boot(self) -> Boot | None:
        """What the host must be booted into, before the variant's set-up and each of its rounds."""
        return None

    def install(self, workspace: Workspace, training: Training) -> None:
        """Find, fetch or build what it needs. Called once, before anything is measured."""

    def install_seconds(self) -> float:
        """How long `install` should take."""
        return 0

    @abstractmethod
    def apply(self, workspace: Workspace) -> AbstractContextManager[Setup]:
        """The setup with the change made, undone on leaving."""

    @abstractmethod
    def prove(self, workspace: Workspace, process: LiveProcess) -> Inspection:
        """Read from the live system that the change holds: when a server starts, or else after each test."""


class SystemTreatment(Treatment[PluginOptions]):
    """A change to the machine, such as a kernel or a mount, whose proof needs no live process."""

    @abstractmethod
    def inspect(self, workspace: Workspace) -> Inspection:
        """Read from the live system that the change holds. Called straight after each `apply`."""

    def prove(self, workspace: Workspace, process: LiveProcess) -> Inspection:
        return self.inspect(workspace)
