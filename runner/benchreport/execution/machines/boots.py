"""Takes a host from one variant's boot to the next, and leaves it in its default."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from benchreport.api import Boot, Caution, Host, HostLost, InputError, Inspection, MeasurementError, Shell
from benchreport.execution.machines.facts import read_boot_facts
from benchreport.execution.machines.scratch import Scratch
from benchreport.execution.progress import Progress
from benchreport.execution.record.recorder import Recorder
from benchreport.execution.record.store import Scope
from benchreport.experiment.booting import matching
from benchreport.results.model import APART, RunInfo

BY_HAND = Caution(
    APART,
    "Each variant's rounds ran together in a boot made by hand, "
    "so drift or a lucky boot could pass for a difference.",
)


def enter_boot(
    host: Host[Any], name: str, boot: Boot, scratch: Scratch, scope: Scope, recorder: Recorder
) -> None:
    """A round gets a boot of its own: memory is laid out anew in each, and that shifts results."""
    if not host.options.reboot_by_hand and (scope.round or not host.is_in(boot)):
        recorder.log(scope, f"# Booting {boot}")
        with scratch.across_boot():
            host.boot(boot)
    facts = read_boot_facts(scratch.shell, scratch.folder, recorder.store.info.hosts[name])
    recorder.enforce(scope, Inspection(facts=facts))


@contextmanager
def returning(host: Host[Any], name: str, progress: Progress, tidy: Callable[[], None]) -> Iterator[None]:
    """The host is in its default boot before, in case an earlier run was killed, and after."""
    if host.away():
        _return(host, name, progress)
    try:
        yield
    finally:
        if host.away():
            _return(host, name, progress)
            # A run that was stopped during a reboot had no janitor.
            tidy()


def _return(host: Host[Any], name: str, progress: Progress) -> None:
    progress.step(f"Rebooting {name} into its default", host.boot_seconds())
    try:
        host.restore()
    except (MeasurementError, HostLost) as error:
        raise HostLost(f"{name} could not be returned to its default boot, so reboot it. {error}") from None
    except KeyboardInterrupt:
        progress.say(f"warning: {name} may not be in its default boot yet. Look, and reboot it if need be.")
        raise


def awaiting_other_boots(shell: Shell, boots: dict[str, Boot], name: str) -> dict[str, Boot]:
    """The variants that the boot which the user has made is not for."""
    release, _, line = shell.script("uname -r && cat /proc/cmdline").partition("\n")
    if not (present := matching(boots, release, line)):
        raise InputError(
            f'{name} runs {release} with "{line}", which is no variant\'s boot. {boot_request(boots)}'
        )
    return {variant: boot for variant, boot in boots.items() if variant not in present}


def still_awaited(awaiting: Mapping[str, Boot], info: RunInfo) -> dict[str, Boot]:
    done = Counter(block.variant for block in info.finished)
    return {variant: boot for variant, boot in awaiting.items() if done[variant] < info.rounds}


def boot_request(boots: Mapping[str, Boot]) -> str:
    choices = ", or ".join(f"{boot} (for {variant})" for variant, boot in boots.items())
    return f"Reboot into {choices}, without other variants' arguments. Then repeat the command with --resume."
