"""Measuring a stored run again: what may change, and the rounds that go on record."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from benchreport.errors import InputError
from benchreport.execution.record.publication import Publication
from benchreport.experiment.plan import Plan
from benchreport.experiment.resolved import flattened
from benchreport.experiment.schema import Table
from benchreport.results.model import AUTHOR, Caveat, RunInfo
from benchreport.results.store import find_run, read_info

# These say how much to measure or how to tell it, so old and new rounds stay repetitions.
FREE_KEYS = ("rounds", "budget", "precision", "profile", "title", "series", "caveat")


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


def extend(info: RunInfo, plan: Plan, public: Publication, seconds: float) -> None:
    """`public` is what would be stored now."""
    if changed := first_difference(info, public):
        raise InputError(
            f"data/{info.name} can't be extended with another {changed}, since its rounds would no longer "
            "repeat each other. Set only rounds, budget or precision, add variants, or start a new run."
        )
    require_same_inputs(info, public)
    keys, bases = plan.experiment.keys, plan.experiment.bases
    info.title, info.series = keys.title, keys.series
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


def require_same_inputs(info: RunInfo, public: Publication) -> None:
    now = {each.name: each.sha256 for each in public.inputs}
    for each in info.inputs:
        if now.get(each.name) != each.sha256:
            raise InputError(
                f"{each.name} has changed since data/{info.name} was measured with it, when its SHA-256 was "
                f"{each.sha256}. Put it back, or start a new run."
            )


def first_difference(info: RunInfo, public: Publication) -> str | None:
    """The key by which an experiment measures something other than the run did."""
    names = [variant.name for variant in info.variants]

    def decisive(experiment: Table) -> Table:
        variants = {each["name"]: each | {"factors": {}} for each in experiment["variant"]}
        table = {key: value for key, value in experiment.items() if key not in FREE_KEYS}
        return flattened(table | {"variant": {name: variants.get(name, {}) for name in names}})

    old, new = decisive(info.experiment or {}), decisive(public.experiment)
    return next((key for key in old | new if not _may_be_same(old.get(key), new.get(key))), None)


def _may_be_same(old: Any, new: Any) -> bool:
    """What either side withholds can't be compared."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_may_be_same, old, new))
    return old == new or bool(old and new and "<private>" in (old, new))
