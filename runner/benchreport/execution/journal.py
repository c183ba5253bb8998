"""What only this machine needs in order to resume a run. It lives in a folder that git ignores."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from benchreport.errors import InputError
from benchreport.results.store import INFO_FILE, read_info
from benchreport.results.writer import write_atomically

_FOLDER = ".benchreport"


class Attempt(BaseModel):
    """One process's go at a run."""

    owner: str
    # Host name to its scratch folders.
    folders: dict[str, list[str]] = {}


class Journal(BaseModel):
    run: str
    source: str
    title: str
    started: float
    # The experiment in its exact form.
    experiment: dict[str, Any]
    attempts: list[Attempt] = []

    def save(self, site: Path) -> None:
        folder = site / _FOLDER
        folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(folder / ".gitignore", "*\n")
        write_atomically(folder / f"{self.run}.json", self.model_dump_json(indent=1))


def find_resumable(site: Path, wanted: Journal) -> Journal | None:
    """The newest run of this experiment. An unfinished run of another version of it is refused."""
    for journal in sorted(_journals(site), key=lambda journal: journal.started, reverse=True):
        folder = site / "data" / journal.run
        if not folder.is_dir():
            continue
        if journal.experiment == wanted.experiment:
            return journal
        related = journal.source == wanted.source or journal.title == wanted.title
        if related and (folder / INFO_FILE).exists() and read_info(folder).status != "complete":
            raise InputError(
                f"{wanted.source} is not the experiment that data/{journal.run} began with: "
                f"{_changes(journal.experiment, wanted.experiment)}. "
                "Undo the change (and repeat any --set), or leave out --resume to start a new run."
            )
    return None


def _journals(site: Path) -> list[Journal]:
    journals = []
    for path in (site / _FOLDER).glob("*.json"):
        try:
            journals.append(Journal.model_validate_json(path.read_bytes()))
        except ValidationError:
            raise InputError(f"{path} is damaged, so its run can't resume. Delete the file.") from None
    return journals


def _changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    more = f" and {len(changed) - 4} more" if len(changed) > 4 else ""
    return f"{', '.join(changed[:4])}{more} changed"
