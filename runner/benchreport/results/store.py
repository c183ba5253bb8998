"""Finding and reading the runs in a site's data folder."""

import json
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from benchreport.errors import InputError, suggest
from benchreport.results.csv_format import parse_measurements, parse_samples
from benchreport.results.migration import migrate
from benchreport.results.model import FORMAT, Run, RunInfo, Turns

INFO_FILE = "run.json"
MEASUREMENTS_FILE = "measurements.csv"
TIMELINE_FILE = "timeline.csv"
TURNS_FILE = "turns.jsonl"


def run_folders(site: Path) -> list[Path]:
    return sorted(path.parent for path in site.glob(f"data/*/{INFO_FILE}"))


def run_named(site: Path, name: str) -> Path | None:
    """By its name, its folder, or the path of its post."""
    post = Path(name).parent if Path(name).name == "index.md" else Path(name)
    folders = [site / "data" / name, Path(name)]
    if post.parts[-3:-1] == ("content", "posts"):
        folders.append(post.parents[2] / "data" / post.name)
    return next((folder for folder in folders if (folder / INFO_FILE).is_file()), None)


def find_run(site: Path, name_or_folder: str) -> Path:
    if folder := run_named(site, name_or_folder):
        return folder
    names = [folder.name for folder in run_folders(site)]
    raise InputError(f'There is no run "{name_or_folder}" in data/. {suggest(name_or_folder, names)}')


def read_info(folder: Path) -> RunInfo:
    """In the format that it was stored in. `read_run` migrates it, which takes the measurements."""
    path = folder / INFO_FILE
    try:
        stored = json.loads(_read_text(path))
        version = stored.get("format") if isinstance(stored, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{path}: format {version} is newer than this benchreport reads ({FORMAT}). "
                "Upgrade benchreport."
            )
        info = RunInfo.model_validate(stored)
    except json.JSONDecodeError as error:
        raise _damaged(path, f"line {error.lineno}: {error.msg}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    # The folder's name is the run's address, so renaming the folder renames the run.
    return info.model_copy(update={"name": folder.resolve().name, "format": info.format if version else 1})


def read_run(folder: Path, *, timeline: bool = True) -> Run:
    info = read_info(folder)
    measurements_path, timeline_path = folder / MEASUREMENTS_FILE, folder / TIMELINE_FILE
    measurements = parse_measurements(_read_rows(measurements_path, info), str(measurements_path))
    if strangers := {row.variant for row in measurements} - {variant.name for variant in info.variants}:
        raise _damaged(measurements_path, f'the variant "{min(strangers)}" is not in {INFO_FILE}')
    samples = []
    if timeline and timeline_path.exists():
        samples = parse_samples(_read_rows(timeline_path, info), str(timeline_path))
    turns = _read_turns(folder / TURNS_FILE, info) if timeline and (folder / TURNS_FILE).exists() else []
    run = Run(info, measurements, samples, turns)
    return migrate(run) if info.format < FORMAT else run


def _read_turns(path: Path, info: RunInfo) -> list[Turns]:
    reader, turns = TypeAdapter(Turns), []
    for number, line in enumerate(_read_rows(path, info).splitlines(), 1):
        try:
            turns.append(reader.validate_json(line))
        except ValidationError as error:
            raise _damaged(path, f"line {number}: {error.errors()[0]['msg']}") from None
    return turns


def _read_rows(path: Path, info: RunInfo) -> str:
    text = _read_text(path)
    # A run that died may have left half a row, and half a number is a wrong number.
    return text[: text.rfind("\n") + 1] if info.status == "running" else text


def _read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise _damaged(path, error.strerror or str(error)) from None


def _damaged(path: Path, problem: str) -> InputError:
    return InputError(f"{path}: {problem}. Restore the file from version control.")
