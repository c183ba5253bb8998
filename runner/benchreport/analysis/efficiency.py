"""Costs per operation: their ratios, what they say of storage, and which of them move with a change."""

import math
from collections.abc import Sequence

import numpy as np

from benchreport.analysis.change import LARGE, changed, size
from benchreport.analysis.findings import Cost, Evidence, Explained
from benchreport.analysis.grid import Floats, Grid, logarithm, mean
from benchreport.analysis.intervals import Estimate, Question, answer_together
from benchreport.analysis.model import Analysis, Cell, Comparison, Efficiency, Group, Storage
from benchreport.analysis.noise import Contrast
from benchreport.analysis.study import Study

# Each cost, with the amount per operation below which it can't matter. Ratios of such amounts are only noise.
NEGLIGIBLE = {
    "cpu_us_per_op": 1e-6,
    "cs_per_op": 0.01,
    "system_us_per_op": 0.1,
    "read_kib_per_op": 0.05,
    "write_kib_per_op": 0.05,
}
_TABLED = ("cpu_us_per_op", "user_us_per_op", *list(NEGLIGIBLE)[1:])
# About one page from storage in ten operations.
_IO_BOUND_KIB = 1.0
# A scan is one operation that takes seconds, so its IO must also be more than a trickle over time.
_TRICKLE_KIB_S = 100
# The direction is fixed by the change, so this is 5% on the side that counts.
_ALPHA = 0.1
_MOST_EXPLAINED = 4


def _typical(values: Floats) -> Floats:
    """The geometric mean over rounds, as for throughput; the plain mean where a round had no cost."""
    return np.where((values == 0).any(axis=-1), mean(values), np.exp(mean(logarithm(values))))


def find_efficiency(grid: Grid, comparisons: Sequence[Comparison]) -> list[Efficiency]:
    costs = {metric: _typical(grid.of(metric)).tolist() for metric in _TABLED if grid.has(metric)}
    return [
        Efficiency(each.variant, each.base, *test, metric, value, base, value / base if base else None)
        for each in comparisons
        for metric, typical in costs.items()
        for test, value, base in zip(
            grid.tests,
            typical[grid.variant_index[each.variant]],
            typical[grid.variant_index[each.base]],
            strict=True,
        )
        if not math.isnan(value + base)
    ]


def _beyond_trickle(grid: Grid, metric: str) -> Floats:
    """Variant × test: KiB per operation, or 0 where that is too little a second to hold anything up."""
    amounts = mean(grid.of(metric))
    return np.where(amounts * mean(grid.of("qps")) < _TRICKLE_KIB_S, 0, amounts)


def find_storage(study: Study) -> list[Storage]:
    grid, role = study.grid, study.info.declared.test
    # Only a database has a cache that its workload may or may not fit.
    if not grid.has("read_kib_per_op") or not grid.has("qps"):
        return []
    reads = [row for row, test in enumerate(grid.tests) if not role(test.name).changes_data]
    reads = reads or list(range(len(grid.tests)))
    storage = []
    amounts, material = mean(grid.of("read_kib_per_op")), _beyond_trickle(grid, "read_kib_per_op")
    for variant, read, counted in zip(grid.variants, amounts[:, reads], material[:, reads], strict=True):
        if np.isnan(read).all():
            continue
        typical, middle = float(np.nanmedian(read)), np.nanmedian(counted)
        if middle >= _IO_BOUND_KIB:
            storage.append(Storage(variant, "io-bound", typical))
        else:
            cached = middle < NEGLIGIBLE["read_kib_per_op"] and np.nanmax(counted) < _IO_BOUND_KIB
            storage.append(Storage(variant, "cached" if cached else "mixed", typical))
    return storage


def find_evidence(
    study: Study, analysis: Analysis, comparisons: Sequence[Comparison], named: Sequence[int]
) -> Evidence | None:
    """For the large changes in these comparisons, and in the `named` cells that those don't cover."""
    metrics = [metric for metric in NEGLIGIBLE if study.grid.has(metric)]
    if not metrics or not (analysis.unit.endswith("/s") or analysis.unit in ("s", "ms")):
        return None
    subjects: list[tuple[Group | Cell, tuple[int, ...]]] = []
    for comparison in comparisons:
        groups = [group for group in comparison.headline if _large(group)]
        # Of one group's thread counts, the most changed speaks for the rest.
        groups = list({(g.group, (g.ratio or 1) > 1): g for g in sorted(groups, key=size)}.values())
        if (not groups or len(comparison.headline) == 1) and _large(comparison.overall):
            groups = [comparison.overall]
        subjects += [(group, group.cells) for group in groups]
    subjects.sort(key=lambda subject: -size(subject[0]))
    for index in named:
        cell = analysis.cells[index]
        if _large(cell) and not any(_covers(subject, cell) for subject, _ in subjects):
            subjects.append((cell, (index,)))

    explained = [
        Explained(subject, cells, costs)
        for subject, cells in subjects
        if (costs := _costs(study, subject, [cell % len(analysis.tests) for cell in cells], metrics))
    ]
    fresh = [each for each in explained if not any(_echoes(each, other) for other in explained)]
    told = sorted(fresh[:_MOST_EXPLAINED], key=lambda each: (isinstance(each.subject, Cell), each.cells[0]))
    return Evidence(tuple(told), len(explained) - len(told)) if told else None


def _large(result: Group | Cell) -> bool:
    return changed(result, LARGE) and abs((result.ratio or 1) - 1) >= LARGE


def _echoes(change: Explained, other: Explained) -> bool:
    """A test that moves in one variant just as its group does in another, costs and all."""
    cell, group = change.subject, other.subject
    moving = [{cost.metric for cost in each.costs if cost.status == "moves"} for each in (change, other)]
    return (
        isinstance(cell, Cell)
        and isinstance(group, Group)
        and _covers(group, cell._replace(variant=group.variant))
        and moving[0] - {"write_kib_per_op"} == moving[1] - {"write_kib_per_op"}
    )


def _covers(subject: Group | Cell, cell: Cell) -> bool:
    return (
        isinstance(subject, Group)
        and (subject.variant, subject.base) == (cell.variant, cell.base)
        and subject.group in (None, cell.group)
        and ((subject.ratio or 1) > 1) == ((cell.ratio or 1) > 1)
    )


def _costs(
    study: Study, subject: Group | Cell, rows: Sequence[int], metrics: Sequence[str]
) -> tuple[Cost, ...]:
    grid = study.grid
    sides = [grid.variant_index[subject.variant], grid.variant_index[subject.base]]
    questions = {}
    for metric in metrics:
        logs = np.log(np.maximum(grid.of(metric), NEGLIGIBLE[metric]))
        contrast = Contrast.between(grid, subject.variant, subject.base, logs)
        if members := tuple(row for row in rows if contrast.rounds[row]):
            weight = 3 if metric == "cpu_us_per_op" else 1
            questions[metric] = Question(contrast, 0, [(members, weight)]), members
    answer_together([question for question, _ in questions.values()], _ALPHA)

    # A loss would go with a higher cost, and a gain with a lower one.
    loss = ((subject.ratio or 1) < 1) == (study.better == "higher")
    costs = []
    for metric, (question, members) in questions.items():
        values, base_values = _typical(grid.of(metric)[sides][:, list(members)])
        comparable = min(values.min(), base_values.min()) >= NEGLIGIBLE[metric]
        ratio = math.exp(np.log(values / base_values).mean()) if comparable else None
        cost = Cost(metric, "unclear", ratio, float(values.mean()), float(base_values.mean()))
        cost = _with_status(cost, question[members], loss, size(subject))
        trickle = (
            metric.endswith("_kib_per_op") and not _beyond_trickle(grid, metric)[sides][:, members].any()
        )
        if cost.status == "steady" or not trickle:
            costs.append(cost)
    return tuple(costs)


def _with_status(cost: Cost, estimate: Estimate, loss: bool, change: float) -> Cost:
    margin = 0 if math.isnan(estimate.margin) else estimate.margin
    # Beside a halving of throughput, 6% more CPU is no evidence.
    if abs(estimate.log) > max(margin, min(math.log1p(LARGE), change / 2), change / 4):
        shown_higher = (cost.ratio > 1) if cost.ratio else cost.value > cost.base_value
        if shown_higher != (estimate.log > 0):
            return cost
        return cost._replace(status="moves" if shown_higher == loss else "opposite")
    return cost._replace(status="steady") if abs(estimate.log) + margin <= math.log1p(LARGE) else cost
