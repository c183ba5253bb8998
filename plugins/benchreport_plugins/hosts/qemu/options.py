"""The qemu host's options."""

from typing import Annotated, Literal

from pydantic import Field

from benchreport.api import Count, FilePath, HostOptions


class QemuOptions(HostOptions):
    scratch: FilePath | None = None
    """The folder on this machine that holds the guest's disks. Default: $TMPDIR, else /var/tmp."""
    reboot_by_hand: Literal[False] = False
    """A guest boots by itself."""
    emulate: bool = False
    """Emulate the CPU in software, even where KVM is available."""
    cpus: Annotated[Count, Field(le=255)] = 1
    """The guest's processors."""
    memory_mib: Annotated[Count, Field(ge=256)] = 1024
    """The guest's memory."""
    disk_gib: Annotated[Count, Field(le=16_000)] = 16
    """The size of the scratch disk, and of the empty spare one. Only what is written takes space."""
    spare_disk: Literal["virtio", "scsi", "nvme"] = "virtio"
    """The spare disk's kind, which makes it /dev/vdb, /dev/sda or /dev/nvme0n1."""
    spare_disks: Annotated[Count, Field(le=8)] | None = None
    """How many spare disks it has, such as /dev/vdb and /dev/vdc. Default: 1."""
    network: bool = True
    """Let the guest make connections through this machine, as a treatment that fetches something must."""
    boot_timeout: Annotated[float, Field(gt=0, le=86_400)] | None = None
    """The seconds that a boot may take. Default: 300, or 60 with KVM."""
