import pytest

from benchreport.errors import InputError
from benchreport.experiment.loader import load_experiment
from benchreport.experiment.resolved import public_form
from benchreport.registry import load_registry


def load(source, *overrides):
    return load_experiment(source, load_registry(), overrides)


def releases(experiment):
    return {variant.name: variant.server.options.version for variant in experiment.variants}


def test_a_release_is_added_and_the_base_dropped_with_no_edit():
    experiment = load("oltp", "variant+=18.10", "variant-=16", "title=PostgreSQL {variants}")
    assert releases(experiment) == {"17": "17", "18": "18", "18.10": "18.10"}
    assert (experiment.bases, experiment.keys.title) == (["17"], "PostgreSQL 17, 18 and 18.10")


def test_a_whole_variant_is_added_and_can_then_be_addressed():
    experiment = load("oltp", 'variant+={name="mine"}', "variant.mine.server.version=15")
    assert releases(experiment)["mine"] == "15"


def test_items_of_any_list_come_and_go():
    experiment = load(
        "releases", "matrix.server.version+=19", "matrix.server.version-=17", "workload.threads+=[2,4]"
    )
    assert releases(experiment) == {"18": "18", "19": "19"}
    assert experiment.runner.options.threads == [1, 2, 4]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["variant-=61"], 'variant has no "61"'),
        (["workload.skip+=insert"], "has no workload.skip to change"),
        (["variant+=next", "variant-=16"], r"--set variant\+=next.*not a release number"),
        (["series=3"], "a name in quotes, or false"),
        (["+=1"], "write KEY=VALUE"),
    ],
)
def test_a_mistake_names_its_flag(overrides, message):
    with pytest.raises(InputError, match=message):
        load("oltp", *overrides)


@pytest.mark.parametrize(("typed", "stored"), [("false", False), ("Nightly builds", "Nightly builds")])
def test_the_series_is_part_of_the_experiment_and_being_a_draft_is_not(typed, stored):
    public, _ = public_form(load("oltp", f"series={typed}", "draft=true"))
    assert public["series"] == stored
    assert "draft" not in public
