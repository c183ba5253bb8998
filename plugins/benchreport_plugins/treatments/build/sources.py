"""Where a build's source comes from, and what identifies it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

from benchreport.api import Command, MeasurementError, Shell, content_hash, site_outputs, temporary_folder
from benchreport_plugins.hosts.local import LocalShell
from benchreport_plugins.treatments.build.cache import Cache, digest
from benchreport_plugins.treatments.build.checkout import Checkout, working_tree_identity
from benchreport_plugins.treatments.build.git import Git
from benchreport_plugins.treatments.build.options import BuildOptions

_FETCH_SECONDS = 3600


@dataclass(frozen=True)
class Source:
    # Gives its files on the host, which are never built in. A build that is in the cache needs none.
    folder: Callable[[], str]
    # It covers all that a build can read there.
    identity: str
    description: str
    # Paths in the folder that are no part of it.
    foreign: Sequence[str] = ()
    # By path, why a submodule is not there.
    left_out: Mapping[str, str] = field(default_factory=dict)


def local_identity(options: BuildOptions) -> str:
    """Of a source on this machine that can change."""
    if not options.source or options.revision:
        return ""
    if options.is_working_tree:
        return working_tree_identity(Git(LocalShell(), options.source))
    return content_hash(options.source)


@contextmanager
def staged(shell: Shell, store: Cache, options: BuildOptions, scratch: str) -> Iterator[Source]:
    origin, target = options.git or options.source or "", f"{scratch}/source"
    name = re.split(r"[/:]", origin.rstrip("/"))[-1].removesuffix(".git")
    if options.debian:
        yield _from_debian(shell, store, options.debian)
    elif options.git:
        with store.entry(f"sources/git-{digest(origin)}") as entry:
            mirror = Git(shell, f"{entry.folder}/mirror")
            shell.output("mkdir", "-p", mirror.folder)
            mirror.mirror(origin, options.revision or "HEAD", exists=entry.complete)
            entry.finish("")
            source = _checked_out(mirror, options, name, target, lambda checkout: target)
        yield source
        shell.script('rm -rf -- "$1"', target, timeout=_FETCH_SECONDS)
    elif options.revision or options.is_working_tree:
        # A repository on this machine can be read only here.
        with temporary_folder() as temporary:
            is_here = shell.share(temporary, target) == str(temporary)

            def share(checkout: Checkout) -> str:
                if not is_here:
                    checkout.stop_borrowing()
                return shell.share(temporary, target)

            yield _checked_out(Git(LocalShell(), origin), options, name, str(temporary), share)
    else:
        yield _from_files(shell, Path(origin), name, target)


def _checked_out(
    origin: Git, options: BuildOptions, name: str, target: str, share: Callable[[Checkout], str]
) -> Source:
    revision, checkout = options.revision or "HEAD", Checkout()
    # Where git refuses the repository, this has its reason.
    origin.store()
    if not (commit := origin.commit(revision)):
        raise MeasurementError(
            f"The source could not be had: {name} has no commit, branch or tag {revision}."
        )
    checkout.add(origin, commit, target, with_changes=options.is_working_tree)
    identity = digest(checkout.inputs)
    changes = f", with changes ({identity[:12]})" if checkout.has_changes else ""
    description = f"{name} at {commit[:12]}{changes}"
    return Source(cache(partial(share, checkout)), identity, description, left_out=checkout.left_out)


def _from_debian(shell: Shell, store: Cache, package: str) -> Source:
    with store.entry(f"sources/debian-{digest(['debian', package])}") as entry:
        if not entry.complete:
            _fetch(shell, "debian", entry.folder, package)
            entry.finish("")
    version = shell.output("cat", f"{entry.folder}/version")
    return Source(lambda: f"{entry.folder}/files", version, f"{version}, from Debian's source package")


def _from_files(shell: Shell, path: Path, name: str, target: str) -> Source:
    identity = content_hash(path)
    description = f"{name} (sha256 {identity[:12]})"

    def unpacked() -> str:
        shell.put(path, f"{target}.archive")
        _fetch(shell, "archive", target, f"{target}.archive")
        return f"{target}/files"

    if not path.is_dir():
        return Source(cache(unpacked), identity, description)
    if (path / ".git").exists():
        identity += Git(LocalShell(), str(path)).run("show-ref", "--head").stdout
    return Source(cache(partial(shell.share, path, target)), identity, description, site_outputs(path))


def _fetch(shell: Shell, *arguments: str) -> None:
    script = files(__package__).joinpath("fetch_source.sh").read_text()
    # The user's proxy is in their environment.
    outcome = shell.run(Command(["sh", "-c", script, "sh", *arguments], _FETCH_SECONDS, inherit_env=True))
    if not outcome.ok:
        reason = outcome.stderr.strip().rpartition("\n")[2][:300] or f"the command {outcome.ending}."
        raise MeasurementError(f"The source could not be had: {reason}", outcome.output)
