"""Writing a run's post into a site, and telling whether it needs writing again."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchreport.results.store import INFO_FILE, MEASUREMENTS_FILE, TIMELINE_FILE, read_run

# Hugo passes over a file that starts with a dot.
_MANIFEST = ".generated.json"
_VEGA = Path("site/assets/vendor/vega-embed.js")
_VEGA_ENTRY = "window.vegaEmbed = vegaEmbed;"


class _Manifest(NamedTuple):
    """What a post was made from, and the files that are ours in its folder."""

    source: str
    files: dict[str, str]


def write_post(site: Path, folder: Path) -> Path:
    """Write the post of the run in `folder`, and return its index.md. The author's files are left alone."""
    # The chart libraries take a second to import, which a check for stale posts shouldn't pay.
    from benchreport.report.post import compose

    # Taken first: if the run grows while we read it, its post is stale, as it should be.
    source = _source_digest(folder)
    files = {name: text.encode(errors="replace") for name, text in compose(read_run(folder)).items()}
    bundle = _bundle(site, folder)
    obsolete = _read_manifest(bundle).files.keys() - files.keys()
    for name, content in files.items():
        _write(bundle / name, content)
    for name in obsolete:
        (bundle / name).unlink(missing_ok=True)
        with suppress(OSError):
            (bundle / name).parent.rmdir()
    manifest = _Manifest(source, {name: _digest([files[name]]) for name in sorted(files)})
    _write(bundle / _MANIFEST, json.dumps(manifest._asdict(), indent=1).encode() + b"\n")
    provide_vega(site)
    return bundle / "index.md"


def is_stale(site: Path, folder: Path) -> bool:
    """Whether the data, the generator or one of the post's own files has changed since it was written."""
    bundle = _bundle(site, folder)
    manifest = _read_manifest(bundle)
    # Hashing a thousand runs takes seconds, so remember how the files looked when they last matched.
    seen = _stat_digest([*_sources(folder), *(f"{bundle}/{name}" for name in (_MANIFEST, *manifest.files))])
    stamp = site / ".benchreport" / "posts" / bundle.name
    if _read(stamp) == seen.encode():
        return False
    if manifest.source != _source_digest(folder):
        return True
    if any(_digest([_read(bundle / name)]) != digest for name, digest in manifest.files.items()):
        return True
    with suppress(OSError):
        _write(stamp, seen.encode())
    return False


def orphans(site: Path) -> list[Path]:
    """Generated posts whose run has been renamed or removed."""
    bundles = sorted(path.parent for path in site.glob(f"content/posts/*/{_MANIFEST}"))
    return [bundle for bundle in bundles if not (site / "data" / bundle.name / INFO_FILE).exists()]


def provide_vega(site: Path) -> None:
    """Give the site its own copy of Vega, which draws the tooltips."""
    if not (site / _VEGA).parents[1].is_dir():
        return  # there is no theme to use it
    banner = (
        "/*! Vega, Vega-Lite and Vega-Embed, (c) University of Washington Interactive Data Lab, BSD-3-Clause."
        f" Bundled by vl-convert {version('vl-convert-python')}. */\n"
    ).encode()
    if not _read(site / _VEGA).startswith(banner):
        import vl_convert

        _write(site / _VEGA, banner + vl_convert.javascript_bundle(_VEGA_ENTRY).encode())


def _bundle(site: Path, folder: Path) -> Path:
    return site / "content" / "posts" / folder.resolve().name


def _read_manifest(bundle: Path) -> _Manifest:
    try:
        stored = _Manifest(**json.loads(_read(bundle / _MANIFEST)))
        return _Manifest(
            stored.source, {name: digest for name, digest in stored.files.items() if _ours(name)}
        )
    except (ValueError, TypeError, AttributeError):
        return _Manifest("", {})


def _ours(name: str) -> bool:
    """Files in a manifest get deleted, so a damaged one mustn't reach the notes or leave the bundle."""
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts and path.name not in ("", "notes.md")


def _sources(folder: Path) -> list[Path]:
    return [folder / name for name in (INFO_FILE, MEASUREMENTS_FILE, TIMELINE_FILE)]


def _source_digest(folder: Path) -> str:
    return _digest([_generator_digest(), *map(_read, _sources(folder))])


def _stat_digest(paths: Iterable[Path | str]) -> str:
    stats = []
    for path in paths:
        with suppress(OSError):
            stat = os.stat(path)
            stats.append((stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return _digest([_generator_digest(), repr(stats).encode()])


@cache
def _generator_digest() -> bytes:
    """Of the code that turns data into a post: a version number misses changes between releases."""
    package = Path(__file__).parents[1]
    code = sorted(
        path for part in ("results", "analysis", "report") for path in (package / part).rglob("*.py")
    )
    libraries = (version(name).encode() for name in ("altair", "tabulate", "tomlkit", "vl-convert-python"))
    return _digest([*map(_read, code), *libraries]).encode()


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:20]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all, and only if it differs, so that `hugo server` rebuilds no more than it must."""
    if _read(path) == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
