"""Teaches the scrubber what is private to an experiment, to this machine and to each host."""

import getpass
import json
import os
import re
import socket
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from benchreport.api import Command, Shell, content_hash
from benchreport.api.hashing import folder_entries
from benchreport.execution.cache import cache_folder
from benchreport.execution.record.publication import Publication, publication_of
from benchreport.execution.record.scrubber import URL_HOST, Scrubber
from benchreport.execution.record.secret_values import LOGIN, secret_values, withheld_variables
from benchreport.experiment.resolved import public_form
from benchreport.experiment.schema import Experiment, Variant

_MOST_FILES, _MOST_BYTES = 20, 32 * 1024
_NAMES = 'id -un; uname -n; echo "$HOME"; hostname -f 2>/dev/null; :'
_ADDRESS = re.compile(r"(?:ssh://)?(?:(?P<user>[\w.-]+)@)?(?P<host>[A-Za-z][\w.-]*)(?::\d+)?")


def private_names(shell: Shell) -> dict[str, str]:
    """A host's account and names, each with its stand-in."""
    user, host, home, *full_host = [*shell.script(_NAMES).split("\n"), "", ""]
    return _stand_ins(user, home, host, *full_host)


def scrubber_for(
    experiment: Experiment, site: Path, names: Mapping[str, str], passwords: Iterable[str]
) -> tuple[Scrubber, Publication]:
    """Also gives what may be stored of the experiment. A host's `names` come with stand-ins."""
    scrubber = Scrubber()
    scrubber.add(names)
    scrubber.add_secrets(passwords)
    public, private = public_form(experiment)
    shown = public_texts(experiment)
    marks = experiment.marks
    inside_marked = [each for text in marks.secret for each in secret_values(text)]
    scrubber.add_secrets([*marks.secret, *inside_marked, *secret_values(_without(public, marks.public))])
    scrubber.add_secrets(withheld_variables(public, shown), "<private>")
    scrubber.add_inherited(os.environ, shown)
    # A program that can't reach a host names it bare.
    hosts = URL_HOST.findall(LOGIN.sub("", json.dumps(public, ensure_ascii=False)))
    scrubber.add(dict.fromkeys(hosts, "<host>"))
    # A container's account may have no name.
    with suppress(KeyError, OSError, RuntimeError):
        scrubber.add(_stand_ins(getpass.getuser(), str(Path.home()), socket.gethostname()))
    scrubber.add({str(site): "<site>", str(cache_folder()): "<cache>"})
    scrubber.add({str(Path(__file__).parents[4]): "<benchreport>"})
    scrubber.add({value: scrubber.clean(stand_in) for value, stand_in in private.items()})
    # A message names the host alone, without the account and the port that it was given with.
    for address in filter(None, map(_ADDRESS.fullmatch, private)):
        scrubber.add({address["host"]: "<host>", address["user"] or "": "<user>"})
    for text in _private_texts(experiment):
        scrubber.add_private_text(text)
    return scrubber, publication_of(experiment, scrubber, scrubber.clean_table(public, kept=marks.public))


def _private_texts(experiment: Experiment) -> Iterator[str]:
    """The start of each private file. Every log is searched for every line, so there is a limit."""
    published = {each.sha256 for named in experiment.inputs for each in named.published}
    roots = dict.fromkeys(each.path for each in experiment.runner.inputs())
    paths = (path for root in roots for path in (folder_entries(root) if root.is_dir() else [root]))
    for path in islice(filter(Path.is_file, paths), _MOST_FILES):
        if published and content_hash(path) in published:
            continue
        with path.open("rb") as file:
            start = file.read(_MOST_BYTES)
        yield "" if b"\0" in start else start.decode("utf-8-sig", errors="replace")


def public_texts(experiment: Experiment) -> set[str]:
    """What the author has marked as public, and what the post shows anyway as a factor."""
    levels = [level for variant in experiment.variants for level in variant.factors.values()]
    return {
        *experiment.marks.public,
        *levels,
        *(word.partition("=")[2] for each in levels for word in each.split()),
    }


def environment_of(shell: Shell) -> dict[str, str]:
    """What a user's command inherits on a host."""
    printed = shell.run(Command(["cat", "/proc/self/environ"], inherit_env=True)).stdout
    return dict(assignment.partition("=")[::2] for assignment in printed.split("\0"))


def _without(value: Any, texts: Collection[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(item, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(item, texts) for item in value]
    return "" if isinstance(value, str) and value in texts else value


def secrets_of(variant: Variant) -> list[str]:
    return [secret for plugin in variant.plugins for secret in plugin.secrets()]


def _stand_ins(user: str, home: str, host: str, *other_names: str) -> dict[str, str]:
    names = [host, host.partition(".")[0], *other_names]
    hosts = dict.fromkeys([*names, *map(str.lower, names)], "<host>")
    return hosts | {user: "<user>", home: "<home>"}
