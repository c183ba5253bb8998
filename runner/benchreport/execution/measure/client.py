"""Whether a load generator that runs apart, or the network on its way, held a test back."""

from benchreport.api import Caution, Result
from benchreport.execution.measure.variant import Apart
from benchreport.results.metrics import CLIENT_CPU, ROUND_TRIP

_BUSY_PCT = 80
# Of each connection's time.
_MOST_IN_TRANSIT = 0.5
_CLIENT_LIMIT = Caution(
    "client-limit",
    f"The load generator used {_BUSY_PCT}% or more of its CPU, which hides differences between servers.",
    told="early",
    summary="The load generator was the limit",
)
_NETWORK_LIMIT = Caution(
    "network-limit",
    "Round trips took half of each connection’s time or more, which hides differences between servers.",
    told="early",
    summary="The network was the limit",
)


def client_report(
    apart: Apart, threads: int | None, seconds: float, cpu: float | None, ops: int | None
) -> Result:
    """An operation takes at least one round trip."""
    values, cautions = {}, []
    if cpu is not None and (usable := min(len(apart.cores), threads or len(apart.cores))):
        values[CLIENT_CPU] = 100 * cpu / seconds / usable
        cautions += [_CLIENT_LIMIT] if values[CLIENT_CPU] >= _BUSY_PCT else []
    if apart.round_trip_ms:
        values[ROUND_TRIP] = apart.round_trip_ms
        if threads and (ops or 0) * apart.round_trip_ms / 1000 >= _MOST_IN_TRANSIT * seconds * threads:
            cautions.append(_NETWORK_LIMIT)
    return Result(values, cautions=cautions)
