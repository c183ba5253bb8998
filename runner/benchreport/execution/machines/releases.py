"""Puts a fetched release where a host can run it: our own copy if it sees that, else one in its cache."""

import hashlib
import platform
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from benchreport.api import MeasurementError, Shell
from benchreport.execution.machines import software
from benchreport.temporary import temporary_folder

_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64", "ppc64le": "linux-ppc64le"}
_SYSTEM = "uname -m; getconf GNU_LIBC_VERSION 2>/dev/null; :"
_CONTENTS = 'cd -- "$1/conda-meta" 2>/dev/null && [ -f "../$2" ] && ls -- *.json; :'
_CACHE = """
folder=${XDG_CACHE_HOME:-$HOME/.cache}/benchreport/copies
mkdir -p -- "$folder" 2>/dev/null && [ -w "$folder" ] || folder=$1
cd -- "$folder" && find . -maxdepth 1 -name 'draft.*' -mmin +1440 -exec rm -rf {} + ; pwd -P
"""
# Machines may share a home, and one of them may have been quicker.
_PUBLISH = 'mv -T -- "$1" "$2" 2>/dev/null || [ -f "$2/$3" ]'


def provide(
    shell: Shell, scratch: str, packages: Sequence[str], say: Callable[[str], None], kept: str | None = None
) -> str:
    """The packages' prefix on the host. The scratch folder stands in for a cache that can't be written.

    A variant that has been measured has `kept` its release, whatever has come out since.
    """
    system = _foreign_system(shell, packages)
    packages = software.narrowed(packages, system, kept, say)
    if not software.is_fetched(packages, system):
        say(f"Fetching {packages[0]} from conda-forge.")
    ours = software.fetch(packages, system)
    contents = sorted(path.name for path in (ours / "conda-meta").glob("*.json"))

    def holds_it(prefix: str) -> bool:
        return sorted(shell.script(_CONTENTS, prefix, software.COMPLETE).split()) == contents

    if holds_it(str(ours)):
        return str(ours)
    cache = shell.script(_CACHE, scratch, timeout=600)
    digest = hashlib.sha256(" ".join([ours.name, *contents]).encode()).hexdigest()[:8]
    theirs = f"{cache}/{ours.name.rpartition('-')[0]}-{digest}"
    if not holds_it(theirs):
        say(f"Copying {packages[0]} to the host.")
        _copy(shell, ours, theirs)
    return theirs


def _copy(shell: Shell, ours: Path, theirs: str) -> None:
    draft = shell.script('mktemp -d "${1%/*}/draft.XXXXXX"', theirs)
    try:
        with temporary_folder(ours.parent) as staging:
            software.relocate(ours, staging / "prefix", theirs)
            shell.put(staging / "prefix", draft)
        shell.script(_PUBLISH, draft, theirs, software.COMPLETE)
    finally:
        shell.script('rm -rf -- "$1"', draft, timeout=600)


def _foreign_system(shell: Shell, packages: Sequence[str]) -> software.System | None:
    """None if what runs on this machine runs on the host."""
    machine, _, library = shell.script(_SYSTEM).partition("\n")
    glibc = library.removeprefix("glibc ")
    if glibc and machine == platform.machine() and _numbers(glibc) >= _numbers(platform.libc_ver()[1]):
        return None
    if machine not in _SUBDIRS or not glibc:
        lack = f"a {machine} CPU" if glibc else "a system without glibc"
        raise MeasurementError(
            f"conda-forge has no {packages[0]} for {lack}. Install it on the host, and give its path."
        )
    return software.System(_SUBDIRS[machine], glibc)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
