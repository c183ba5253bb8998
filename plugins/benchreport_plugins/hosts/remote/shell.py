"""Commands and files on another machine."""

import base64
import re
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import IO, cast

from benchreport.api import Command, HostLost, MeasurementError, Shell
from benchreport_plugins.hosts.local import ALWAYS_PASSED
from benchreport_plugins.hosts.remote.channel import Channel
from benchreport_plugins.hosts.remote.link import Link, quote
from benchreport_plugins.hosts.remote.process import RemoteProcess

_COPY_SECONDS = 3600
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_READ_ONLY = ("BASHOPTS", "SHELLOPTS", "UID", "EUID", "PPID")

_PUT_FOLDER = 'mkdir -p -- "$1" && cd -- "$1" && tar -xp --no-same-owner -f -'
_PUT_FILE = 'file=$1; [ ! -d "$1" ] || file=$1/$2; cat >"$file" && chmod "$3" -- "$file"'
_GET = """
if [ -d "$1" ]; then
    cd -- "$1" && echo folder && { { tar -cf - . || kill $$; } | base64 -w 240; }
else
    stat -L -c %a -- "$1" && base64 -w 240 -- "$1"
fi
"""


class RemoteShell(Shell):
    """It outlives its connections, so whoever holds it can carry on after a reboot."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._link: Link | None = None
        self._login_variables: list[str] = []

    def connect(self, channel: Channel, seconds: float = 60, patience: float = 60) -> None:
        """Wait `seconds` for the channel's `sh`. Later, each end gives up on the other after `patience`."""
        self.disconnect()
        self._link = Link(self._name, channel, seconds, patience)
        environment = self.run(Command(["env", "-0"], inherit_env=True)).check().stdout
        names = (assignment.partition("=")[0] for assignment in environment.split("\0"))
        self._login_variables = [n for n in names if _VARIABLE.fullmatch(n) and n not in _READ_ONLY]

    def disconnect(self) -> None:
        """End what still runs there, and close the channel."""
        if self._link:
            self._link.close()

    def spawn(self, command: Command) -> RemoteProcess:
        if not self._link:
            raise HostLost(f'Host "{self._name}" is not connected.')
        return RemoteProcess(self._link, command, self._become(command))

    def put(self, source: Path, target: str) -> None:
        try:
            if source.is_dir():
                process = self.spawn(_script(_PUT_FOLDER, target))
            else:
                mode = f"{source.stat().st_mode & 0o777:o}"
                process = self.spawn(_script(_PUT_FILE, target, source.name, mode))
            try:
                _pour(source, cast(IO[bytes], _Input(process)))
                process.close_input()
                (process.wait(_COPY_SECONDS) or process.kill(timed_out=True)).check()
            finally:
                process.kill()
        except (OSError, MeasurementError) as error:
            raise MeasurementError(f"{source} could not be copied: {str(error).rstrip('.')}.") from None

    def get(self, source: str, target: Path) -> None:
        try:
            with tempfile.TemporaryFile() as content:
                kind = self._download(source, content)
                content.seek(0)
                if kind == "folder":
                    with tarfile.open(fileobj=content) as archive:
                        archive.extractall(target, filter="data")
                    return
                file = target / Path(source).name if target.is_dir() else target
                with file.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
                file.chmod(int(kind, 8) & 0o777)
        except (OSError, tarfile.TarError, MeasurementError) as error:
            raise MeasurementError(f"{source} could not be copied: {str(error).rstrip('.')}.") from None

    def _download(self, source: str, content: IO[bytes]) -> str:
        process = self.spawn(_script(_GET, source))
        try:
            kind, outcome = "", None
            while not outcome:
                outcome = process.wait(0)
                lines = process.read(0 if outcome else 0.02).split()
                kind = kind or (lines.pop(0) if lines else "")
                content.write(base64.b64decode("".join(lines)))
            outcome.check()
            return kind
        finally:
            process.kill()

    def _become(self, command: Command) -> str:
        """Variables are set by the shell itself, so that no command line ever shows their values."""
        argv = [*command.launcher, *command.argv]
        for name in command.env:
            if not _VARIABLE.fullmatch(name):
                raise MeasurementError(f'"{name}" is no name for a variable. Use A-Z, 0-9 and _.')
        steps = ['cd "$br_home"', f"br_metered={'yes' if command.metered else ''}"]
        if command.cwd:
            steps.append(f'cd -- {quote(command.cwd)} || refuse "$br_job" "its folder can\'t be entered"')
        env = dict(command.env)
        if not command.inherit_env:
            unwanted = [name for name in self._login_variables if name not in ALWAYS_PASSED]
            steps.append(f"unset -v OLDPWD {' '.join(unwanted)}")
            env = {"LC_ALL": "C", **env}
        account = ""
        if command.user:
            user = quote(command.user)
            steps.append(f"br_setpriv=$(command -v setpriv) br_group=$(id -g -- {user})")
            account = f'"${{br_setpriv:-setpriv}}" --reuid={user} --regid="$br_group" --clear-groups -- '
        steps += [f"export {quote(f'{name}={value}')}" for name, value in env.items()]
        steps += [f"find_program {quote(argv[0])}", f"launch {account}{' '.join(map(quote, argv))}"]
        return "; ".join(steps)


class _Input:
    def __init__(self, process: RemoteProcess) -> None:
        self.write = process.send_bulk


def _script(text: str, *arguments: str) -> Command:
    return Command(["sh", "-c", text, "sh", *arguments], _COPY_SECONDS)


def _pour(source: Path, sink: IO[bytes]) -> None:
    if source.is_dir():
        with tarfile.open(fileobj=sink, mode="w|", bufsize=2**19, format=tarfile.GNU_FORMAT) as archive:
            archive.add(source, ".")
    else:
        with source.open("rb") as file:
            shutil.copyfileobj(file, sink, 2**19)
