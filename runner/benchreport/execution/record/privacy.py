"""Teaches the scrubber what is private to an experiment, to this machine and to each host."""

import getpass
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from benchreport.api import Shell
from benchreport.execution.record.scrubber import Scrubber, secret_values
from benchreport.experiment.resolved import public_form
from benchreport.experiment.schema import Experiment, Table, Variant

_NAMES = 'id -un; uname -n; echo "$HOME"; hostname -f 2>/dev/null; :'
_ADDRESS = re.compile(r"(?:ssh://)?(?:(?P<user>[\w.-]+)@)?(?P<host>[A-Za-z][\w.-]*)(?::\d+)?")


def private_names(shell: Shell) -> dict[str, str]:
    """A host's account and names, each with its stand-in."""
    user, host, home, *full_host = [*shell.script(_NAMES).split("\n"), "", ""]
    return _stand_ins(user, home, host, *full_host)


def scrubber_for(
    experiment: Experiment, names: Mapping[str, str], folders: Mapping[str, str]
) -> tuple[Scrubber, Table]:
    """Also gives the experiment as it may be stored. A host's `names` and our `folders` have stand-ins."""
    scrubber = Scrubber()
    scrubber.add(names)
    public, private = public_form(experiment)
    scrubber.add_secrets(secret_values(public))
    for variant in experiment.variants:
        scrubber.add_secrets(secrets_of(variant))
    # A container's account may have no name.
    with suppress(KeyError, OSError, RuntimeError):
        scrubber.add(_stand_ins(getpass.getuser(), str(Path.home()), socket.gethostname()))
    scrubber.add(folders)
    scrubber.add({str(Path(__file__).parents[4]): "<benchreport>"})
    scrubber.add({value: scrubber.clean(stand_in) for value, stand_in in private.items()})
    # A message names the host alone, without the account and the port that it was given with.
    for address in filter(None, map(_ADDRESS.fullmatch, private)):
        scrubber.add({address["host"]: "<host>", address["user"] or "": "<user>"})
    return scrubber, scrubber.clean_table(public)


def secrets_of(variant: Variant) -> list[str]:
    return [secret for plugin in variant.plugins for secret in plugin.secrets()]


def _stand_ins(user: str, home: str, host: str, *other_names: str) -> dict[str, str]:
    names = [host, host.partition(".")[0], *other_names]
    hosts = dict.fromkeys([*names, *map(str.lower, names)], "<host>")
    return hosts | {user: "<user>", home: "<home>"}
