"""Boots kernels in a guest, without root."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchreport.api import (
    Boot,
    Caution,
    Command,
    Host,
    HostLost,
    InputError,
    Inspection,
    MeasurementError,
    Problem,
    Shell,
)
from benchreport_plugins.hosts.qemu.disks import SYSTEM_PATH, Disks, formatter, make_disks
from benchreport_plugins.hosts.qemu.initramfs import initramfs, static_busybox
from benchreport_plugins.hosts.qemu.kernels import Kernel, find_kernel
from benchreport_plugins.hosts.qemu.machine import PROGRAM, Machine, escaped, named
from benchreport_plugins.hosts.qemu.options import QemuOptions
from benchreport_plugins.hosts.remote.shell import RemoteShell

SCRATCH = "/scratch"
# An Intel CPU that Meltdown affects, and new enough for programs built for x86-64-v2.
_EMULATED_CPU = "Nehalem"
# A panic ends QEMU. A starved guest fails the timer check, though its timer works.
_COMMAND_LINE = "console=ttyS0 quiet panic=-1 no_timer_check"
# QEMU translates code again for each address that it appears at, so this makes programs start much sooner.
_FIXED_ADDRESSES = "norandmaps"
_EMULATED = (
    "These results come from an emulated CPU, which can exaggerate a kernel's costs many times over, "
    "so they do not tell how large a change would be on real hardware."
)
_EMULATED_IN_SHORT = "The CPU was emulated, which can exaggerate a kernel's costs many times over"
# A loaded machine can keep a guest waiting for long, and a dead one closes its channel anyway.
_PATIENCE = 300
_POWER_OFF_SECONDS = 120


class GuestShell(RemoteShell):
    def share(self, folder: Path, target: str) -> str:
        """The guest sees this machine's files, but may remember that one was not there."""
        look = 'test -e "$1" || { echo 2 >/proc/sys/vm/drop_caches; test -e "$1"; }'
        if self.run(Command(["sh", "-c", look, "sh", str(folder)])).ok:
            return str(folder)
        return super().share(folder, target)


class QemuHost(Host[QemuOptions]):
    """A QEMU guest that runs this machine's programs as root, under any kernel."""

    packages_go = "here"
    is_guest = True

    _machine: Machine | None = None
    _booted: Boot | None = None
    _disks: Disks
    _shell: GuestShell

    @property
    def scratch(self) -> str:
        return SCRATCH

    def prerequisites(self) -> Sequence[Problem]:
        if os.uname().machine != "x86_64":
            return [Problem("The qemu host runs only on x86-64 machines.", "Use an ssh host.")]
        needs = [
            (shutil.which(PROGRAM), "QEMU", "qemu-system-x86"),
            (static_busybox(), "A static busybox", "busybox-static"),
            (formatter(), "mke2fs", "e2fsprogs"),
            (shutil.which("depmod") or shutil.which("depmod", path=SYSTEM_PATH), "depmod", "kmod"),
        ]
        return [
            Problem(f"{name} is not installed.", packages=(package,)) for ok, name, package in needs if not ok
        ]

    @contextmanager
    def open(self) -> Iterator[Shell]:
        for problem in self.prerequisites():
            raise InputError(f"{problem.text} {problem.cure or '`benchreport doctor --fix` installs it.'}")
        self._shell = GuestShell("qemu")
        with make_disks(
            self.options.scratch, self.options.disk_gib, self.options.spare_disks or 1
        ) as self._disks:
            try:
                self._start(self.first_boot)
                yield self._shell
            finally:
                self._stop(0)

    def inspect(self) -> Inspection:
        banner = subprocess.run([PROGRAM, "--version"], capture_output=True, text=True).stdout
        version = "".join(re.findall(r"version( [\d.]+)", banner)[:1])
        facts = {
            "virtualization": f"QEMU{version}, {'software emulation' if self._emulates else 'KVM'}",
            "storage": "a virtio disk in a file, "
            + ("which bypasses the page cache" if self._disks.direct else "behind the page cache"),
        }
        # Emulation can turn a loss of 3% into one of 75%, so nobody may read far without knowing of it.
        cautions = [Caution("emulated", _EMULATED, "first", _EMULATED_IN_SHORT)] if self._emulates else []
        return Inspection(facts=facts, cautions=cautions)

    def refuses(self, boot: Boot) -> str | None:
        if boot.entry:
            return "a qemu host has no GRUB menu. Replace `entry` with `version` or `image`."
        if boot.initrd:
            return "a qemu host makes its own initrd. Remove `initrd`, and give `modules` if it needs them."
        return None

    def is_in(self, boot: Boot) -> bool:
        return boot == self._booted

    def boot_seconds(self) -> float:
        return 10 if self._emulates else 3

    def boot(self, boot: Boot) -> None:
        kernel = find_kernel(boot)
        self._stop(_POWER_OFF_SECONDS)
        try:
            self._start(boot, kernel)
        except MeasurementError:
            # One variant's bad kernel must not cost the others their host.
            try:
                self._start(self.first_boot)
            except MeasurementError as error:
                raise HostLost(str(error)) from None
            raise

    @property
    def _emulates(self) -> bool:
        return self.options.emulate or not os.access("/dev/kvm", os.R_OK | os.W_OK)

    def _start(self, boot: Boot, kernel: Kernel | None = None) -> None:
        kernel, busybox = kernel or find_kernel(boot), static_busybox()
        assert busybox
        with open(os.memfd_create("initramfs"), "wb", buffering=0) as image:
            image.write(initramfs(kernel, busybox, self.options.spare_disk, _environment()))
            arguments = [*self._arguments(kernel, boot), "-initrd", named(image)]
            self._machine = Machine(arguments, [image, self._disks.scratch, *self._disks.spares])
        try:
            seconds = self.options.boot_timeout or (300 if self._emulates else 60)
            self._shell.connect(self._machine.channel(), seconds, _PATIENCE)
        except HostLost as error:
            console, reason = self._machine.console(), str(error).partition(": ")[2]
            self._stop(0)
            # Inside another virtual machine, KVM may open and then hang.
            cure = "" if self._emulates else " Set hosts.NAME.emulate = true to do without KVM."
            raise MeasurementError(f"The guest did not boot {boot}: {reason}{cure}", console) from None
        self._booted = boot

    def _stop(self, patience: float) -> None:
        machine, self._machine = self._machine, None
        if machine:
            try:
                self._shell.disconnect()
            finally:
                machine.stop(patience)

    def _arguments(self, kernel: Kernel, boot: Boot) -> list[str]:
        options = self.options
        accelerator, cpu = ("tcg", _EMULATED_CPU) if self._emulates else ("kvm", "host")
        words = [_COMMAND_LINE, *([_FIXED_ADDRESSES] if self._emulates else []), *boot.arguments]
        shares = {"host": Path("/")} | ({"modules": kernel.modules} if kernel.modules else {})
        how = "security_model=none,readonly=on,multidevs=remap"
        return [
            *("-machine", "q35", "-accel", accelerator, "-cpu", cpu, "-no-reboot"),
            *("-smp", str(options.cpus), "-m", str(options.memory_mib)),
            *("-kernel", str(kernel.image), "-append", " ".join(words)),
            *self._disks.arguments(options.spare_disk),
            *("-device", "virtio-rng-pci"),
            *(("-nic", "user,model=virtio-net-pci") if options.network else ()),
            *(
                word
                for tag, path in shares.items()
                for word in ("-virtfs", f"local,path={escaped(path)},mount_tag={tag},{how}")
            ),
        ]


def _environment() -> str:
    """The user's, as a script, so that the guest's shell finds the programs and proxy that they would."""
    variables = {
        name: value for name, value in os.environ.items() if re.fullmatch(r"[A-Za-z_]\w*", name, re.A)
    }
    for name in variables:
        if name.lower().endswith("_proxy") and name.lower() != "no_proxy":
            variables[name] = re.sub(r"\b(localhost|127\.0\.0\.1)\b", "10.0.2.2", variables[name])
    path = dict.fromkeys(filter(None, f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}".split(":")))
    variables |= {"PATH": ":".join(path), "TMPDIR": SCRATCH}
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
