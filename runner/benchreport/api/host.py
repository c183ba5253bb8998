"""A host runs commands somewhere."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Literal, TypeVar

from benchreport.api.boot import Boot
from benchreport.api.options import Count, HostPath, Options
from benchreport.api.plugin import Plugin, Problem
from benchreport.api.server import Inspection
from benchreport.api.shell import Shell


class HostOptions(Options):
    kind: str = "local"
    """The host plugin."""
    scratch: HostPath | None = None
    """The folder for databases and test files, on the storage to measure. Default: $TMPDIR, else /var/tmp."""
    cores: Count | None = None
    """Keep the server and its clients together on this many cores. Default: all."""
    reboot_by_hand: bool = False
    """You boot each variant's kernel yourself, and `--resume` measures the variants that match the boot."""


AnyHostOptions = TypeVar("AnyHostOptions", bound=HostOptions)


class Host(Plugin[AnyHostOptions]):
    # Where `doctor --fix` installs what the host lacks: on it, on this machine, or nowhere.
    packages_go: ClassVar[Literal["there", "here", "nowhere"]] = "there"
    # What its first variant will ask for. A host that must boot in order to open may as well boot this.
    first_boot = Boot()

    @property
    def scratch(self) -> str | None:
        """The folder on the host for a run's files. None: its $TMPDIR, else /var/tmp."""
        return self.options.scratch

    def prerequisites(self) -> Sequence[Problem]:
        """What this machine lacks in order to open the host."""
        return ()

    @abstractmethod
    def open(self) -> AbstractContextManager[Shell]:
        """Once the host is out of reach, this and the shell's calls raise HostLost."""

    def machines(self) -> Sequence["Host[Any]"]:
        """A pool gives a host for each of its machines, and they run rounds side by side."""
        return [self]

    def inspect(self) -> Inspection:
        """The facts and cautions that its shell can't tell. Called while it is open."""
        return Inspection()

    def refuses(self, boot: Boot) -> str | None:
        """Why it can't boot this, and the fix. Asked at planning."""
        return (
            "benchreport can't reboot this host. Use a qemu host, or an ssh host with allow_reboot = true; "
            "or set hosts.NAME.reboot_by_hand = true, and boot each variant's kernel yourself."
        )

    def is_in(self, boot: Boot) -> bool:
        """Whether it is known to be in this boot already."""
        return False

    def boot(self, boot: Boot) -> None:
        """Start afresh in this boot. Every process ends; the open shell and the scratch folder live on.

        After a MeasurementError the host is still usable, in whatever boot.
        """
        raise NotImplementedError

    def boot_seconds(self) -> float:
        """How long `boot` should take."""
        return 60

    def away(self) -> bool:
        """Whether it has been booted out of its default, by this run or by one that was killed."""
        return False

    def restore(self) -> None:
        """Return it to its default boot, and undo what `boot` changed. Called only if it is `away`."""
