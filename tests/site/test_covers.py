"""What stands for a post in search and on a social site."""

import tomllib
from dataclasses import replace

import pytest
from tests.report.releases import release_run
from tests.report.runs import simulate

from benchreport.analysis import analyse
from benchreport.report import card
from benchreport.report.cover import cover
from benchreport.results.model import VariantRecord


def params_of(run):
    head, _ = cover(analyse(run), None)
    return tomllib.loads(head.strip("+"))["params"]


def test_keywords_have_the_releases_that_only_a_search_measured():
    run = replace(release_run(13, 17), search=release_run(13, 15, minor=4))
    assert {"PostgreSQL 17.0", "PostgreSQL 15.4"} <= set(params_of(run)["keywords"])


def test_keywords_name_the_server_that_an_engine_ran_in():
    facts = {"engine": "myrocks", "version": "10.11.19 (MariaDB)"}
    params = params_of(simulate([VariantRecord(name=name, facts=facts) for name in ("glibc", "jemalloc")]))
    assert {"MyRocks 10.11.19", "MariaDB 10.11.19"} <= set(params["keywords"])
    assert "regression" not in params.get("subjects", [])


@pytest.mark.parametrize("width", range(700, 1100, 37))
def test_a_card_ends_after_a_whole_word(width):
    text = "The worst is MySQL 8.4.2 on points-covered-si_range=100, by 45%, then update-nonindex. " * 3
    lines = card._fitted(text, 36, width, 2)
    kept = "".join(lines).removesuffix("…")
    assert (len(lines), lines[-1][-1]) == (2, "…")
    assert text.removeprefix(kept).lstrip(".,").startswith(" ")


def test_a_card_keeps_what_it_can_of_a_text_without_spaces():
    lines = card._fitted("A " + "日本語" * 100, 36, 1000, 3)
    assert (len(lines), lines[-1][-2] in "日本語") == (3, True)
