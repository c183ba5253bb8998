"""What turns, duets, pools and early stopping ask of the analysis."""

import numpy as np
import pytest
from tests.analysis.simulation import DUET, LOUD, TURNS, as_run, claims, draw, found_rate, stopped_early

from benchreport.analysis import analyse
from benchreport.execution.strategy.stopping import answered, open_tests, sized
from benchreport.results.model import Failure

NAN = np.nan
BASE = [1000.1, 1001.2, 999.3, 1000.6]


def around(ratio, noise):
    return [value * ratio * (1 + sign * noise) for value, sign in zip(BASE, (1, -1, 1, -1), strict=True)]


@pytest.mark.parametrize(("profile", "schedule", "loss"), [(TURNS, "turns", 0.15), (DUET, "duet", 0.04)])
def test_the_precision_of_a_paired_schedule_is_used_however_the_host_drifts(profile, schedule, loss):
    assert found_rate(profile, 40, loss, shape=(2, 4, 4), schedule=schedule) >= 0.8
    values = draw(np.random.default_rng(3), profile, 2, 4, 4)
    paired, apart = (analyse(as_run(values, schedule=each)).cells[0] for each in (schedule, "unpaired"))
    assert 2 * np.log(paired.high / paired.low) < np.log(apart.high / apart.low)


@pytest.mark.parametrize(
    ("variant", "precision", "settled"),
    [
        (around(0.8, 0.001), None, True),
        (around(0.8, 0.025), None, False),
        (around(1.0, 0.001), None, True),
        (around(0.9805, 0.001), None, True),
        (around(1.0, 0.02), None, False),
        (around(1.0, 0.02), 0.03, False),
        (around(1.0, 0.02), 0.2, True),
        ([800.1, NAN, NAN, NAN], 0.2, False),
        ([NAN] * 4, None, True),
    ],
)
def test_a_run_is_settled_by_its_verdicts_or_its_precision(variant, precision, settled):
    run = as_run([[BASE], [variant]], schedule="turns", budget_seconds=60, precision=precision)
    assert (not any(open_tests(analyse(run), 3, goal) for goal in (answered, sized))) == settled


def test_only_the_noisy_test_is_open():
    run = as_run([[BASE] * 3, [around(0.8, 0.001), around(1, 0.1), around(1, 0.001)]], budget_seconds=60)
    assert [test.name for test in open_tests(analyse(run), 3)] == ["test-2"]


def test_a_variant_that_was_added_later_is_compared_with_the_others_through_the_base():
    slow_day, fast_day = np.array(BASE), 2 * np.array(BASE)
    values = [
        [[*slow_day, *fast_day]],
        [[*around(1.1, 0.001), *[NAN] * 4]],
        [[*[NAN] * 4, *around(2.2, 0.001)]],
    ]
    run = as_run(values, schedule="turns", bases=["A", "B"])
    (cell,) = (cell for cell in analyse(run).cells if (cell.variant, cell.base) == ("C", "B"))
    assert (cell.ratio, cell.verdict) == (pytest.approx(1, abs=0.001), "same")


def test_the_bases_twin_cancels_the_drift_between_a_test_and_its_own():
    generator = np.random.default_rng(1)
    values = draw(generator, DUET, 2, 2, 5) * generator.lognormal(0, 0.3, (2, 5))
    values[1, 1] *= 0.9
    analysis = analyse(as_run(values, schedule="turns", names=["scan.pre", "scan"]))
    assert [(each.variant, each.base, each.verdict) for each in analysis.after_writes] == [
        ("A", None, "inconclusive"),
        ("B", None, "inconclusive"),
        ("B", "A", "worse"),
    ]
    assert analysis.after_writes[2].ratio == pytest.approx(0.9, abs=0.01)


def test_looking_after_every_round_is_paid_for():
    generator = np.random.default_rng(6)
    draws = [draw(generator, LOUD, 2, 1, 12) for _ in range(60)]
    allowed = sum(claims(analyse(stopped_early(values, schedule="turns"))) for values in draws)
    naive = sum(
        any(claims(analyse(as_run(values[:, :, :rounds], schedule="turns"))) for rounds in range(3, 13))
        for values in draws
    )
    assert allowed <= 3 < naive


@pytest.mark.parametrize("whose", ["A", "B"])
def test_a_duet_that_broke_in_one_round_gives_that_test_no_ratio(whose):
    values = np.array([[BASE, BASE], [around(0.8, 0.001)] * 2])
    values["AB".index(whose), 1, 2] = NAN
    failure = Failure(variant=whose, round=3, test="test-2", threads=1, kind="check", cause="It waited.")
    analysis = analyse(as_run(values, schedule="duet", failures=[failure]))
    assert [(cell.verdict, cell.reason) for cell in analysis.cells] == [
        ("worse", None),
        ("unavailable", "the duet did not hold"),
    ]
    assert analysis.comparisons[0].overall.cells == (0,)
    assert analyse(as_run(values, schedule="turns", failures=[failure])).cells[1].verdict == "worse"


def test_a_fast_machine_never_passes_for_a_fast_variant():
    machines = {1: "slow", 2: "fast", 3: "slow", 4: "fast"}
    values = np.array([[BASE], [around(0.9, 0.001)]]) * [1, 3, 1, 3]
    (cell,) = analyse(as_run(values, machines=machines)).cells
    assert (cell.verdict, cell.low, cell.high) == ("worse", *[pytest.approx(0.9, abs=0.01)] * 2)
    values[0, 0, 1::2] = values[1, 0, ::2] = NAN
    assert analyse(as_run(values, machines=machines)).cells[0].reason == "missing a shared round"
