"""What an analysis has to say, each with what supports it. The report puts these into words."""

from typing import Literal, NamedTuple

from benchreport.analysis.model import (
    AfterWrites,
    Cell,
    Comparison,
    Difference,
    FactorEffect,
    Footprint,
    Group,
    Stall,
    Storage,
)
from benchreport.results.model import Status


class Overview(NamedTuple):
    """How one variant fares against its base."""

    comparison: Comparison
    outlier: int | None = None  # a cell so unlike the others that their mean would mislead
    brief: bool = False  # another comparison is the news


class Undecided(NamedTuple):
    """Variants that nothing tells from their one base, nor shows to be like it."""

    comparisons: tuple[Comparison, ...]


class Alike(NamedTuple):
    """Variants that are within the tolerance of their one base, with no sign of more in any group."""

    comparisons: tuple[Comparison, ...]


class Ranking(NamedTuple):
    """Too many comparisons to speak of each."""

    comparisons: tuple[Comparison, ...]  # the best first


class Alone(NamedTuple):
    """There is one variant, so there is no ratio."""

    variant: str


class Extremes(NamedTuple):
    direction: Literal["better", "worse"]
    cells: tuple[int, ...]  # the largest first
    total: int  # how many moved this way
    among: int | None = None  # of one variant's cells, if that is worth saying
    newest: str | None = None  # the one release, of many, that this is about
    skips: bool = False  # a larger change was passed over, since its test is named already


class Recovery(NamedTuple):
    """An older release's loss on one test, which a later release made good."""

    fallen: int  # cells
    recovered: int


class Step(NamedTuple):
    release: str
    previous: str
    ratio: float


class Arrival(NamedTuple):
    """Where, along a list of releases, the newest one's change came in."""

    subject: Group | Cell
    cells: tuple[int, ...]
    steps: tuple[Step, ...]  # the largest, in the order of the releases
    most: bool  # the one step is more than half of the change
    since: Step | None  # from the last of them to the newest release, if the change goes on


class Factors(NamedTuple):
    effects: tuple[FactorEffect, ...]  # the largest first


class Fall(NamedTuple):
    """One test on which some variants lose throughput as threads are added."""

    test: str
    after: int  # the most threads that none of them falls at
    fallen: tuple[str, ...]
    holding: tuple[str, ...]  # still near their peak at the most threads


class Collapse(NamedTuple):
    falls: tuple[Fall, ...]
    cells: tuple[int, ...]  # those past the peak
    widest: int | None  # the most changed of them where one side fell and the other holds
    steep: bool  # else every fall is too slight to be called a collapse


class ReadsAfterWrites(NamedTuple):
    results: tuple[AfterWrites, ...]


class Memory(NamedTuple):
    """Peak RSS around one base, with the same variants' speed."""

    base: Footprint | None  # None if it has no peak to compare with
    others: tuple[Footprint, ...]  # the most changed first
    comparisons: tuple[Comparison, ...]  # of those others that have a ratio
    leads: bool  # it is the run's main result


class Kill(NamedTuple):
    variant: str
    tests: tuple[str, ...]
    rounds: int  # in how many; 0 if it was not in a round
    nothing: bool  # it has no result at all


class OutOfMemory(NamedTuple):
    kills: tuple[Kill, ...]
    rounds: int  # that were planned


class Cost(NamedTuple):
    """How a cost per operation behaves beside a change. `ratio` is None where a side has none of it."""

    metric: str
    status: Literal["moves", "opposite", "steady", "unclear"]
    ratio: float | None
    value: float
    base_value: float


class Explained(NamedTuple):
    subject: Group | Cell
    cells: tuple[int, ...]
    costs: tuple[Cost, ...]


class Evidence(NamedTuple):
    changes: tuple[Explained, ...]
    others: int  # large changes beyond these


class Unsettled(NamedTuple):
    cells: tuple[int, ...]
    total: int  # cells with an interval
    margin: float  # the median of high ÷ ratio
    more_rounds: int | None  # None: more than anyone would run
    settles_all: bool  # else half of them
    stopped: Literal["settled", "budget"] | None


class Gap(NamedTuple):
    """What one variant lacks, as names of tests."""

    variant: str
    nothing: bool  # it has no result at all
    absent: tuple[str, ...]
    short: tuple[str, ...]  # with fewer rounds than planned
    zero: tuple[str, ...]  # with a zero in some round
    cause: str | None
    withheld: tuple[str, ...] = ()  # since their duet did not hold


class Missing(NamedTuple):
    status: Status
    gaps: tuple[Gap, ...]
    cells: tuple[int, ...]


class SingleRuns(NamedTuple):
    cells: tuple[int, ...]
    everything: bool


class Unpaired(NamedTuple):
    """Repetitions were not interleaved."""


class Unasked(NamedTuple):
    """Differences between variants that are known to change results."""

    differences: tuple[Difference, ...]


class Noticed(NamedTuple):
    """All the run's notices of one kind. Empty `variants` or `tests` means that they name none."""

    kind: str
    texts: tuple[str, ...]
    variants: tuple[str, ...]
    tests: tuple[str, ...]
    grave: bool  # it puts the whole comparison in doubt
    summary: str


class Unmatched(NamedTuple):
    """Variants that are alone in their slice, so they have no ratio."""

    variants: tuple[str, ...]


class Remark(NamedTuple):
    """A caveat that bears on every result, in the run's own words."""

    text: str


class Trained(NamedTuple):
    """What the PGO builds were trained on."""

    workloads: tuple[str, ...]


class Adjusted(NamedTuple):
    """Settings that a server changed from what was asked."""

    names: tuple[str, ...]


class Stalling(NamedTuple):
    stalls: tuple[Stall, ...]


class Residence(NamedTuple):
    storage: tuple[Storage, ...]


Caveat = SingleRuns | Unpaired | Unmatched | Unasked | Noticed | Adjusted | Trained | Stalling | Residence
Finding = (
    Overview
    | Undecided
    | Alike
    | Ranking
    | Alone
    | Memory
    | OutOfMemory
    | Remark
    | Missing
    | Evidence
    | Arrival
    | Factors
    | Extremes
    | Recovery
    | Collapse
    | ReadsAfterWrites
    | Unsettled
    | Caveat
)
