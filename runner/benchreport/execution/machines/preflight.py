"""What can be known of a host before a run: what is missing, and what will add noise."""

import math
import re

from benchreport.api import Problem, Shell
from benchreport.execution.machines import software
from benchreport.execution.machines.facts import read_host_facts, throttling
from benchreport.execution.machines.scratch import is_busy
from benchreport.experiment.schema import Experiment

BUSY = "Another benchreport run is using the host, and each will disturb the other."
_NEAREST_FOLDER = 'folder=$1; until [ -d "$folder" ]; do folder=$(dirname "$folder"); done; echo "$folder"'
# In KiB: what the kernel has to spare, then any limit on this control group.
_FREE_MEMORY = """
sed -n 's/^MemAvailable: *\\([0-9]*\\).*/\\1/p' /proc/meminfo
group=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
while [ "${#group}" -ge 14 ]; do
    read -r most 2>/dev/null <"$group/memory.max" && [ "$most" != max ] && echo $((most / 1024))
    group=${group%/*}
done
:
"""


def free_memory_mib(shell: Shell) -> float | None:
    return min((int(kib) / 1024 for kib in shell.script(_FREE_MEMORY).split()), default=None)


def free_disk(shell: Shell, folder: str) -> tuple[float, str]:
    """The MiB that are free where the folder is or will be, and that filesystem's type."""
    row = shell.output("df", "-PkT", shell.script(_NEAREST_FOLDER, folder)).splitlines()[-1]
    found = re.search(r"(\S+) +\d+ +\d+ +(\d+) +\S+ /", row)
    return (int(found[2]) / 1024, found[1]) if found else (math.inf, "")


def missing(experiment: Experiment, host: str, shell: Shell) -> list[Problem]:
    problems: list[Problem] = []
    for variant in experiment.variants:
        # A server that is yet to be built can't be missing.
        built = any("prefix" in treatment.changes for treatment in variant.treatments.values())
        for plugin in variant.plugins:
            where = (experiment.keys.client_host if plugin is variant.runner else None) or variant.host
            if where == host and not (built and plugin is variant.server):
                problems += plugin.examine(shell)
    return problems


def downloads(experiment: Experiment) -> list[list[str]]:
    """The sets of conda-forge packages that are not in the cache yet."""
    wanted = dict.fromkeys(tuple(plugin.downloads()) for v in experiment.variants for plugin in v.plugins)
    return [list(packages) for packages in wanted if packages and not software.is_fetched(packages)]


def noise(shell: Shell, scratch: str) -> list[Problem]:
    existing = shell.script(_NEAREST_FOLDER, scratch)
    facts = read_host_facts(shell, existing)
    load = float(shell.output("cat", "/proc/loadavg").split()[0])
    free_gib = free_disk(shell, existing)[0] / 1024
    found = []
    if is_busy(shell):
        found.append(Problem(BUSY, "Wait for it to finish."))
    elif load > max(0.5, int(facts.get("cores", 1)) / 10):
        found.append(Problem(f"The load average is {load:g}.", "Stop other work before measuring."))
    if facts.get("governor", "performance") != "performance":
        cure = "Run `sudo cpupower frequency-set -g performance`."
        found.append(Problem(f"The CPU governor is {facts['governor']}, so clock speed will vary.", cure))
    if facts.get("turbo") == "on":
        cure = "Turn it off in the firmware, or in /sys/devices/system/cpu."
        found.append(Problem("Turbo boost is on, so clock speed follows temperature.", cure))
    if text := throttling(facts, int(facts.get("cores", 1))):
        found.append(Problem(text, "Set hosts.NAME.cores to no more than the quota, or lift it."))
    if "virtualization" in facts:
        cure = "Use more rounds, or dedicated hardware."
        found.append(Problem("This is a virtual machine, whose neighbours add noise.", cure))
    cure = "Set hosts.NAME.scratch to a folder on the storage to measure."
    if facts.get("filesystem") in ("tmpfs", "ramfs"):
        found.append(Problem(f"The scratch folder {scratch} is in RAM, so no storage is measured.", cure))
    if free_gib < 5:
        found.append(Problem(f"The scratch folder {scratch} has only {free_gib:.1f} GiB free.", cure))
    return found
