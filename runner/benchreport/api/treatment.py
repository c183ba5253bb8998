"""A treatment changes one thing, and proves that it did."""

from abc import abstractmethod
from contextlib import AbstractContextManager
from typing import ClassVar

from benchreport.api.plugin import Plugin, PluginOptions, Setup, Workspace
from benchreport.api.server import Inspection


class Treatment(Plugin[PluginOptions]):
    """Its name is a variant's key: `name = "x"` is short for `name.<shorthand> = "x"`."""

    shorthand: ClassVar[str] = "name"

    @abstractmethod
    def level(self) -> str:
        """This variant's level of the factor that the treatment is. It is published."""

    @abstractmethod
    def apply(self, workspace: Workspace) -> AbstractContextManager[Setup]:
        """The setup with the change made, undone on leaving."""

    @abstractmethod
    def prove(self, workspace: Workspace, pid: int | None) -> Inspection:
        """Read from the live system, and the measured process if there is one, that the change holds."""
