"""The plan: which variant runs when, and how long it should all take."""

import random
from dataclasses import dataclass

from benchreport.api import Test
from benchreport.experiment.schema import Experiment, Variant
from benchreport.results.model import Schedule

# Rough costs in seconds, for the estimate alone.
_INITIALISE, _RESTART, _SETTLE = 3.0, 1.0, 2.0


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    tests: list[Test]
    schedule: Schedule
    schedule_reason: str
    # For each round, the variants in the order they run.
    order: list[list[Variant]]

    def load_seconds(self, variant: Variant) -> float:
        treating = sum(treatment.install_seconds() for treatment in variant.treatments.values())
        return treating + variant.runner.prepare_seconds() + (_INITIALISE if variant.server else 0)

    def start_seconds(self, variant: Variant) -> float:
        if not variant.server:
            return 0
        return _RESTART if variant.server.restorable else variant.runner.prepare_seconds()

    def test_seconds(self, test: Test) -> float:
        return test.seconds + (_SETTLE if test.settle_first else 0)

    def block_seconds(self, variant: Variant) -> float:
        return self.start_seconds(variant) + sum(map(self.test_seconds, self.tests))

    @property
    def seconds(self) -> float:
        rounds = len(self.order)
        return sum(self.load_seconds(v) + rounds * self.block_seconds(v) for v in self.experiment.variants)


def make_plan(experiment: Experiment) -> Plan:
    keys = experiment.keys
    positions = balanced_order(len(experiment.variants), keys.rounds, keys.seed)
    return Plan(
        experiment,
        list(experiment.runner.tests()),
        "blocks",
        "the experiment asks for it" if keys.schedule else "it suits every workload",
        [[experiment.variants[index] for index in row] for row in positions],
    )


def balanced_order(count: int, rounds: int, seed: int) -> list[list[int]]:
    """Rows of shuffled Latin squares.

    Plain shuffles would put one of two variants first in all three rounds of a quarter of runs,
    and a host that warms up or drifts would then look like a difference between them.
    """
    generator = random.Random(seed)
    order: list[list[int]] = []
    while len(order) < rounds:
        labels, columns, rows = (generator.sample(range(count), count) for _ in range(3))
        order += [[labels[(row + column) % count] for column in columns] for row in rows]
    return order[:rounds]
