"""The guest's first root: busybox, the modules that reach its real root, and init."""

import gzip
import lzma
import shutil
import stat
import subprocess
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from benchreport_plugins.hosts.qemu.kernels import Kernel

# Filesystems and disks ask for their checksums at run time, so modules.dep doesn't list those.
_NEEDED = (
    *("virtio_pci", "virtio_blk", "virtio_console", "virtio_net", "virtio_rng"),
    *("9pnet_virtio", "9p", "crc32c_generic", "crc32c_intel", "ext4", "overlay"),
    *("crct10dif_generic", "crc64_rocksoft_generic"),
)
_FOR_BUS = {"scsi": ("virtio_scsi", "sd_mod"), "nvme": ("nvme",)}


def static_busybox() -> Path | None:
    """One that needs no loader, since an initramfs has none."""
    for path in filter(None, map(shutil.which, ("busybox", "busybox-static", "busybox.static"))):
        with open(path, "rb") as file:
            if b"/ld-" not in file.read(4096):
                return Path(path)
    return None


def initramfs(kernel: Kernel, busybox: Path, spare_bus: str, environment: str) -> bytes:
    entries = [
        ("bin", stat.S_IFDIR, b""),
        ("modules", stat.S_IFDIR, b""),
        ("bin/busybox", stat.S_IFREG, busybox.read_bytes()),
        ("init", stat.S_IFREG, files(__package__).joinpath("init.sh").read_bytes()),
        ("environment", stat.S_IFREG, environment.encode(errors="surrogateescape")),
    ]
    names = [*_NEEDED, *_FOR_BUS.get(spare_bus, ())]
    for position, path in enumerate(_load_order(kernel.modules, names) if kernel.modules else ()):
        entries.append((f"modules/{position:02}-{_name(path.name)}.ko", stat.S_IFREG, _unpacked(path)))
    return b"".join(_cpio([*entries, ("TRAILER!!!", 0, b"")]))


def _load_order(folder: Path, names: list[str]) -> list[Path]:
    lines = (line.partition(":") for line in (folder / "modules.dep").read_text().splitlines())
    chains = {_name(module): [*reversed(needs.split()), module] for module, _, needs in lines}
    # One that isn't listed is built in, or else init says what it lacks.
    return [folder / path for path in dict.fromkeys(path for name in names for path in chains.get(name, []))]


def _name(path: str) -> str:
    return Path(path).name.partition(".")[0].replace("-", "_")


def _unpacked(path: Path) -> bytes:
    match path.suffix:
        case ".xz":
            return lzma.decompress(path.read_bytes())
        case ".gz":
            return gzip.decompress(path.read_bytes())
        case ".zst":
            return subprocess.run(["zstd", "-dc", path], capture_output=True, timeout=60).stdout
    return path.read_bytes()


def _cpio(entries: list[tuple[str, int, bytes]]) -> Iterator[bytes]:
    """The "newc" format, which is the only one that the kernel reads."""
    for inode, (name, kind, content) in enumerate(entries, 1):
        fields = (inode, kind | 0o755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
        header = f"070701{''.join(f'{field:08x}' for field in fields)}{name}\0".encode()
        for part in (header, content):
            yield part + bytes(-len(part) % 4)
