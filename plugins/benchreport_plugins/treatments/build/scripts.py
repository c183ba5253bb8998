"""Proof that a build's own scripts and modules ran, where the measured program is someone else's."""

import re
from pathlib import PurePosixPath

from benchreport.api import Check, Command, LiveProcess, Shell

_SECONDS = 600
# By the ending of its modules' names.
_INTERPRETERS = {
    "py": "python|pypy",
    "pm": "perl",
    "rb": "ruby",
    "js": "node|deno|bun",
    "jar": "java",
    "lua": "lua",
    "php": "php",
}
# Those that the source has too, which leaves out what was installed beside them.
_LIST_MODULES = """
cd "$1" && find source prefix -type f -size +0 -regextype posix-extended -regex ".*[.]($2)" \\
    -exec sha256sum {} + | awk '
        { path = substr($0, 67) }
        path ~ /^source/ { own[$1] }
        path ~ /^prefix/ && path !~ /^prefix.share/ && $1 in own { print path }' >modules
"""
# An interpreter closes a module once it has read it, so only its access time tells. Linux notes the first
# read after any change to a file, even one that changes nothing.
_WATCH = ': >"$2" && cd "$1" && [ -s modules ] || exit 0; find prefix modules -type f -exec chmod u+r {} +'
# Python may read a .pyc in the module's place.
_READS = """
cd "$1" && [ -s modules ] && cat modules && echo || exit 0
find prefix modules -type f -anewer "$2" | sed 's|/__pycache__/\\([^./]*\\)[^/]*$|/\\1.py|'
"""
_IS_SCRIPT = '[ -f "$1" ] && [ "$(head -c 2 "$1")" = "#!" ]'


def list_modules(shell: Shell, folder: str) -> None:
    """While the build's source is still there."""
    shell.script(_LIST_MODULES, folder, "|".join(_INTERPRETERS), timeout=_SECONDS)


def watch_reads(shell: Shell, folder: str, scratch: str) -> None:
    shell.script(_WATCH, folder, f"{scratch}/installed", timeout=_SECONDS)


def inspect_modules(shell: Shell, process: LiveProcess, folder: str, scratch: str) -> Check | None:
    """None unless the measured program is an interpreter, for which the build installed modules."""
    program = PurePosixPath(process.executable).name
    endings = tuple(f".{ending}" for ending, names in _INTERPRETERS.items() if re.match(names, program))
    if not endings:
        return None
    lists = shell.script(_READS, folder, f"{scratch}/installed", timeout=_SECONDS)
    installed, _, accessed = lists.partition("\n\n")
    modules, read = (
        [name for name in installed.splitlines() if name.endswith(endings)],
        set(accessed.splitlines()),
    )
    if not modules:
        return None
    if used := sorted(read.intersection(modules), key=lambda name: ("__" in name, name)):
        example = "/".join(PurePosixPath(used[0]).parts[1:][-2:])
        return Check(
            "build", "passed", f"{program} read {len(used)} of this build's modules, such as {example}."
        )
    # The list itself has just been read.
    if "modules" not in read:
        detail = (
            f"The cache's disk keeps no access times, so it is not proved that {program} read this build."
        )
        return inspect_scripts(shell, process, folder) or Check("build", "adjusted", detail)
    cure = "Point it at them in workload.env, as with PYTHONPATH or PERL5LIB."
    return Check("build", "failed", f"{program} read no module of this build. {cure}")


def inspect_scripts(shell: Shell, process: LiveProcess, folder: str) -> Check | None:
    """None unless one of the command's processes was given a script of the build."""
    for word in process.arguments:
        if word.startswith(f"{folder}/prefix/") and (
            word.endswith((".sh", ".pl", *(f".{ending}" for ending in _INTERPRETERS)))
            or shell.run(Command(["sh", "-c", _IS_SCRIPT, "sh", word])).ok
        ):
            return Check(
                "build", "passed", f"The measured command runs this build's {PurePosixPath(word).name}."
            )
    return None
