"""A host runs commands somewhere."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from benchreport.api.options import Count, FilePath, Options
from benchreport.api.plugin import Plugin
from benchreport.api.shell import Shell


class HostOptions(Options):
    kind: str = "local"
    """The host plugin."""
    scratch: FilePath | None = None
    """The folder for databases and test files, on the storage to measure. Default: $TMPDIR, else /var/tmp."""
    cores: Count | None = None
    """Keep the server and its clients together on this many cores, the highest-numbered. Default: all."""


AnyHostOptions = TypeVar("AnyHostOptions", bound=HostOptions)


class Host(Plugin[AnyHostOptions]):
    @abstractmethod
    def open(self) -> AbstractContextManager[Shell]:
        """Once the host is out of reach, this and the shell's calls raise HostLost."""

    def machines(self) -> Sequence["Host[Any]"]:
        """A fleet gives a host for each of its machines, and they run rounds side by side."""
        return [self]
