"""Releases from conda-forge, kept in the user's cache."""

import fcntl
import hashlib
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchreport.errors import MeasurementError
from benchreport.execution.cache import cache_folder
from benchreport.results.writer import write_atomically

_DOWNLOAD_SECONDS, _ASKING_SECONDS = 1800, 90
# How long conda-forge's word on the newest release holds.
_FRESH_SECONDS = 3600
# Written last, so that an interrupted download is never taken for a release.
COMPLETE = ".benchreport-complete"


class System(NamedTuple):
    """Another kind of machine than this one."""

    subdir: str
    glibc: str


def is_fetched(packages: Sequence[str], system: System | None = None) -> bool:
    return (_prefix(packages, system) / COMPLETE).exists()


def fetch(packages: Sequence[str], system: System | None = None) -> Path:
    """The prefix that holds these packages, such as ["postgresql=17"]."""
    prefix = _prefix(packages, system)
    if is_fetched(packages, system):
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{prefix}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_fetched(packages, system):
                shutil.rmtree(prefix, ignore_errors=True)
                _conda(packages[0], "fetch", prefix, [*(system or ("", "")), *packages], [lock.fileno()])
                (prefix / COMPLETE).touch()
    except OSError as error:
        raise MeasurementError(
            f"The cache in {cache_folder()} can't be written ({error.strerror}). "
            "Set XDG_CACHE_HOME to another folder."
        ) from None
    return prefix


def versions(package: str) -> list[str]:
    return _conda(package, "list", Path(), ["", "", package], seconds=_ASKING_SECONDS).split()


def narrowed(
    packages: Sequence[str], system: System | None, kept: str | None, say: Callable[[str], None]
) -> Sequence[str]:
    """With "18" made exact, unless the cache's first 18 is that one: the release `kept`, else the newest."""
    name, _, asked = packages[0].partition("=")
    records = (_prefix(packages, system) / "conda-meta").glob(f"{name}-[0-9]*.json")
    cached = (
        next((path.name.rsplit("-", 2)[1] for path in records), None)
        if is_fetched(packages, system)
        else None
    )
    if not asked or asked == cached:
        return packages
    if not (kept and f"{kept}.".startswith(f"{asked}.")):
        kept = cached and (_newest(packages, system, say) or cached)
    if kept in (None, cached):
        return packages
    return [re.sub(f"={re.escape(asked)}$", f"={kept}", package) for package in packages]


def _newest(packages: Sequence[str], system: System | None, say: Callable[[str], None]) -> str:
    """Empty if it is the one that was first fetched. The answer is kept in that release's COMPLETE file."""
    prefix = _prefix(packages, system)
    answer = prefix / COMPLETE
    if time.time() - answer.stat().st_mtime > _FRESH_SECONDS:
        try:
            found = _conda(
                packages[0], "solve", prefix, [*(system or ("", "")), *packages], (), _ASKING_SECONDS
            )
        except MeasurementError:
            say(
                f"warning: conda-forge did not say if there is a newer {packages[0]}. The cached one is used."
            )
            found = answer.read_text()
        with suppress(OSError):
            write_atomically(answer, found)
    return answer.read_text()


def relocate(prefix: Path, copy: Path, destination: str) -> None:
    """Make a copy of a fetched prefix that will work once it is at `destination`."""
    _conda(prefix.name, "relocate", copy, [str(prefix), destination])
    # Most of its files, and none that a benchmark reads.
    for folder in ("terminfo", "man", "doc", "info"):
        shutil.rmtree(copy / "share" / folder, ignore_errors=True)
    (copy / COMPLETE).touch()


def _prefix(packages: Sequence[str], system: System | None) -> Path:
    digest = hashlib.sha256(" ".join([*packages, *(system or ())]).encode()).hexdigest()[:8]
    return cache_folder() / "releases" / f"{re.sub(r'[^a-z0-9.]+', '-', packages[0])}-{digest}"


def _conda(
    name: str,
    verb: str,
    prefix: Path,
    arguments: Sequence[str],
    locks: Sequence[int] = (),
    seconds: int = _DOWNLOAD_SECONDS,
) -> str:
    # A process of its own gives the download a deadline, and leaves no threads behind to disturb a test.
    program = [sys.executable, "-P", "-m", "benchreport.execution.machines.conda"]
    argv = [*program, verb, str(cache_folder()), str(prefix), *arguments]
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=seconds,
            pass_fds=locks,
            umask=0o022,
        )
    except subprocess.TimeoutExpired:
        raise MeasurementError(
            f"Fetching {name} did not finish within {seconds} s. Check the network."
        ) from None
    if done.returncode:
        raise MeasurementError(done.stdout.strip() or f"Fetching {name} failed.", done.stderr)
    return done.stdout.strip()
