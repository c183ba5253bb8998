"""A new topic is a new folder, and needs no edit to any other file."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tests.report.reading import folded, sections
from tests.report.runs import simulate, study
from tests.site.built import new_site

import benchreport
from benchreport.analysis import analyse
from benchreport.report import topics
from benchreport.report.finding import Place, found
from benchreport.report.topic import Topic
from benchreport.results.relabel import relabel
from benchreport.results.writer import store_run

CENSUS = """
from benchreport.report.finding import Place, found
from benchreport.report.sentences import SectionLink, Span
from benchreport.report.topic import Topic

def find(analysis):
    count = Span(f"{len(analysis.run.measurements)} values", SectionLink("census"))
    yield found("census", Place.DETAIL, "The run holds {count}.", cells=[0], count=count)

def write(page):
    yield f"Counted for {' and '.join(page.analysis.variants)}."

TOPICS = [Topic(168, "census", "A census", write, find)]
"""


@pytest.fixture
def register():
    yield lambda *more: topics.registered().extend(more)
    topics.registered.cache_clear()


def test_a_new_folder_is_a_topic_of_the_post_and_of_compare(tmp_path):
    package = Path(shutil.copytree(Path(benchreport.__file__).parent, tmp_path / "code/benchreport"))
    (package / "report/topics/census").mkdir()
    (package / "report/topics/census/__init__.py").write_text(CENSUS)
    site, run = new_site(tmp_path / "site"), simulate(["old", "new"])
    folder, count = store_run(site, run), len(run.measurements)

    def output(*words):
        command = [sys.executable, "-m", "benchreport", *words]
        env = {**os.environ, "PYTHONPATH": str(package.parent)}
        return subprocess.run(
            command, cwd=site, env=env, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    output("post")
    written = (site / "content/posts" / folder.name / "index.md").read_text()
    parts = sections(written)
    assert f"- The run holds [{count} values](#census).\n" in parts["tldr"]
    assert "Counted for old and new." in parts["census"]
    assert folded(written)[-3:] == ["setup", "census", "reproduce"]
    finding = {"kind": "census", "text": f"The run holds {count} values.", "cells": [0]}
    assert finding in json.loads(output("compare", folder, "--format=json"))["findings"]


def test_the_topic_of_the_first_bullet_is_open_and_first_and_a_topic_can_add_to_another(post, register):
    answer = found("census", Place.ANSWER, "All are there.")
    register(
        Topic(200, "census", "A census", lambda page: ["Counted."], lambda analysis: [answer]),
        Topic(210, "setup", section=lambda page: ["Weighed."]),
    )
    text = post(simulate(["old", "new"]))
    assert list(sections(text))[:3] == ["tldr", "census", "results"]
    assert folded(text) == ["summary", "setup", "reproduce"]
    assert sections(text)["setup"].rstrip().endswith("Weighed.")


def test_new_topics_neither_lengthen_the_tldr_nor_get_lost(register):
    said = [found("census", Place.DETAIL, "Number {number}.", number=number) for number in range(9)]
    register(Topic(200, find=lambda analysis: said))
    told, more, _ = topics.findings(analyse(study()))
    assert len(told) == 7
    assert [each.finding.facts for each in (*told, *more) if each.kind == "census"] == [e.facts for e in said]


def test_the_choice_goes_by_fields_whatever_the_words_are():
    """Full stops, "loss" and a trailing s, in a name, are what code that read its own text would trip on."""
    run, names = study(), {"5.7": "No regression. a", "8.0": "the loss vs. bs", "8.4": "is (slower)! cs"}
    run.info.variants = [each.model_copy(update={"facts": {}}) for each in run.info.variants]
    plain = {name: " ".join(["wxy"[n]] * len(odd.split())) for n, (name, odd) in enumerate(names.items())}
    chosen = [
        [(each.kind, each.finding.cells) for each in topics.tldr(analyse(relabel(run, own.get)))]
        for own in (names, plain)
    ]
    assert chosen[0] == chosen[1]


def test_compare_loads_the_topics_but_no_chart_library(tmp_path):
    command = [sys.executable, "-v", "-m", "benchreport", "compare", store_run(tmp_path, study())]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "import 'benchreport.report.topics.memory'" in imports
    assert "import 'altair'" not in imports
