import errno
import signal
import subprocess
import time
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


def test_wall_time_counts_from_the_start_when_the_child_gets_the_core_first(monkeypatch):
    start = subprocess.Popen

    def preempted(*arguments, **options):
        popen = start(*arguments, **options)
        time.sleep(0.1)
        return popen

    monkeypatch.setattr(subprocess, "Popen", preempted)
    assert LocalShell().run(Command(["sleep", "0.2"])).seconds >= 0.2
