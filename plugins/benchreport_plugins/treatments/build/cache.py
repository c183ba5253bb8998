"""Sources and builds kept on the host, by a hash of their inputs."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchreport.api import Command, InputError, MeasurementError, Shell

_FOLDER = 'folder=${XDG_CACHE_HOME:-$HOME/.cache}/benchreport; mkdir -p "$folder" && cd "$folder" && pwd -P'
_HOLD = 'mkdir -p "${1%/*}" && exec flock "$1.lock" sh -c "echo held; read _"'
_LONGEST_WAIT = 24 * 3600
_USUAL_GIB = "20"
# The least recently used go first. One that was used today may be running.
_TRIM = """
cd -- "$1" && excess=$(($(du -skc builds sources 2>/dev/null | tail -n 1 | cut -f 1) - $2))
ls -tr builds/*/complete sources/git-*/complete 2>/dev/null | while read -r note; do
    [ "$excess" -gt 0 ] && [ -n "$(find "$note" -mmin +1440)" ] || break
    size=$(du -sk "${note%/*}" | cut -f 1)
    flock -n "${note%/*}.lock" rm -rf -- "$note" "${note%/*}" && excess=$((excess - size))
done
:
"""


def digest(inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class CacheEntry:
    shell: Shell
    folder: str
    complete: bool

    def finish(self, note: str) -> None:
        """Last, so that an interrupted attempt is never taken for a result."""
        self.shell.write(f"{self.folder}/note", note)
        self.shell.output("mv", f"{self.folder}/note", f"{self.folder}/complete")

    def note(self) -> str:
        return self.shell.output("cat", f"{self.folder}/complete")


class Cache:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._root = shell.script(_FOLDER)
        self.compiled_objects = f"{self._root}/ccache"

    def trim(self) -> None:
        if not (gib := os.environ.get("BENCHREPORT_CACHE_GIB", _USUAL_GIB)).isdecimal():
            raise InputError(f'BENCHREPORT_CACHE_GIB is "{gib}". Set it to a whole number.')
        self._shell.script(_TRIM, self._root, str(int(gib) * 2**20), timeout=3600)

    @contextmanager
    def entry(self, name: str) -> Iterator[CacheEntry]:
        """Complete, or else empty. Another run that wants the same one waits."""
        shell, folder = self._shell, f"{self._root}/{name}"
        lock = shell.spawn(Command(["sh", "-c", _HOLD, "sh", folder], _LONGEST_WAIT))
        try:
            for _ in range(_LONGEST_WAIT):
                if lock.read(1):
                    break
                if ended := lock.wait(0):
                    raise MeasurementError(f"The cache can't be locked: {ended.stderr.strip()}")
            else:
                raise MeasurementError("Another run has held this build for a day. Stop it.")
            complete = shell.run(
                Command(["sh", "-c", 'test -f "$1" && touch -- "$1"', "sh", f"{folder}/complete"])
            ).ok
            if not complete:
                shell.script('rm -rf -- "$1" && mkdir -- "$1"', folder, timeout=3600)
            yield CacheEntry(shell, folder, complete)
        finally:
            lock.kill()
