"""Reboots a host, waits for it, and makes sure that the boot is a new one and the one asked for."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from benchreport.api import Boot, HostLost, InputError, MeasurementError
from benchreport_plugins.hosts.reboots.grub import Grub
from benchreport_plugins.hosts.reboots.target import find_target
from benchreport_plugins.hosts.remote.shell import RemoteShell
from benchreport_plugins.root import Root

Method = Literal["grub", "kexec"]

_BOOT_ID = "/proc/sys/kernel/random/boot_id"
# On the host, so that any later run can finish what a killed one began.
_RECORD = "/var/lib/benchreport-usual-boot"
_REBOOT = "reboot"
# Without systemd nothing unmounts the disks, so they are made read-only first.
_KEXEC = "systemctl kexec || { sync; echo u >/proc/sysrq-trigger; sleep 1; kexec --exec; }"
# The answer must get out before the connection ends, and the end of the command mustn't end the reboot.
_DETACHED = 'setsid --wait sh -c "(sleep 1; $1) &" </dev/null >/dev/null 2>&1'
_ATTEMPT_SECONDS, _PAUSE_SECONDS = 30, 2


class Running(NamedTuple):
    boot_id: str
    release: str
    line: str


class Rebooter:
    def __init__(
        self, shell: RemoteShell, connect: Callable[[float], None], method: Method, seconds: float
    ) -> None:
        self._shell, self._connect = shell, connect
        self._method, self._seconds = method, seconds

    def away(self) -> bool:
        return bool(self._shell.script('[ ! -e "$1" ] || echo yes', _RECORD))

    def boot(self, boot: Boot) -> None:
        root = self._root()
        if not self.away():
            root.require("note the usual boot", 'printf "%s\\n" "$@" >' + _RECORD, *self._running())
        usual = self._usual(root)
        # The kernel takes a name with a dot for a module's parameter, and ignores it.
        proof = [f"benchreport.boot={secrets.token_hex(4)}"]
        if boot.entry:
            proof = Grub(root).choose(boot.entry)
        else:
            target = find_target(root, boot, usual.release, usual.line, proof[0])
            if self._method == "grub":
                Grub(root).add(target)
            else:
                load = ["--load", target.image, f"--command-line={' '.join(target.arguments)}"]
                load += [f"--initrd={target.initrd}"] if target.initrd else []
                root.require(f"load {boot}", 'kexec "$@"', *load)
        now = self._restart(root, _REBOOT if self._method == "grub" else _KEXEC)
        if Boot(arguments=tuple(proof)).absent_from(now.line):
            raise MeasurementError(
                f"The host came back with {now.release}, but not in {boot}, which may have failed to start. "
                "Watch its console.",
                kind="check",
            )

    def restore(self) -> None:
        root = self._root()
        usual, left = self._usual(root), self._running()
        Grub(root).clear()
        root.run("kexec --unload")
        if left[1:] != usual[1:] and self._restart(root, _REBOOT)[1:] == left[1:]:
            root.run('rm -f -- "$1"', _RECORD)
            raise MeasurementError("It came back in the same boot, so its default entry may have changed.")
        root.require("forget the usual boot", 'rm -f -- "$1" && sync', _RECORD)

    def _root(self) -> Root:
        if self._running().boot_id == Path(_BOOT_ID).read_text().strip():
            raise InputError(
                "The host to reboot runs on this machine's own kernel, so a reboot would end the run. "
                "Name another machine, or use a qemu host or reboot_by_hand."
            )
        root = Root(self._shell)
        if not root.is_granted():
            raise InputError("Rebooting needs root. Log in as root, or allow sudo without a password.")
        return root

    def _running(self) -> Running:
        return _parsed(self._shell.script('cat "$1" /proc/sys/kernel/osrelease /proc/cmdline', _BOOT_ID))

    def _usual(self, root: Root) -> Running:
        return _parsed(root.require("read the usual boot", 'cat -- "$1"', _RECORD))

    def _restart(self, root: Root, command: str) -> Running:
        before = self._running()
        root.require("reboot", f"sync; {_DETACHED}", command, timeout=self._seconds)
        deadline = time.monotonic() + self._seconds
        while (remaining := deadline - time.monotonic()) > 0:
            self._shell.disconnect()
            time.sleep(_PAUSE_SECONDS)
            with suppress(HostLost, MeasurementError):
                self._connect(min(_ATTEMPT_SECONDS, remaining))
                # The old boot may go on answering while it shuts down.
                if (now := self._running()).boot_id != before.boot_id:
                    return now
        raise HostLost(
            f"The host was not back in a new boot within {self._seconds:g} s. Look at its console: "
            "a reset brings up its default. If it is only slow, raise hosts.NAME.boot_timeout."
        )


def _parsed(text: str) -> Running:
    boot_id, release, line, *_ = [*text.splitlines(), "", "", ""]
    return Running(boot_id, release, line.strip())
