"""What turns, duets, pools and early stopping ask of the analysis."""

import numpy as np
import pytest
from tests.analysis.simulation import DUET, LOUD, TURNS, as_run, claims, draw, found_rate, stopped_early

from benchreport.analysis import analyse, is_settled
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
        (around(1.0, 0.001), None, True),
        (around(1.0, 0.02), None, False),
        (around(1.0, 0.02), 0.03, False),
        (around(1.0, 0.02), 0.2, True),
        ([800.1, NAN, NAN, NAN], 0.2, False),
        ([NAN] * 4, None, True),
    ],
)
def test_a_run_is_settled_by_its_verdicts_or_its_precision(variant, precision, settled):
    assert is_settled(as_run([[BASE], [variant]], schedule="turns", budget_seconds=60), precision) == settled


def test_one_open_test_keeps_a_run_going():
    assert not is_settled(
        as_run([[BASE, BASE], [around(0.8, 0.001), around(1, 0.1)]], budget_seconds=60), None
    )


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
