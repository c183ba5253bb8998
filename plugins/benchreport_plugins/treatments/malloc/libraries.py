"""Finds an allocator's library on the host, or fetches it."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from benchreport.api import Caution, MeasurementError, Shell, Workspace
from benchreport_plugins.debian import unpacked_libraries
from benchreport_plugins.treatments.malloc.allocators import ALLOCATORS

_OTHERWISE = "Install your system's package for it, or give a library's path."
# The library, and what it needs from its own folder, under the names the loader will ask for.
_COPY_WITH_SIBLINGS = """
mkdir -p "$2" && cp -L -- "$1" "$2/" || exit
for needed in $(ldd "$1" 2>/dev/null | sed -n 's/^[[:space:]]*\\([^ /]*\\) => .*/\\1/p'); do
    [ ! -f "${1%/*}/$needed" ] || cp -L -- "${1%/*}/$needed" "$2/"
done
chmod -R a+rX "$2"
"""


def installed_library(shell: Shell, name: str) -> str | None:
    # On a 64-bit host, a bare (libc6) marks a 32-bit library.
    listing = shell.script("PATH=$PATH:/sbin:/usr/sbin; ldconfig -p 2>/dev/null | grep -v '(libc6) '; :")
    return _best(name, re.findall(r"=> (.*)", listing))


def debian_package(shell: Shell, name: str) -> str:
    """Its name carries a version, which differs between releases."""
    return shell.script(
        'apt-cache pkgnames "$1" 2>/dev/null | grep -E "^$1[0-9][0-9.]*(t64)?$" | sort | tail -n 1',
        ALLOCATORS[name].debian_stem,
    )


class Library(NamedTuple):
    # A real path that can be preloaded.
    path: str
    # What to call it in a post.
    origin: str
    cautions: Sequence[Caution] = ()


def provide_library(workspace: Workspace, name: str | None, own: str | None) -> Library:
    shell = workspace.shell
    if name and (installed := installed_library(shell, name)):
        path = shell.output("readlink", "-f", installed)
        return Library(path, f"{PurePosixPath(path).name} of the host")
    source, origin, cautions = _fetched(workspace, name) if name else Library(shell.expand(own or ""), "")
    source = shell.output("readlink", "-f", source)
    file = PurePosixPath(source).name
    # LD_PRELOAD can't hold a space or a colon, and a server's account may not reach the original.
    parent = workspace.sockets if re.search(r"[\s:$]", workspace.scratch) else workspace.scratch
    shell.script(_COPY_WITH_SIBLINGS, source, f"{parent}/malloc")
    path = shell.output("readlink", "-f", f"{parent}/malloc/{file}")
    if (plain := re.sub(r"[\s:$]", "_", file)) != file:
        path, spaced = str(PurePosixPath(path).with_name(plain)), path
        shell.output("mv", spaced, path)
    return Library(path, f"{file} from {origin}" if origin else file, cautions)


def _fetched(workspace: Workspace, name: str) -> Library:
    """Debian builds each with upstream's options, so it comes first."""
    shell, allocator = workspace.shell, ALLOCATORS[name]
    if debian := debian_package(shell, name):
        try:
            return _among(unpacked_libraries(shell, debian, _OTHERWISE), name, f"Debian's {debian}")
        except MeasurementError:
            # The host may have no network, while this machine has.
            if not allocator.conda_package:
                raise
    package = allocator.conda_package
    assert package, "examine has refused the rest"
    prefix = workspace.fetch([package])
    versions = re.findall(rf"^{package}-([^-]+)", shell.output("ls", f"{prefix}/conda-meta"), re.MULTILINE)
    origin = " ".join(["conda-forge's", package, *versions])
    text = (
        f"conda-forge's {name} {allocator.conda_flaw}. Install your system's package to measure upstream's."
    )
    found = _among(shell.script('ls "$1"/lib/*.so*', prefix).splitlines(), name, origin)
    return found._replace(cautions=[Caution(f"fetched-{name}", text, told="early")])


def _among(paths: list[str], name: str, origin: str) -> Library:
    if found := _best(name, paths):
        return Library(found, origin)
    raise MeasurementError(f"{origin} has no {name} library. {_OTHERWISE}")


def _best(name: str, paths: list[str]) -> str | None:
    """tcmalloc's minimal build first: the other adds a profiler."""
    matching = [path for path in paths if ALLOCATORS[name].file.fullmatch(PurePosixPath(path).name)]
    return min(matching, key=lambda path: "_minimal" not in path, default=None)
