"""Joining several sources into one run, without passing off anything as more than it is."""

from collections.abc import Callable, Sequence

from benchreport.errors import InputError
from benchreport.results.metrics import primary_metric
from benchreport.results.model import Measurement, Notice, Run, RunInfo, Status, VariantRecord
from benchreport.sources.rename import shift_rounds

_WORST_FIRST: tuple[Status, ...] = ("running", "interrupted", "partial", "complete")
_NAME_THEM = "To compare the sources, name them: old=SOURCE new=SOURCE."


def merge(parts: Sequence[tuple[str, Run]], warn: Callable[[str], None]) -> Run:
    """`parts` are runs, each with the argument that named it."""
    merged = parts[0][1]
    for source, run in parts[1:]:
        _require_like_metrics(source, merged.info, run.info)
        merged = _join(source, merged, _after_earlier_rounds(source, merged, run, warn))
    if len({frozenset(variant.name for variant in run.info.variants) for _, run in parts}) > 1:
        return _unpair(merged, parts)
    return merged


def _require_like_metrics(source: str, earlier: RunInfo, info: RunInfo) -> None:
    for name, metric in info.metrics.items():
        if (other := earlier.metrics.get(name, metric)) != metric:
            raise InputError(
                f'{source}: {name} is in "{metric.unit}" and {metric.better} is better, but an earlier '
                f'source has "{other.unit}" and {other.better}. Make them agree, or rename one metric.'
            )


def _key(row: Measurement) -> tuple[object, ...]:
    return row.variant, row.test, row.threads, row.round, row.metric


def _after_earlier_rounds(source: str, earlier: Run, run: Run, warn: Callable[[str], None]) -> Run:
    """A source that measures the same things again holds further rounds."""
    seen = {_key(row): row.value for row in earlier.measurements}
    again = [row for row in run.measurements if _key(row) in seen]
    if not again:
        return run
    first = again[0]
    place = f'{source}: "{first.variant}" on {first.test} is already in an earlier source'
    held = {(row.variant, row.test, row.threads, row.metric, row.value) for row in earlier.measurements}
    if all((row.variant, row.test, row.threads, row.metric, row.value) in held for row in again):
        raise InputError(f"{place}, with the same values. A duplicate is no repetition: give it once.")
    if run.info.origin == "imported" and first.schedule != "unpaired":
        raise InputError(f"{place}, in round {first.round} too. Number the rounds apart. {_NAME_THEM}")
    if _workloads_differ(earlier.info, run.info):
        raise InputError(f"{place}, with another workload. {_NAME_THEM}")
    warn(f"{place}, so this one counts as further rounds. {_NAME_THEM}")
    repeated = {row.variant for row in again}
    return shift_rounds(run, max(row.round for row in earlier.measurements if row.variant in repeated))


def _workloads_differ(one: RunInfo, other: RunInfo) -> bool:
    if one.experiment is None or other.experiment is None:
        return False
    # Choosing other tests, or measuring for longer, leaves each test's work as it was.
    free = ("tests", "suite", "threads", "seconds", "warmup")
    first, second = (
        {key: value for key, value in experiment.get("workload", {}).items() if key not in free}
        for experiment in (one.experiment, other.experiment)
    )
    return first != second


def _join(source: str, earlier: Run, run: Run) -> Run:
    info, more = earlier.info.model_copy(deep=True), run.info.model_copy(deep=True)
    if _workloads_differ(info, more):
        info.notices.append(
            Notice(kind="workload", text="The sources were measured with different workloads.")
        )
    _add_hosts(info, more)
    variants = {variant.name: variant for variant in info.variants}
    for variant in more.variants:
        _add_variant(source, variants, variant)
    info.variants = list(variants.values())
    info.tests += [test for test in more.tests if test not in info.tests]
    info.checks += more.checks
    info.failures += more.failures
    info.notices += more.notices
    info.settlings += more.settlings
    info.finished += more.finished
    info.metrics |= more.metrics
    info.machines |= more.machines
    # Rounds that were stopped by their verdicts need wider intervals wherever they end up.
    info.budget_seconds, info.stopped = info.budget_seconds or more.budget_seconds, None
    if info.metric != more.metric:
        info.metric = primary_metric([info.metric, more.metric])
    info.status = min(info.status, more.status, key=_WORST_FIRST.index)
    if more.origin == "imported":
        info.origin = "imported"
    rows = earlier.measurements + run.measurements
    info.rounds = max(info.rounds, more.rounds, len({row.round for row in rows}))
    return Run(info, rows, earlier.timeline + run.timeline)


def _add_hosts(info: RunInfo, more: RunInfo) -> None:
    """Every run calls its own machine by the same name, so unlike ones are told apart."""
    for name, facts in more.hosts.items():
        unique = name if info.hosts.get(name, facts) == facts else f"{name} ({more.name})"
        info.hosts[unique] = facts
        for variant in more.variants:
            if variant.host == name:
                variant.host = unique


def _add_variant(source: str, variants: dict[str, VariantRecord], variant: VariantRecord) -> None:
    known = variants.setdefault(variant.name, variant)
    for mine, theirs in ((variant.factors, known.factors), (variant.facts, known.facts)):
        for name, value in mine.items():
            if theirs.setdefault(name, value) != value:
                raise InputError(
                    f'{source}: "{variant.name}" has {name} "{value}", but "{theirs[name]}" in an earlier '
                    f"source. {_NAME_THEM}"
                )


def _unpair(merged: Run, parts: Sequence[tuple[str, Run]]) -> Run:
    """Round 1 of one run has nothing to do with round 1 of another."""
    for source, run in parts:
        if any(row.schedule == "duet" for row in run.measurements):
            raise InputError(
                f"{source}: a duet's rates mean something only beside each other. Compare this source alone."
            )
    if all(run.info.origin == "imported" for _, run in parts):
        return merged
    apart = Notice(kind="apart", text="The sources were measured at different times, and hosts drift.")
    info = merged.info.model_copy(update={"schedule": "unpaired", "notices": [*merged.info.notices, apart]})
    return Run(info, [row._replace(schedule="unpaired") for row in merged.measurements], merged.timeline)
