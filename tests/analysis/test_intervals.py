import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from tests.analysis import simulation
from tests.analysis.simulation import QUIET, RESTARTS, Profile, as_run, draw, false_rate, found_rate

from benchreport.analysis import analyse
from benchreport.analysis.intervals import Question, answer_together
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


def test_the_rounds_asked_for_settle_about_half():
    generator = np.random.default_rng(4)
    shares = []
    for _ in range(30):
        values = draw(generator, Profile(0.02, 0.005, 0.01), rounds=120)
        values[1] *= np.tile([0.95, 1.05], 21)[:, None]
        first = analyse(as_run(values[:, :, :3]))
        unsettled = find_unsettled(first)
        later = analyse(as_run(values[:, :, : 3 + unsettled.more_rounds]))
        shares.append(np.mean([later.cells[index].verdict != "inconclusive" for index in unsettled.cells]))
    assert 0.35 < np.mean(shares) < 0.85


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
