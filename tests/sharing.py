"""What makes real runs cheaper in the tests. As a script, it is the command line with that."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

from benchreport.api import Command
from benchreport.cli import main
from benchreport.execution.strategy import profile
from benchreport_plugins.servers.mysql.server import _MysqlFamily
from benchreport_plugins.servers.postgres.server import PostgresServer

# Names a folder that lasts as long as the tests.
VARIABLE = "TESTS_SHARE"
# Any other is on another host, or is a test of awkward names.
_PLAIN_SCRATCH = re.compile(r"/var/tmp/(tmp\w+/)?benchreport-[\w/]+")
_COPY = 'cp -a -- "$1" "$2" && chown --reference="$1" -- "$3" "$4"'


def begin():
    # The fewest profiled rounds and the shortest tests. tests/execution/test_strategies.py has the rest.
    profile._MOST_ROUNDS = profile._FEWEST_ROUNDS
    profile._SECONDS = {
        schedule: (shortest, shortest) for schedule, (shortest, _) in profile._SECONDS.items()
    }
    for server in (PostgresServer, _MysqlFamily):
        server.initialise = _once_for_each_kind(server.initialise)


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
