"""Loaded data that a host keeps from one run to the next, within a limit."""

from contextlib import suppress
from importlib.resources import files
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from benchreport.api import Check, Command, Shell

# Long enough to walk or remove a terabyte.
_SECONDS = 3600


class Note(BaseModel):
    """What was found when the data was loaded."""

    # For a list of what is kept.
    title: str
    variant: str
    checks: list[Check]
    survives_kill: bool


class Entry(NamedTuple):
    name: str
    # When a run last took it, in seconds since 1970.
    used: int
    mib: float
    # None while it is being made, or if that was cut short.
    note: Note | None


class KeptData:
    """Speaks to kept.sh. `parent` is the host's scratch folder, so that data moves in without a copy."""

    def __init__(self, shell: Shell, parent: str) -> None:
        self._shell, self._parent = shell, parent.rstrip("/")

    def entries(self) -> list[Entry]:
        """The longest unused first."""
        entries = []
        for line in filter(None, self._shell.run(self._command("list")).check().stdout.split("\n")):
            name, used, kib, note = line.split(" ", 3)
            entries.append(Entry(name, int(used), int(kib) / 1024, _parsed(note)))
        return sorted(entries, key=lambda entry: entry.used)

    def hold(self, key: str) -> tuple[str, Note | None]:
        """A folder that is the caller's until the run's processes end. With a note, it has the data."""
        holder, printed = self._shell.spawn(self._command("hold", key)), ""
        while not printed.endswith("\n"):
            printed += holder.read(0.05)
            if ended := holder.wait(0):
                ended.check()
        folder = printed.removesuffix("\n")
        return folder, _parsed(self._shell.script('cat -- "$1/note" 2>/dev/null; :', folder))

    def remove(self, *names: str) -> list[str]:
        """Gives those that no run was using."""
        return self._shell.run(self._command("remove", *names)).check().stdout.split()

    def make_room(self, mib: float, limit: float) -> bool:
        """For so much more, at the cost of what has gone unused for longest. False if it can't be done."""
        if mib > limit:
            return False
        entries = self.entries()
        total = mib + sum(entry.mib for entry in entries)
        for entry in entries:
            if (total > limit or not entry.note) and self.remove(entry.name):
                total -= entry.mib
        return total <= limit

    def seal(self, folder: str, note: Note) -> None:
        # The data first, or a power cut could leave a note for what is not there.
        self._shell.script('sync -f "$1" 2>/dev/null || sync', folder, timeout=_SECONDS)
        self._shell.write(f"{folder}/note", note.model_dump_json())

    def _command(self, verb: str, *arguments: str) -> Command:
        script = files(__package__).joinpath("kept.sh").read_text()
        return Command(["sh", "-c", script, "sh", verb, self._parent, *arguments], _SECONDS, any_core=True)


def _parsed(note: str) -> Note | None:
    with suppress(ValidationError):
        return Note.model_validate_json(note)
    return None
