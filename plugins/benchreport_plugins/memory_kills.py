"""Tells the kernel's out-of-memory killer from anyone else's SIGKILL."""

from benchreport.api import Shell


class MemoryKills:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._before = self._count()

    def happened(self) -> bool:
        """Whether it has killed anything on the host since this was made."""
        return self._count() > self._before

    def _count(self) -> int:
        return int(self._shell.script("sed -n 's/^oom_kill //p' /proc/vmstat; :") or 0)
