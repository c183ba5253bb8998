"""Simulated runs with known truth, for the tests and for the benchmark of verdicts."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from benchreport.analysis import analyse
from benchreport.analysis.grid import Grid
from benchreport.api import Test
from benchreport.execution.measure.batch import Batch
from benchreport.execution.record.recorder import Standing
from benchreport.execution.strategy import Choice, Known
from benchreport.execution.strategy.planned import as_planned
from benchreport.experiment.loader import load_experiment
from benchreport.experiment.plan import Plan
from benchreport.registry import load_registry
from benchreport.report.topics import efficiency, releases, scaling, tuning, verdict
from benchreport.results.metrics import CYCLE, MEASURED, TURN_NOISE, known_metric
from benchreport.results.migration import migrate
from benchreport.results.model import (
    Block,
    Measurement,
    MetricRecord,
    Run,
    RunInfo,
    TrialRecord,
    VariantRecord,
)
from benchreport.results.store import read_run
from benchreport.results.ways import Manner, with_ways_applied

SETTLED = ("better", "worse")
_ONE_TEST = '[[workload.tests]]\nname = "nothing"\nargv = ["true"]\n'


@dataclass(frozen=True)
class Profile:
    """Standard deviations of the log."""

    noise: float  # of a typical test; each test's is this times a lognormal factor with σ = 0.5
    shift: float  # of all the tests of one server start
    drift: float  # of everything in one round
    tails: str = "normal"
    # In place of those factors, one for each test.
    factors: tuple[float, ...] = ()


QUIET = Profile(0.01, 0.003, 0.01)
RESTARTS = Profile(0.01, 0.015, 0.02)
HEAVY = Profile(0.015, 0.007, 0.03, "t4")
LOUD = Profile(0.10, 0.03, 0.03)
SHIFTY = Profile(0.01, 0.10, 0.0)
BURSTY = Profile(0.08, 0.03, 0.02, "bursts")
STEADY = Profile(0.10, 0.03, 0.0)
# As when a server's writes are far noisier than its reads.
UNEVEN = Profile(0.012, 0.003, 0.02, factors=(1, 1, 1, 1, 4, 12))
# A host that drifts a lot, seen by schedules that put both sides through the same drift.
TURNS = Profile(0.015, 0.005, 0.10)
DUET = Profile(0.003, 0.002, 0.10)


def draw(generator, profile, variants=2, tests=42, rounds=3):
    """Values of identical variants, as variant × test × round."""
    shape = (variants, tests, rounds)
    if profile.tails == "t4":
        errors = generator.standard_t(4, shape) / np.sqrt(2)
    elif profile.tails == "bursts":
        # A neighbour slows one measurement in four, and never speeds one up.
        bursts = (generator.random(shape) < 0.25) * generator.exponential(1.3, shape)
        errors = 0.5 * generator.standard_normal(shape) - bursts
    else:
        errors = generator.standard_normal(shape)
    factors = profile.factors or generator.lognormal(0, 0.5, tests)
    logs = errors * profile.noise * np.array(factors)[:, None]
    logs += generator.normal(0, profile.shift, (variants, 1, rounds))
    return 10_000 * np.exp(logs + generator.normal(0, profile.drift, rounds))


def as_run(
    values, *, variants=None, names=None, threads=(1,), schedule="blocks", metric="qps", more=None, **info
):
    """NaN is a missing value. With several thread counts, each test takes that many rows in turn.

    `more` holds the values of other metrics.
    """
    values = np.asarray(values, dtype=float)
    variants = variants or [chr(ord("A") + index) for index in range(len(values))]
    records = [VariantRecord(name=each) if isinstance(each, str) else each for each in variants]
    count = values.shape[1] // len(threads)
    names = names or [f"test-{index + 1}" for index in range(count)]
    groups = [("point", "range", "write")[index * 3 // count] for index in range(count)]
    tests = [(name, group, each) for name, group in zip(names, groups, strict=True) for each in threads]
    metrics = {metric: values, **(more or {})}
    rows = [
        Measurement(record.name, *test, round_, name, value, *definition, schedule)
        for name, array in metrics.items()
        for definition in [known_metric(name)]
        for record, per_test in zip(records, np.asarray(array, dtype=float).tolist(), strict=True)
        for test, per_round in zip(tests, per_test, strict=True)
        for round_, value in enumerate(per_round, 1)
        if not np.isnan(value)
    ]
    defaults = {
        "format": 1,
        "name": "simulated",
        "title": "Simulated",
        "date": datetime(2025, 1, 1, tzinfo=UTC),
        "metric": metric,
        "metrics": {name: MetricRecord(**known_metric(name)._asdict()) for name in metrics},
        "schedule": schedule,
        "rounds": values.shape[2],
        "variants": records,
    }
    return migrate(Run(RunInfo(**defaults | info), rows))


def claims(analysis):
    """Whether the post says anywhere, in a table or a sentence, that something differs."""
    judged = [*analysis.cells, *analysis.groups, *analysis.factors, *analysis.after_writes]
    judged += [group for each in analysis.comparisons for group in (each.overall, *each.headline)]
    judged += [twin for each in analysis.after_writes for twin in each.twins]
    # The tl;dr names its largest changes from these. The newest release's step is judged only there.
    tallies = [*verdict.find_tallies(analysis), *filter(None, [releases.find_latest(analysis)])]
    told = (releases.find_arrival, scaling.find_falls, efficiency.find_evidence, tuning.find)
    return (
        any(each.verdict in SETTLED for each in judged)
        or any(effect.depends for effect in analysis.factors)
        or any(tally.results[kind] for tally in tallies for kind in SETTLED)
        or any(list(find(analysis)) for find in told)
    )


def false_rate(profile, posts, *, seed=1, shape=(2, 42, 3), **options):
    generator = np.random.default_rng(seed)
    return np.mean(
        [claims(analyse(as_run(draw(generator, profile, *shape), **options))) for _ in range(posts)]
    )


def stopped_early(values, precision=None, **options):
    """The run as the budget strategy leaves it. A round takes a second, and `values` fill the budget."""

    def measure(number, lengths):
        return values[:, :, number - 1], None, 1

    return budgeted(measure, values.shape[:2], values.shape[2], precision=precision, **options)


def budgeted(measure, shape, budget, *, first_seconds=0, limit=None, cycle_at=None, **options):
    """Drives the real strategy. `measure` takes a round's number and its tests' lengths, NaN where left out.

    It gives the values and the turn noise, each as variant × test, and the seconds that the round took.
    """
    tests = [
        Test(f"test-{row + 1}", "", 1, first_seconds, changes_data=False, flexible=first_seconds > 0)
        for row in range(shape[1])
    ]
    strategy = as_planned(
        Plan(experiment_of(shape[0]), tests, options.get("schedule", "blocks"), "", 1), limit
    )
    manners = {(test.name, 1): Manner(long=False if test.flexible else None) for test in tests}
    choice = Choice(Batch(1, [], tests, "blocks", manners=manners), {"verdict": Standing([])})
    taken, trials, values, noises, seconds = {}, [], [], [], []
    while batch := choice.batch:
        chosen = {test.name: test.seconds for test in batch.tests}
        lengths = np.array([chosen.get(test.name, np.nan) for test in tests])
        measured, noise, taken[batch.key] = measure(batch.round, lengths)
        values.append(measured + 0 * lengths)
        noises += [] if noise is None else [noise + 0 * lengths]
        seconds.append(0 * measured + lengths)
        trials += [
            TrialRecord(
                round=batch.round, test=t.name, threads=1, seconds=t.seconds, **batch.manner(t)._asdict()
            )
            for t in batch.tests
        ]
        more = {TURN_NOISE: np.stack(noises, axis=2), MEASURED: np.stack(seconds, axis=2)} if noises else None
        if cycle_at:
            more[CYCLE] = cycle_at(more[MEASURED])
        timing = {"seconds": sum(taken.values()), "budget_seconds": budget, "trials": trials}
        run = as_run(np.stack(values, axis=2), more=more, **timing, **options)
        run.info.order = [[each.name for each in run.info.variants]] * len(taken)
        run.info.finished = [
            Block(variant=each.name, round=n) for each in run.info.variants for _, n in taken
        ]
        run.info.ways = choice.conclusions["verdict"].ways
        choice = strategy.next(Known(run, taken))
    run.info.ways, run.info.stopped = choice.conclusions["verdict"]
    return with_ways_applied(run)


@cache
def experiment_of(variants):
    names = "".join(f'[[variant]]\nname = "{chr(ord("A") + index)}"\n' for index in range(variants))
    with NamedTemporaryFile("w", suffix=".toml") as file:
        file.write(f'title = "Simulated"\nrunner = "command"\nbudget = 600\n{_ONE_TEST}{names}')
        file.flush()
        return load_experiment(file.name, load_registry())


class Recorded:
    """Noise that is fitted to a real run of two identical servers, in turns."""

    FIRST_SECONDS = 0.25

    def __init__(self, folder=Path(__file__).parents[1] / "results/format-2"):
        run = read_run(folder)
        grid = Grid(run, run.info.metric)
        lengths = np.full(grid.logs.shape[1:], np.nan)
        for trial in run.info.trials:
            lengths[grid.test_index[trial.test, trial.threads], trial.round - 1] = trial.seconds
        by_turns = grid.of(TURN_NOISE) / 100
        # For each test, what each round's turns gave each variant, as it would be in a test of one second.
        self._in_a_second = [each[:, ~np.isnan(each[0])] for each in (by_turns * lengths**0.5).swapaxes(0, 1)]
        excess = np.nanvar(grid.logs[0] - grid.logs[1], axis=1, ddof=1) - np.nanmean(2 * by_turns**2, (0, 2))
        self._by_start = np.sqrt(np.maximum(excess, 0.002**2) / 2)
        self.tests = len(grid.tests)

    def round(self, generator, lengths, ratios=1):
        noise = (
            np.stack([generator.choice(each, axis=1) for each in self._in_a_second], axis=1) / lengths**0.5
        )
        logs = generator.normal(0, np.nan_to_num(noise)) + generator.normal(0, self._by_start, noise.shape)
        logs[1] += np.log(ratios)
        # A turn noise is itself an estimate, from some sixty turns.
        seen = 100 * noise * generator.lognormal(0, 0.15, noise.shape)
        return (
            10_000 * np.exp(logs + generator.normal(0, 0.1, self.tests)),
            seen,
            4 + 2.2 * np.nansum(lengths),
        )

    def run(self, generator, ratios=1, budget=180):
        def measure(number, lengths):
            return self.round(generator, lengths, ratios)

        return budgeted(measure, (2, self.tests), budget, first_seconds=self.FIRST_SECONDS, schedule="turns")


def found_rate(profile, posts, loss, *, everywhere=False, seed=2, shape=(2, 42, 3), **options):
    """How often a loss in one test is called there, or a loss in every test is called at all."""
    generator = np.random.default_rng(seed)
    found = 0
    for _ in range(posts):
        values = draw(generator, profile, *shape)
        test = generator.integers(shape[1])
        values[1, slice(None) if everywhere else test] *= 1 - loss
        analysis = analyse(as_run(values, **options))
        results = [*analysis.cells, *analysis.groups, analysis.comparisons[0].overall]
        found += any(each.verdict == "worse" for each in (results if everywhere else [analysis.cells[test]]))
    return found / posts
