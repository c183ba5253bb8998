"""A host runs commands somewhere."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from ipaddress import ip_address
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

from pydantic import AfterValidator, Field

from benchreport.api.boot import Boot
from benchreport.api.options import Count, HostPath, Options, Private
from benchreport.api.plugin import Plugin, Problem
from benchreport.api.server import Inspection
from benchreport.api.shell import Shell


def _one_address(text: str) -> str:
    with suppress(ValueError):
        if not ip_address(text).is_unspecified:
            return text
    raise ValueError("this takes one IP address of the host, such as 10.0.0.5.")


class Route(NamedTuple):
    """The IP addresses at the two ends of the connection to a host, as that host sees them."""

    here: str
    there: str


class HostOptions(Options):
    kind: str = "local"
    """The host plugin."""
    scratch: HostPath | None = None
    """The folder for databases and test files, on the storage to measure. Default: $TMPDIR, else /var/tmp."""
    cores: Count | None = None
    """Keep the server and its clients together on this many cores. Default: all, or a budget chooses."""
    client_cores: Count | None = None
    """Give the load generator this many cores of its own. `cores` is then for the server alone."""
    listen: Annotated[Private, AfterValidator(_one_address)] | None = None
    """The IP address at which a `client_host` reaches this host. Default: the one that SSH uses."""
    listen_port: Annotated[Count, Field(lt=65_000)] | None = None
    """The first of the ports to use for that, one for each server that is up. Default: a random one."""
    reboot_by_hand: bool = False
    """You boot each variant's kernel yourself, and `--resume` measures the variants that match the boot."""


AnyHostOptions = TypeVar("AnyHostOptions", bound=HostOptions)


class Host(Plugin[AnyHostOptions]):
    # Where `doctor --fix` installs what the host lacks: on it, on this machine, or nowhere.
    packages_go: ClassVar[Literal["there", "here", "nowhere"]] = "there"
    # Whether it is made for the run, disks and all, so that its devices are the same for every reader.
    is_guest: ClassVar[bool] = False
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

    def route(self) -> Route | None:
        """For finding the address at which a client reaches a server. Called while it is open."""
        return None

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
