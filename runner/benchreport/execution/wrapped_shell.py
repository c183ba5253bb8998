from pathlib import Path

from benchreport.api import Shell


class WrappedShell(Shell):
    """Changes how another shell starts processes, and leaves its files to it."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def put(self, source: Path, target: str) -> None:
        self._shell.put(source, target)

    def get(self, source: str, target: Path) -> None:
        self._shell.get(source, target)

    def share(self, folder: Path, target: str) -> str:
        return self._shell.share(folder, target)
