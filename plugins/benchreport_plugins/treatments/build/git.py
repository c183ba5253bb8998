"""A git repository on a host."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import join

from benchreport.api import Command, MeasurementError, Outcome, Shell

_SECONDS = 3600
# In a hook, these would point at another repository.
_NO_OTHER_REPOSITORY = ("env", "-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u", "GIT_INDEX_FILE")
_ENV = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
_MIRRORED = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD:refs/remotes/origin/HEAD")
_FOR_FETCHING = re.compile(
    r"(remote|lfs|filter|submodule\..+|url|http|credential|protocol|safe)\.|core\.(autocrlf|eol|sshcommand)$"
)


@dataclass(frozen=True)
class Git:
    shell: Shell
    folder: str
    # They may hold tokens, so they go into no file and no command line.
    settings: Sequence[tuple[str, str]] = ()

    def run(self, *arguments: str, stdin: str = "") -> Outcome:
        env = _ENV | ({"GIT_CONFIG_COUNT": str(len(self.settings))} if self.settings else {})
        for index, (key, value) in enumerate(self.settings):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        argv = ["git", "-C", self.folder, *arguments]
        # The user's proxy and credentials are in their environment.
        return self.shell.run(
            Command(argv, _SECONDS, env, stdin=stdin, inherit_env=True, launcher=_NO_OTHER_REPOSITORY)
        )

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        if not (outcome := self.run(*arguments, stdin=stdin)).ok:
            raise MeasurementError(f"The source could not be had: {complaint(outcome)}", outcome.output)
        return outcome.stdout.removesuffix("\n")

    def commit(self, revision: str) -> str:
        """Empty if it has no such revision."""
        return self.run("rev-parse", "-q", "--verify", f"{revision}^{{commit}}").stdout.strip()

    def store(self) -> str:
        """The folder that has its objects."""
        return join(self.folder, self("rev-parse", "--git-common-dir"))

    def settings_for_fetching(self) -> list[tuple[str, str]]:
        """Those that another repository would not have, and needs in order to check out the same files."""
        words = self("config", "-z", "--show-scope", "--list").split("\0")
        return [
            (key, value if has_value else "true")
            for scope, entry in zip(words[::2], words[1::2], strict=False)
            for key, has_value, value in [entry.partition("\n")]
            if scope == "command" or (scope in ("local", "worktree") and _FOR_FETCHING.match(key))
        ]

    def mirror(self, url: str, revision: str, *, exists: bool) -> None:
        """Make it a copy of the URL's branches and tags, and of the `revision` if that is on none of them."""
        if not exists:
            self("clone", "-q", "--bare", "--template=", "--", url, ".")
        self("fetch", "-q", "--prune", "origin", *_MIRRORED)
        self("symbolic-ref", "HEAD", "refs/remotes/origin/HEAD")
        if revision.startswith("refs/") or not self.commit(revision):
            self.run("fetch", "-q", "origin", f"+{revision}:{revision}" if "/" in revision else revision)


def complaint(outcome: Outcome) -> str:
    """From its first error on, since the cure often follows."""
    found = re.search(r"(?ms)^(fatal|error):.*", outcome.stderr)
    return " ".join((found[0] if found else outcome.stderr).split())[:400] or f"git {outcome.ending}."
