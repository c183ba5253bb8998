"""Makes a folder into a site."""

import shutil
from pathlib import Path

from benchreport.provision.theme import bundled_theme, install_theme

_EXPERIMENT = "benchreport.toml"
_IGNORED = ["/.benchreport/", "/public/", "/resources/", ".hugo_build.lock"]


def create_site(target: Path, experiment: Path) -> list[str]:
    """Add what is missing and overwrite nothing. Gives the existing files that differ from ours."""
    kept = install_theme(target, bundled_theme())
    if not (target / _EXPERIMENT).exists():
        shutil.copyfile(experiment, target / _EXPERIMENT)
    elif (target / _EXPERIMENT).read_bytes() != experiment.read_bytes():
        kept.append(_EXPERIMENT)
    for folder in ("content/posts", "data"):
        (target / folder).mkdir(parents=True, exist_ok=True)

    ignore = target / ".gitignore"
    present = ignore.read_bytes() if ignore.exists() else b""
    if absent := [line for line in _IGNORED if line.encode() not in present.splitlines()]:
        separator = b"\n" if present and not present.endswith(b"\n") else b""
        ignore.write_bytes(present + separator + "".join(f"{line}\n" for line in absent).encode())
    return kept
