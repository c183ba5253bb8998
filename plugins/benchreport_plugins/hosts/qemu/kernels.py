"""Finds the kernel that a boot asks for: the user's own, or a Debian package unpacked into the cache."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from benchreport.api import Boot, Command, MeasurementError
from benchreport_plugins.hosts.local import LocalShell
from benchreport_plugins.kernel_images import image_release, version_order

# The cloud and real-time flavours have another word before amd64. The cloud one lacks 9p.
_GENERIC = re.compile(r"^linux-image-(\d+\.\d+\.\d+(?:-\d+|\+[\w.+]+)?-amd64)\b(?!-)", re.MULTILINE)
_FETCH_SECONDS = 1800
_OWN_KERNEL = "Give a kernel of your own with kernel.image."


@dataclass(frozen=True)
class Kernel:
    image: Path
    release: str
    # None: everything it needs is built in.
    modules: Path | None


def find_kernel(boot: Boot) -> Kernel:
    if boot.image:
        return _given(Path(boot.image), boot.modules)
    cached = _cache() / "by-version" / (boot.version or "default")
    if not cached.exists():
        release = _offered(boot)
        installed = Path(f"/boot/vmlinuz-{os.uname().release}")
        if not release and boot.admits(os.uname().release) and os.access(installed, os.R_OK):
            return _given(installed, None)
        _fetch(release or _refuse(boot), cached)
    folder = cached.resolve()
    return Kernel(folder / f"boot/vmlinuz-{folder.name}", folder.name, folder / "lib/modules" / folder.name)


def _given(image: Path, modules: str | None) -> Kernel:
    try:
        with image.open("rb") as file:
            release = image_release(file.read(65536))
    except OSError as error:
        raise MeasurementError(f"{image} can't be read: {error.strerror}. Correct kernel.image.") from None
    if not release:
        raise MeasurementError(f"{image} is not an x86 kernel image. Give kernel.image a bzImage or vmlinuz.")
    if modules and not Path(modules, "modules.dep").is_file():
        raise MeasurementError(f"{modules} has no modules.dep. Correct kernel.modules, or run depmod there.")
    nearby = [root / "lib/modules" / release for root in (image.parent, image.parent.parent, Path("/"))]
    found = [Path(modules)] if modules else [folder for folder in nearby if (folder / "modules.dep").exists()]
    return Kernel(image, release, found[0] if found else None)


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "benchreport/kernels"


def _releases(*query: str) -> list[str]:
    """The generic kernels that apt names in answer to a query, oldest first."""
    if not shutil.which("apt-cache"):
        return []
    listed = LocalShell().run(Command(["apt-cache", *query], 300)).stdout
    return sorted(set(_GENERIC.findall(listed.replace("  Depends: ", ""))), key=version_order)


def _all_releases() -> list[str]:
    return _releases("pkgnames", "linux-image-")


def _offered(boot: Boot) -> str | None:
    releases = _all_releases() if boot.version else _releases("depends", "linux-image-amd64")
    return next(filter(boot.admits, reversed(releases)), None)


def _refuse(boot: Boot) -> str:
    if series := dict.fromkeys(".".join(release.split(".")[:2]) for release in _all_releases()):
        raise MeasurementError(
            f"apt offers no kernel {boot.version or 'by default'}, only {', '.join(series)}. {_OWN_KERNEL}"
        )
    raise MeasurementError(
        f"Kernels are fetched with Debian's apt, which offers none here. {_OWN_KERNEL} "
        "On Debian, `apt-get update` may be enough."
    )


def _fetch(release: str, link: Path) -> None:
    folder = _cache() / release
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MeasurementError(
            f"The cache in {_cache()} can't be written ({error.strerror}). "
            "Set XDG_CACHE_HOME to another folder."
        ) from None
    if not folder.exists():
        script = files(__package__).joinpath("fetch_kernel.sh").read_text()
        argv = ["sh", "-c", script, "sh", f"linux-image-{release}", str(folder)]
        # The user's proxy is in their environment.
        outcome = LocalShell().run(Command(argv, _FETCH_SECONDS, inherit_env=True))
        if not outcome.ok:
            reason = outcome.stderr.strip().rpartition("\n")[2][:300] or f"the command {outcome.ending}."
            raise MeasurementError(
                f"Kernel {release} could not be fetched ({reason}). Try `apt-get update`.", outcome.output
            )
    # A version keeps its meaning from now on, so that a resumed run gets the kernel it began with.
    link.unlink(missing_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(f"../{release}")
