"""What makes real runs cheaper in the tests. As a script, it is the command line with that."""

import fcntl
import hashlib
import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

from benchreport.api import Command
from benchreport.cli import main
from benchreport.execution.strategy import profile
from benchreport_plugins.servers.mysql.server import _MysqlFamily
from benchreport_plugins.servers.postgres import server as postgres
from benchreport_plugins.servers.postgres.account import reachable_prefix

# Names a folder that lasts as long as the tests.
VARIABLE = "TESTS_SHARE"
# Any other is on another host, or is a test of awkward names.
_PLAIN_SCRATCH = re.compile(r"/var/tmp/(tmp\w+/)?benchreport-[\w/]+")
_COPY = 'cp -a -- "$1" "$2" && chown --reference="$1" -- "$3" "$4"'
# From before `begin` changes them.
PROFILING_AS_SHIPPED = {name: getattr(profile, name) for name in ("_MOST_ROUNDS", "_SECONDS")}


def begin():
    # The fewest profiled rounds and the shortest tests. tests/execution/test_strategies.py has the rest.
    profile._MOST_ROUNDS = profile._FEWEST_ROUNDS
    profile._SECONDS = {
        schedule: (shortest, shortest) for schedule, (shortest, _) in profile._SECONDS.items()
    }
    for server in (postgres.PostgresServer, _MysqlFamily):
        server.initialise = _once_for_each_kind(server.initialise)
    postgres.reachable_prefix = _one_reachable_copy


def _one_reachable_copy(workspace, prefix, account):
    """Of a fetched release, where each variant would make its own."""
    if "/benchreport/releases/" not in prefix or not _PLAIN_SCRATCH.fullmatch(workspace.scratch):
        return reachable_prefix(workspace, prefix, account)
    folder = Path(os.environ[VARIABLE], hashlib.sha256(prefix.encode()).hexdigest()[:8])
    folder.mkdir(exist_ok=True)
    with (folder / "path").open("a+") as note:
        fcntl.flock(note, fcntl.LOCK_EX)
        if not (folder / "path").read_text():
            place = replace(workspace, scratch=str(folder), sockets=str(folder))
            print(reachable_prefix(place, prefix, account), end="", file=note, flush=True)
    return (folder / "path").read_text()


def _once_for_each_kind(initialise):
    """A server makes its own empty data folder. Later ones with the same options get a copy of that."""

    def shared(server, workspace, data):
        if workspace.setup.prefix or not _PLAIN_SCRATCH.fullmatch(workspace.scratch):
            return initialise(server, workspace, data)
        kind = hashlib.sha256(f"{type(server)} {server.options!r}".encode()).hexdigest()
        if (kept := Path(os.environ[VARIABLE], kind)).exists():
            folders = [str(kept), data, workspace.setup.workdir, workspace.sockets]
            return workspace.shell.run(Command(["sh", "-c", _COPY, "sh", *folders]))
        if (made := initialise(server, workspace, data)).ok:
            # Another worker may be as far. The first to finish stays.
            script = 'cp -a -- "$1" "$2.$$" && { mv -T -- "$2.$$" "$2" 2>/dev/null || rm -rf -- "$2.$$"; }'
            subprocess.run(["sh", "-c", script, "sh", data, kept], check=True)
        return made

    return shared


if __name__ == "__main__":
    begin()
    main()
