"""One boot of the guest: a QEMU process that can't outlive benchreport, and files that have no name."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO

from benchreport_plugins.hosts.remote.channel import Channel

PROGRAM = "qemu-system-x86_64"

# Standard input closes however benchreport ends, and the watcher then ends its process group.
_TETHERED = 'exec 9<&0; { read -r _ <&9; kill -s KILL 0; } & "$@" </dev/null 9<&-; kill -s KILL 0'
_LAST_LINES = 40


def named(file: IO[bytes]) -> str:
    """A path by which QEMU, which inherits the file, can open it again."""
    return f"/proc/self/fd/{file.fileno()}"


def escaped(text: object) -> str:
    """As a value in one of QEMU's lists of options."""
    return str(text).replace(",", ",,")


class Machine:
    def __init__(self, arguments: Sequence[str], files: Sequence[IO[bytes]]) -> None:
        self._stack = ExitStack()
        self._log = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        ours, theirs = socket.socketpair()
        self._socket = self._stack.enter_context(ours)
        argv = [
            *(PROGRAM, "-nodefaults", "-no-user-config", "-display", "none", *arguments),
            *("-serial", "stdio", "-chardev", f"socket,id=shell,fd={theirs.fileno()}"),
            *("-device", "virtio-serial-pci", "-device", "virtserialport,chardev=shell"),
        ]
        with theirs:
            self._popen = subprocess.Popen(
                ["sh", "-c", _TETHERED, "sh", *argv],
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno(), *(file.fileno() for file in files)],
                # Its own session keeps Ctrl-C from it, so that the guest can still be tidied.
                start_new_session=True,
            )

    def channel(self) -> Channel:
        def hang_up() -> None:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

        return Channel(self._socket.fileno(), self._socket.fileno(), hang_up, self._reason)

    def console(self) -> str:
        """The end of what QEMU and the guest's kernel have said."""
        size = os.fstat(self._log.fileno()).st_size
        text = os.pread(self._log.fileno(), 2**16, max(size - 2**16, 0)).decode(errors="replace")
        return "\n".join([line.rstrip() for line in text.splitlines() if line.strip()][-_LAST_LINES:])

    def stop(self, patience: float = 0) -> None:
        """Wait this long for the guest to power off by itself."""
        try:
            with suppress(subprocess.TimeoutExpired):
                self._popen.wait(patience)
        finally:
            self._popen.communicate()
            self._stack.close()

    def _reason(self) -> str:
        signs = ("benchreport:", "Kernel panic", "qemu")
        telling = [line for line in self.console().splitlines() if any(sign in line for sign in signs)]
        return telling[-1].removeprefix("benchreport: ") if telling else "the guest stopped"
