"""Series pages. A post holds nothing of its neighbours, so a changed run costs one post and one series."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from benchreport.report.bundle import ENTRY_FILE, bundle_of, is_stale
from benchreport.report.generated import MANIFEST, GeneratedFolder, digest, generator_digest, read
from benchreport.results.store import read_run, run_folders


def update_series(site: Path, fresh: Collection[Path] = ()) -> list[Path]:
    """Bring every series page up to date, and give those written. Runs in `fresh` have a current post."""
    entries: dict[str, list[bytes]] = defaultdict(list)
    for entry in filter(None, _entries(site, fresh)):
        entries[json.loads(entry)["address"]].append(entry)
    # Retracted runs count here, so that a retraction takes no address off the site.
    series = {address: own for address, own in entries.items() if len(own) > 1}

    for manifest in sorted(site.glob(f"content/series/*/{MANIFEST}")):
        if manifest.parent.name not in series:
            GeneratedFolder(manifest.parent).remove()
    written = []
    for address, own in series.items():
        folder = GeneratedFolder(site / "content/series" / address)
        source = digest([generator_digest(), *own])
        if not folder.is_made_from(source):
            from benchreport.analysis.series.entry import Entry
            from benchreport.report.series.page import compose

            folder.replace(compose(list(map(Entry.model_validate_json, own))), source)
            written.append(folder.path / "index.md")
    return written


def _entries(site: Path, fresh: Collection[Path]) -> Iterator[bytes]:
    for folder in run_folders(site):
        if folder in fresh or not is_stale(site, folder):
            yield read(bundle_of(site, folder) / ENTRY_FILE)
        else:
            yield _entry_from_data(folder)


def _entry_from_data(folder: Path) -> bytes:
    from benchreport.analysis import analyse
    from benchreport.analysis.series.entry import entry_of

    try:
        run = read_run(folder, timeline=False)
        entry = entry_of(run.info, analyse(run))
    except Exception:
        # `post` reports a broken run. It must not cost the others their series.
        return b""
    return entry.stored().encode() if entry else b""
