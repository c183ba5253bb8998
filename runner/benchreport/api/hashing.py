"""Hashes of the user's files, to tell when they have changed."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# In a site, a file that marks its folder as one that benchreport wrote.
_MARKS = ("data/*/run.json", "content/*/*/.generated.json", "site/assets/vendor/vega-embed.js")


def site_outputs(root: Path) -> list[str]:
    """What runs add to a site within `root`. A folder that holds the site would change with every run."""
    site = Path.cwd()
    if not site.is_relative_to(root.resolve()):
        return []
    folders = [site / ".benchreport", *(path.parent for mark in _MARKS for path in site.glob(mark))]
    if (site / "hugo.toml").exists() and (site / "site/assets").is_dir():
        folders += [site / "public", site / "resources/_gen", site / ".hugo_build.lock"]
    return [str(folder.relative_to(root.resolve())) for folder in folders]


def content_hash(origin: str | Path) -> str:
    """SHA-256 of a file, or of a folder's names, contents and links, without its `site_outputs`."""
    root, hashed = Path(origin), hashlib.sha256()
    if root.is_file():
        return _file_hash(root)
    for path in folder_entries(root):
        hashed.update(os.fsencode(f"{path.relative_to(root)}\0{entry_hash(path)}\0"))
    return hashed.hexdigest()


def folder_entries(root: Path) -> Iterator[Path]:
    """Its files and links, in order, without git's own and without its `site_outputs`."""
    return _entries(root, {".git", *site_outputs(root)})


def entry_hash(path: Path) -> str:
    """Empty for anything but a file or a link."""
    if not path.is_symlink():
        return _file_hash(path) + " runs" * bool(path.stat().st_mode & 0o100) if path.is_file() else ""
    # What an absolute link leads to is not copied, yet it can be read. It may be large, so its times will do.
    target = path.readlink()
    beyond = [target, *_entries(target, set())] if target.is_absolute() else []
    return f"{target} {[(each.name, each.stat().st_mtime_ns) for each in beyond if each.is_file()]}"


def _entries(root: Path, skipped: set[str]) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        kept = {
            name for name in (*folders, *names) if os.path.relpath(f"{parent}/{name}", root) not in skipped
        }
        folders[:] = sorted(kept.intersection(folders) - {".git"})
        yield from (
            path for name in sorted(kept) if (path := Path(parent, name)).is_symlink() or path.is_file()
        )


def _file_hash(path: Path) -> str:
    stat = path.stat()
    return _read_and_hash(path, stat.st_size, stat.st_ctime_ns)


# Twenty variants share one source tree.
@cache
def _read_and_hash(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
