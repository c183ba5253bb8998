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


def examine_hugo() -> Problem | None:
    if not (hugo := shutil.which("hugo")):
        return Problem("Hugo is not installed.")
    banner = subprocess.run([hugo, "version"], capture_output=True, text=True, timeout=60).stdout
    found = re.search(r"v(\d+)\.(\d+)", banner)
    if not found or (int(found[1]), int(found[2])) < OLDEST:
        return Problem(f"{hugo} is older than {OLDEST[0]}.{OLDEST[1]}, which the theme needs.")
    return None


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
