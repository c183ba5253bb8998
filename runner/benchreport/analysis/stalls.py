"""Tests during which throughput dropped out, which a mean over the test hides."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from benchreport.analysis.model import Stall
from benchreport.results.model import Sample

_FEWEST_SAMPLES = 5
# With only a few operations in a sample, an empty one is chance.
_LOWEST_RATE = 20
_STALLED = 0.5
# One slow sample is a hiccup of the host, unless it is close to a full stop.
_STOPPED = 0.1


def find_stalls(timeline: Sequence[Sample], metric: str) -> list[Stall]:
    series: dict[tuple[str, str, int | None, int], list[float]] = defaultdict(list)
    for sample in timeline:
        if sample.metric == metric:
            series[sample.variant, sample.test, sample.threads, sample.round].append(sample.value)
    stalls = []
    for key, rates in series.items():
        usual = median([rate for rate in rates if rate > 0] or [0])
        if len(rates) < _FEWEST_SAMPLES or usual < _LOWEST_RATE:
            continue
        stalled, lowest = sum(rate < _STALLED * usual for rate in rates), min(rates) / usual
        if stalled > max(1, len(rates) / 100) or lowest < _STOPPED:
            stalls.append(Stall(*key, len(rates), stalled, lowest))
    worst: dict[object, Stall] = {}
    for stall in sorted(stalls, key=lambda stall: (-stall.stalled / stall.samples, stall.lowest)):
        worst.setdefault((stall.variant, stall.test, stall.threads), stall)
    return list(worst.values())
