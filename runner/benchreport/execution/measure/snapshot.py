"""One answer from the sampler: a process tree and its host at a moment."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# /proc counts CPU time in these units on every architecture that Linux servers use.
_TICKS_PER_SECOND = 100


@dataclass(frozen=True)
class Memory:
    rss_mib: float
    peak_mib: float
    vsz_mib: float


@dataclass(frozen=True)
class HostCounters:
    uptime: float
    cores: int
    # Of all the host's cores.
    share: float
    # CPU seconds spent idle, waiting for IO or in interrupts: none is another program's work.
    unused: float
    steal: float
    switches: int

    def seconds_since(self, before: "HostCounters") -> tuple[float, float, float]:
        """Of CPU time: what its cores had, what the hypervisor took, and what programs used."""
        capacity, stolen = (self.uptime - before.uptime) * self.cores, self.steal - before.steal
        return capacity, stolen, capacity - (self.unused - before.unused) - stolen


class Scheduled(NamedTuple):
    """A thread's seconds on a core, its seconds in the queue for one, and how often it was put on one."""

    running: float = 0
    queued: float = 0
    slices: float = 0


class Thread(NamedTuple):
    pid: int = 0
    comm: str = ""
    state: str = ""
    # The kernel function that it sleeps in.
    wchan: str = ""
    # Its CPU seconds so far.
    running: float = 0


def read_threads(text: str) -> dict[int, Thread]:
    """By id. One that ended while it was read is left out."""
    files: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for pid, tid, file, content in re.findall(r"(?m)^/proc/(\d+)/task/(\d+)/(\w+):(.*)", text):
        files[pid, tid][file] = content
    threads = {}
    for (pid, tid), own in files.items():
        if (stat := re.match(r"\d+ \((.*)\) (\w) ", own.get("stat", ""))) and "schedstat" in own:
            running = int(own["schedstat"].split()[0]) / 1e9
            threads[int(tid)] = Thread(int(pid), stat[1], stat[2], own.get("wchan", ""), running)
    return threads


class Snapshot:
    def __init__(self, text: str) -> None:
        self._fields: dict[str, dict[str, int]] = defaultdict(dict)
        self._stats: dict[str, list[str]] = {}
        self._host: dict[str, list[str]] = {}
        # Whether a process came or went while it was taken.
        self.changed = False
        self.threads: dict[str, Scheduled] = {}
        for line in text.splitlines():
            path, _, content = line.removeprefix("/proc/").partition(":")
            pid, _, file = path.partition("/")
            if line == "changed":
                self.changed = True
            elif path == "uptime":
                self._host[path] = content.split()
            elif path == "stat":
                name, *values = content.split()
                self._host[name] = values
            elif file.endswith("/schedstat"):
                running, queued, slices = map(int, content.split())
                self.threads[file] = Scheduled(running / 1e9, queued / 1e9, slices)
            elif file == "stat":
                self._stats[pid] = content.rpartition(")")[2].split()
            elif file:
                name, _, value = content.partition(":")
                self._fields[pid][name] = int(value.split()[0])

    @property
    def processes(self) -> int:
        return len(self._fields)

    @property
    def pids(self) -> list[str]:
        return list(self._stats)

    @property
    def unburied(self) -> bool:
        """Whether a process has ended whose counters have yet to move to its parent's."""
        return any("VmSize" not in self._fields.get(pid, ()) for pid in self._stats)

    @property
    def has_stopped(self) -> bool:
        """Whether a signal or a debugger holds one of its processes."""
        return any(stat[0] in "Tt" for stat in self._stats.values())

    def cpu(self) -> tuple[float, float] | None:
        """User and system seconds, with those of children that have ended."""
        if not self._stats:
            return None
        user = sum(int(stat[11]) + int(stat[13]) for stat in self._stats.values())
        system = sum(int(stat[12]) + int(stat[14]) for stat in self._stats.values())
        return user / _TICKS_PER_SECOND, system / _TICKS_PER_SECOND

    def busiest(self) -> int | None:
        """The one that has used the most CPU, or else the youngest, so a program beats its wrapper."""
        ticks = {int(pid): int(stat[11]) + int(stat[12]) for pid, stat in reversed(self._stats.items())}
        return max(ticks, key=ticks.__getitem__, default=None)

    def io_bytes(self, name: str) -> int | None:
        counts = [fields[name] for fields in self._fields.values() if name in fields]
        return sum(counts) if counts and len(counts) == len(self._stats) else None

    def memory(self) -> Memory | None:
        """Every process's private memory, plus shared memory and mapped files once, at their largest."""
        living = [fields for fields in self._fields.values() if "RssAnon" in fields]
        if not living:
            return None
        rss = sum(fields["RssAnon"] for fields in living)
        rss += max(fields["RssShmem"] for fields in living) + max(fields["RssFile"] for fields in living)
        peak = max(rss, living[0]["VmHWM"]) if len(living) == 1 else rss
        # The kernel leaves reserved huge pages out of both. A server's processes share theirs.
        huge = max(fields.get("HugetlbPages", 0) for fields in living)
        return Memory(
            (rss + huge) / 1024, (peak + huge) / 1024, max(fields["VmSize"] for fields in living) / 1024
        )

    def idle_and_stolen(self, core: int) -> tuple[float, float] | None:
        """A core's seconds. Waiting for IO counts as idle."""
        seconds = [int(ticks) / _TICKS_PER_SECOND for ticks in self._host.get(f"cpu{core}", ())]
        return (seconds[3] + seconds[4], seconds[7]) if seconds else None

    def host(self, cores: Sequence[int] = ()) -> HostCounters | None:
        """Of these cores alone, if it lists them: a container may show its own under other numbers."""
        if not {"uptime", "cpu", "ctxt"} <= self._host.keys():
            return None
        every = [name for name in self._host if name.startswith("cpu") and name != "cpu"]
        own = [f"cpu{core}" for core in cores]
        counted = own if set(own) < set(every) and own else every
        lines = [self._host["cpu"]] if counted is every else [self._host[name] for name in counted]
        ticks = [sum(map(int, column)) / _TICKS_PER_SECOND for column in zip(*lines, strict=True)]
        return HostCounters(
            uptime=float(self._host["uptime"][0]),
            cores=len(counted),
            share=len(counted) / len(every),
            unused=sum(ticks[3:7]),
            steal=ticks[7],
            switches=int(self._host["ctxt"][0]),
        )
