import errno
import signal
from pathlib import Path

from benchreport.api import Command
from benchreport_plugins.hosts.local import LocalShell


def test_a_kill_is_not_upset_by_another_process_that_ends_meanwhile(monkeypatch):
    def ending(method):
        def call(path, *arguments, **options):
            if path == Path("/proc/1/stat"):
                raise ProcessLookupError(errno.ESRCH, "No such process")
            return method(path, *arguments, **options)

        return call

    process = LocalShell().spawn(Command(["sleep", "60"]))
    for name in ("stat", "open"):
        monkeypatch.setattr(Path, name, ending(getattr(Path, name)))
    assert process.kill().status == -signal.SIGKILL
