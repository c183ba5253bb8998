"""A new topic is a new folder, and needs no edit to any other file."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tests.report.reading import sections
from tests.report.runs import simulate, study
from tests.site.built import new_site

import benchreport
from benchreport.analysis import analyse
from benchreport.report import topics
from benchreport.report.sentences import sentence
from benchreport.report.topic import TOP, Place, Topic
from benchreport.results.writer import store_run

CENSUS = """
from benchreport.report.sentences import SectionLink, Span, sentence, text
from benchreport.report.topic import Place, Topic

def tell(analysis):
    count = Span(f"{len(analysis.run.measurements)} values", SectionLink("census"))
    yield Place.DETAIL, sentence("census", text("The run holds ", count, "."), cells=[0])

def write(page):
    yield f"Counted for {' and '.join(page.analysis.variants)}."

TOPICS = [Topic(165, "census", "A census", write, tell)]
"""


@pytest.fixture
def register(monkeypatch):
    def add(*more):
        every = [*topics.registered(), *more]
        monkeypatch.setattr(topics, "registered", lambda: every)

    return add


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
    found = sections(written)
    assert f"- The run holds [{count} values](#census).\n" in found["tldr"]
    assert "- [A census](#census)" in written
    assert "Counted for old and new." in found["census"]
    assert list(found)[-3:] == ["setup", "census", "reproduce"]
    finding = {"kind": "census", "text": f"The run holds {count} values.", "cells": [0]}
    assert finding in json.loads(output("compare", folder, "--format=json"))["findings"]


def test_a_topic_can_move_its_section_or_add_to_another(post, register):
    register(
        Topic(200, "census", "A census", lambda page: ["Counted."], moves=lambda page: TOP),
        Topic(210, "setup", section=lambda page: ["Weighed."]),
    )
    found = sections(post(simulate(["old", "new"])))
    assert list(found)[:2] == ["tldr", "census"]
    assert found["setup"].rstrip().endswith("Weighed.")


def test_new_topics_neither_lengthen_the_tldr_nor_get_lost(register):
    said = [sentence(f"kind-{number}", f"Number {number}.") for number in range(9)]
    register(Topic(200, tell=lambda analysis: ((Place.DETAIL, each) for each in said)))
    told, more = topics.findings(analyse(study()))
    assert len(told) == 7
    assert [each for each in (*told, *more) if each in said] == said


def test_compare_loads_the_topics_but_no_chart_library(tmp_path):
    command = [sys.executable, "-v", "-m", "benchreport", "compare", store_run(tmp_path, study())]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "import 'benchreport.report.topics.memory'" in imports
    assert "import 'altair'" not in imports
