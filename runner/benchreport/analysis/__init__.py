"""From a stored run to ratios, intervals, verdicts and findings. Nothing here reads or writes a file."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from benchreport.analysis.grid import Grid
from benchreport.analysis.model import Analysis, Cell, Comparison, Group, Verdict
from benchreport.analysis.summary import summarise
from benchreport.results.model import Run

__all__ = ["Analysis", "analyse"]


def analyse(
    run: Run, *, bases: Sequence[str] = (), within: Sequence[str] = (), metric: str | None = None
) -> Analysis:
    """What is not given comes from the run."""
    info = run.info
    grid = Grid(run, metric or info.metric)
    definition = info.metrics[grid.metric]
    bases = list(bases or info.bases or grid.variants[:1])
    cells: list[Cell] = []
    comparisons = []

    def judge(series: np.ndarray) -> tuple[float | None, float | None, Verdict]:
        series = series[~np.isnan(series)]
        if len(series) < 2:
            return None, None, "single-run" if len(series) else "unavailable"
        half = stdtrit(len(series) - 1, 0.995) * series.std(ddof=1) / len(series) ** 0.5
        low, high = float(np.exp(series.mean() - half)), float(np.exp(series.mean() + half))
        if low >= 1 - info.tolerance and high <= 1 + info.tolerance:
            return low, high, "same"
        if low <= 1 <= high:
            return low, high, "inconclusive"
        return low, high, "better" if (low > 1) == (definition.better == "higher") else "worse"

    for rank, base in enumerate(bases):
        for variant in (name for name in grid.variants if name != base):
            logs = grid.logs[grid.variant_index[variant]] - grid.logs[grid.variant_index[base]]
            start = len(cells)
            for test, series in zip(grid.tests, logs, strict=True):
                rounds = int((~np.isnan(series)).sum())
                ratio = float(np.exp(np.nanmean(series))) if rounds else None
                cells.append(
                    Cell(
                        variant,
                        base,
                        *test,
                        ratio,
                        *judge(series),
                        rounds,
                        False,
                        None if rounds else "missing",
                    )
                )
            groups = []
            for key in [*dict.fromkeys(test[1:] for test in grid.tests), (None, None)]:
                rows = [
                    i
                    for i, test in enumerate(grid.tests)
                    if key in (test[1:], (None, None)) and cells[start + i].ratio
                ]
                summary = summarise([cells[start + i].ratio or 0 for i in rows]) if rows else None
                judged = judge(logs[rows].mean(axis=0)) if rows else (None, None, "unavailable")
                groups.append(Group(variant, base, *key, tuple(start + i for i in rows), summary, *judged))
            comparisons.append(
                Comparison(variant, base, rank, {}, range(start, len(cells)), tuple(groups[:-1]), groups[-1])
            )
    values = {
        (variant, test.name, test.threads): value
        for variant, row in zip(grid.variants, grid.typical.tolist(), strict=True)
        for test, value in zip(grid.tests, row, strict=True)
        if value == value
    }
    return Analysis(
        grid.metric,
        definition.unit,
        definition.better,
        info.tolerance,
        max((c.rounds for c in cells), default=0),
        grid.variants,
        bases,
        grid.tests,
        values,
        not grid.scheduled("duet").any(),
        comparisons,
        cells,
    )
