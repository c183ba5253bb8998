"""Whether a load generator bent a test: by sharing the server's core, or by holding it back from afar."""

from benchreport.api import Caution, Result
from benchreport.execution.measure.variant import Apart, LiveVariant
from benchreport.results.metrics import BACKGROUND_FROM, CLIENT_CPU, ROUND_TRIP
from benchreport.results.model import ONE_CORE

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
_ONE_CORE = Caution(ONE_CORE.kind, ONE_CORE.text, told=ONE_CORE.told, summary=ONE_CORE.summary)


def crowding(live: LiveVariant, threads: int | None, background_pct: float) -> list[Caution]:
    shared = live.bench.database and len(live.cores) == 1 and not (live.apart or live.placed)
    return [_ONE_CORE] if shared and ((threads or 1) > 1 or background_pct >= BACKGROUND_FROM) else []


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
