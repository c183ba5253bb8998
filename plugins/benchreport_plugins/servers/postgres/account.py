"""PostgreSQL refuses to run as root, so root lends it an account that must be able to reach it."""

import re

from benchreport.api import Command, MeasurementError, Workspace

ACCOUNT_FOR_ROOT = "nobody"
# initdb hands its own path to a shell, in double quotes.
_UNSAFE = re.compile(r'[$`"\\]')

# Hard links cost nothing, but share the originals' modes, so a private build gets a real copy.
_COPY_PREFIX = """
rm -rf -- "$2"
[ -n "$(find "$1/bin/postgres" -perm -005)" ] && cp -al -- "$1/." "$2" 2>/dev/null ||
    { rm -rf -- "$2" && cp -a -- "$1/." "$2" && chmod -R a+rX "$2"; } && chmod a+rx "$2"
"""


def reachable_prefix(workspace: Workspace, prefix: str, account: str | None) -> str:
    """`prefix`, or a copy of one that is unsafe, or out of the account's reach as under root's home."""
    shell = workspace.shell

    def reaches(path: str) -> bool:
        return shell.run(Command(["sh", "-c", 'test -x "$1"', "sh", path], cwd="/", user=account)).ok

    if not reaches(workspace.scratch):
        raise MeasurementError(
            f"As root, PostgreSQL runs as {ACCOUNT_FOR_ROOT}, who can't enter {workspace.scratch}. "
            "Set hosts.NAME.scratch to a folder that every user can reach."
        )
    given, prefix = prefix, shell.output("readlink", "-f", prefix)
    if reaches(f"{given}/bin/postgres") and not _UNSAFE.search(prefix):
        return given

    parent = workspace.sockets if _UNSAFE.search(workspace.scratch) else workspace.scratch
    copy, link = f"{parent}/programs", f"{workspace.sockets}/p"
    shell.script(_COPY_PREFIX, prefix, copy, timeout=900)
    # An ordinary build finds its files wherever it is. conda-forge's has its prefix written into it,
    # so the copy gets another of the same length, which moves no code.
    if len(link) <= (length := len(prefix.encode())):
        pattern = re.sub(r"[][\\.*^$|]", r"\\\g<0>", prefix)
        shell.output("ln", "-sfn", copy, link)
        edit = f"s|{pattern}|{link.ljust(length, '/')}|g"
        shell.output("sed", "-i", edit, f"{copy}/bin/postgres", f"{copy}/bin/initdb")
    return copy
