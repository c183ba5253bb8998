"""Reads what a running process is made of, for treatments to prove themselves by."""

from collections.abc import Collection

from benchreport.api import Command, LiveProcess, Shell

_READ = 'cd "/proc/$1" && readlink exe && cat maps && printf "\\0" && cat environ'
_LOADER_VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH")


def read_process(
    shell: Shell, pid: int, account: str | None, variables: Collection[str]
) -> LiveProcess | None:
    """None if it has ended. The rest of its environment is the user's, and may hold secrets."""
    outcome = shell.run(Command(["sh", "-c", _READ, "sh", str(pid)], cwd="/", user=account, any_core=True))
    head, *assignments = outcome.stdout.split("\0")
    executable, *mappings = head.split("\n")
    files = [
        fields[5] for line in mappings if len(fields := line.split(None, 5)) == 6 and fields[5][0] == "/"
    ]
    if not outcome.ok or not files:
        return None
    pairs = (assignment.partition("=") for assignment in assignments)
    env = {name: value for name, _, value in pairs if name in variables or name in _LOADER_VARIABLES}
    return LiveProcess(executable, list(dict.fromkeys(files)), env)
