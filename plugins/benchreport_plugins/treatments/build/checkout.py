"""A revision or a working tree as a repository of its own, with its history, tags, submodules and LFS files.

It borrows the objects of its origin, which is only read.
"""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchreport.api import Command, MeasurementError, Outcome, entry_hash, site_outputs
from benchreport_plugins.treatments.build.cache import digest
from benchreport_plugins.treatments.build.git import Git, complaint

# One name for all, so that a version string can't tell two sides apart by more than their commits.
_BRANCH = "refs/heads/benchreport"
_BORROW = """
echo "$2/objects" >"$1/.git/objects/info/alternates" &&
    { [ ! -f "$2/shallow" ] || cp "$2/shallow" "$1/.git"; }
"""
# With these a copy of the files still matches the index.
_CONFIG = {"core.checkStat": "minimal", "core.trustCtime": "false", "gc.auto": "0"}
_PACK_HISTORY = """
cd "$1" && unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE && {
    git rev-list --objects --filter=tree:0 --all && git rev-list --objects --no-walk HEAD
} | git pack-objects -q .git/objects/pack/pack && rm .git/objects/info/alternates
"""


@dataclass
class Checkout:
    # All that tells it from another: commits, tags and changed files.
    inputs: list[object] = field(default_factory=list)
    has_changes: bool = False
    # By path, why a submodule is not there.
    left_out: dict[str, str] = field(default_factory=dict)
    borrowers: list[Git] = field(default_factory=list)

    def add(self, origin: Git, commit: str, target: str, *, with_changes: bool = False) -> None:
        own = self._initialised(origin, commit, target)
        own("reset", "-q", "--hard", "--no-recurse-submodules", commit)
        if with_changes:
            self._copy_changes(origin, own)
        for name, path in _submodules(own):
            self._add_submodule(origin, own, name, path, with_changes=with_changes)

    def stop_borrowing(self) -> None:
        """For another host. It keeps every commit and tag, but only the files of its own commit."""
        for each in self.borrowers:
            command = Command(["sh", "-c", _PACK_HISTORY, "sh", each.folder], 3600, inherit_env=True)
            each.shell.run(command).check()

    def _initialised(self, origin: Git, commit: str, target: str) -> Git:
        settings = origin.settings_for_fetching()
        # A relative submodule URL starts from there.
        url = next((value for key, value in settings if key == "remote.origin.url"), origin.folder)
        origin(
            "init",
            "-q",
            "--template=",
            f"--object-format={origin('rev-parse', '--show-object-format')}",
            target,
        )
        origin.shell.script(_BORROW, target, origin.store())
        plain, own = Git(origin.shell, target), Git(origin.shell, target, settings)
        for key, value in (
            _CONFIG | {"remote.origin.url": re.sub(r"^(https?://)[^/]*@", r"\1", url)}
        ).items():
            plain("config", key, value)
        if found := re.match(r"(https?://)[^/]*@([^/]*/)", url):
            own = Git(origin.shell, target, [*settings, (f"url.{found[0]}.insteadOf", found[1] + found[2])])
        # A later tag is left out, so that a new release makes no build stale.
        form = "--format=create %(refname) %(objectname)"
        tags = origin("for-each-ref", f"--merged={commit}", form, "refs/tags")
        plain("update-ref", "--stdin", stdin=tags and f"{tags}\n")
        plain("symbolic-ref", "HEAD", _BRANCH)
        self.inputs += [commit, tags]
        self.borrowers.append(plain)
        return own

    def _copy_changes(self, origin: Git, own: Git) -> None:
        changed = changed_files(origin)
        # All are removed first, since a file may have become a folder.
        for name in changed:
            if (old := Path(own.folder, name)).is_symlink() or old.is_file():
                old.unlink()
        for name in changed:
            source, target = Path(origin.folder, name), Path(own.folder, name)
            if source.is_symlink() or source.is_file():
                if target.is_dir():
                    shutil.rmtree(target)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target, follow_symlinks=False)
        # A build may list its sources with `git ls-files`.
        if added := [name for name, state in changed.items() if "A" in state and "D" not in state]:
            own("add", "-fN", "--pathspec-from-file=-", "--pathspec-file-nul", stdin="\0".join(added))
        self.inputs += [[name, entry_hash(Path(own.folder, name))] for name in changed]
        self.has_changes |= bool(changed)

    def _add_submodule(self, origin: Git, own: Git, name: str, path: str, *, with_changes: bool) -> None:
        mode, commit, *_ = [
            *(origin if with_changes else own)("ls-files", "--stage", "--", path).split(),
            "",
            "",
        ]
        if mode != "160000":
            return
        target, in_tree = f"{own.folder}/{path}", Git(origin.shell, f"{origin.folder}/{path}")
        is_there = origin.shell.run(Command(["test", "-e", f"{in_tree.folder}/.git"])).ok
        if edited := with_changes and is_there:
            commit = in_tree("rev-parse", "HEAD")
        own("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        copies = [*[in_tree] * is_there, Git(origin.shell, f"{origin.store()}/modules/{name}")]
        if copy := next((each for each in copies if each.commit(commit)), None):
            self.add(copy, commit, target, with_changes=edited)
        elif (fetched := _fetch_submodule(own, path)).ok:
            self.inputs.append(own("submodule", "status", "--recursive", "--", path))
        elif is_there:
            raise MeasurementError(
                f"The submodule {path} could not be had: {complaint(fetched)}", fetched.output
            )
        else:
            # The user's own checkout does without it.
            self.left_out[path] = complaint(fetched)
            self.inputs.append(["without", path])


def _fetch_submodule(own: Git, path: str) -> Outcome:
    # Settings reach the submodule's own git, whose remotes are others.
    general = [(key, value) for key, value in own.settings if not key.startswith(("remote.", "lfs.url"))]
    return replace(own, settings=general).run(
        "submodule", "-q", "update", "--init", "--recursive", "--", path
    )


def changed_files(tree: Git) -> dict[str, str]:
    """Against its HEAD, each with git's two letters. New files count, unless git ignores them."""
    # Quoted, a name comes through whatever its bytes.
    options = ("--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
    lines = tree("-c", "core.quotePath=true", "status", *options).splitlines()
    ours = tuple(f"{each}/" for each in site_outputs(Path(tree.folder)))
    found = {_unquoted(line[3:]): line[:2] for line in lines}
    return {name: state for name, state in sorted(found.items()) if not f"{name}/".startswith(ours)}


def working_tree_identity(tree: Git) -> str:
    files = [[name, entry_hash(Path(tree.folder, name))] for name in changed_files(tree)]
    return digest([tree.commit("HEAD"), files])


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="surrogateescape")


def _submodules(own: Git) -> Iterator[tuple[str, str]]:
    """Each one's name and path."""
    listed = own.run("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$").stdout
    for entry in filter(None, listed.split("\0")):
        key, _, path = entry.partition("\n")
        yield key.removeprefix("submodule.").removesuffix(".path"), path
