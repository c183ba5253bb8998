"""Strategies alone, with nothing measured."""

import copy
import math

import pytest
from tests.analysis.simulation import as_run, experiment_of
from tests.sharing import PROFILING_AS_SHIPPED

from benchreport.analysis import analyse
from benchreport.api import Test
from benchreport.execution.record.sinks import Subject
from benchreport.execution.strategy import Known, Then, profile
from benchreport.execution.strategy.fixed import Fixed
from benchreport.experiment.plan import Plan
from benchreport.results.model import Block


@pytest.fixture
def plan(monkeypatch):
    for name, value in PROFILING_AS_SHIPPED.items():
        monkeypatch.setattr(profile, name, value)
    return Plan(experiment_of(2), [Test("test-1", threads=1, changes_data=False)], "turns", "", 1)


def a_loss():
    values = [[[1000.1, 1001.2, 999.3]], [[500.1, 500.9, 499.2]]]
    run = as_run(values, more={"peak_rss_mib": values}, schedule="turns", order=[["A", "B"]] * 3, seconds=100)
    run.info.finished = [Block(variant=name, round=number) for name in "AB" for number in (1, 2, 3)]
    return run


def test_the_next_strategy_waits_for_a_round_that_may_come_back_and_asking_changes_nothing(plan):
    strategy, run = Then(Fixed(plan), profile.Profile(plan, None)), a_loss()
    before = copy.deepcopy(run)
    assert strategy.next(Known(run, {("verdict", 3): None})).batch is None
    first, again = (strategy.next(Known(run, {("verdict", 3): 5})).batch for _ in range(2))
    assert (first.key, first.tests) == (again.key, again.tests)
    assert (first.key, run) == (("profile", 4), before)


@pytest.mark.parametrize(("seconds", "rounds"), [(0, 3), (45, 4), (math.inf, 6)])
def test_profiles_get_the_rounds_that_fit_and_tests_as_long_as_a_start(plan, seconds, rounds):
    run, taken = a_loss(), {}
    strategy = profile.Profile(
        plan, None, Subject(run, analyse(run).cells, plan.experiment.variants, seconds)
    )
    while batch := strategy.next(Known(run, taken, starts={"A": 1, "B": 2})).batch:
        taken[batch.key] = 10
        assert [test.seconds - test.warmup for test in batch.tests] == [1.5]
    assert [*taken] == [("profile", 4 + count) for count in range(rounds)]
