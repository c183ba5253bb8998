"""Hashes of the user's files, to tell when they have changed."""

import hashlib
import os
from functools import cache
from pathlib import Path

# What a run adds to a site. Were it hashed, a folder that holds the site would change with every run.
_SITE_FOLDERS = ("data", "content", "public", "resources", "site", ".benchreport")


def content_hash(origin: str | Path) -> str:
    """SHA-256 of a file, or of a folder's names, contents and links."""
    root, hashed = Path(origin), hashlib.sha256()
    if root.is_file():
        return _file_hash(root)
    for parent, folders, names in os.walk(root):
        skipped = (".git", *(_SITE_FOLDERS if Path(parent) == Path.cwd() else ()))
        folders[:] = sorted(name for name in folders if name not in skipped)
        for path in (Path(parent, name) for name in sorted([*folders, *names])):
            if path.is_symlink() or path.is_file():
                content = str(path.readlink()) if path.is_symlink() else _file_hash(path)
                hashed.update(os.fsencode(f"{path.relative_to(root)}\0{content}\0"))
    return hashed.hexdigest()


def _file_hash(path: Path) -> str:
    stat = path.stat()
    return _read_and_hash(path, stat.st_size, stat.st_ctime_ns)


# Twenty variants share one source tree.
@cache
def _read_and_hash(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
