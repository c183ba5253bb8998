"""A variant's freshly loaded data: where it lies between rounds and runs, and how each round gets it."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from benchreport import __version__
from benchreport.api import Check, Workspace
from benchreport.execution.machines.kept import KeptData, Note
from benchreport.execution.machines.preflight import free_disk
from benchreport.experiment.schema import Variant
from benchreport.quantities import size

# Long enough to copy a terabyte from a slow disk.
_COPY_SECONDS = 6 * 3600
# Written out now, the copy's dirty pages can't land in a test.
_COPY = 'cp -a --reflink=auto -- "$2" "$1" && { sync -f "$1" 2>/dev/null || sync; }'
_MAKE, _REMOVE = 'mkdir -p -m 711 -- "$1"', 'rm -rf -- "$1"'
_LINK, _MOVE = 'ln -s -- "$2" "$1"', 'rm -rf -- "$2" && mv -- "$1" "$2"'


class LoadedData:
    """Each of its `places` has a work folder. The first is the server's, whose data alone can be kept."""

    def __init__(self, places: Sequence[Workspace], parent: str) -> None:
        self._places, self._parent = places, parent
        self._homes = [f"{place.scratch}/loaded" for place in places]
        self._kept, self._entry = KeptData(places[0].shell, parent), ""
        self._limit = 0.0
        self.survives_kill = False

    def look_for_kept(self, key: str, limit: float, expected_mib: float) -> Note | None:
        self._entry, note = self._kept.hold(key)
        # Unless the user has set one, the limit leaves as much again for the rest.
        shared = sum(entry.mib for entry in self._kept.entries())
        room = free_disk(self._places[0].shell, self._parent)[0] + shared
        self._limit = limit if limit < math.inf else room / 2
        if note:
            self.survives_kill = note.survives_kill
        else:
            # Before loading, which may need the space.
            self._kept.make_room(min(expected_mib, self._limit), min(self._limit, room - expected_mib))
        return note

    def can_lend(self, workspace: Workspace) -> bool:
        """Whether a server may run on the data itself. A treatment may want it on another filesystem."""
        return self.survives_kill and workspace.setup.workdir == self._places[0].setup.workdir

    @contextmanager
    def restored(self, workspace: Workspace, *, reads_only: bool) -> Iterator[None]:
        try:
            self._each(workspace, _LINK if reads_only and self.can_lend(workspace) else _COPY, _COPY)
            yield
        finally:
            self._each(workspace, _REMOVE, _REMOVE)

    def start_empty(self, workspace: Workspace) -> None:
        self._each(workspace, _MAKE, _MAKE)

    def take_up(self, workspace: Workspace) -> None:
        """The kept data, in place of the server's empty work folder."""
        self._homes[0] = f"{self._entry}/data"
        self._each(workspace, _REMOVE, _MOVE)

    def put_away(self, workspace: Workspace, title: str, checks: Sequence[Check]) -> None:
        """What has just been loaded into the work folders."""
        shell, is_kept = workspace.shell, False
        if self._entry:
            mib = int(shell.output("du", "-sk", workspace.setup.workdir, timeout=3600).split()[0]) / 1024
            if is_kept := self._kept.make_room(mib, self._limit):
                self._homes[0] = f"{self._entry}/data"
            else:
                shell.script(_REMOVE, self._entry, timeout=_COPY_SECONDS)
                workspace.say(
                    f"its {size(mib)} of data is not kept, since keep_data allows {size(self._limit)} in all"
                )
        self._each(workspace, _MOVE, _MOVE)
        if is_kept:
            note = Note(
                title=title, variant=workspace.variant, checks=[*checks], survives_kill=self.survives_kill
            )
            self._kept.seal(self._entry, note)

    def _each(self, workspace: Workspace, for_server: str, for_client: str) -> None:
        """The scripts get the work folder, and the home of its loaded data."""
        places = [workspace, *self._places[1:]]
        for place, home, script in zip(places, self._homes, (for_server, for_client), strict=False):
            place.shell.script(script, place.setup.workdir, home, timeout=_COPY_SECONDS)


def key_of(variant: Variant, workspace: Workspace, seed: int, facts: Mapping[str, str]) -> str | None:
    """Of all that makes a variant's data. None if its runner or its server can't tell what that is."""
    server, runner = variant.server, variant.runner
    if not server or not server.restorable or (loaded := runner.data_identity()) is None:
        return None
    if not (build := server.build_identity(workspace.shell)):
        return None
    plugins = [server, *variant.treatments.values()]
    options = [(each.options.model_dump(mode="json"), each.identity()) for each in plugins]
    names = [type(each).__name__ for each in (runner, *plugins)]
    made_by = [__version__, names, options, build, loaded, dict(facts), seed]
    return hashlib.sha256(json.dumps(made_by, sort_keys=True).encode()).hexdigest()[:20]
