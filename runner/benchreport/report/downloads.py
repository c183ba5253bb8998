"""Downloads that `hugo build` takes from data/, so that the repository holds each thing once.

layouts/_partials/downloads.html reads these lists. Hugo skips a draft, and with it the draft's data.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from benchreport.report.generated import read
from benchreport.results.model import Profile, Run, RunInfo
from benchreport.results.store import MEASUREMENTS_FILE, SEARCH_FOLDER
from benchreport.results.writer import profile_file

Files = dict[str, str | bytes]
_STORED = {"measurements.csv": MEASUREMENTS_FILE, "search.csv": f"{SEARCH_FOLDER}/{MEASUREMENTS_FILE}"}


class Stacks(NamedTuple):
    """One side of a profile, to be offered as folded stacks."""

    profile: Profile
    side: int
    # What one sample stands for.
    nanoseconds: float


def list_stacks(wanted: Mapping[str, Stacks], told: Run, stored: RunInfo) -> Files:
    # A file is numbered by its test's place among all the tests, hidden ones too.
    own = told.info.model_copy(update={"tests": stored.tests})

    def source(profile: Profile) -> str:
        if told.search and profile in told.search.profiles:
            return f"{SEARCH_FOLDER}/{profile_file(told.search.info, profile)}"
        return profile_file(own, profile)

    listed = {
        name: {"from": source(profile), "side": side, "nanoseconds": float(f"{nanoseconds:.9g}")}
        for name, (profile, side, nanoseconds) in wanted.items()
    }
    return {"stacks.json": json.dumps(listed, indent=1) + "\n"} if listed else {}


def without_copies(files: Files, folder: Path) -> Files:
    """`folder` is the run's, in the site. A download that alters its file, as when amended, stays whole."""
    copies = {}
    for name, source in _STORED.items():
        text, stored = files.get(name), read(folder / source).decode(errors="replace")
        if stored and isinstance(text, str) and text.startswith(stored):
            # The analysis adds rows for percentiles that it takes from histograms.
            copies[name] = {"from": source, "added": text.removeprefix(stored)}
    rest = {name: content for name, content in files.items() if name not in copies}
    return rest | ({"copies.json": json.dumps(copies, indent=1) + "\n"} if copies else {})
