"""Machines reached with the system's OpenSSH, over one connection each."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from benchreport.api import (
    Boot,
    Command,
    Count,
    FilePath,
    Host,
    HostLost,
    HostOptions,
    Many,
    Private,
    Problem,
    Route,
    Shell,
)
from benchreport_plugins.hosts.reboots.rebooter import Method, Rebooter
from benchreport_plugins.hosts.remote.channel import program_channel
from benchreport_plugins.hosts.remote.shell import RemoteShell

# The rest is left to the user's config, host-key checks included.
_SETTINGS = (
    # Nobody may be there to answer a prompt.
    "BatchMode=yes",
    # A connection that the user has open is used, but theirs never come to depend on ours.
    "ControlMaster=no",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
)
_CURES = {
    "Host key verification failed": "Connect once by hand, and check its key.",
    "Permission denied": "Nobody is there to type a password. Use a key, or one in ssh-agent.",
    "Could not resolve": "Correct hosts.NAME.address.",
}


def _plain(word: str) -> str:
    if not re.fullmatch(r"[\w\[][\w.@:%/+\[\]-]*", word):
        raise ValueError("write it as for ssh, without options or spaces. Options go in ssh's config.")
    if re.match(r"(ssh://)?[^@/:]*:[^@/]*@", word):
        raise ValueError("a password can't be given here. Use a key.")
    if re.fullmatch(r"[^:]*:\d+", word):
        raise ValueError("give the port as `port`, or write ssh://HOST:PORT.")
    return word


Word = Annotated[Private, AfterValidator(_plain)]


class SshOptions(HostOptions):
    address: Annotated[Many[Word], Field(min_length=1)]
    """HOST, USER@HOST, ssh://HOST:PORT or a name from ssh's config. A list of them is a pool."""
    user: Word | None = None
    """The account to log in as. Default: ssh's."""
    port: Annotated[Count, Field(lt=2**16)] | None = None
    """Default: ssh's."""
    config: FilePath | None = None
    """A file on this machine to use in place of ssh's own config."""
    patience: Annotated[Count, Field(ge=2)] = 60
    """Seconds of silence after which the host counts as lost, and ends what the run started there."""
    allow_reboot: bool = False
    """Let benchreport reboot it into each variant's kernel, and back into its default at the end."""
    reboot_with: Method = "grub"
    """GRUB's one-shot entry, or kexec, which skips the firmware."""
    boot_timeout: Annotated[float, Field(gt=0, le=86_400)] = 900
    """The seconds that a reboot may take."""

    @field_validator("address")
    @classmethod
    def _distinct(cls, addresses: list[str]) -> list[str]:
        if len(set(addresses)) < len(addresses):
            raise ValueError("a machine is listed twice, and would disturb itself. Remove one.")
        return addresses

    @field_validator("scratch", mode="before")
    @classmethod
    def _not_relative(cls, path: Any) -> Any:
        if isinstance(path, str) and not path.startswith(("/", "~")):
            raise ValueError("this is a folder on the other machine, so start it with / or ~/.")
        return path


class SshHost(Host[SshOptions]):
    """Another machine, or a pool of them, through your OpenSSH."""

    def __init__(self, options: SshOptions) -> None:
        super().__init__(options)
        self._shell = RemoteShell(options.address[0])
        self._rebooter = Rebooter(self._shell, self.connect, options.reboot_with, options.boot_timeout)

    def machines(self) -> Sequence["SshHost"]:
        if len(self.options.address) == 1:
            return [self]
        return [type(self)(self.options.model_copy(update={"address": [a]})) for a in self.options.address]

    def prerequisites(self) -> Sequence[Problem]:
        return [] if shutil.which("ssh") else [Problem("ssh is not installed.", packages=("openssh-client",))]

    @contextmanager
    def open(self) -> Iterator[Shell]:
        try:
            self.connect()
            yield self._shell
        finally:
            self._shell.disconnect()

    def route(self) -> Route | None:
        ends = self._shell.run(
            Command(["sh", "-c", 'echo "$SSH_CONNECTION"'], inherit_env=True)
        ).stdout.split()
        return Route(ends[0], ends[2]) if len(ends) == 4 else None

    def refuses(self, boot: Boot) -> str | None:
        if not self.options.allow_reboot:
            return "this needs a reboot. If the host may be rebooted, set hosts.NAME.allow_reboot = true."
        if boot.entry and self.options.reboot_with == "kexec":
            return (
                'kexec has no menu. Replace `entry` with `version` or `image`, or set reboot_with = "grub".'
            )
        if boot.modules:
            return "an ssh host loads modules from its own /lib/modules. Install them, and remove `modules`."
        return None

    def boot(self, boot: Boot) -> None:
        self._rebooter.boot(boot)

    def away(self) -> bool:
        return self._rebooter.away()

    def restore(self) -> None:
        self._rebooter.restore()

    def connect(self, seconds: float = 60) -> None:
        """Give the open shell a new connection, as after a reboot. Raises HostLost if there is no answer."""
        try:
            self._shell.connect(program_channel(self._argv()), seconds, self.options.patience)
        except HostLost as error:
            cures = [cure for symptom, cure in _CURES.items() if symptom in str(error)]
            raise HostLost(" ".join([str(error), *cures])) from None

    def _argv(self) -> list[str]:
        options = self.options
        chosen = {"-F": options.config, "-l": options.user, "-p": options.port}
        return [
            "ssh",
            "-T",
            *(f"-o{setting}" for setting in _SETTINGS),
            *(word for flag, value in chosen.items() if value for word in (flag, str(value))),
            "--",
            options.address[0],
            "exec sh",
        ]
