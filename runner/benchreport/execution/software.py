"""Releases from conda-forge, kept in the user's cache."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchreport.errors import MeasurementError

_DOWNLOAD_SECONDS = 1800
# Written last, so that an interrupted download is never taken for a release.
_COMPLETE = ".benchreport-complete"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "benchreport"


def is_fetched(packages: Sequence[str]) -> bool:
    return (_prefix(packages) / _COMPLETE).exists()


def fetch(packages: Sequence[str]) -> Path:
    """The prefix that holds these packages, such as ["postgresql=17"]."""
    prefix = _prefix(packages)
    if is_fetched(packages):
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{prefix}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_fetched(packages):
                shutil.rmtree(prefix, ignore_errors=True)
                _download(packages, prefix, lock.fileno())
                (prefix / _COMPLETE).touch()
    except OSError as error:
        raise MeasurementError(
            f"The cache in {cache_folder()} can't be written ({error.strerror}). "
            "Set XDG_CACHE_HOME to another folder."
        ) from None
    return prefix


def _prefix(packages: Sequence[str]) -> Path:
    digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:8]
    return cache_folder() / "releases" / f"{re.sub(r'[^a-z0-9.]+', '-', packages[0])}-{digest}"


def _download(packages: Sequence[str], prefix: Path, lock: int) -> None:
    # A process of its own gives the download a deadline, and leaves no threads behind to disturb a test.
    argv = [
        sys.executable,
        "-P",
        "-m",
        "benchreport.execution.conda",
        str(cache_folder()),
        str(prefix),
        *packages,
    ]
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_DOWNLOAD_SECONDS,
            pass_fds=[lock],
            umask=0o022,
        )
    except subprocess.TimeoutExpired:
        raise MeasurementError(
            f"Fetching {packages[0]} did not finish within {_DOWNLOAD_SECONDS} s. Check the network."
        ) from None
    if done.returncode:
        raise MeasurementError(done.stdout.strip() or f"Fetching {packages[0]} failed.", done.stderr)
