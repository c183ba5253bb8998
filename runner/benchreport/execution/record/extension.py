"""Measuring a stored run again: its experiment, what may change, and the rounds that go on record."""

import json
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from benchreport.errors import InputError
from benchreport.execution.record.resume import journal_of
from benchreport.experiment.loader import load_experiment, stored_experiment
from benchreport.experiment.plan import Plan
from benchreport.experiment.resolved import flattened
from benchreport.experiment.schema import Experiment, Table
from benchreport.passwords import STAND_IN
from benchreport.registry import load_registry
from benchreport.results.model import AUTHOR, Caveat, RunInfo
from benchreport.results.store import find_run, read_info

# These say how much to measure or how to tell it, so old and new rounds stay repetitions.
_FREE = ("rounds", "budget", "precision", "profile", "title", "series", "caveat")


class Extension(NamedTuple):
    # The name of its folder in data/.
    run: str
    # The time that a budget may add.
    seconds: float


def measured_here(site: Path, name: str) -> tuple[Path, RunInfo]:
    """A run of this site's that can be measured again."""
    folder = find_run(site, name)
    info = read_info(folder)
    if folder.resolve() != (site / "data" / info.name).resolve():
        raise InputError(f"{folder} is not in this site's data folder. Go to its own site.")
    if not info.experiment:
        raise InputError(f"data/{info.name} was imported, so there is no experiment to repeat.")
    return site / "data" / info.name, info


def experiment_of(site: Path, info: RunInfo, source: str | None) -> Experiment:
    """For a profile. The stored form lacks private paths, so a run that has some is loaded from its file."""
    journal, overrides = journal_of(site, info.name), []
    if not source and not STAND_IN.search(json.dumps(info.experiment)):
        return stored_experiment(info, load_registry(), [])
    if journal and source in (None, journal.source):
        source, overrides = journal.source.removeprefix("recipe "), journal.overrides
    if not source:
        raise InputError(f"data/{info.name} is stored without its private paths. Add --experiment FILE.")
    return load_experiment(source, load_registry(), overrides)


def extend(info: RunInfo, plan: Plan, public: Table, seconds: float) -> None:
    """`public` is the experiment as it would be stored now."""
    if changed := first_difference(info, public):
        raise InputError(
            f"data/{info.name} can't be extended with another {changed}, since its rounds would no longer "
            "repeat each other. Set only rounds, budget or precision, add variants, or start a new run."
        )
    keys, bases = plan.experiment.keys, plan.experiment.bases
    info.experiment, info.title, info.series = public, keys.title, keys.series
    info.notices = [each for each in info.notices if each.kind != AUTHOR]
    info.notices += [Caveat(kind=AUTHOR, text=keys.caveat, told="early")] if keys.caveat else []
    info.extended.append(datetime.now().astimezone().replace(microsecond=0))
    info.precision, info.stopped = keys.precision and keys.precision / 100, None
    info.budget_seconds = (info.seconds or 0) + seconds if keys.budget else None

    factors = {variant.name: variant.factors for variant in plan.experiment.variants}
    for record in info.variants:
        # What all the variants shared may now be a factor.
        record.factors = factors[record.name]
    while short := [name for name in factors if sum(name in order for order in info.order) < keys.rounds]:
        order = plan.order_in(len(info.order) + 1)
        # Each slice may have a base of its own.
        info.order.append([each.name for each in order if each.name in (*short, *bases) or keys.within])
    info.rounds = len(info.order)


def added_nothing(before: RunInfo, now: RunInfo) -> bool:
    """Whether a complete run has got no whole round more, so that nothing is lost by going back to it."""
    added = Counter(block.round for block in now.finished if block.round > before.rounds)
    return before.status == "complete" and all(added[each] < len(now.order[each - 1]) for each in added)


def first_difference(info: RunInfo, public: Table) -> str | None:
    """The key by which an experiment measures something other than the run did."""
    names = [variant.name for variant in info.variants]

    def decisive(experiment: Table) -> Table:
        variants = {each["name"]: each | {"factors": {}} for each in experiment["variant"]}
        table = {key: value for key, value in experiment.items() if key not in _FREE}
        return flattened(table | {"variant": {name: variants.get(name, {}) for name in names}})

    old, new = decisive(info.experiment or {}), decisive(public)
    changed = (key for key in old | new if new.get(key) not in (old.get(key), old.get(key) and "<private>"))
    return next(changed, None)
