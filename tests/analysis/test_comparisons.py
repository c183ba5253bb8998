from statistics import geometric_mean, mean, median, stdev

import numpy as np
import pytest
from tests.analysis.simulation import as_run

from benchreport.analysis import analyse
from benchreport.errors import InputError
from benchreport.results.model import Failure, VariantRecord

NAN = np.nan


def test_a_ratio_is_the_geometric_mean_over_shared_rounds():
    (cell,) = analyse(as_run([[[100, 200, 400]], [[50, 400, NAN]]])).cells
    assert (cell.ratio, cell.rounds) == (pytest.approx(1.0), 2)


def test_direction_comes_from_the_metric():
    values = [[[100.1, 100.2, 100.0]], [[120.1, 120.3, 119.9]]]
    assert analyse(as_run(values)).cells[0].verdict == "better"
    (cell,) = analyse(as_run(values, metric="latency_p95_ms")).cells
    assert (cell.verdict, round(cell.ratio, 2)) == ("worse", 1.2)


def test_what_is_missing_failed_or_zero_stays_visible_and_enters_no_mean():
    base = [100, 100, 100, 0, NAN, 100]
    variant = [90, NAN, NAN, 90, 90, 0]
    failures = [Failure(variant="B", test="test-3", cause="It crashed.")]
    analysis = analyse(as_run(np.array([base, variant])[..., None], failures=failures))
    reasons = [None, "missing", "failed", "zero base", "missing base", "zero"]
    assert [cell.reason for cell in sorted(analysis.cells)] == reasons
    assert [(len(group.cells), group.verdict) for group in analysis.groups] == [
        (1, "single-run"),
        (0, "unavailable"),
        (0, "unavailable"),
    ]
    assert analysis.comparisons[0].overall.ratio == pytest.approx(0.9)


def test_a_groups_statistics_are_those_of_its_ratios():
    ratios = [0.5, 0.9, 1.0, 1.7]
    values = np.array([[100] * 12, [100 * ratio for ratio in ratios] * 3])[..., None]
    expected = (4, geometric_mean(ratios), mean(ratios), median(ratios), 0.5, 1.7, stdev(ratios))
    assert analyse(as_run(values)).groups[0].summary == pytest.approx(expected)


def pairs(**options):
    levels = [(version, malloc) for version in ("16", "17") for malloc in ("glibc", "je")]
    variants = [VariantRecord(name=f"{v}-{m}", factors={"version": v, "malloc": m}) for v, m in levels]
    analysis = analyse(as_run(np.ones((4, 1, 1)), variants=variants), **options)
    return [f"{each.variant}/{each.base}" for each in analysis.comparisons]


def test_each_slice_has_its_own_base():
    assert pairs(within=["version"]) == ["16-je/16-glibc", "17-je/17-glibc"]
    assert pairs(within=["version"], bases=["17-je"]) == ["17-glibc/17-je", "16-glibc/16-je"]
    assert pairs(within=["version"], bases=["16-je", "17-glibc"]) == ["16-glibc/16-je", "17-je/17-glibc"]


def test_a_second_base_adds_its_own_comparisons():
    assert pairs(bases=["16-je", "17-glibc"])[2:] == [
        "17-je/16-je",
        "16-glibc/17-glibc",
        "16-je/17-glibc",
        "17-je/17-glibc",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bases": ["16-glib"]}, 'Did you mean "16-glibc"'),
        ({"within": ["maloc"]}, 'Did you mean "malloc"'),
        ({"metric": "qsp"}, 'Did you mean "qps"'),
        ({"bases": ["16-je", "17-je", "16-glibc"]}, "two bases at most"),
        ({"within": ["version", "malloc"]}, "No two variants share"),
    ],
)
def test_a_wrong_choice_is_named(options, message):
    with pytest.raises(InputError, match=message):
        pairs(**options)
