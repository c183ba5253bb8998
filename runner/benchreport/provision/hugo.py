"""Finds Hugo, or fetches it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchreport.api import Problem
from benchreport.execution.machines import software

# The release that netlify.toml pins, and the oldest that hugo.toml accepts.
PINNED = "0.162.1"
OLDEST = (0, 158)
_MOVED_CLEANING = (0, 167, 0)


def examine_hugo() -> Problem | None:
    if not (hugo := shutil.which("hugo")):
        return Problem("Hugo is not installed.")
    if _release() < OLDEST:
        return Problem(f"{hugo} is older than {OLDEST[0]}.{OLDEST[1]}, which the theme needs.")
    return None


def for_installed_hugo(theme: dict[str, str]) -> dict[str, str]:
    """No one setting cleans public/ in both older and newer Hugo, and a stale page may be a withdrawn one."""
    if (release := _release()) < _MOVED_CLEANING:
        return theme
    config = theme["hugo.toml"].replace("cleanDestinationDir =", "build.cleanDestinationDir.enable =")
    return theme | {
        "hugo.toml": config.replace(_dotted((*OLDEST, 0)), _dotted(_MOVED_CLEANING)),
        "netlify.toml": theme["netlify.toml"].replace(PINNED, _dotted(release)),
    }


def _release() -> tuple[int, ...]:
    """Empty without a Hugo that says."""
    if not (hugo := shutil.which("hugo")):
        return ()
    banner = subprocess.run([hugo, "version"], capture_output=True, text=True, timeout=60).stdout
    found = re.search(r"v(\d+)\.(\d+)\.(\d+)", banner)
    return tuple(map(int, found.groups())) if found else ()


def _dotted(release: tuple[int, ...]) -> str:
    return ".".join(map(str, release))


def install_hugo() -> Path:
    """Link it beside the benchreport command, whose folder is on PATH if any is."""
    program = software.fetch([f"hugo={PINNED}"]) / "bin" / "hugo"
    invoked = Path(sys.argv[0]).absolute()
    folder = invoked.parent if invoked.name == "benchreport" else Path(sys.executable).parent
    link = folder / "hugo"
    if not os.access(folder, os.W_OK) or (link.exists() and not link.is_symlink()):
        return program
    link.unlink(missing_ok=True)
    link.symlink_to(program)
    return link
