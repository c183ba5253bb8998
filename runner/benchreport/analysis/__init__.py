"""From a stored run to ratios, intervals, verdicts and findings. Nothing here reads or writes a file."""

import math
from collections.abc import Sequence

from benchreport.analysis.after_writes import TwinContrast, twin_rows
from benchreport.analysis.bases import pair_up
from benchreport.analysis.comparisons import Comparer
from benchreport.analysis.differences import find_differences
from benchreport.analysis.efficiency import find_efficiency, find_storage
from benchreport.analysis.factors import contrast_factors
from benchreport.analysis.grid import Grid
from benchreport.analysis.headline import find_headline
from benchreport.analysis.intervals import answer_together
from benchreport.analysis.memory import find_footprints, memory_share
from benchreport.analysis.model import Analysis
from benchreport.analysis.scaling import find_curves, past_peak
from benchreport.analysis.stalls import find_stalls
from benchreport.analysis.stopping import all_settled, share_of_look
from benchreport.analysis.study import Study
from benchreport.analysis.unsettled import find_unsettled
from benchreport.errors import InputError, suggest
from benchreport.results.metrics import known_metric
from benchreport.results.model import MetricRecord, Run, RunInfo

__all__ = ["Analysis", "analyse", "is_settled"]

# A post has a 5% chance of a false claim to spend. Collapse goes first, since it decides what is compared.
_COLLAPSE_ALPHA = 0.004
_ALPHA = 0.046
# With up to three rounds of blocks the intervals overlap in what they guard against, so that only about half
# of this is really spent. tests/benchmarks/verdicts.py measures it.
_ALPHA_OF_FEW_BLOCKS = 0.07
# Beside the comparisons, which weigh 1 together.
_FACTORS_WEIGHT = 0.4
_AFTER_WRITES_WEIGHT = 0.1


def analyse(
    run: Run, *, bases: Sequence[str] = (), within: Sequence[str] = (), metric: str | None = None
) -> Analysis:
    """What is not given comes from the run."""
    info = _with_metric(run.info, metric or run.info.metric)
    bases, within = list(bases or info.bases), list(dict.fromkeys(within or info.within))
    pairs = pair_up(info.variants, bases, within)
    grid = Grid(run, info.metric)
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
    twins = [
        TwinContrast(study, variant, rows, _AFTER_WRITES_WEIGHT * weight / measured)
        for variant in (grid.variants if rows else ())
    ]
    factors = contrast_factors(study, pairs[0].base, within) if pairs else []
    compared = {(pair.variant, pair.base): index for index, pair in enumerate(pairs)}
    asked = {
        factor: factor.ask(_FACTORS_WEIGHT * weight / len(factors))
        for factor in factors
        if len(factor.pairs) > 1 or factor.pairs[0][:2] not in compared
    }
    few_blocks = len(grid.rounds) <= 3 and any("blocks" in each for each in grid.schedules.values())
    share = memory_share(study)
    answer_together(
        [*questions, *asked.values(), *(twin.question for twin in twins)],
        look * (1 - share) * (_ALPHA_OF_FEW_BLOCKS if few_blocks else _ALPHA),
    )

    comparisons = [each.comparison(index * len(grid.tests)) for index, each in enumerate(comparers)]
    cells = [cell for comparer in comparers for cell in comparer.cells()]
    analysis = Analysis(
        metric=info.metric,
        unit=definition.unit,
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
        efficiency=find_efficiency(grid, comparisons),
        after_writes=[result for twin in twins for result in twin.results()],
        footprints=find_footprints(study, comparisons, look * share * _ALPHA),
        storage=find_storage(study),
        stalls=find_stalls(run.timeline, info.metric),
        differences=find_differences(info, comparisons),
        findings=[],
    )
    unsettled = find_unsettled(info, analysis, questions)
    return analysis._replace(findings=find_headline(study, analysis, unsettled))


def is_settled(run: Run, precision: float | None) -> bool:
    """Whether every ratio has its verdict, or is known to within ± `precision`, where 0.02 is 2%.

    The run must carry its `budget_seconds`, so that this and its post both allow for the repeated looks.
    """
    return all_settled(analyse(run), precision)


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
