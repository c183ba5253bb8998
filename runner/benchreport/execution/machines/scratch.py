"""A run's own folders and processes on a host, all gone when it ends, however it ends."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files

from benchreport.api import WALK_TREE, Command, HostLost, InputError, MeasurementError, Shell
from benchreport.execution.interrupts import uninterrupted
from benchreport.execution.machines.cores import Cores
from benchreport.execution.machines.shells import OwnedShell

_JANITOR = "benchreport-janitor"
_CLEANING_SECONDS = 600

# Root's servers run as another account, which can't enter a private $TMPDIR.
_DEFAULT_SCRATCH = """
folder=$(cd "${TMPDIR:-/var/tmp}" 2>/dev/null && [ -w . ] && pwd -P) || folder=/var/tmp
above=$folder
while [ "$(id -u)" = 0 ] && [ "$above" != / ]; do
    case $(ls -ld "$above") in d????????[xt]*) above=$(dirname "$above") ;; *) folder=/var/tmp above=/ ;; esac
done
[ -w "$folder" ] || folder=/tmp
printf %s "$folder"
"""
# A boot empties /tmp, where the socket folder is.
_PARK = '[ "$1" = "$2" ] || { rm -rf -- "$1/parked" && cp -a -- "$2" "$1/parked"; }'
_UNPARK = """
[ -d "$1" ] ||
    { echo "The reboot emptied the scratch folder. Set hosts.NAME.scratch to one on a disk." >&2; exit 1; }
[ -d "$2" ] || { mkdir -m 711 -- "$2" && cp -a -- "$1/parked/." "$2"; }
"""


@dataclass(frozen=True)
class Scratch:
    shell: Shell
    # A random word, which every process and folder of the run bears.
    owner: str
    folder: str
    sockets: str
    # Keeps the folders while the host reboots.
    across_boot: Callable[[], AbstractContextManager[None]]
    # The numbers of those that the run's processes may use. A boot can change them.
    cores: Sequence[int]
    # The same for a load generator, which may have cores of its own.
    client_shell: Shell
    client_cores: Sequence[int]
    # A shell like those, for any cores.
    shell_on: Callable[[Sequence[int]], Shell]
    # The run's cores, the best first. Empty where processes can't be kept to some of them.
    ranked_cores: Sequence[int]

    @property
    def parent(self) -> str:
        return self.folder.rpartition("/")[0] or "/"


def scratch_parent(shell: Shell, chosen: str | None) -> str:
    return shell.expand(chosen) if chosen else shell.script(_DEFAULT_SCRATCH)


def scratch_folders(parent: str, owner: str) -> list[str]:
    """The scratch folder first and the socket folder last; they may be one."""
    return list(dict.fromkeys([f"{parent.rstrip('/')}/benchreport-{owner}", f"/tmp/benchreport-{owner}"]))


@contextmanager
def make_scratch(
    shell: Shell,
    owner: str,
    folders: Sequence[str],
    cores: int | None,
    client_cores: int | None = None,
    lane: Sequence[int] = (),
) -> Iterator[Scratch]:
    """A `lane` is the only cores that it may use."""
    chosen, for_client, ranked = (
        (sorted(lane), sorted(lane), [*lane]) if lane else _choose(shell, cores, client_cores)
    )
    janitor = shell.spawn(_janitor(owner, folders))

    def shell_on(own: Sequence[int]) -> Shell:
        return OwnedShell(shell, owner, own, lambda pid: janitor.send(f"{pid}\n"))

    @contextmanager
    def across_boot() -> Iterator[None]:
        nonlocal janitor
        shell.script(_PARK, folders[0], folders[-1])
        # It would take the end of the connection for the end of the run.
        janitor.kill()
        try:
            yield
        finally:
            with suppress(HostLost):
                janitor = shell.spawn(_janitor(owner, folders))
                shell.script(_UNPARK, folders[0], folders[-1])
                chosen[:], for_client[:], ranked[:] = _choose(shell, cores, client_cores)

    try:
        try:
            shell.script('mkdir -p -- "${1%/*}/" && mkdir -m 711 -- "$@"', *folders)
        except MeasurementError as error:
            raise MeasurementError(
                f"No scratch folder could be made ({error}). Set hosts.NAME.scratch to a writable one."
            ) from None
        owned, client = (
            shell_on(own if cores or client_cores or lane else []) for own in (chosen, for_client)
        )
        yield Scratch(
            owned, owner, folders[0], folders[-1], across_boot, chosen, client, for_client, shell_on, ranked
        )
    finally:
        # On a host that was lost, the janitor has set to work by itself.
        with uninterrupted(), suppress(HostLost):
            janitor.close_input()
            janitor.wait(_CLEANING_SECONDS)


def clean_up_after(shell: Shell, owner: str, folders: Sequence[str]) -> None:
    """For a run whose janitor died with it."""
    shell.run(_janitor(owner, folders))


def is_busy(shell: Shell, own: Sequence[str] = ()) -> bool:
    """Whether a run other than those in `own` holds this host, under any account."""
    command_lines = shell.script("cat /proc/[0-9]*/cmdline 2>/dev/null; :")
    return any(owner not in own for owner in re.findall(rf"\0{_JANITOR}\0(\w+)\0", command_lines))


def _janitor(owner: str, folders: Sequence[str]) -> Command:
    script = WALK_TREE + files(__package__).joinpath("janitor.sh").read_text()
    return Command(["sh", "-c", script, _JANITOR, owner, *folders], _CLEANING_SECONDS, cwd="/")


def _choose(shell: Shell, count: int | None, for_client: int | None) -> tuple[list[int], ...]:
    """The server's cores, its client's, and those that are left for the run to place them on."""
    cores = Cores(shell)
    offered = len(cores.allowed)
    if not count and not for_client:
        return cores.allowed, [*cores.allowed], cores.ranked if shell.which("taskset") else []
    if (count or 1) + (for_client or 0) > offered:
        asked = f"cores is {count}" if not for_client else f"client_cores is {for_client}"
        beside = f" beside the server's {count or 1}" if for_client else ""
        raise InputError(f"hosts.NAME.{asked}{beside}, but the host offers {offered}. Lower it.")
    if not shell.which("taskset"):
        raise InputError("hosts.NAME.cores needs taskset on the host. Install util-linux, or remove the key.")
    count = count or offered - (for_client or 0)
    near = cores.near(count + (for_client or 0))
    return sorted(near[:count]), sorted(near[count : count + for_client] if for_client else near[:count]), []
