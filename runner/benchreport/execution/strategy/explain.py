"""Which cells to profile, and how: the schedule, the tests' lengths and the rate of sampling."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from statistics import median
from typing import TYPE_CHECKING

from benchreport.api import InputError, Test, suggest
from benchreport.execution.strategy.budget import after_their_writes
from benchreport.experiment.plan import Plan
from benchreport.experiment.scheduling import can_profile_in_turns
from benchreport.experiment.schema import Variant
from benchreport.results.grouping import grouped
from benchreport.results.metrics import is_about_time
from benchreport.results.model import Run, Schedule

if TYPE_CHECKING:
    from benchreport.analysis.model import Cell

_MOST_TESTS = _MOST_VARIANTS = 3
# Any of these shows that a process was ours to see. A brief program has only its CPU time.
_SEEN = ("peak_rss_mib", "cpu_seconds")
# The shortest and the longest test. In between, one is as long as its share of starting the variant.
_SECONDS = {"turns": (0.28, 2.0), "blocks": (1, 5)}
# Each sample takes 48 KiB of the scratch folder until it is decoded.
_MOST_SAMPLES, _LOWEST_FREQUENCY, _HIGHEST_FREQUENCY = 8000, 7, 2999
# The share of its time that a program may be off the CPU and still take turns, beyond what its start takes.
_MOST_WAITING, _START_SECONDS = 0.1, 0.005


def comparable_cells(run: Run) -> "list[Cell]":
    """Those against the first base whose processes benchreport can see."""
    from benchreport.analysis import analyse

    seen = {(row.variant, row.test, row.threads) for row in run.measurements if row.metric in _SEEN}
    analysis = analyse(run)
    cells = (analysis.cells[index] for each in analysis.comparisons if not each.rank for index in each.cells)
    return [
        cell
        for cell in cells
        if cell.ratio and {(name, cell.test, cell.threads) for name in (cell.variant, cell.base)} <= seen
    ]


def left_to_explain(run: Run, mode: str) -> "list[Cell]":
    """What a run with this `profile` setting ends by profiling."""
    if mode == "off" or len(run.info.variants) < 2 or not run.measurements:
        return []
    if mode == "auto" and (run.info.rounds < 2 or not is_about_time(run.info.metrics[run.info.metric].unit)):
        return []
    cells = comparable_cells(run)
    if mode == "auto":
        cells = _largest([cell for cell in cells if cell.verdict in ("better", "worse")])
    done = {(each.variant, each.base, each.test, each.threads) for each in run.profiles}
    return [cell for cell in cells if (cell.variant, cell.base, cell.test, cell.threads) not in done]


def asked_for(run: Run, tests: Collection[str], variants: Collection[str]) -> "list[Cell]":
    """With neither tests nor variants: the largest changes, and the settled ones if there are any."""
    known = {
        "test": [each.name for each in run.info.tests],
        "variant": [each.name for each in run.info.variants],
    }
    for kind, names in (("test", tests), ("variant", variants)):
        for name in set(names) - set(known[kind]):
            raise InputError(f'data/{run.info.name} has no {kind} "{name}". {suggest(name, known[kind])}')
    cells = comparable_cells(run) if len(run.info.variants) > 1 and run.measurements else []
    if not (tests or variants):
        cells = _largest([cell for cell in cells if cell.verdict in ("better", "worse")] or cells)
    # Every profile has its base, so naming that alone leaves the rest open.
    others = set(variants) - {cell.base for cell in cells}
    if not (
        cells := [c for c in cells if c.test in (tests or [c.test]) and c.variant in (others or [c.variant])]
    ):
        raise InputError(
            f"data/{run.info.name} has nothing to profile there. That takes a result of a variant and of its "
            "base, from processes that benchreport started."
        )
    return cells


def _largest(cells: "Sequence[Cell]") -> "list[Cell]":
    """The worst loss, and the large changes of a few tests and variants."""
    from benchreport.analysis.model import LARGE, beyond, size

    ranked = sorted((cell for cell in cells if not cell.past_peak), key=lambda cell: -size(cell))
    worst = [cell for cell in ranked if cell.verdict == "worse"][:1]
    chosen: list[Cell] = []
    for cell in dict.fromkeys([*worst, *ranked[:1], *(each for each in ranked if beyond(each, LARGE))]):
        tests = {(each.test, each.threads) for each in [*chosen, cell]}
        once_each = len(tests) == len({name for name, _ in tests}) <= _MOST_TESTS
        if once_each and len({each.variant for each in [*chosen, cell]}) <= _MOST_VARIANTS:
            chosen.append(cell)
    return chosen


def waits_only_for_cpu(run: Run, at_once: int, free_mib: float | None) -> bool:
    """Programs take blocks since their waits and memory are unknown. A run in blocks has measured both."""
    trials = grouped(run.measurements, lambda row: (row.test, row.threads, row.variant, row.round))
    waiting: dict[tuple[str, int | None], dict[str, float]] = defaultdict(dict)
    for (test, threads, variant, _), rows in trials.items():
        values = {row.metric: row.value for row in rows}
        share = 1 - (values.get("cpu_seconds", 0) + _START_SECONDS) / values.get("seconds", math.inf)
        # The least, since other work on the host only ever adds to it.
        waiting[test, threads][variant] = min(max(share, 0), waiting[test, threads].get(variant, 1))
    shares = [(min(each.values()), max(each.values())) for each in waiting.values()]
    busy = all(most <= _MOST_WAITING and most - least < run.info.tolerance for least, most in shares)
    peak = max((row.value for row in run.measurements if row.metric == "peak_rss_mib"), default=math.inf)
    return (busy or run.info.metric == "cpu_seconds") and at_once * peak < (free_mib or 0) / 2


class Profiling:
    """How some cells of a run are profiled."""

    def __init__(
        self,
        run: Run,
        plan: Plan,
        cells: "Sequence[Cell]",
        variants: Sequence[Variant],
        free_mib: float | None,
    ) -> None:
        self._plan, self._info = plan, run.info
        self._wanted = {(cell.test, cell.threads) for cell in cells}
        names = {name for cell in cells for name in (cell.variant, cell.base)}
        self._variants = [variant for variant in variants if variant.name in names]
        rows = [
            row
            for row in run.measurements
            if row.variant in names and (row.test, row.threads) in self._wanted
        ]
        self._usual = {
            key: {
                metric: median(row.value for row in same)
                for metric, same in grouped(own, attrgetter("metric")).items()
            }
            for key, own in grouped(rows, lambda row: (row.variant, row.test, row.threads)).items()
        }
        shares = plan.schedule != "blocks" or (
            can_profile_in_turns(plan.experiment)
            and waits_only_for_cpu(Run(run.info, rows), len(names), free_mib)
        )
        self.schedule: Schedule = "turns" if shares else "blocks"

    def variants(self, round_: int) -> list[Variant]:
        first = round_ % len(self._variants)
        return [*self._variants[first:], *self._variants[:first]]

    def wants(self, test: Test) -> bool:
        return (test.name, test.threads) in self._wanted

    def tests(self, start_seconds: float) -> list[Test]:
        """Given what a variant took to start. A runner whose tests have no length ignores theirs."""
        shortest, longest = _SECONDS[self.schedule]
        seconds = min(max(start_seconds / len(self._wanted), shortest), longest)

        def brief(test: Test) -> Test:
            length, warmup = math.ceil(seconds), test.warmup or int(test.flexible)
            if self.schedule == "turns":
                return replace(
                    test, seconds=round(1.25 * seconds, 3), warmup=round(seconds / 4, 3), flexible=False
                )
            return replace(test, seconds=length + warmup, warmup=warmup, flexible=False)

        tests = after_their_writes(self._plan.tests, self._wanted)
        return [brief(test) if self.wants(test) else test for test, _ in tests]

    def frequency(self, test: Test, names: Sequence[str]) -> int:
        """Samples a second, for these variants together."""
        cpu = 0.0
        for usual in (self._usual.get((name, test.name, test.threads), {}) for name in names):
            # With a server, as much again may be its client's.
            cores = max(2 * usual.get("cpu_us_per_op", 0) * usual.get(self._info.metric, 0) / 1e6, 1)
            cpu += usual.get("cpu_seconds") or cores * (test.seconds - test.warmup)
        return round(min(max(_MOST_SAMPLES / cpu, _LOWEST_FREQUENCY), _HIGHEST_FREQUENCY))

    def operations(self, values: Mapping[str, float], seconds: float) -> float:
        """For a runner that counts none. A program is one operation, unless it reports a rate."""
        is_rate = self._info.metrics[self._info.metric].unit.endswith("/s")
        return values.get(self._info.metric, 0) * seconds if is_rate else 1

    def usual_us(self, cell: "Cell") -> float | None:
        """The base's CPU per operation in the rounds that were not profiled."""
        usual = self._usual[cell.base, cell.test, cell.threads]
        ops = self.operations(usual, usual.get("seconds", 0))
        return usual.get("cpu_us_per_op") or (1e6 * usual.get("cpu_seconds", 0) / ops if ops else 0) or None
