"""The experiment that a stored run was measured with, to extend or profile it."""

import json
import shutil
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

from benchreport.errors import InputError
from benchreport.execution.record.extension import FREE_KEYS
from benchreport.execution.record.resume import Original, journal_of, private_folder
from benchreport.experiment.document import Document
from benchreport.experiment.loader import stored_experiment
from benchreport.experiment.schema import Experiment, Table
from benchreport.passwords import STAND_IN
from benchreport.registry import load_registry
from benchreport.results.model import RunInfo


def experiment_of(site: Path, info: RunInfo, overrides: Sequence[str], naming_it: str) -> Experiment:
    """Never from its file, which may have been edited. `naming_it` is the command that takes a file."""
    label = f"data/{info.name}/run.json"
    if not (lack := _lack(info)):
        table = deepcopy(info.experiment_to_repeat or info.experiment or {})
        document = Document(label, site, table, workload_folder=_unpacked(site, info))
    elif (journal := journal_of(site, info.name)) and (original := journal.original):
        table = _as_it_stands(original, info)
        document = Document(f"data/{info.name}", Path(original.folder), table, marks=original.marks)
    else:
        raise InputError(
            f"{label}: the experiment is stored {lack}, and this site has no record of making the run. "
            f"Name its file too: {naming_it}"
        )
    return stored_experiment(info, document, load_registry(), overrides)


def _lack(info: RunInfo) -> str | None:
    if private := [each.name for each in info.inputs if each.text is None]:
        return f"without its private file {private[0]}"
    withheld = STAND_IN.search(json.dumps(info.experiment_to_repeat or info.experiment))
    # A reader gets the URL of a job's clone, but these rounds were built from the clone itself.
    if withheld or "<path>" in json.dumps((info.experiment or {}).get("variant")):
        return f"with {withheld[0] if withheld else '<path>'} in place of something private"
    return None


def _unpacked(site: Path, info: RunInfo) -> Path | None:
    """A folder with the public files, as they were measured."""
    if not info.inputs:
        return None
    folder = private_folder(site) / "inputs" / info.name
    shutil.rmtree(folder, ignore_errors=True)
    for each in info.inputs:
        path = folder / each.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((each.text or "").encode())
        path.chmod(0o755 if each.executable else 0o644)
    return folder


def _as_it_stands(original: Original, info: RunInfo) -> Table:
    """Without what was asked of an extension that was then refused."""
    names = [variant.name for variant in info.variants]
    table = {key: value for key, value in original.table.items() if key not in FREE_KEYS}
    table["variant"] = [each for each in table["variant"] if each["name"] in names]
    return table | {key: value for key, value in (info.experiment or {}).items() if key in FREE_KEYS}
