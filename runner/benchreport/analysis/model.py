"""What an analysis holds. Every ratio is variant ÷ base, whichever direction is better."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from benchreport.results.model import Better, Declarations

if TYPE_CHECKING:
    from benchreport.analysis.findings import Finding

Verdict = Literal["better", "worse", "same", "inconclusive", "single-run", "unavailable"]


class TestKey(NamedTuple):
    """A test at one thread count."""

    name: str
    group: str
    threads: int | None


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


class Summary(NamedTuple):
    """Statistics of some ratios."""

    size: int
    geomean: float
    mean: float
    median: float
    min: float
    max: float
    stddev: float | None  # None for one ratio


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

    @property
    def headline(self) -> list[Group]:
        """The groups that have a ratio, without what is past the peak."""
        return [each.before_peak or each for each in self.groups if each.summary and not each.past_peak]


class FactorPair(NamedTuple):
    """Two variants that differ in one factor alone, and their ratio over the tests they share."""

    variant: str
    versus: str
    ratio: float


class Dependence(NamedTuple):
    """A factor's median effect among the pairs that have these levels of other factors."""

    levels: dict[str, str]
    pairs: int
    median: float


class FactorEffect(NamedTuple):
    factor: str
    level: str
    versus: str
    pairs: tuple[FactorPair, ...]
    summary: Summary  # of the pairs' ratios
    low: float | None  # the interval and the verdict are those of summary.geomean
    high: float | None
    verdict: Verdict
    depends: tuple[Dependence, ...] = ()  # empty where the pairs agree


class Curve(NamedTuple):
    """One variant's throughput on one test as threads are added."""

    variant: str
    test: str
    points: dict[int, float]
    peak: int  # the thread count with the most throughput
    collapsed: tuple[int, ...]  # thread counts at which it has clearly fallen from there


class Efficiency(NamedTuple):
    """A cost per operation beside the base's. `ratio` is None where the base's is 0."""

    variant: str
    base: str
    test: str
    group: str
    threads: int | None
    metric: str
    value: float
    base_value: float
    ratio: float | None


class Twin(NamedTuple):
    """A read test after random writes ÷ the same test before them."""

    test: str  # the one after the writes
    ratio: float
    low: float | None
    high: float | None
    verdict: Verdict


class AfterWrites(NamedTuple):
    variant: str
    threads: int | None
    twins: tuple[Twin, ...]
    summary: Summary
    low: float | None
    high: float | None
    verdict: Verdict

    @property
    def ratio(self) -> float:
        return self.summary.geomean


class Storage(NamedTuple):
    """Whether a variant's read tests went to storage, from measured reads."""

    variant: str
    kind: Literal["cached", "mixed", "io-bound"]
    read_kib_per_op: float  # the median over those tests


class Footprint(NamedTuple):
    """A variant's memory in MiB. A round's peak is the highest of its tests; these are means over rounds."""

    variant: str
    rss: float
    lowest: float  # of the rounds' peaks
    highest: float
    vsz: float | None
    cache: float | None
    base: str | None = None
    ratio: float | None = None  # of peak RSS; None for a base, and where the two did unlike work
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "unavailable"


class Stall(NamedTuple):
    """The round in which a variant's throughput on a test dropped out for longest."""

    variant: str
    test: str
    threads: int | None
    round: int
    samples: int  # in that round's timeline
    stalled: int  # of them, under half of the usual rate
    lowest: float  # as a share of the usual rate


class Difference(NamedTuple):
    """Something that differs between variants although the experiment did not ask for it."""

    kind: Literal["trait", "compiler", "setting", "host"]
    name: str
    values: dict[str, str]  # by variant


class Analysis(NamedTuple):
    metric: str
    unit: str
    better: Better
    tolerance: float
    declared: Declarations
    rounds: int  # the most that any cell has
    variants: list[str]
    bases: list[str]  # every variant that serves as one, the first base first
    tests: list[TestKey]
    # By (variant, test, threads): the geometric mean over rounds. 0 where every round gave 0.
    values: dict[tuple[str, str, int | None], float]
    absolute: bool  # False when values come from a duet and mean something only as ratios
    comparisons: list[Comparison]
    cells: list[Cell]
    factors: list[FactorEffect]
    curves: list[Curve]
    efficiency: list[Efficiency]
    after_writes: list[AfterWrites]
    footprints: list[Footprint]
    storage: list[Storage]
    stalls: list[Stall]  # the worst first
    differences: list[Difference]
    findings: list["Finding"]  # the most important first

    @property
    def groups(self) -> list[Group]:
        return [group for comparison in self.comparisons for group in comparison.groups]
