"""Adding rounds or variants to a stored run: what may change, and the rounds that go on record for it."""

from datetime import datetime
from typing import NamedTuple

from benchreport.errors import InputError
from benchreport.experiment.plan import Plan
from benchreport.experiment.resolved import flattened
from benchreport.experiment.schema import Table
from benchreport.results.model import AUTHOR, Caveat, RunInfo

# These say how much to measure or how to tell it, so old and new rounds stay repetitions.
_FREE = ("rounds", "budget", "precision", "title", "series", "caveat")


class Extension(NamedTuple):
    # The name of its folder in data/.
    run: str
    # The time that a budget may add.
    seconds: float


def extend(info: RunInfo, plan: Plan, public: Table, seconds: float) -> None:
    """`public` is the experiment as it would be stored now."""
    _require_same_measurements(info, public)
    keys, bases = plan.experiment.keys, plan.experiment.bases
    info.experiment, info.title, info.series = public, keys.title, keys.series
    info.notices = [each for each in info.notices if each.kind != AUTHOR]
    info.notices += [Caveat(kind=AUTHOR, text=keys.caveat, told="early")] if keys.caveat else []
    info.extended.append(datetime.now().astimezone().replace(microsecond=0))
    info.precision = keys.precision and keys.precision / 100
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


def _require_same_measurements(info: RunInfo, public: Table) -> None:
    names = [variant.name for variant in info.variants]

    def decisive(experiment: Table) -> Table:
        variants = {each["name"]: each | {"factors": {}} for each in experiment["variant"]}
        table = {key: value for key, value in experiment.items() if key not in _FREE}
        return flattened(table | {"variant": {name: variants.get(name, {}) for name in names}})

    old, new = decisive(info.experiment or {}), decisive(public)
    if changed := [
        key for key in old | new if new.get(key) not in (old.get(key), old.get(key) and "<private>")
    ]:
        raise InputError(
            f"data/{info.name} can't be extended with another {changed[0]}, since its rounds would no longer "
            "repeat each other. Set only rounds, budget or precision, add variants, or start a new run."
        )
