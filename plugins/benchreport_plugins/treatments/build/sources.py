"""Where a build's source comes from, and what identifies it."""

import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from benchreport.api import Command, MeasurementError, Shell
from benchreport_plugins.hashing import content_hash
from benchreport_plugins.hosts.local import LocalShell
from benchreport_plugins.treatments.build.cache import Cache, digest
from benchreport_plugins.treatments.build.options import BuildOptions

_FETCH_SECONDS = 3600


@dataclass(frozen=True)
class Source:
    # Its unpacked files on the host, never built in.
    folder: str
    identity: str
    description: str


def stage_source(shell: Shell, store: Cache, options: BuildOptions, scratch: str) -> Source:
    if options.debian:
        folder = _cached(shell, store, ["debian", options.debian])
        version = shell.output("cat", f"{folder}/version")
        return Source(f"{folder}/files", version, f"{version}, from Debian's source package")

    origin = options.git or options.source or ""
    name = re.split(r"[/:]", origin.rstrip("/"))[-1].removesuffix(".git")
    if options.git or options.revision:
        # The host clones a URL, but a repository on this machine can be read only here.
        cloner = shell if options.git else LocalShell()
        commit = _fetching(cloner, "commit", origin, options.revision or "HEAD").strip()
        folder = f"{_cached(cloner, Cache(cloner), ['git', origin, commit])}/files"
        folder = folder if options.git else shell.share(Path(folder), f"{scratch}/source")
        return Source(folder, commit, f"{name} at {commit[:12]}")

    path, identity = Path(origin), content_hash(origin)
    description = f"{name} (sha256 {identity[:12]})"
    if path.is_dir():
        return Source(shell.share(path, f"{scratch}/source"), identity, description)
    shell.put(path, f"{scratch}/archive")
    _fetching(shell, "archive", f"{scratch}/unpacked", f"{scratch}/archive")
    return Source(f"{scratch}/unpacked/files", identity, description)


def _cached(shell: Shell, store: Cache, request: list[str]) -> str:
    kind, *arguments = request
    with store.entry(f"sources/{kind}-{digest(request)}") as entry:
        if not entry.complete:
            _fetching(shell, kind, entry.folder, *arguments)
            entry.finish("")
        return entry.folder


def _fetching(shell: Shell, *arguments: str) -> str:
    script = files(__package__).joinpath("fetch_source.sh").read_text()
    # The user's proxy and git credentials are in their environment.
    outcome = shell.run(Command(["sh", "-c", script, "sh", *arguments], _FETCH_SECONDS, inherit_env=True))
    if not outcome.ok:
        reason = outcome.stderr.strip().rpartition("\n")[2][:300] or f"the command {outcome.ending}."
        raise MeasurementError(f"The source could not be had: {reason}", outcome.output)
    return outcome.stdout
