import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from tests.analysis import simulation
from tests.analysis.simulation import QUIET, RESTARTS, Profile, as_run, draw, false_rate, found_rate

from benchreport.analysis import analyse, claims
from benchreport.analysis.intervals import Estimate, Question, answer_together
from benchreport.analysis.noise import Contrast
from benchreport.report.topics.caveats import find_unsettled


def verdicts(values, **options):
    return [cell.verdict for cell in analyse(as_run(values, **options)).cells]


@pytest.mark.parametrize("profile", ["QUIET", "RESTARTS", "HEAVY"])
def test_a_ten_percent_loss_in_one_of_42_tests_is_found(profile):
    assert found_rate(getattr(simulation, profile), 300, 0.1) >= 0.8


@pytest.mark.parametrize(
    ("profile", "shape"),
    [
        *((name, (2, 42, 3)) for name in ("QUIET", "RESTARTS", "HEAVY", "LOUD", "SHIFTY")),
        ("BURSTY", (2, 4, 3)),
        ("BURSTY", (2, 4, 2)),
    ],
)
def test_identical_variants_are_rarely_told_apart(profile, shape):
    assert false_rate(getattr(simulation, profile), 300, shape=shape) <= 0.05


def test_a_posts_chances_add_up_to_what_the_manual_promises():
    assert pytest.approx(0.05) == claims.VERDICTS + claims.COLLAPSE + claims.NEWEST_ALONE


def test_rounds_whose_means_agree_better_than_their_tests_allow_prove_no_shift():
    # Each test is 10% off in one round and 10% the other way in the next, so every round has the same mean.
    noise = 0.1 * np.array([np.roll([1, -1, 0], test) for test in range(6)])
    values = 1000.5 * np.exp([0 * noise, noise - 0.025])
    assert analyse(as_run(values, schedule="turns")).comparisons[0].overall.verdict == "inconclusive"


def test_a_slower_group_is_called_and_the_others_are_not():
    generator = np.random.default_rng(3)
    called = blamed = 0
    for _ in range(100):
        values = draw(generator, RESTARTS)
        values[1, 28:] *= 0.9
        analysis = analyse(as_run(values))
        called += analysis.groups[2].verdict == "worse"
        blamed += any(
            each.verdict in simulation.SETTLED for each in analysis.cells[:28] + analysis.groups[:2]
        )
    assert called >= 80
    assert blamed <= 5


def test_one_paired_test_gets_the_textbook_interval():
    side, base = np.log([[90.0, 95, 91, 97]]), np.log([[100.0, 101, 99, 104]])
    question = Question(Contrast(side, base, "paired"), 1)
    answer_together([question], 0.05)
    low, high = stats.ttest_rel(side[0], base[0]).confidence_interval()
    assert question[0,].margin == pytest.approx((high - low) / 2)


def test_one_unpaired_test_gets_welchs_interval():
    side, base = np.log([[90.0, 95, 91, np.nan]]), np.log([[100.0, 111, 99, 104]])
    question = Question(Contrast(side, base, "unpaired"), 1)
    answer_together([question], 0.05)
    low, high = stats.ttest_ind(side[0, :3], base[0], equal_var=False).confidence_interval()
    assert question[0,].margin == pytest.approx((high - low) / 2)


def test_pairing_removes_drift_and_unpaired_data_cannot():
    values = [[[1000.1, 2000.3, 1500.2]], [[900.4, 1801.2, 1349.1]]]
    assert verdicts(values) == ["worse"]
    assert verdicts(values, schedule="unpaired") == ["inconclusive"]


def test_same_and_inconclusive_are_different_answers():
    generator = np.random.default_rng(1)
    assert set(verdicts(draw(generator, Profile(0.0002, 0.0001, 0.01)))) == {"same"}
    assert set(verdicts(draw(generator, Profile(0.05, 0.01, 0.01)))) == {"inconclusive"}


def test_one_noisy_test_does_not_blur_the_others():
    values = draw(np.random.default_rng(1), Profile(0.002, 0.001, 0), tests=5)
    values[1, 0] *= 0.9
    values[1, 4] *= [0.6, 1.0, 1.5]
    found = verdicts(values)
    assert (found[0], found[4]) == ("worse", "inconclusive")


def test_agreement_that_comes_from_rounding_proves_nothing():
    assert verdicts([[[4, 4, 4]], [[5, 5, 5]]]) == ["inconclusive"]
    assert verdicts([[[400, 400, 400]], [[500, 500, 500]]]) == ["better"]


def test_the_time_that_is_advised_settles_most_of_what_is_open():
    generator = np.random.default_rng(4)
    shares = []
    for _ in range(10):
        values = draw(generator, Profile(0.02, 0.005, 0.01), tests=12, rounds=250)
        values[1] *= np.tile([0.95, 1], 6)[:, None]
        # A round takes a minute.
        unsettled = find_unsettled(analyse(as_run(values[:, :, :3], seconds=180)))
        later = analyse(as_run(values[:, :, : 3 + unsettled.minutes], budget_seconds=1))
        shares.append(np.mean([later.cells[index].verdict != "inconclusive" for index in unsettled.cells]))
    assert np.mean(shares) > 0.8


@pytest.mark.parametrize("profile", ["QUIET", "RESTARTS", "BURSTY"])
def test_intervals_and_the_bound_on_the_worst_loss_hold_as_often_as_they_say(profile):
    generator, covered, bounded = np.random.default_rng(8), [], []
    truths = np.array([1, 1, 0.99, 0.97, 1.05, 1.3])
    for _ in range(150):
        values = draw(generator, getattr(simulation, profile), tests=6, rounds=4)
        values[1] *= truths[:, None]
        analysis = analyse(as_run(values, schedule="turns"))
        covered += [
            cell.low <= truth <= cell.high for cell, truth in zip(analysis.cells, truths, strict=True)
        ]
        bounded.append(analysis.comparisons[0].worst_loss >= 0.03)
    assert 0.95 <= np.mean(covered) < 1
    assert np.mean(bounded) >= 0.95


def test_rounds_that_agree_better_than_their_turns_allow_are_not_believed():
    values = [[[1000.1, 1000.2, 1000.3, 1000.4]], [[1000.2, 1000.1, 1000.5, 1000.3]]]
    assert verdicts(values, schedule="turns", more={"turn_noise_pct": np.full((2, 1, 4), 0.1)}) == ["same"]
    assert verdicts(values, schedule="turns", more={"turn_noise_pct": np.full((2, 1, 4), 3)}) != ["same"]


def test_an_interval_reaches_1_unless_its_difference_holds_among_all_the_claims():
    low = pytest.approx(0.93239, 1e-5)
    assert Estimate(-0.05, 0.04, 0.02).judge("higher", 0.02)[1:] == (
        low,
        pytest.approx(0.9704, 1e-4),
        "worse",
    )
    assert Estimate(-0.05, 0.06, 0.02).judge("higher", 0.02)[1:] == (low, 1, "inconclusive")


@st.composite
def untidy_values(draw_one):
    shape = draw_one(st.tuples(st.integers(2, 3), st.integers(1, 6), st.integers(1, 4)))
    generator = np.random.default_rng(draw_one(st.integers(0, 10_000)))
    noise = draw_one(st.sampled_from([0, 0.002, 0.02, 2]))
    values = draw(generator, Profile(noise, noise / 2, noise), *shape)
    values *= generator.choice([1, 1, 0.98, 0.9, 3], (*shape[:2], 1))
    holes = draw_one(st.sampled_from([0, 0.1, 0.5]))
    return np.where(generator.random(shape) < holes, generator.choice([np.nan, 0], shape), values)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=200)
@given(untidy_values(), st.sampled_from(["blocks", "turns", "unpaired"]))
def test_a_verdict_never_contradicts_its_interval(values, schedule):
    analysis = analyse(as_run(values, schedule=schedule))
    for each in [*analysis.cells, *analysis.groups, *(c.overall for c in analysis.comparisons)]:
        assert (each.ratio is None) == (each.verdict == "unavailable")
        assert (each.low is None) == (each.verdict in ("unavailable", "single-run"))
        if each.low is not None:
            assert 0 < each.low <= each.ratio * (1 + 1e-12)
            assert each.ratio <= each.high * (1 + 1e-12) < np.inf
            assert (each.verdict == "same") == (each.low >= 0.98 and each.high <= 1.02)
            assert (each.verdict == "worse") == (each.high < 1 and abs(each.ratio - 1) > 0.02)
            assert (each.verdict == "better") == (each.low > 1 and abs(each.ratio - 1) > 0.02)
    for group in analysis.groups:
        if len(group.cells) == 1:
            cell = analysis.cells[group.cells[0]]
            assert (group.low, group.high, group.verdict) == (cell.low, cell.high, cell.verdict)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10_000))
def test_swapping_the_base_inverts_the_interval(seed):
    run = as_run(draw(np.random.default_rng(seed), QUIET, tests=6))
    for cell, mirror in zip(analyse(run).cells, analyse(run, bases=["B"]).cells, strict=True):
        assert (cell.low, cell.ratio) == pytest.approx((1 / mirror.high, 1 / mirror.ratio))
