"""Which boots an experiment asks of its hosts, and whether they can give them."""

from collections.abc import Iterator, Sequence

from benchreport.api import Boot, split_command_line
from benchreport.experiment.schema import Experiment, Variant


def boots_on(experiment: Experiment, host: str) -> dict[str, Boot]:
    """By variant. Empty if none asks for one; otherwise the rest get the host's default."""
    variants = [variant for variant in experiment.variants if variant.host == host]
    return {variant.name: boot_of(variant) for variant in variants} if any(map(_requests, variants)) else {}


def boot_of(variant: Variant) -> Boot:
    return next((boot for _, boot in reversed(_requests(variant))), Boot())


def is_booted_by_hand(experiment: Experiment) -> bool:
    hosts = experiment.hosts.items()
    return any(host.options.reboot_by_hand and boots_on(experiment, name) for name, host in hosts)


def boot_mistakes(experiment: Experiment) -> Iterator[tuple[int, str, str]]:
    """The first for each host, with the position of its variant and the key of its treatment."""
    for name, host in experiment.hosts.items():
        boots = list(boots_on(experiment, name).values())
        requests = [
            (position, key, boot)
            for position, variant in enumerate(experiment.variants)
            for key, boot in _requests(variant)
            if variant.host == name
        ]
        for position, key, boot in requests:
            if not host.options.reboot_by_hand:
                reason = host.refuses(boot)
            elif experiment.keys.budget or len(host.machines()) > 1:
                reason = "reboot_by_hand takes one machine and a number of rounds. Remove the pool or budget."
            else:
                reason = _untellable(boot, boots)
            if reason:
                yield position, key, reason.replace("hosts.NAME", f"hosts.{name}")
                break


def matching(boots: dict[str, Boot], release: str, command_line: str) -> list[str]:
    """The variants that a boot made by hand is for: it has their arguments, and no other variant's."""
    wanted = {word for boot in boots.values() for word in _words(boot)}
    given = wanted & set(split_command_line(command_line))
    return [name for name, boot in boots.items() if boot.admits(release) and _words(boot) == given]


def _words(boot: Boot) -> set[str]:
    return set(split_command_line(" ".join(boot.arguments)))


def _requests(variant: Variant) -> list[tuple[str, Boot]]:
    return [(key, boot) for key, treatment in variant.treatments.items() if (boot := treatment.boot())]


def _untellable(boot: Boot, boots: Sequence[Boot]) -> str | None:
    if boot.image or boot.entry:
        return "a boot by hand is known only by its release and command line. Use `version` and `arguments`."
    if boot.version and not all(other.version for other in boots):
        return "a boot by hand is known by its release, so give every variant on this host a `version`."
    return None
