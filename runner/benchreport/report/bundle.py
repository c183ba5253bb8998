"""Writing a run's post into a site, and telling whether it needs writing again."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from benchreport.report.generated import MANIFEST, GeneratedFolder, digest, generator_digest, read, write
from benchreport.report.vega import provide_vega, vega_starting
from benchreport.results.store import INFO_FILE, MEASUREMENTS_FILE, TIMELINE_FILE, read_run

# What the run's series needs of it.
ENTRY_FILE = ".series.json"


def write_post(site: Path, folder: Path) -> Path:
    """Write the post of the run in `folder`, and return its index.md. The author's files are left alone."""
    # Taken first: if the run grows while we read it, its post is stale, as it should be.
    source = _source_digest(folder)
    bundle = bundle_of(site, folder)
    with vega_starting():
        # The chart libraries take a second to import, which a check for stale posts shouldn't pay.
        from benchreport.report.post import compose

        files = compose(read_run(folder))
    GeneratedFolder(bundle).replace(files, source)
    provide_vega(site)
    return bundle / "index.md"


def is_stale(site: Path, folder: Path) -> bool:
    """Whether the data, the generator or one of the post's own files has changed since it was written."""
    bundle = GeneratedFolder(bundle_of(site, folder))
    # Hashing a thousand runs takes a while, so remember how the files looked when they last matched.
    seen = _stat_digest([*_sources(folder), *(f"{bundle.path}/{name}" for name in (MANIFEST, *bundle.files))])
    stamp = f"{site}/.benchreport/posts/{bundle.path.name}"
    if read(stamp) == seen.encode():
        return False
    if not bundle.is_made_from(_source_digest(folder)):
        return True
    with suppress(OSError):
        write(Path(stamp), seen.encode())
    return False


def orphans(site: Path) -> list[Path]:
    """Generated posts whose run has been renamed or removed."""
    bundles = sorted(path.parent for path in site.glob(f"content/posts/*/{MANIFEST}"))
    return [bundle for bundle in bundles if not (site / "data" / bundle.name / INFO_FILE).exists()]


def bundle_of(site: Path, folder: Path) -> Path:
    return site / "content/posts" / os.path.basename(os.path.realpath(folder))


def _sources(folder: Path) -> list[str]:
    return [f"{folder}/{name}" for name in (INFO_FILE, MEASUREMENTS_FILE, TIMELINE_FILE)]


def _source_digest(folder: Path) -> str:
    # The run's name is in its post, so a post copied along with its run is stale.
    name = os.fsencode(os.path.basename(os.path.realpath(folder)))
    return digest([generator_digest(), name, *map(read, _sources(folder))])


def _stat_digest(paths: Iterable[str]) -> str:
    stats = []
    for path in paths:
        with suppress(OSError):
            stat = os.stat(path)
            stats.append((stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return digest([generator_digest(), repr(stats).encode()])
