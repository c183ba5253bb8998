"""Evidence that the running kernel is the one asked for. A kernel ignores what it doesn't understand."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from importlib.resources import files

from benchreport.api import Boot, Caution, Check, Inspection, Shell, suggest

_CHOICES = {"pti": ("on", "off", "auto"), "mitigations": ("off", "auto", "auto,nosmt")}
# Switches whose `off` shows in a file of /sys/devices/system/cpu/vulnerabilities.
_SWITCHED_FILES = {
    "spectre_v2": "spectre_v2",
    "spec_store_bypass_disable": "spec_store_bypass",
    "mds": "mds",
    "retbleed": "retbleed",
    "mmio_stale_data": "mmio_stale_data",
    "spec_rstack_overflow": "spec_rstack_overflow",
}
# Some kernels read these before their table of parameters, and then list them as unknown.
_SWITCHES = {
    *_CHOICES,
    *_SWITCHED_FILES,
    *(f"no{name}" for name in ("pti", "spectre_v1", "spectre_v2", "spec_store_bypass_disable")),
    *("spectre_v2_user", "l1tf", "tsx", "tsx_async_abort", "srbds", "kpti"),
}
_UNAFFECTED = (
    "Meltdown doesn't affect this CPU, so Linux leaves PTI off on it by default; "
    "what PTI costs here need not be what it costs on a CPU that needs it."
)
_UNPROVED = "Only the kernel's log shows whether kpti applied on this CPU, and its start can't be read."


def inspect_kernel(shell: Shell, boot: Boot) -> Inspection:
    printed = shell.script(files(__package__).joinpath("state.sh").read_text())
    return judge(boot, dict(line.partition("=")[::2] for line in printed.splitlines()))


def judge(boot: Boot, state: Mapping[str, str]) -> Inspection:
    # The last of two alike wins, as in the kernel.
    asked = dict(word.replace('"', "").partition("=")[::2] for word in boot.arguments)
    pti = {True: "on", False: "off", None: "unknown"}[_isolates(state)]
    checks = [*_identity(boot, state), *_understood(asked, state), *_pti(asked, state), *_off(asked, state)]
    cautions = list(_unknown(asked, state))
    if pti == "unknown" and "kpti" in asked:
        cautions.append(Caution("kpti-unproved", _UNPROVED, told="early"))
    if state.get("vulnerability meltdown") == "Not affected" and {"pti", "nopti", "kpti"} & set(asked):
        cautions.append(Caution("meltdown", _UNAFFECTED, told="early"))

    # Two variants that differ only in switches, and come up with the same mitigations, compare nothing.
    others = [word for word in boot.arguments if word.partition("=")[0] not in _SWITCHES]
    states = [value for name, value in state.items() if name.startswith("vulnerability ")]
    outcome = repr([state["release"], state["build"], boot.entry, pti, states, others])
    sound = all(check.status == "passed" for check in checks)
    return Inspection(
        facts={"PTI": pti},
        checks=checks,
        cautions=cautions,
        fingerprints={"kernels and mitigations": (repr(boot), outcome)} if sound else {},
    )


def _isolates(state: Mapping[str, str]) -> bool | None:
    """The sysfs file alone won't do: it says "Not affected" on AMD and most ARM, even with PTI on."""
    flags, meltdown = state.get("flags", "").split(), state.get("vulnerability meltdown")
    if "pti" in flags or "kaiser" in flags or "kpti" in state or meltdown == "Mitigation: PTI":
        return True
    # ARM has no flag for it.
    return None if _is_arm(state) and meltdown == "Not affected" and "boot log" not in state else False


def _is_arm(state: Mapping[str, str]) -> bool:
    return state.get("architecture") == "aarch64"


def _identity(boot: Boot, state: Mapping[str, str]) -> Iterator[Check]:
    release, line = state["release"], state["command line"]
    if boot.version:
        holds = boot.admits(release)
        yield Check.that(
            "kernel release", holds, f"uname gives {release}{'' if holds else f', not {boot.version}'}."
        )
    if lacking := boot.absent_from(line):
        yield Check("command line", "failed", f"/proc/cmdline lacks {' '.join(lacking)}.")
    elif boot.arguments:
        yield Check("command line", "passed", f"/proc/cmdline has {' '.join(boot.arguments)}.")


def _understood(asked: Mapping[str, str], state: Mapping[str, str]) -> Iterator[Check]:
    complaints = []
    for name, value in asked.items():
        if name in _CHOICES and value not in _CHOICES[name] and not value.startswith("auto,"):
            complaints.append(f"The kernel ignores {name}={value}. {suggest(value, _CHOICES[name])}")
        elif f"malformed {name}" in state:
            complaints.append(f"The kernel's log calls {name} malformed. Correct its value.")
        elif name in _disowned(state) and get_close_matches(name, _SWITCHES, cutoff=0.65):
            complaints.append(f"The kernel doesn't know {name}. {suggest(name, sorted(_SWITCHES))}")
    if complaints:
        yield Check("boot arguments", "failed", " ".join(complaints))


def _unknown(asked: Mapping[str, str], state: Mapping[str, str]) -> Iterator[Caution]:
    """Not a failure, since they may be meant for init."""
    if names := [name for name in asked if name in _disowned(state)]:
        text = f"The kernel's log lists {', '.join(names)} as unknown, so it may have had no effect."
        yield Caution("boot-argument", text)


def _disowned(state: Mapping[str, str]) -> set[str]:
    return {word.partition("=")[0] for word in state.get("unknown", "").split()} - _SWITCHES


def _pti(asked: Mapping[str, str], state: Mapping[str, str]) -> Iterator[Check]:
    if "kpti" in asked and _is_arm(state):
        wanted = asked["kpti"].lower().startswith(("1", "y", "t", "on"))
    elif "nopti" in asked or asked.get("pti") == "off":
        wanted = False
    elif asked.get("pti") == "on":
        wanted = True
    # On ARM, KASLR may keep it on all the same.
    elif asked.get("mitigations") == "off" and not _is_arm(state):
        wanted = False
    else:
        return
    if (found := _isolates(state)) is None:
        return
    detail = f"PTI is {'on' if found else 'off'}{'' if found == wanted else ', against the request'}"
    if _is_arm(state):
        detail += f": the kernel's log {'shows' if 'kpti' in state else 'does not show'} KPTI"
    else:
        detail += f": /proc/cpuinfo {'has the' if found else 'has no'} pti flag"
    if meltdown := state.get("vulnerability meltdown"):
        detail += f', and sysfs says of Meltdown "{meltdown}"'
    yield Check.that("PTI", found == wanted, f"{detail}.")


def _off(asked: Mapping[str, str], state: Mapping[str, str]) -> Iterator[Check]:
    for switch, file in _SWITCHED_FILES.items():
        if asked.get(switch) == "off" or f"no{switch}" in asked:
            said = state.get(f"vulnerability {file}")
            detail = f'sysfs says "{said}".' if said else "This kernel has no such mitigation."
            yield Check.that(f"{file} off", not (said or "").startswith("Mitigation"), detail)
