"""A new topic needs nothing but its registration."""

import json
import subprocess
import sys

import pytest
from tests.report.reading import sections
from tests.report.runs import simulate, study

from benchreport.analysis import analyse
from benchreport.report import topics
from benchreport.report.comparison.as_json import as_json
from benchreport.report.sentences import SectionLink, Span, sentence, text
from benchreport.report.topics.topic import TOP, Place, Topic
from benchreport.results.writer import store_run


def tell(analysis):
    count = Span(f"{len(analysis.run.measurements)} values", SectionLink("census"))
    yield Place.DETAIL, sentence("census", text("The run holds ", count, "."), cells=[0])


def write(page):
    yield f"Counted for {' and '.join(page.analysis.variants)}."


CENSUS = Topic("census", "A census", write, tell)


@pytest.fixture
def register(monkeypatch):
    return lambda topic: monkeypatch.setattr(topics, "TOPICS", [*topics.TOPICS, topic])


def test_a_registered_topic_is_in_the_post_and_the_json(post, register):
    run = simulate(["old", "new"])
    assert "census" not in post(run)
    register(CENSUS)
    written = post(run)
    found = sections(written)
    assert f"- The run holds [{len(run.measurements)} values](#census).\n" in found["tldr"]
    assert "- [A census](#census)" in written
    assert "Counted for old and new." in found["census"]
    assert list(found)[-1] == "census"
    finding = {"kind": "census", "text": f"The run holds {len(run.measurements)} values.", "cells": [0]}
    assert finding in json.loads(as_json(analyse(run)))["findings"]


def test_a_topic_can_move_its_section_or_add_to_another(post, register):
    register(CENSUS._replace(moves=lambda page: TOP))
    register(Topic("setup", section=write))
    found = sections(post(simulate(["old", "new"])))
    assert list(found)[:2] == ["tldr", "census"]
    assert found["setup"].rstrip().endswith("Counted for old and new.")


def test_new_topics_neither_lengthen_the_tldr_nor_get_lost(register):
    said = [sentence(f"kind-{number}", f"Number {number}.") for number in range(9)]
    register(Topic("", tell=lambda analysis: ((Place.ASIDE, each) for each in said)))
    bullets = [each.text for each in topics.tldr(analyse(study()))]
    assert len(bullets) == 7
    assert all(each.text in " ".join(bullets) for each in said)


def test_compare_loads_the_topics_but_no_chart_library(tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "benchreport",
        "compare",
        store_run(tmp_path, study()),
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "benchreport.report.topics.memory" in imports
    assert "altair" not in imports
