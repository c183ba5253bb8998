"""What the samples say a test cost."""

from collections.abc import Sequence

from benchreport.api import Caution, Outcome
from benchreport.execution.sampler import Watched
from benchreport.execution.snapshot import HostCounters, Memory, Snapshot

# Percent of the host's CPU time. Below these, a shared VM is rarely quieter.
_STEAL_LIMIT = 5
_FOREIGN_LIMIT = 15
# CPU time comes in ticks of 10 ms, which is too coarse for less than this.
_SHORTEST_SECONDS = 0.25


def efficiency(watched: Watched, ops: int | None, *, served: bool) -> dict[str, float]:
    """`served`: the sampled process is a server, and the watched command was its client."""
    values = memory_peaks(watched.memory, watched.end, None if served else watched.outcome)
    start, end = watched.start, watched.end
    before, after = start and start.host(), end and end.host()
    if not (start and end and before and after) or after.uptime - before.uptime < _SHORTEST_SECONDS:
        return values

    own = watched.outcome.cpu
    cpu = cpu_between(start, end) if served else own
    values |= host_shares(before, after, sum(cpu) + (sum(own) if served else 0) if cpu and own else None)
    if ops:
        values["cs_per_op"] = (after.switches - before.switches) / ops
        values |= per_operation(start, end, cpu, ops)
    return values


def host_shares(before: HostCounters, after: HostCounters, ours: float | None) -> dict[str, float]:
    """`ours`: the CPU seconds that the test itself used."""
    capacity = (after.uptime - before.uptime) * after.cores
    steal = after.steal - before.steal
    values = {"steal_pct": 100 * steal / capacity}
    if ours is not None:
        foreign = capacity - (after.unused - before.unused) - steal - ours
        values["foreign_cpu_pct"] = 100 * max(foreign, 0) / capacity
    return values


def per_operation(
    start: Snapshot, end: Snapshot, cpu: tuple[float, float] | None, ops: int
) -> dict[str, float]:
    values: dict[str, float] = {}
    if cpu:
        user, system = (1e6 * seconds / ops for seconds in cpu)
        values |= {"cpu_us_per_op": user + system, "user_us_per_op": user, "system_us_per_op": system}
    for direction in ("read", "write"):
        first, last = start.io_bytes(f"{direction}_bytes"), end.io_bytes(f"{direction}_bytes")
        if first is not None and last is not None and last >= first:
            values[f"{direction}_kib_per_op"] = (last - first) / 1024 / ops
    return values


def disturbances(values: dict[str, float]) -> list[Caution]:
    cautions = []
    if (steal := values.get("steal_pct", 0)) >= _STEAL_LIMIT:
        cautions.append(
            Caution(
                "steal",
                f"The hypervisor took {_share(steal, _STEAL_LIMIT)}.",
                summary="The hypervisor took CPU time away",
            )
        )
    if (foreign := values.get("foreign_cpu_pct", 0)) >= _FOREIGN_LIMIT:
        cautions.append(
            Caution(
                "foreign-load",
                f"Other work used {_share(foreign, _FOREIGN_LIMIT)}.",
                summary="Other programs or kernel threads used the CPU",
            )
        )
    return cautions


def _share(percent: float, limit: int) -> str:
    """In coarse steps, so that a post can tell many tests' warnings as one."""
    return f"{max(limit, 25 * int(percent / 25))}% or more of the host's CPU time"


def memory_peaks(
    samples: Sequence[tuple[float, Memory]], end: Snapshot | None, outcome: Outcome | None
) -> dict[str, float]:
    """`outcome` is that of the sampled process, if it has ended."""
    readings = [reading for _, reading in samples]
    if last := end and end.memory():
        readings.append(last)
    exact = outcome.peak_rss_mib if outcome else None
    peaks = {
        "peak_rss_mib": max([exact or 0, *(reading.peak_mib for reading in readings)]),
        "peak_vsz_mib": max([0, *(reading.vsz_mib for reading in readings)]),
    }
    return {name: peak for name, peak in peaks.items() if peak}


def cpu_between(start: Snapshot, end: Snapshot) -> tuple[float, float] | None:
    first, last = start.cpu(), end.cpu()
    if not (first and last) or sum(last) < sum(first):
        return None
    return max(last[0] - first[0], 0), max(last[1] - first[1], 0)
