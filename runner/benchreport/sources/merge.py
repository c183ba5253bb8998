"""Joining several sources into one run, without passing off anything as more than it is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, zip_longest
from operator import attrgetter

from benchreport.errors import InputError
from benchreport.results.metrics import UNKNOWN_UNIT, primary_metric
from benchreport.results.model import APART, LENGTHS, Caveat, Run, RunInfo, Status, VariantRecord
from benchreport.results.relabel import relabel

_WORST_FIRST: tuple[Status, ...] = ("running", "interrupted", "partial", "complete")
_NAME_THEM = "To compare the sources, name them: old=SOURCE new=SOURCE."
_KEY = attrgetter("variant", "test", "threads", "round", "metric")
_VALUE = attrgetter("variant", "test", "threads", "metric", "value")


def merge(parts: Sequence[tuple[str, Run]], warn: Callable[[str], None]) -> Run:
    """`parts` are runs, each with the argument that named it."""
    if len(parts) == 1:
        return parts[0][1]
    (_, first), *others = _set_unknown_units_apart(parts, warn)
    casts = {frozenset(variant.name for variant in run.info.variants) for _, run in parts}
    overlap = sum(map(len, casts)) > len(frozenset().union(*casts))
    linked = overlap and all(run.info.origin == "measured" for _, run in parts)
    whole = _Whole(first)
    for source, run in others:
        _require_like_metrics(source, whole.info, run.info)
        whole.join(source, whole.after_earlier_rounds(source, run, warn, linked=linked))
    if len(casts) == 1:
        return whole.as_run()
    _refuse_duets(parts)
    if linked:
        # Each run keeps rounds of its own, so a variant is divided by the base that ran beside it.
        if any(one.isdisjoint(other) for one, other in combinations(casts, 2)):
            whole.info.notices.append(_apart("Some sources share no variant, and hosts drift."))
        return whole.as_run()
    if all(run.info.origin == "imported" for _, run in parts):
        return whole.as_run()
    return _unpair(whole.as_run())


def rename(run: Run, name: str) -> Run:
    """A lone variant takes the name; several take it as a prefix."""
    lone = len(run.info.variants) == 1
    return relabel(run, lambda variant: name if lone else f"{name}/{variant}")


def _set_unknown_units_apart(
    parts: Sequence[tuple[str, Run]], warn: Callable[[str], None]
) -> Iterator[tuple[str, Run]]:
    """A scan's score has been scans, thousands of rows and millions of rows a second, under one name."""
    holders = Counter(test for _, run in parts for test in {row.test for row in run.measurements})
    for number, (source, run) in enumerate(parts, 1):
        tests = {row.test for row in run.measurements if row.unit == UNKNOWN_UNIT and holders[row.test] > 1}
        if tests:
            warn(
                f"{min(tests)} has no known unit, so each source's is a test of its own. If the tables agree "
                "on one, pass --unit queries/s."
            )
            rows = [
                row._replace(test=f"{row.test} (source {number})") if row.test in tests else row
                for row in run.measurements
            ]
            run = replace(run, measurements=rows)
        yield source, run


def _require_like_metrics(source: str, earlier: RunInfo, info: RunInfo) -> None:
    for name, metric in info.metrics.items():
        if (other := earlier.metrics.get(name, metric)) != metric:
            raise InputError(
                f'{source}: {name} is in "{metric.unit}" and {metric.better} is better, but an earlier '
                f'source has "{other.unit}" and {other.better}. Make them agree, or rename one metric.'
            )


class _Whole:
    """The sources so far. Adding one costs only its own size, since a folder may have thousands."""

    def __init__(self, first: Run) -> None:
        self.info = first.info.model_copy(deep=True)
        self.variants = {variant.name: variant for variant in self.info.variants}
        self.tests = {(test.name, test.threads): test for test in self.info.tests}
        self.run = Run(self.info, [])
        self.keys: set[tuple[object, ...]] = set()
        self.values: set[tuple[object, ...]] = set()
        self.last_round: dict[str, int] = defaultdict(int)
        self._add_rows(first)

    def _add_rows(self, run: Run) -> None:
        self.run.extend(run)
        self.run.profiles.extend(run.profiles)
        self.keys.update(map(_KEY, run.measurements))
        self.values.update(map(_VALUE, run.measurements))
        for row in run.measurements:
            self.last_round[row.variant] = max(self.last_round[row.variant], row.round)

    def after_earlier_rounds(
        self, source: str, run: Run, warn: Callable[[str], None], *, linked: bool
    ) -> Run:
        """A source that measures the same things again holds further rounds, and so does a linked run."""
        again = [row for row in run.measurements if _KEY(row) in self.keys]
        if not again:
            return relabel(run, str, self.info.rounds) if linked else run
        first = again[0]
        place = f'{source}: "{first.variant}" on {first.test} is already in an earlier source'
        if self.values.issuperset(map(_VALUE, again)):
            raise InputError(f"{place}, with the same values. A duplicate is no repetition: give it once.")
        if run.info.origin == "imported" and first.schedule != "unpaired":
            raise InputError(f"{place}, in round {first.round} too. Number the rounds apart. {_NAME_THEM}")
        if _workloads_differ(self.info, run.info):
            raise InputError(f"{place}, with another workload. {_NAME_THEM}")
        if linked:
            return relabel(run, str, self.info.rounds)
        warn(f"{place}, so this one counts as further rounds. {_NAME_THEM}")
        return relabel(run, str, max(self.last_round[row.variant] for row in again))

    def join(self, source: str, run: Run) -> None:
        info, more = self.info, run.info.model_copy(deep=True)
        if _workloads_differ(info, more):
            info.notices.append(
                Caveat(kind="workload", text="The sources were measured with different workloads.")
            )
        _add_hosts(info, more)
        for variant in more.variants:
            _add_variant(source, self.variants, variant)
        for test in more.tests:
            self.tests.setdefault((test.name, test.threads), test)
        info.checks += more.checks
        info.failures += more.failures
        info.notices += more.notices
        info.settlings += more.settlings
        info.finished += more.finished
        info.trials += more.trials
        info.set_aside += more.set_aside
        info.order = [[*mine, *theirs] for mine, theirs in zip_longest(info.order, more.order, fillvalue=())]
        info.declared = more.declared | info.declared
        info.metrics |= more.metrics
        info.test_metrics |= more.test_metrics
        info.machines |= more.machines
        # Rounds that were stopped by their verdicts need wider intervals wherever they end up.
        info.budget_seconds, info.stopped = info.budget_seconds or more.budget_seconds, None
        info.extended += more.extended
        if info.metric != more.metric:
            info.metric = primary_metric([info.metric, more.metric])
        info.status = min(info.status, more.status, key=_WORST_FIRST.index)
        if more.origin == "imported":
            info.origin = "imported"
        info.rounds = max(info.rounds, more.rounds)
        self._add_rows(run)

    def as_run(self) -> Run:
        self.info.variants, self.info.tests = list(self.variants.values()), list(self.tests.values())
        self.info.rounds = max(self.info.rounds, len({row.round for row in self.run.measurements}))
        return self.run


def _workloads_differ(one: RunInfo, other: RunInfo) -> bool:
    if one.experiment is None or other.experiment is None:
        return False
    # Choosing other tests, or measuring for longer, leaves each test's work as it was.
    free = ("tests", "suite", "threads", *LENGTHS)
    first, second = (
        {key: value for key, value in experiment.get("workload", {}).items() if key not in free}
        for experiment in (one.experiment, other.experiment)
    )
    hashes = {each.name: each.sha256 for each in one.inputs}
    return first != second or any(hashes.get(each.name, each.sha256) != each.sha256 for each in other.inputs)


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
    known.build = known.build or variant.build
    for mine, theirs in ((variant.factors, known.factors), (variant.facts, known.facts)):
        for name, value in mine.items():
            if theirs.setdefault(name, value) != value:
                raise InputError(
                    f'{source}: "{variant.name}" has {name} "{value}", but "{theirs[name]}" in an earlier '
                    f"source. {_NAME_THEM}"
                )


def _refuse_duets(parts: Sequence[tuple[str, Run]]) -> None:
    for source, run in parts:
        if any(row.schedule == "duet" for row in run.measurements):
            raise InputError(
                f"{source}: a duet's rates mean something only beside each other. Compare this source alone."
            )


def _apart(text: str) -> Caveat:
    return Caveat(kind=APART, text=text)


def _unpair(merged: Run) -> Run:
    """Round 1 of one run has nothing to do with round 1 of another."""
    apart = _apart("The sources were measured at different times, and hosts drift.")
    info = merged.info.model_copy(update={"schedule": "unpaired", "notices": [*merged.info.notices, apart]})
    rows = [row._replace(schedule="unpaired") for row in merged.measurements]
    return replace(merged, info=info, measurements=rows)
