"""Runs that share a variant, on a host whose speed changed between them."""

import pytest
from tests.report.runs import simulate

from benchreport.analysis import analyse
from benchreport.sources.merge import merge

SPEEDS = {"16": 1.0, "17": 0.95, "18": 0.77, "19": 0.5}


def on_a_host(speed, *variants, rounds=3):
    def effect(variant, test, threads):
        return speed * SPEEDS[variant]

    order = [list(variants)] * rounds
    return simulate(variants, effect=effect, schedule="turns", bases=variants[:1], rounds=rounds, order=order)


def compared(*runs, bases=()):
    warnings = []
    run = merge([(f"run {n}", run) for n, run in enumerate(runs)], warnings.append)
    assert not warnings
    overall = {each.variant: each.overall for each in analyse(run, bases=bases).comparisons}
    return {name: group.ratio for name, group in overall.items()}, overall, run.info.notices


@pytest.mark.parametrize("rounds", [3, 5])
def test_each_variant_is_divided_by_the_base_that_ran_beside_it(rounds):
    ratios, overall, notices = compared(on_a_host(1, "16", "17"), on_a_host(3, "16", "18", rounds=rounds))
    assert ratios == pytest.approx({"17": 0.95, "18": 0.77}, rel=0.01)
    assert ([group.verdict for group in overall.values()], notices) == (["worse", "worse"], [])


def test_variants_that_never_met_are_compared_through_any_that_met_both():
    ratios, _, _ = compared(on_a_host(1, "16", "17"), on_a_host(3, "17", "18"))
    assert ratios == pytest.approx({"17": 0.95, "18": 0.77}, rel=0.01)
    ratios, _, _ = compared(on_a_host(1, "16", "17"), on_a_host(3, "16", "18"), bases=["17"])
    assert ratios["18"] == pytest.approx(0.77 / 0.95, rel=0.01)


def test_sources_with_no_variant_in_common_get_a_caveat():
    runs = on_a_host(1, "16", "17"), on_a_host(2, "17", "18"), on_a_host(3, "18", "19")
    assert [notice.kind for notice in compared(*runs)[2]] == ["apart"]
