"""A disk's own write cache, as opposed to what the kernel believes of it."""

from importlib.resources import files
from typing import NamedTuple

from benchreport.api import Caution, Check, Problem
from benchreport_plugins.root import Root
from benchreport_plugins.treatments.mount.device import Device
from benchreport_plugins.treatments.mount.options import CacheMode

FUNCTIONS = files(__package__).joinpath("write_cache.sh").read_text()

# A partition has its disk's.
_READ = """
disk=$1
[ -d /sys/block/"$1" ] || { disk=$(readlink -f /sys/class/block/"$1"/..) && disk=${disk##*/}; }
echo "$(get_cache "$disk" 2>/dev/null)"
cat /sys/block/"$disk"/queue/write_cache 2>/dev/null; :
"""
_NO_FLUSHES = "The disk caches writes, but the kernel sends it no flushes, so a sync makes nothing durable."


class Cache(NamedTuple):
    # In the disk's own words, of which SCSI has four. Empty if it can't be asked.
    setting: str
    flushed: bool

    @property
    def mode(self) -> CacheMode | None:
        if not self.setting:
            return None
        return "write-back" if self.setting.startswith("write back") else "write-through"

    @property
    def is_unsafe(self) -> bool:
        return self.mode == "write-back" and not self.flushed

    def check(self, asked: CacheMode) -> Check:
        detail = f"the disk reports {self.mode or 'nothing'}"
        if self.mode != asked:
            detail += f", although it accepted {asked}. Remove mount.write_cache, or use another disk."
        elif self.is_unsafe:
            detail += ", but the kernel sends it no flushes. Write `write back` to its queue/write_cache."
        return Check.that("write cache", self.mode == asked and not self.is_unsafe, detail)

    def cautions(self) -> list[Caution]:
        return [Caution("no-flushes", _NO_FLUSHES)] if self.is_unsafe else []


def read_cache(root: Root, device: Device) -> Cache:
    output = root.require("read the write cache's mode", FUNCTIONS + _READ, device.itself.name)
    setting, _, belief = output.partition("\n")
    # Before Linux 4.7 there is no such file, and no way to stop the flushes either.
    return Cache(setting, flushed=belief.strip() != "write through")


def set_cache(root: Root, device: Device, mode: CacheMode) -> None:
    script = f'{FUNCTIONS}set_cache "$@"'
    root.require(f"set {device.path} to {mode}", script, device.itself.name, mode.replace("-", " "))


def cache_refusal(root: Root, device: Device) -> Problem | None:
    if device.itself.kind != "disk":
        return Problem(
            f"{device.path} is not a whole disk, and a write cache is shared by everything on its disk.",
            "Name a whole disposable disk, or remove mount.write_cache.",
        )
    if read_cache(root, device).mode:
        return None
    if device.itself.name.startswith("nvme") and not root.run("command -v nvme").ok:
        return Problem("nvme-cli is not installed.", "Install it, or remove mount.write_cache.")
    return Problem(
        f"{device.path} has no write cache that can be set. That takes a SATA, SCSI or virtio disk, "
        "or an NVMe one with a volatile cache and a single namespace.",
        "Remove mount.write_cache.",
    )
