"""Puts the theme into a site, and later a newer one, keeping what the site has changed."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Literal

from benchreport.errors import InputError
from benchreport.provision.hugo import for_installed_hugo
from benchreport.results.writer import write_atomically
from benchreport.temporary import temporary_folder

_PARTS = ("hugo.toml", "netlify.toml", "layouts", "site/assets/css", "site/assets/js", "site/static")
# Each file as the site was given it, which is what tells the site's changes from the theme's.
_RECORD = Path("site/.theme.json")
# Hugo would take a second copy beside a template for another template.
SET_ASIDE = Path(".benchreport/theme")

Outcome = Literal["added", "updated", "merged", "removed", "conflict"]
Texts = dict[str, str]


def _theme_root() -> Path:
    package = Path(__file__).resolve().parents[1]
    # A wheel carries the theme. In a checkout, the repository is itself the site.
    return package / "theme" if (package / "theme").is_dir() else package.parents[1]


def bundled_theme() -> Texts:
    root = _theme_root()
    paths = (path for name in _PARTS for path in sorted([root / name, *(root / name).rglob("*")]))
    theme = {
        path.relative_to(root).as_posix(): text
        for path in paths
        if path.is_file() and (text := _read(path)) is not None
    }
    return for_installed_hugo(theme)


def is_outdated(site: Path) -> bool:
    """Whether the site lacks a template, which today's posts may need."""
    layouts = _theme_root() / "layouts"
    return any(not (site / "layouts" / path.relative_to(layouts)).exists() for path in layouts.rglob("*"))


def install_theme(site: Path, theme: Texts) -> list[str]:
    """Add what is missing and overwrite nothing. Gives the existing files that differ from the theme's."""
    given, kept = _read_record(site), []
    for name, text in theme.items():
        if not (site / name).exists():
            _write(site / name, text)
        if _read(site / name) == text:
            given[name] = text
        else:
            kept.append(name)
    _write_record(site, given)
    return kept


def upgrade_theme(site: Path, theme: Texts) -> dict[str, Outcome]:
    """On a conflict the site's file stays as it is, and the theme's is left in SET_ASIDE."""
    if not (site / "hugo.toml").exists():
        raise InputError(f"{site.resolve()} has no hugo.toml, so it is not a site. Leave out --upgrade.")
    given = _read_record(site)
    outcomes: dict[str, Outcome] = {}
    for name in sorted({*theme, *given}):
        path = site / name
        old, new, own = given.get(name), theme.get(name), _read(path)
        if new in (old, own):
            continue
        if new is None:
            if own == old:
                path.unlink()
                outcomes[name] = "removed"
        elif own == old and (own is not None or not path.exists()):
            _write(path, new)
            outcomes[name] = "added" if own is None else "updated"
        elif old is not None and own is not None and (merged := _merge(own, old, new)) is not None:
            _write(path, merged)
            outcomes[name] = "merged"
        elif path.exists():
            _write(site / SET_ASIDE / name, new)
            outcomes[name] = "conflict"
    _write_record(site, theme)
    return outcomes


def _merge(own: str, old: str, new: str) -> str | None:
    """None if both changed the same lines, or there is no git to tell."""
    if not shutil.which("git"):
        return None
    with temporary_folder() as folder:
        for name, text in {"own": own, "old": old, "new": new}.items():
            Path(folder, name).write_bytes(text.encode())
        command = ["git", "merge-file", "--stdout", "own", "old", "new"]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=60)
    return None if done.returncode else done.stdout.decode()


def _read(path: Path) -> str | None:
    """An editor's line endings are no change. None for a file that is missing or isn't text."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, UnicodeDecodeError):
        return None


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text)


def _read_record(site: Path) -> Texts:
    if not (site / _RECORD).exists():
        return {}
    try:
        files = json.loads((site / _RECORD).read_bytes())
        # Files on record get deleted, so a damaged one mustn't lead out of the theme.
        return {
            name: "".join(lines)
            for name, lines in files.items()
            if name.startswith(_PARTS) and ".." not in name.split("/")
        }
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{site / _RECORD} is damaged. Restore the file from version control.") from None


def _write_record(site: Path, texts: Texts) -> None:
    files = {name: texts[name].splitlines(keepends=True) for name in sorted(texts)}
    _write(site / _RECORD, json.dumps(files, indent=0, ensure_ascii=False) + "\n")
