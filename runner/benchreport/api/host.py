"""A host runs commands somewhere."""

from abc import abstractmethod
from contextlib import AbstractContextManager
from typing import TypeVar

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
    def open(self) -> AbstractContextManager[Shell]: ...
