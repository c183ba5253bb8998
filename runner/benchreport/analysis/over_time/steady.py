"""Whether a long test reached a steady state, from when, and what was still moving if it didn't."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from benchreport.analysis import claims
from benchreport.analysis.grid import Floats
from benchreport.analysis.noise import critical_t
from benchreport.analysis.over_time.courses import Course, Line
from benchreport.results.grouping import grouped
from benchreport.results.metrics import LONG_TEST_SECONDS
from benchreport.results.model import Gauge

# Of the second half of a test. Few, so that the host's slower swings count as noise.
_STRETCHES = 8
# A shared host drifts by less than this by itself.
_LEAST_DRIFT = 0.1
# Of a gauge in the last third, against its level before.
_LEAST_GROWTH = 0.05
# A start counts as unsteady only if its rate is this far from the rest's.
_UNLIKE_START = 0.05


class Growth(NamedTuple):
    gauge: Gauge
    first: float
    last: float


class State(NamedTuple):
    """One variant's on one test: what most of its long rounds show."""

    variant: str
    test: str
    threads: int | None
    courses: list[Course]
    # Throughput at the end ÷ that at the middle, if it is still moving.
    drift: float | None
    # Backlogs first, and then by how much they grew.
    growths: list[Growth]
    # The seconds after which its throughput is level, its rate from then on, and that of the whole test.
    since: float
    rate: float
    overall: float

    @property
    def is_steady(self) -> bool:
        return not (self.drift or self.growths)


def find_states(courses: Sequence[Course], gauges: Mapping[str, Gauge]) -> list[State]:
    states = []
    long = (each for each in courses if len(each.rates.values) >= LONG_TEST_SECONDS - 1)
    for key, own in grouped(long, lambda course: course[:3]).items():
        # A budget's rounds differ in length, and only the longest can show a late change.
        own = [each for each in own if each.seconds >= 0.9 * max(other.seconds for other in own)]
        growths, is_dense = _growths(own, gauges), all(map(_is_dense, own))
        if not (is_dense or growths):
            continue
        drifts = [_drift(each.rates.values) for each in own if is_dense]
        agreed = max([each for each in drifts if each < 1], [each for each in drifts if each > 1], key=len)
        starts = [(each.rates, _settled_from(each.rates.values) * is_dense) for each in own]
        states.append(
            State(
                *key,
                own,
                median(agreed) if len(agreed) > len(own) / 2 else None,
                growths,
                median(float(line.moments[at - 1]) if at else 0 for line, at in starts),
                fmean(line.values[at:].mean() for line, at in starts),
                fmean(line.values.mean() for line, _ in starts),
            )
        )
    return states


def _is_dense(course: Course) -> bool:
    """If most seconds finish nothing, the rate of one says only where a statement ended."""
    return bool(np.median(course.rates.values) > 0)


def _drift(rates: Floats) -> float:
    """1 for none. Each stretch counts by its median, since a stall is no trend."""
    middle, last = (np.median(part) for part in np.array_split(rates, 3)[1:])
    levels = np.array([np.median(part) for part in np.array_split(rates[len(rates) // 2 :], _STRETCHES)])
    places, logs = np.linspace(-0.5, 0.5, _STRETCHES), np.log(np.maximum(levels, rates.mean() / 1000))
    slope = places @ logs / (places @ places)
    noise = np.sqrt(np.sum((logs - logs.mean() - slope * places) ** 2) / (_STRETCHES - 2) / (places @ places))
    is_clear = abs(slope) > max(np.log1p(_LEAST_DRIFT), critical_t(_STRETCHES - 2, claims.DRIFT) * noise)
    # One swing of a slow cycle would pass for a trend, were it not for the time before it.
    goes_on = abs(last - middle) > _LEAST_DRIFT / 2 * middle and (last > middle) == (slope > 0)
    return float(np.exp(slope)) if is_clear and goes_on else 1


def _settled_from(rates: Floats) -> int:
    """White's rule (MSER): leave out the start that makes the mean of the rest most certain."""
    counts = np.arange(len(rates), 0, -1)
    sums, squares = (np.cumsum(each[::-1])[::-1] for each in (rates, rates**2))
    at = int(np.argmin(((squares - sums**2 / counts) / counts**2)[: len(rates) // 2 + 1]))
    return (
        at if at and abs(np.median(rates[:at]) - rates[at:].mean()) > _UNLIKE_START * rates[at:].mean() else 0
    )


def _growths(courses: Sequence[Course], gauges: Mapping[str, Gauge]) -> list[Growth]:
    growths = []
    for gauge in (each for each in gauges.values() if each.kind in ("backlog", "size")):
        lines = (course.lines.get(gauge.name) for course in courses)
        grown = [line.values for line in lines if line and _still_grows(line, gauge)]
        if len(grown) > len(courses) / 2:
            # Its very first value may be what the warm-up left.
            first = median(float(each[: len(each) // 3].min()) for each in grown)
            growths.append(Growth(gauge, first, median(float(each[-1]) for each in grown)))
    return sorted(growths, key=lambda each: (each.gauge.kind != "backlog", each.first / each.last))


def _still_grows(line: Line, gauge: Gauge) -> bool:
    """Its troughs and its peaks both rise from third to third, which those of a sawtooth don't."""
    if len(line.values) < _STRETCHES:
        return False
    first, middle, last = np.array_split(line.values, 3)
    rises = [pick(last) - pick(middle) for pick in (np.min, np.max)]
    is_above = last.min() > np.median(first) and line.values[-1] - first.min() >= gauge.notable
    # Nor does a level that jumped once, and has fallen since.
    goes_on = (np.diff([np.median(part) for part in np.array_split(line.values, 6)[2:]]) >= 0).all()
    return bool(is_above and goes_on and min(rises) > _LEAST_GROWTH * middle.max())
