"""Giving a run's variants other names, or its rounds other numbers, everywhere that they appear."""

from collections.abc import Callable

from benchreport.results.model import Run


def rename(run: Run, name: str) -> Run:
    """A lone variant takes the name; several take it as a prefix."""
    lone = len(run.info.variants) == 1
    return _relabel(run, lambda variant: name if lone else f"{name}/{variant}", 0)


def shift_rounds(run: Run, offset: int) -> Run:
    return _relabel(run, lambda variant: variant, offset)


def _relabel(run: Run, named: Callable[[str], str], offset: int) -> Run:
    info = run.info.model_copy(deep=True)
    info.bases = [named(base) for base in info.bases]
    info.order = [[named(variant) for variant in order] for order in info.order]
    info.machines = {round_ + offset: machine for round_, machine in info.machines.items()}
    for variant in info.variants:
        variant.name = named(variant.name)
    for check in info.checks:
        check.variant = named(check.variant)
    for records in (info.failures, info.notices, info.settlings, info.finished):
        for record in records:
            if record.variant is not None:
                record.variant = named(record.variant)
            if record.round is not None:
                record.round += offset
    return Run(
        info,
        [row._replace(variant=named(row.variant), round=row.round + offset) for row in run.measurements],
        [row._replace(variant=named(row.variant), round=row.round + offset) for row in run.timeline],
    )
