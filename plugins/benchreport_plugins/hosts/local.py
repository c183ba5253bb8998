"""The machine that benchreport runs on."""

import os
import pwd
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchreport.api import Command, Host, HostOptions, MeasurementError, Process, Route, Shell
from benchreport_plugins.hosts.child import Child

ALWAYS_PASSED = ("PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "LD_LIBRARY_PATH")


class LocalShell(Shell):
    def spawn(self, command: Command) -> Process:
        inherited = {
            name: value for name, value in os.environ.items() if command.inherit_env or name in ALWAYS_PASSED
        }
        locale = {} if command.inherit_env else {"LC_ALL": "C"}
        # The child may run for a while before this process gets a core again.
        started = time.monotonic()
        try:
            popen = subprocess.Popen(
                [*command.launcher, *command.argv],
                env={**inherited, **locale, **command.env},
                cwd=command.cwd,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                # Its own session keeps Ctrl-C from it, so that it is stopped in order.
                start_new_session=True,
                **_account(command.user),
            )
        except OSError as error:
            raise MeasurementError(f"{command.argv[0]} could not be started: {error}.") from None
        return Child(command, popen, started)

    def put(self, source: Path, target: str) -> None:
        _copy(source, Path(target))

    def get(self, source: str, target: Path) -> None:
        _copy(Path(source), target)

    def share(self, folder: Path, target: str) -> str:
        return str(folder)


class LocalHost(Host[HostOptions]):
    """This machine."""

    packages_go = "here"

    @contextmanager
    def open(self) -> Iterator[Shell]:
        yield LocalShell()

    def route(self) -> Route:
        return Route("127.0.0.1", "127.0.0.1")


def _account(user: str | None) -> dict[str, Any]:
    if user is None:
        return {}
    entry = pwd.getpwnam(user)
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}


def _copy(source: Path, target: Path) -> None:
    try:
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy(source, target)
    except OSError as error:
        raise MeasurementError(f"{source} could not be copied: {error}.") from None
