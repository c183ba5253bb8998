"""What a post says of the machine."""

from collections.abc import Mapping
from importlib.resources import files

from benchreport.api import Shell
from benchreport.execution.machines.cores import Cores

QUOTA = "CPU quota"
_VULNERABILITY = "vulnerability "
# Where variants have boots of their own, these are facts of the variant and not of the host.
_OF_THE_BOOT = ("kernel", "mitigations")
# And these are too, in a boot that changes them.
_SWAYED_BY_BOOT = ("cores", "smt", "governor", "turbo", "memory", "huge pages")
# Each kernel keeps a slightly different share for itself.
_MEMORY_SLACK = 0.1


def read_host_facts(shell: Shell, folder: str) -> dict[str, str]:
    facts, states = _read(shell, folder)
    if states:
        affected = [f"{name}: {state}" for name, state in states.items() if state != "Not affected"]
        facts["mitigations"] = ". ".join(affected) or "none needed"
    return facts


def without_boot(facts: Mapping[str, str], earlier: Mapping[str, str]) -> dict[str, str]:
    """A host's facts where it boots for each variant. A resumed run keeps those of its first boot."""
    kept = {name: value for name, value in facts.items() if name not in _OF_THE_BOOT}
    return kept | {name: earlier[name] for name in _SWAYED_BY_BOOT if name in earlier}


def read_boot_facts(shell: Shell, folder: str, usual: Mapping[str, str]) -> dict[str, str]:
    """The kernel, every mitigation, and whatever else is not as the host's `usual` facts have it."""
    facts, states = _read(shell, folder)
    swayed = {name: facts[name] for name in _SWAYED_BY_BOOT if facts.get(name) not in (None, usual.get(name))}
    if "memory" in swayed and "memory" in usual:
        now, before = (float(each["memory"].split()[0]) for each in (facts, usual))
        if abs(now - before) <= _MEMORY_SLACK * before + 0.1:
            del swayed["memory"]
    return {"kernel": facts["kernel"], **swayed, **{_VULNERABILITY + name: states[name] for name in states}}


def _read(shell: Shell, folder: str) -> tuple[dict[str, str], dict[str, str]]:
    """The facts, and the state of each of the CPU's vulnerabilities."""
    printed = shell.script(files(__package__).joinpath("facts.sh").read_text(), folder)
    pairs = (line.partition("=") for line in printed.splitlines())
    found = {name: " ".join(value.split()) for name, _, value in pairs if value.strip()}

    facts = {name: value for name, value in found.items() if not name.startswith(_VULNERABILITY)}
    if quota := Cores(shell).quota:
        facts[QUOTA] = f"{quota:g} core{'s' * (quota != 1)}"
    if "memory" in facts:
        facts["memory"] = f"{int(facts['memory'].split()[0]) / 2**20:.1f} GiB"
    return facts, {name.removeprefix(_VULNERABILITY): found[name] for name in found if name not in facts}


def throttling(facts: Mapping[str, str], cores: int) -> str | None:
    """A sentence, if the quota is too small for so many cores."""
    if QUOTA not in facts or float(facts[QUOTA].split()[0]) >= cores:
        return None
    return f"A quota allows the time of {facts[QUOTA]} on {cores}, and stalls a test that wants more."
