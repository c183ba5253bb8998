"""Finds an allocator's library on the host, or fetches it."""

import re
from pathlib import PurePosixPath

from benchreport.api import MeasurementError, Shell, Workspace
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
        'apt-cache pkgnames "lib$1" 2>/dev/null | grep "^lib$1[0-9]" | sort | tail -n 1', name
    )


def provide_library(workspace: Workspace, name: str | None, own: str | None) -> tuple[str, str]:
    """A real path that can be preloaded, and what to call it in a post."""
    shell = workspace.shell
    if name and (installed := installed_library(shell, name)):
        path = shell.output("readlink", "-f", installed)
        return path, f"{PurePosixPath(path).name} of the host"
    source, origin = _fetched(workspace, name) if name else (shell.expand(own or ""), "")
    source = shell.output("readlink", "-f", source)
    file = PurePosixPath(source).name
    # LD_PRELOAD can't hold a space or a colon, and a server's account may not reach the original.
    parent = workspace.sockets if re.search(r"[\s:$]", workspace.scratch) else workspace.scratch
    shell.script(_COPY_WITH_SIBLINGS, source, f"{parent}/malloc")
    path = shell.output("readlink", "-f", f"{parent}/malloc/{file}")
    if (plain := re.sub(r"[\s:$]", "_", file)) != file:
        path, spaced = str(PurePosixPath(path).with_name(plain)), path
        shell.output("mv", spaced, path)
    return path, f"{file} from {origin}" if origin else file


def _fetched(workspace: Workspace, name: str) -> tuple[str, str]:
    shell = workspace.shell
    if package := ALLOCATORS[name].conda_package:
        prefix = workspace.fetch([package])
        versions = re.findall(
            rf"^{package}-([^-]+)", shell.output("ls", f"{prefix}/conda-meta"), re.MULTILINE
        )
        origin = " ".join(["conda-forge's", package, *versions])
        libraries = shell.script('ls "$1"/lib/*.so*', prefix).splitlines()
    else:
        package = debian_package(shell, name)
        origin, libraries = f"Debian's {package}", unpacked_libraries(shell, package, _OTHERWISE)
    if found := _best(name, libraries):
        return found, origin
    raise MeasurementError(f"{origin} has no {name} library. {_OTHERWISE}")


def _best(name: str, paths: list[str]) -> str | None:
    """tcmalloc's minimal build first: the other adds a profiler."""
    matching = [path for path in paths if ALLOCATORS[name].file.fullmatch(PurePosixPath(path).name)]
    return min(matching, key=lambda path: "_minimal" not in path, default=None)
