"""The guest's disks: sparse files with no name, so that nothing is left however benchreport ends."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from benchreport.api import InputError
from benchreport_plugins.hosts.qemu.machine import named

SYSTEM_PATH = "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin"
# Left lazy, the guest would be writing the tables during the first tests.
_FORMAT = ("-q", "-F", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0")
_DEVICES = {
    "virtio": ["virtio-blk-pci,drive=spare"],
    "scsi": ["virtio-scsi-pci", "scsi-hd,drive=spare"],
    "nvme": ["nvme,serial=spare,drive=spare"],
}


@dataclass(frozen=True)
class Disks:
    scratch: IO[bytes]
    spare: IO[bytes]
    # Whether the guest's IO can get past this machine's page cache.
    direct: bool

    def arguments(self, spare_bus: str) -> list[str]:
        how = f"format=raw,if=none,discard=unmap,werror=report,cache={'none' if self.direct else 'writeback'}"
        devices = ["virtio-blk-pci,drive=scratch", *_DEVICES[spare_bus]]
        return [
            *("-drive", f"id=scratch,file={named(self.scratch)},{how}"),
            *("-drive", f"id=spare,file={named(self.spare)},{how}"),
            *(word for device in devices for word in ("-device", device)),
        ]


def formatter() -> str | None:
    return shutil.which("mke2fs") or shutil.which("mke2fs", path=SYSTEM_PATH)


@contextmanager
def make_disks(folder: str | None, gib: int) -> Iterator[Disks]:
    place = folder or os.environ.get("TMPDIR") or "/var/tmp"
    with _sparse(place, gib) as scratch, _sparse(place, gib) as spare:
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
