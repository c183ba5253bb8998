"""Giving vmstat and iostat logs to the tests that they were recorded during."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from benchreport.api.reader import Reading, Trial
from benchreport.results.metrics import known_metric
from benchreport.results.model import Caveat, Measurement, Metric, MetricRecord, Run
from benchreport.sources.files import Read
from benchreport.sources.locate import Located
from benchreport.sources.repetitions import PlacedTrial

_OPERATIONS = ("qps", "iops", "ops_s", "tps")
# A monitor's metric: the cost that it gives, and the factor between their units.
_COSTS = {
    "cs_s": ("cs_per_op", 1),
    "read_iops": ("reads_per_op", 1),
    "read_mib_s": ("read_kib_per_op", 1024),
    "write_mib_s": ("write_kib_per_op", 1024),
}
_CPU = {"user_pct": "user_us_per_op", "system_pct": "system_us_per_op"}
# Of a busy sample's CPU, and also the share of samples that may be idle without a warning.
_IDLE = 0.1
_TOOL = re.compile(r"(?<![a-z0-9])(vmstat|iostat|sysbench|pgbench|db_bench|fio|vm|io)(?![a-z0-9])")

# (variant, test, threads, round)
Place = tuple[str, str, int | None, int]


def alone(monitors: Sequence[Read], warn: Callable[[str], None]) -> list[Read]:
    """With no test to belong to, a monitor's means are results of their own."""
    logs = []
    for located, file, reading, reader in monitors:
        trials = []
        for usage in reading.usage:
            if count := max(map(len, usage.samples.values()), default=0):
                means = {metric: _mean(samples) for metric, samples in usage.samples.items()}
                trials.append(Trial(0, usage.name, values=means | {"samples": count}))
        if not trials:
            raise file.error(None, "it holds no sample of an interval.")
        metrics = reading.metrics | {"samples": Metric("", "higher")}
        logs.append(Read(located, file, Reading(trials=trials, metrics=metrics), reader))
    warn("these are means over the samples. For costs per operation, give the benchmark's log too.")
    return logs


def add_costs(
    run: Run, monitors: Sequence[Read], trials: Sequence[PlacedTrial], warn: Callable[[str], None]
) -> Run:
    owners, idle = _Owners(run, trials), []
    rows, given = [], {(*row[:2], *row[3:6]): "an earlier source" for row in run.measurements}
    for log in monitors:
        if not (place := owners.find(log)):
            continue
        rate = owners.rates[place]
        if text := _idle(log.reading):
            warn(f"{log.file.name}: {text} Cut the log down to the test.")
            summary = "Costs per operation include idle time"
            idle.append(
                Caveat(kind="idle-samples", text=text, summary=summary, variant=place[0], test=place[1])
            )
        for metric, value in _costs(log, log.file.hints.cpus or owners.cpus.get(place), warn):
            if other := given.get((*place, metric)):
                raise log.file.error(
                    None,
                    f'{place[1]} in "{place[0]}" already has {metric} from {other}. Say which test each log '
                    "belongs to, with a pattern such as '{variant}/{test}.{threads}.*'.",
                )
            given[*place, metric] = log.file.name
            unit, better = known_metric(metric) or Metric("", "lower")
            rows.append(rate._replace(metric=metric, value=value / rate.value, unit=unit, better=better))
    info = run.info.model_copy(deep=True)
    info.metrics |= {row.metric: MetricRecord(unit=row.unit, better=row.better) for row in rows}
    info.notices += idle
    if rows:
        text = (
            "Costs per operation come from vmstat or iostat, and count the whole host, the client included."
        )
        info.notices.append(Caveat(kind="unverified", text=text, told="setup"))
    return replace(run, info=info, measurements=run.measurements + rows)


def _costs(log: Read, cpus: int | None, warn: Callable[[str], None]) -> Iterator[tuple[str, float]]:
    """Each for a second, not yet for an operation."""
    means: dict[str, float] = {}
    for usage in log.reading.usage:
        means = {metric: _mean(samples) for metric, samples in usage.samples.items() if samples} | means
    yield from (
        (cost, means[metric] * factor) for metric, (cost, factor) in _COSTS.items() if metric in means
    )
    if not set(_CPU) <= set(means):
        return
    # iostat's banner counts CPUs that are switched off too, so it is no help.
    if not cpus:
        warn("vmstat gives CPU as a share of the host. For CPU time per operation, pass --cpus N.")
        return
    times = {cost: means[metric] * cpus * 10_000 for metric, cost in _CPU.items()}
    yield from [("cpu_us_per_op", sum(times.values())), *times.items()]


def _idle(reading: Reading) -> str | None:
    """Samples from before or after the test bring its costs down."""
    for usage in reading.usage:
        if busy := [sum(each) for each in zip(*(usage.samples.get(name, ()) for name in _CPU), strict=False)]:
            least = _IDLE * sorted(busy)[len(busy) * 9 // 10]
            if (count := sum(each < least for each in busy)) > _IDLE * len(busy):
                return f"{count:,} of {len(busy):,} samples are idle, so costs per operation are too low."
    return None


def _mean(samples: Sequence[float]) -> float:
    return math.fsum(samples) / len(samples)


class _Owners:
    """The results that a monitor's log might belong to, by each thing that could say so."""

    def __init__(self, run: Run, trials: Sequence[PlacedTrial]) -> None:
        self.rates: dict[Place, Measurement] = {}
        for metric in reversed(_OPERATIONS):
            rows = (row for row in run.measurements if row.metric == metric and row.value)
            self.rates |= {(row.variant, row.test, row.threads, row.round): row for row in rows}
        self.cpus = {(*placed.cell, placed.round): placed.trial.cpus for placed in trials}
        self.index: dict[tuple[str, object], set[Place]] = defaultdict(set)
        for place in self.rates:
            for key in zip(("variant", "test", "threads", "round"), place, strict=True):
                self.index[key].add(place)
        for placed in trials:
            if (place := (*placed.cell, placed.round)) in self.rates:
                for clue in [("test", placed.file.hints.test), *_likenesses(placed.located)]:
                    self.index[clue].add(place)

    def find(self, log: Read) -> Place | None:
        located, hints = log.located, log.file.hints
        said = {"variant": located.variant, "test": hints.test, "round": hints.round}
        said["threads"] = hints.threads if located.names_threads else None
        sets = [self.index[key] for key in said.items() if key[1]]
        # What the user said must hold; a like path only chooses among what is left.
        likely = [self.index[key] for key in _likenesses(located) if key in self.index]
        places = _common([*sets, *likely]) or _common([*sets, *likely[:1]]) or _common(sets)
        if not sets and not likely:
            places = set(self.rates) if len(self.rates) == 1 else set()
        if len(places) == 1:
            return next(iter(places))
        if sets and not places:
            log.file.warn(f"{log.file.name}: left out, since the test that it belongs to has no result.")
            return None
        if log.reading.trials:
            log.file.warn(
                f"{log.file.name}: its vmstat or iostat output was left out, since it has several runs."
            )
            return None
        raise log.file.error(
            None,
            "nothing shows which one run it belongs to. Give each run's logs files of their own, named alike "
            "(a.log, a.vmstat), or use a pattern such as '{variant}/{test}.{threads}.*'.",
        )


def _likenesses(located: Located) -> list[tuple[str, object]]:
    """Its name less the tool's, so that a.log, a.vmstat.log and iostat-a.txt are alike; then its folder."""
    name = " ".join(re.findall(r"[^\W_]+", _TOOL.sub("", located.stem.casefold())))
    return [("name", name), ("folder", located.path.absolute().parent)]


def _common(sets: Sequence[set[Place]]) -> set[Place]:
    return set.intersection(*sorted(sets, key=len)) if sets else set()
