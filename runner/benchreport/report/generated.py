"""A folder that holds both generated files and an author's, with a record of which are which."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

# Hugo passes over a file that starts with a dot.
MANIFEST = ".generated.json"
# In the draft of a run that is going on, which may die without a change to its files.
UNDERWAY_FILE = "underway.json"
# What a run's series needs of it.
ENTRY_FILE = ".series.json"


class GeneratedFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        # A digest of what the files were made from, and each file's own digest.
        self.source, self.files = _read_manifest(path)

    def is_made_from(self, source: str) -> bool:
        """By content, since a fresh clone's times mean nothing."""
        return self.source == source and all(
            digest([read(f"{self.path}/{name}")]) == expected for name, expected in self.files.items()
        )

    def replace(self, files: Mapping[str, str | bytes], source: str) -> None:
        encoded = {
            name: content.encode(errors="replace") if isinstance(content, str) else content
            for name, content in sorted(files.items())
        }
        for name, content in encoded.items():
            write(self.path / name, content)
        self._delete(self.files.keys() - files.keys())
        self.source, self.files = source, {name: digest([content]) for name, content in encoded.items()}
        manifest = json.dumps({"source": self.source, "files": self.files}, indent=1)
        write(self.path / MANIFEST, manifest.encode() + b"\n")

    def remove(self) -> None:
        self._delete([*self.files, MANIFEST])

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):
                (self.path / name).parent.rmdir()


def _read_manifest(folder: Path) -> tuple[str, dict[str, str]]:
    try:
        stored = json.loads(read(folder / MANIFEST))
        return stored["source"], {name: each for name, each in stored["files"].items() if _ours(name)}
    except (ValueError, LookupError, TypeError, AttributeError):
        return "", {}


def _ours(name: str) -> bool:
    """Files in a manifest get deleted, so a damaged one mustn't reach the notes or leave the folder."""
    parts = name.split("/")
    return parts[-1] != "notes.md" and {"", ".", ".."}.isdisjoint(parts)


@cache
def generator_digest() -> bytes:
    """Of the code that turns data into pages: a version number misses changes between releases."""
    package = Path(__file__).parents[1]
    code = sorted(
        path for part in ("results", "analysis", "report") for path in (package / part).rglob("*.py")
    )
    libraries = (
        version(name).encode() for name in ("altair", "pillow", "tabulate", "tomlkit", "vl-convert-python")
    )
    return digest([*map(read, code), *libraries]).encode()


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:20]


def read(path: Path | str) -> bytes:
    """Nothing, for a file that isn't there."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def write(path: Path, content: bytes) -> None:
    """Whole or not at all, and only if it differs, so that `hugo server` rebuilds no more than it must."""
    if read(path) == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
