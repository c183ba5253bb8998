"""What a post says of the machine."""

from importlib.resources import files

from benchreport.api import Shell

_VULNERABILITY = "vulnerability "


def read_host_facts(shell: Shell, folder: str) -> dict[str, str]:
    printed = shell.script(files(__package__).joinpath("facts.sh").read_text(), folder)
    pairs = (line.partition("=") for line in printed.splitlines())
    found = {name: " ".join(value.split()) for name, _, value in pairs if value.strip()}

    facts = {name: value for name, value in found.items() if not name.startswith(_VULNERABILITY)}
    if "memory" in facts:
        facts["memory"] = f"{int(facts['memory'].split()[0]) / 2**20:.1f} GiB"
    states = {name.removeprefix(_VULNERABILITY): found[name] for name in found if name not in facts}
    if states:
        affected = [f"{name}: {state}" for name, state in states.items() if state != "Not affected"]
        facts["mitigations"] = ". ".join(affected) or "none needed"
    return facts
