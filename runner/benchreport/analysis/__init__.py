"""From a stored run to ratios, intervals and verdicts. Nothing here reads or writes a file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from benchreport.analysis.after_writes import AfterWrites, TwinContrast, twin_rows
from benchreport.analysis.comparisons import Comparer, pair_up
from benchreport.analysis.factors import FactorEffect, contrast_factors
from benchreport.analysis.grid import Grid
from benchreport.analysis.intervals import answer_together
from benchreport.analysis.latency import judge_percentiles, other_percentiles, with_percentiles
from benchreport.analysis.model import Cell, Comparison, Group, TestKey
from benchreport.analysis.scaling import Curve, find_curves, past_peak
from benchreport.analysis.stopping import level_of_intervals, settled, share_of_look
from benchreport.analysis.study import Study
from benchreport.errors import InputError, suggest
from benchreport.results.grouping import grouped
from benchreport.results.metrics import THROUGHPUTS, known_metric, primary_metric
from benchreport.results.model import Better, Declarations, MetricRecord, Run, RunInfo

# A post has a 5% chance of a false claim to spend. Collapse goes first, since it decides what is compared.
_COLLAPSE_ALPHA = 0.004
_ALPHA = 0.046
# With up to three rounds of blocks the intervals overlap in what they guard against, so that only about half
# of this is really spent. tests/benchmarks/verdicts.py measures it.
_ALPHA_OF_FEW_BLOCKS = 0.07
# Beside the comparisons, which weigh 1 together.
_FACTORS_WEIGHT = 0.4
_AFTER_WRITES_WEIGHT = 0.1
# Memory's part of the chance of a false claim.
_MEMORY_SHARE = 0.05
_MEMORY_SHARE_AS_THE_POINT = 0.5
# The part of the percentiles that are not the compared metric.
_LATENCY_SHARE = 0.05
PEAK_RSS = "peak_rss_mib"


@dataclass(frozen=True, eq=False)
class Analysis:
    run: Run
    study: Study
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
    after_writes: list[AfterWrites]
    memory_alpha: float  # the chance of a false claim that is left for peak memory
    percentiles: dict[str, list[Cell]]  # by metric, for those that are not the compared one

    def unit_beside(self, test: str) -> str:
        """To follow a value, where the tests have no one unit."""
        own = self.study.grid.own_metrics
        return f" {self.study.info.metrics[own.get(test, self.metric)].unit}" if own else ""

    @property
    def groups(self) -> list[Group]:
        return [group for comparison in self.comparisons for group in comparison.groups]


def analyse(
    run: Run, *, bases: Sequence[str] = (), within: Sequence[str] = (), metric: str | None = None
) -> Analysis:
    """What is not given comes from the run."""
    run = with_percentiles(run, metric or run.info.metric)
    info = _with_metric(run.info, metric or run.info.metric)
    bases, within = list(bases or info.bases), list(dict.fromkeys(within or info.within))
    pairs = pair_up(info.variants, bases, within)
    grid = Grid(run, info.metric, {} if metric else _own_metrics(run))
    definition = info.metrics[info.metric]
    look = share_of_look(info, len(grid.rounds))
    absolute = not any("duet" in schedules for schedules in grid.schedules.values())
    curves = find_curves(grid, look * _COLLAPSE_ALPHA) if definition.better == "higher" and absolute else []
    study = Study(info, grid, past_peak(grid, curves))

    comparers = [Comparer(study, pair) for pair in pairs]
    questions = [comparer.question for comparer in comparers]
    # Counting only what has data keeps the answers the same for an export, which knows of no failed variant.
    weight = max(1, sum(bool(question.rounds.any()) for question in questions))
    measured = max(1, int((grid.typical > 0).any(axis=1).sum()))
    rows = twin_rows(study)
    twinned: list[tuple[str, str | None]] = [(variant, None) for variant in grid.variants]
    twinned += [pair[:2] for pair in pairs if not pair.rank and study.contrast(*pair[:2]).pairing == "paired"]
    twins = [
        TwinContrast(study, *who, rows, _AFTER_WRITES_WEIGHT * weight / measured) for who in twinned if rows
    ]
    factors = contrast_factors(study, pairs[0].base, within) if pairs else []
    compared = {(pair.variant, pair.base): index for index, pair in enumerate(pairs)}
    asked = {
        factor: factor.ask(_FACTORS_WEIGHT * weight / len(factors))
        for factor in factors
        if len(factor.pairs) > 1 or factor.pairs[0][:2] not in compared
    }
    few_blocks = len(grid.rounds) <= 3 and any("blocks" in each for each in grid.schedules.values())
    share, latency_share = _memory_share(study), _LATENCY_SHARE * bool(other_percentiles(study))
    answer_together(
        [*questions, *asked.values(), *(twin.question for twin in twins)],
        look * (1 - share - latency_share) * (_ALPHA_OF_FEW_BLOCKS if few_blocks else _ALPHA),
        level_of_intervals(info),
    )

    comparisons = [each.comparison(index * len(grid.tests)) for index, each in enumerate(comparers)]
    cells = [cell for comparer in comparers for cell in comparer.cells]
    return Analysis(
        run=run,
        study=study,
        metric=info.metric,
        unit="" if grid.own_metrics else definition.unit,
        better=definition.better,
        tolerance=info.tolerance,
        declared=info.declared,
        rounds=max((cell.rounds for cell in cells), default=len(grid.rounds)),
        variants=grid.variants,
        bases=list(dict.fromkeys(pair.base for pair in pairs)) or grid.variants[:1],
        tests=grid.tests,
        values={
            (variant, test.name, test.threads): value
            for variant, row in zip(grid.variants, grid.typical.tolist(), strict=True)
            for test, value in zip(grid.tests, row, strict=True)
            if not math.isnan(value)
        },
        absolute=absolute,
        comparisons=comparisons,
        cells=cells,
        factors=[
            factor.effect(asked.get(factor) or comparisons[compared[factor.pairs[0][:2]]], len(factors))
            for factor in factors
        ],
        curves=curves,
        after_writes=[result for twin in twins for result in twin.results()],
        memory_alpha=look * share * _ALPHA,
        percentiles=judge_percentiles(
            study, comparisons, look * latency_share * _ALPHA, level_of_intervals(info)
        ),
    )


def open_tests(analysis: Analysis, fewest_rounds: int) -> set[TestKey]:
    """Those that more rounds would help. The run must carry its `budget_seconds`, to allow for the looks."""
    tests, info = analysis.tests, analysis.study.info
    places = {index for index, cell in enumerate(analysis.cells) if 0 < cell.rounds < fewest_rounds}
    places |= {index for index, cell in enumerate(analysis.cells) if not settled(cell, info)}
    for each in analysis.comparisons:
        for group in (*each.groups, *each.means):
            if not settled(group, info) and places.isdisjoint(group.cells):
                places.update(group.cells)
    found = {tests[index % len(tests)] for index in places}

    # A variant's ratio to its own twin drifts with the host, and need not settle where the base's can serve.
    twins = twin_rows(analysis.study)
    for result in [each for each in analysis.after_writes if each.base] or analysis.after_writes:
        if not settled(result, info):
            found |= {
                tests[row] for pair in twins.items() for row in pair if tests[row].threads == result.threads
            }
    return found


def _memory_share(study: Study) -> float:
    if not study.grid.has(PEAK_RSS) or study.grid.metric == PEAK_RSS:
        return 0
    return _MEMORY_SHARE_AS_THE_POINT if study.memory_is_the_point else _MEMORY_SHARE


def _own_metrics(run: Run) -> dict[str, str]:
    """For the tests of an import that another metric suits. One comparison has only one direction."""
    info = run.info
    if info.origin != "imported" or info.metric not in info.metrics:
        return {}
    own = dict(info.test_metrics)
    if info.metric in THROUGHPUTS and len(info.metrics) > 1:
        present = grouped(dict.fromkeys((row.test, row.metric) for row in run.measurements), itemgetter(0))
        for test, pairs in present.items():
            if info.metric not in (metrics := [metric for _, metric in pairs]):
                own.setdefault(test, primary_metric(metrics))
    better = info.metrics[info.metric].better
    return {
        test: name
        for test, name in own.items()
        if name != info.metric and name in info.metrics and info.metrics[name].better == better
    }


def _with_metric(info: RunInfo, metric: str) -> RunInfo:
    if metric in info.metrics:
        return info.model_copy(update={"metric": metric})
    if metric != info.metric:
        raise InputError(f'The metric "{metric}" was not measured. {suggest(metric, info.metrics)}')
    # A run that failed before its first number has defined no metric.
    unit, better = known_metric(metric) or ("", "higher")
    return info.model_copy(
        update={"metrics": {**info.metrics, metric: MetricRecord(unit=unit, better=better)}}
    )
