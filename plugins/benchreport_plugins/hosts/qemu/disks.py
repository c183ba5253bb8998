"""The guest's disks: sparse files with no name, so that nothing is left however benchreport ends."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

from benchreport.api import InputError
from benchreport_plugins.hosts.qemu.machine import named

SYSTEM_PATH = "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin"
# Left lazy, the guest would be writing the tables during the first tests.
_FORMAT = ("-q", "-F", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0")
_DEVICES = {"virtio": "virtio-blk-pci", "scsi": "scsi-hd", "nvme": "nvme,serial={drive}"}


@dataclass(frozen=True)
class Disks:
    scratch: IO[bytes]
    spares: list[IO[bytes]]
    # Whether the guest's IO can get past this machine's page cache.
    direct: bool

    def arguments(self, spare_bus: str) -> list[str]:
        how = f"format=raw,if=none,discard=unmap,werror=report,cache={'none' if self.direct else 'writeback'}"
        spares = {f"spare{number}": file for number, file in enumerate(self.spares)}
        drives = [
            f"id={name},file={named(file)},{how}"
            for name, file in {"scratch": self.scratch, **spares}.items()
        ]
        devices = ["virtio-blk-pci,drive=scratch", *(["virtio-scsi-pci"] if spare_bus == "scsi" else [])]
        devices += [f"{_DEVICES[spare_bus].format(drive=name)},drive={name}" for name in spares]
        return [
            *(word for drive in drives for word in ("-drive", drive)),
            *(word for device in devices for word in ("-device", device)),
        ]


def formatter() -> str | None:
    return shutil.which("mke2fs") or shutil.which("mke2fs", path=SYSTEM_PATH)


@contextmanager
def make_disks(folder: str | None, gib: int, spares: int) -> Iterator[Disks]:
    place = folder or os.environ.get("TMPDIR") or "/var/tmp"
    with ExitStack() as stack:
        scratch, *spare = (stack.enter_context(_sparse(place, gib)) for _ in range(1 + spares))
        argv = [formatter() or "mke2fs", *_FORMAT, named(scratch)]
        done = subprocess.run(argv, pass_fds=[scratch.fileno()], capture_output=True, text=True)
        if done.returncode:
            raise _unusable(place, done.stderr.strip().rpartition("\n")[2])
        yield Disks(scratch, spare, _allows_direct_io(scratch))


def _sparse(folder: str, gib: int) -> IO[bytes]:
    try:
        os.makedirs(folder, exist_ok=True)
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        file.truncate(gib * 2**30)
    except OSError as error:
        raise _unusable(folder, error.strerror) from None
    return file


def _unusable(folder: str, reason: str | None) -> InputError:
    return InputError(
        f"The guest's disk can't be made in {folder} ({reason}). Set hosts.NAME.scratch to another folder."
    )


def _allows_direct_io(file: IO[bytes]) -> bool:
    try:
        os.close(os.open(named(file), os.O_RDWR | os.O_DIRECT))
    except OSError:
        return False
    return True
