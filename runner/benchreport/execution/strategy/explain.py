"""Which cells to profile, and how: the schedule, the tests' lengths and the rate of sampling."""

import math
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
# The shortest and the longest test. In between, one is as long as its share of starting the variant.
_SECONDS = {"turns": (0.35, 2.0), "blocks": (1, 5)}
# Each sample takes 48 KiB of the scratch folder until it is decoded.
_MOST_SAMPLES, _LOWEST_FREQUENCY, _HIGHEST_FREQUENCY = 8000, 7, 2999
# CPU ÷ wall time, above which a program has no waits that turns could hide.
_CPU_BOUND = 0.9


def comparable_cells(run: Run) -> "list[Cell]":
    """Those against the first base whose processes benchreport can see."""
    from benchreport.analysis import analyse

    seen = {(row.variant, row.test, row.threads) for row in run.measurements if row.metric == "peak_rss_mib"}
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


class Profiling:
    """How some cells of a run are profiled."""

    def __init__(self, run: Run, plan: Plan, cells: "Sequence[Cell]", free_mib: float | None) -> None:
        self._plan, self._info = plan, run.info
        self._wanted = {(cell.test, cell.threads) for cell in cells}
        self._names = {name for cell in cells for name in (cell.variant, cell.base)}
        rows = grouped(run.measurements, lambda row: (row.variant, row.test, row.threads))
        self._usual = {
            key: {
                metric: median(row.value for row in same)
                for metric, same in grouped(own, attrgetter("metric")).items()
            }
            for key, own in rows.items()
            if key[0] in self._names and key[1:] in self._wanted
        }
        self.schedule: Schedule = (
            "turns" if plan.schedule != "blocks" or self._may_share(free_mib) else "blocks"
        )

    def _may_share(self, free_mib: float | None) -> bool:
        """Programs take blocks since their waits and memory are unknown. By now both have been measured."""
        usual = self._usual.values()
        busy = all(each.get("cpu_seconds", 0) >= _CPU_BOUND * each.get("seconds", math.inf) for each in usual)
        needed = len(self._names) * max(each.get("peak_rss_mib", math.inf) for each in usual)
        return busy and needed < (free_mib or 0) / 2 and can_profile_in_turns(self._plan.experiment)

    def variants(self, round_: int) -> list[Variant]:
        return [variant for variant in self._plan.order_in(round_) if variant.name in self._names]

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
