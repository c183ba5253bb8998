"""A run under other names."""

from collections.abc import Callable
from dataclasses import replace

from benchreport.results.model import Run


def relabel(run: Run, named: Callable[[str], str], offset: int = 0) -> Run:
    """With other names for its variants and other numbers for its rounds, wherever they appear."""
    info = run.info.model_copy(deep=True)
    info.rounds += offset
    info.bases = [named(base) for base in info.bases]
    info.order = [[]] * (offset if info.order else 0) + [
        [named(variant) for variant in order] for order in info.order
    ]
    info.machines = {round_ + offset: machine for round_, machine in info.machines.items()}
    for trial in info.trials:
        trial.round += offset
    for variant in info.variants:
        variant.name = named(variant.name)
    for check in info.checks:
        check.variant = named(check.variant)
    for aside in info.other_placement:
        aside.variant = named(aside.variant)
    for records in (info.failures, info.notices, info.settlings, info.finished, info.files, info.set_aside):
        for record in records:
            if record.variant is not None:
                record.variant = named(record.variant)
            if record.round is not None:
                record.round += offset
    return replace(
        run,
        info=info,
        measurements=[
            row._replace(variant=named(row.variant), round=row.round + offset) for row in run.measurements
        ],
        timeline=[row._replace(variant=named(row.variant), round=row.round + offset) for row in run.timeline],
        turns=[row._replace(variant=named(row.variant), round=row.round + offset) for row in run.turns],
        profiles=[
            each.model_copy(update={"variant": named(each.variant), "base": named(each.base)})
            for each in run.profiles
        ],
        latencies=[
            row._replace(variant=named(row.variant), round=row.round + offset) for row in run.latencies
        ],
    )
