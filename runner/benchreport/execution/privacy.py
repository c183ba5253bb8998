"""Teaches the scrubber what is private to an experiment, to this machine and to each host."""

import getpass
import re
import socket
from contextlib import suppress
from pathlib import Path

from benchreport.api import Shell
from benchreport.execution import software
from benchreport.execution.scrubber import Scrubber, secret_values
from benchreport.experiment.resolved import public_form
from benchreport.experiment.schema import Experiment, Table

_NAMES = 'id -un; uname -n; echo "$HOME"; hostname -f 2>/dev/null; :'
_ADDRESS = re.compile(r"(?:ssh://)?(?:(?P<user>[\w.-]+)@)?(?P<host>[A-Za-z][\w.-]*)(?::\d+)?")


def private_names(shell: Shell) -> dict[str, str]:
    """A host's account and names, each with its stand-in."""
    user, host, home, *full_host = [*shell.script(_NAMES).split("\n"), "", ""]
    return _stand_ins(user, home, host, *full_host)


def learn_experiment(scrubber: Scrubber, experiment: Experiment, site: Path) -> Table:
    """Gives the experiment's public form, which is yet to be cleaned."""
    public, private = public_form(experiment)
    scrubber.add_secrets(secret_values(public))
    for variant in experiment.variants:
        for plugin in variant.plugins:
            scrubber.add_secrets(plugin.secrets())
    # A container's account may have no name.
    with suppress(KeyError, OSError, RuntimeError):
        scrubber.add(_stand_ins(getpass.getuser(), str(Path.home()), socket.gethostname()))
    scrubber.add({str(site): "<site>", str(software.cache_folder()): "<cache>"})
    scrubber.add({str(Path(__file__).parents[3]): "<benchreport>"})
    scrubber.add({value: scrubber.clean(stand_in) for value, stand_in in private.items()})
    # A message names the host alone, without the account and the port that it was given with.
    for address in filter(None, map(_ADDRESS.fullmatch, private)):
        scrubber.add({address["host"]: "<host>", address["user"] or "": "<user>"})
    return public


def _stand_ins(user: str, home: str, host: str, *other_names: str) -> dict[str, str]:
    names = [host, host.partition(".")[0], *other_names]
    hosts = dict.fromkeys([*names, *map(str.lower, names)], "<host>")
    return hosts | {user: "<user>", home: "<home>"}
