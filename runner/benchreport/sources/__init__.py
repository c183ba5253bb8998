"""From the SOURCE arguments of a command to one run."""

from collections.abc import Callable, Sequence
from pathlib import Path

from benchreport.errors import InputError, suggest
from benchreport.results.model import Run
from benchreport.results.store import INFO_FILE, read_run, run_folders
from benchreport.sources.merge import merge
from benchreport.sources.rename import rename

__all__ = ["load"]


def load(sources: Sequence[str], warn: Callable[[str], None]) -> Run:
    """Runs are looked for by name in the site in the current directory."""
    parts = []
    for source in sources:
        variant, path = _locate(source)
        if path.is_dir():
            run = read_run(path)
        else:
            # Only a file needs the plugins.
            from benchreport.sources.files import read_file

            run = read_file(path, warn)
        parts.append((source, rename(run, variant) if variant else run))
    return merge(parts, warn)


def _locate(source: str) -> tuple[str | None, Path]:
    """Both a variant and a file may have "=" in their names, so what exists decides where to split."""
    splits = [(source[:at], source[at + 1 :]) for at, letter in enumerate(source) if letter == "=" and at]
    for variant, name in [(None, source), *splits]:
        if name and (path := _existing(name)):
            return variant, path
    name = splits[-1][1] if splits else source
    if name and Path(name).is_dir():
        raise InputError(f"{name}: this folder has no {INFO_FILE}, so it is not a run. Name the files in it.")
    nearby = [folder.name for folder in run_folders(Path())]
    nearby += sorted(str(path) for path in Path(name).parent.glob("*.?sv"))
    raise InputError(f'There is no file or run "{name}". {suggest(name, nearby) if nearby else ""}'.strip())


def _existing(name: str) -> Path | None:
    path = Path(name)
    if path.name == INFO_FILE and path.is_file():
        return path.parent
    if path.exists() and not path.is_dir():
        return path
    return next((folder for folder in (Path("data", name), path) if (folder / INFO_FILE).is_file()), None)
