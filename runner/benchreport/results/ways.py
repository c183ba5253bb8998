"""Which of a run's trials count, once some shortcuts have been ruled out."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple, TypeVar

from benchreport.results.model import (
    Aside,
    Latencies,
    Measurement,
    Placement,
    Run,
    RunInfo,
    Sample,
    TrialRecord,
    Turns,
    Way,
)

# A test's name and threads.
Key = tuple[str, int | None]
_Row = TypeVar("_Row", Measurement, Sample, Turns, Latencies)


class Manner(NamedTuple):
    """How one trial is measured. Its `TrialRecord` keeps the same."""

    placement: Placement | None = None
    background: bool = False
    bursts: bool = False
    long: bool | None = None


def way_of(info: RunInfo, test: str, threads: int | None) -> Way:
    stored = (way for way in info.ways if (way.test, way.threads) == (test, threads))
    return next(stored, None) or Way(test=test, threads=threads)


def _ruled_out(info: RunInfo) -> list[TrialRecord]:
    ways = {(way.test, way.threads): way for way in info.ways}
    return [
        trial
        for trial in info.trials
        if (way := ways.get((trial.test, trial.threads)))
        and (way.background > trial.background or way.bursts > trial.bursts or (way.doubt and not trial.long))
    ]


def with_ways_applied(run: Run) -> Run:
    """The values of trials that don't count move to `set_aside`. With none to move, it is the same run."""
    ruled_out = {(trial.test, trial.threads, trial.round) for trial in _ruled_out(run.info)}
    moved: dict[tuple[str, int, str, int | None], dict[str, float]] = defaultdict(dict)
    for row in run.measurements if ruled_out else ():
        if (row.test, row.threads, row.round) in ruled_out:
            moved[row.variant, row.round, row.test, row.threads][row.metric] = row.value
    if not moved:
        return run

    def kept(rows: list[_Row]) -> list[_Row]:
        return [row for row in rows if (row.test, row.threads, row.round) not in ruled_out]

    asides = [
        Aside(variant=variant, round=round_, test=test, threads=threads, values=values)
        for (variant, round_, test, threads), values in moved.items()
    ]
    trials = [
        each.model_copy(update={"set_aside": (each.test, each.threads, each.round) in ruled_out})
        for each in run.info.trials
    ]
    return replace(
        run,
        info=run.info.model_copy(update={"set_aside": [*run.info.set_aside, *asides], "trials": trials}),
        measurements=kept(run.measurements),
        timeline=kept(run.timeline),
        turns=kept(run.turns),
        latencies=kept(run.latencies),
    )
