"""What must hold among a test's figures, whatever was measured. A figure that breaks one is not told."""

import math
from collections.abc import Mapping

from benchreport.results.metrics import is_latency
from benchreport.results.model import ProfileSide, Run

_MEAN, _LONGEST = "latency_avg_ms", "latency_max_ms"
# A percentile is known to the width of its bucket, and a tool may print its maximum with two decimals.
_BUCKET, _ROUNDING_MS = 1.02, 0.005
_CLOCKS_DIFFER = 0.02


def impossible_values(values: Mapping[str, float], clients: int | None, seconds: float) -> dict[str, str]:
    """By metric, why it can't be true.

    `clients` is None unless each waits for an answer before it asks again. `seconds` are those of its turns.
    """
    longest = values.get(_LONGEST, math.inf)
    broken = {
        name: f"{name} is {value:g}, which is above the longest latency, {longest:g}"
        for name, value in values.items()
        if is_latency(name) and value > longest * (1 if name == _MEAN else _BUCKET) + _ROUNDING_MS
    }
    if clients and (events := values.get("tps", 0) * seconds):
        busy = values.get(_MEAN, 0) / 1000 * values["tps"] / clients
        # An event may reach over the edge of the measured time.
        if busy > 1 + _CLOCKS_DIFFER + 1 / math.sqrt(events):
            broken[_MEAN] = f"the latencies add up to {busy:.0%} of the clients' time"
    return broken


def impossible_metrics(run: Run) -> set[str]:
    """Where an earlier release stored one impossible value, that metric's others are suspect too."""
    info = run.info
    if (info.origin != "measured" and not run.turns) or _MEAN not in info.metrics:
        return set()
    trials: dict[tuple[str, str, int | None, int], dict[str, float]] = {}
    for row in run.measurements:
        trials.setdefault((row.variant, row.test, row.threads, row.round), {})[row.metric] = row.value
    seconds = {each[:4]: sum(each.seconds) for each in run.turns}
    return {
        name
        for key, values in trials.items()
        for name in impossible_values(
            values,
            None if info.declared.test(key[1]).rate else key[2],
            seconds.get(key, 0),
        )
    } - {info.metric}


def waiters(side: ProfileSide, task: str, clients: int | None) -> int:
    """How often a working thread was looked at. Format 2 didn't count, but each client has one."""
    return sum(side.waiters[task]) if task in side.waiters else sum(side.looks) * (clients or 1)


def waits_fit(side: ProfileSide, task: str, clients: int | None) -> bool:
    """A thread waits for one thing at a time."""
    return sum(map(sum, side.waits.get(task, {}).values())) <= waiters(side, task, clients)
