"""Cells, groups and comparisons. Every ratio is variant ÷ base, whichever direction is better."""

import math
from collections.abc import Sequence
from statistics import median
from typing import Literal, NamedTuple, Protocol

from benchreport.results.model import Better

Verdict = Literal["better", "worse", "same", "inconclusive", "single-run", "unavailable"]
# A change worth explaining, and the least that is worth naming from one run of one test.
LARGE = 0.05
# No run stops before this many rounds.
FIRST_LOOK = 3


class TestKey(NamedTuple):
    """A test at one thread count."""

    name: str
    group: str
    threads: int | None


class Judgement(NamedTuple):
    ratio: float
    low: float | None
    high: float | None
    verdict: Verdict


class Cell(NamedTuple):
    """One test at one thread count, for one variant against one base."""

    variant: str
    base: str
    test: str
    group: str
    threads: int | None
    ratio: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    rounds: int  # that stand behind the ratio
    past_peak: bool = False
    reason: str | None = None  # why it is unavailable
    loses_at_most: float | None = None
    # That bound is within the tolerance, and the run owes the test no long round.
    no_loss: bool = False
    longest_seconds: float | None = None
    # Whether all that is known of it comes from tests too short to rule a loss out.
    owed_long_round: bool = False


class Summary(NamedTuple):
    """Statistics of some ratios."""

    size: int
    geomean: float
    mean: float
    median: float
    min: float
    max: float
    stddev: float | None  # None for one ratio


def summarise(ratios: Sequence[float]) -> Summary:
    size = len(ratios)
    mean = math.fsum(ratios) / size
    geomean = math.exp(math.fsum(map(math.log, ratios)) / size) if size > 1 else ratios[0]
    stddev = math.hypot(*(ratio - mean for ratio in ratios)) / math.sqrt(size - 1) if size > 1 else None
    return Summary(size, geomean, mean, median(ratios), min(ratios), max(ratios), stddev)


class Group(NamedTuple):
    """Several cells taken together. The interval and the verdict are those of the geometric mean."""

    variant: str
    base: str
    group: str | None  # None: every group and thread count
    threads: int | None
    cells: tuple[int, ...]  # those with a ratio
    summary: Summary | None  # None when no cell has one
    low: float | None
    high: float | None
    verdict: Verdict
    past_peak: bool = False  # all of its cells are
    before_peak: "Group | None" = None  # the rest, when only some are
    margin: float | None = None  # what its logarithm must clear to be claimed as a difference
    no_loss: bool = False

    @property
    def ratio(self) -> float | None:
        return self.summary.geomean if self.summary else None


class Comparison(NamedTuple):
    """One variant against one base."""

    variant: str
    base: str
    rank: int  # 0 against the first base of its slice, 1 against the second
    levels: dict[str, str]  # the slice, as levels of the `within` factors
    cells: range  # one for each of Analysis.tests, in that order
    groups: tuple[Group, ...]
    overall: Group  # every cell that is not past the peak
    mirrors: bool = False  # the first base against the second: another comparison, upside down
    # No test loses more than this share. None unless every test has an interval.
    worst_loss: float | None = None

    @property
    def means(self) -> list[Group]:
        return [self.overall, *self.headline]

    @property
    def headline(self) -> list[Group]:
        """The groups that have a ratio, without what is past the peak."""
        return [each.before_peak or each for each in self.groups if each.summary and not each.past_peak]


class Judged(Protocol):
    """A ratio with its interval and verdict."""

    @property
    def ratio(self) -> float | None: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...
    @property
    def verdict(self) -> Verdict: ...


def changed(result: Judged, single_run_beyond: float) -> bool:
    """A single run proves nothing, but it is all there is, so its larger differences are still told."""
    if result.verdict == "single-run":
        return beyond(result, single_run_beyond)
    return result.verdict in ("better", "worse")


def beyond(result: Judged, share: float) -> bool:
    """As measured, whatever the noise."""
    return abs((result.ratio or 1) - 1) > share + 1e-9


def near_tolerance(result: Judged) -> bool:
    """A real difference of about the tolerance, which no time may be enough to put on one side of it."""
    return result.verdict == "inconclusive" and is_real(result)


def is_real(result: Judged) -> bool:
    """Whether it differs at all, by however little."""
    return not (result.low or 1) <= 1 <= (result.high or 1)


def loss_bound(result: Judged, better: Better) -> float | None:
    """The most that it may lose: 0.03 for 3% less throughput, or 3% more time."""
    if result.low is None or result.high is None:
        return None
    return max(1 - result.low if better == "higher" else result.high - 1, 0)


def rules_out_loss(bound: float | None, tolerance: float) -> bool:
    return bound is not None and bound <= tolerance + 1e-12


def size(result: Judged) -> float:
    """Halving and doubling are equally large."""
    return abs(math.log(result.ratio or 1))
