"""What posts and comparisons say of schedules, and what they must not show of a duet."""

import json
import re

import pytest
from tests.report.reading import row, sections
from tests.report.runs import simulate, study

from benchreport.analysis import analyse
from benchreport.report.charts import drawing
from benchreport.report.charts.drawing import Layout
from benchreport.report.comparison.as_json import as_json
from benchreport.report.comparison.as_text import as_text
from benchreport.report.comparison.gate import judge_gate
from benchreport.report.post import compose
from benchreport.results.model import Failure, Run
from benchreport.sources import load
from benchreport.sources.export import export

# The rates below are so high that no other figure has eight digits.
RATE = re.compile(r"(?<![\d.])\d{2,3}(,?\d{3}){2,}")


def everything_shown(schedule, exported, tmp_path):
    run = study()
    rows = [
        row._replace(schedule=schedule, value=row.value * (1e5 if row.metric == "qps" else 1))
        for row in run.measurements
    ]
    variants = [each.model_copy(update={"settings": {}}) for each in run.info.variants]
    info = run.info.model_copy(update={"schedule": schedule, "variants": variants})
    run = Run(info, rows, [sample._replace(value=sample.value * 1e5) for sample in run.timeline])
    if exported:
        (tmp_path / "export.csv").write_text(export(run, print))
        run = load([str(tmp_path / "export.csv")], print)
    analysis, files = analyse(run), compose(run)
    del files["measurements.csv"], files["card.png"]
    texts = {form: as_text(analysis, markdown=form == "markdown") for form in ("table", "markdown")}
    return files | texts | {"json": as_json(analysis), "gate": str(judge_gate(analysis, 1))}


@pytest.mark.parametrize("exported", [False, True])
def test_a_duets_rates_are_shown_nowhere(exported, tmp_path, monkeypatch):
    monkeypatch.setattr(
        drawing, "render", lambda draw: {".json": json.dumps(draw(Layout(750, False)).datasets)}
    )
    turns, duet = (everything_shown(schedule, exported, tmp_path) for schedule in ("turns", "duet"))
    assert {"index.md", "table", "charts/scaling-chart.json"} <= {n for n in turns if RATE.search(turns[n])}
    assert [name for name, text in duet.items() if RATE.search(text)] == []
    assert "all variants ran at once on one core" in duet["index.md"]
    assert "took short turns" in turns["index.md"]


def test_a_broken_duet_is_named_in_the_tldr_and_left_out_of_an_export(post):
    failures = [
        Failure(variant=name, round=2, test="insert", threads=1, kind="check", cause="The core was idle.")
        for name in "ab"
    ]
    run = simulate("ab", schedule="duet", status="partial", failures=failures)
    found = sections(post(run))
    assert (
        "[did not hold](#missing) on insert, so there is no verdict there. The core was idle."
        in found["tldr"]
    )
    assert row(found["results"], "insert") == ["n/a"]
    assert "insert" not in export(run, print)


@pytest.mark.parametrize(
    ("stopped", "because"), [("settled", "every ratio"), ("budget", "the time was spent before every ratio")]
)
def test_the_post_says_why_a_run_with_a_budget_stopped(post, stopped, because):
    setup = sections(post(simulate(rounds=5, budget_seconds=600, precision=0.03, stopped=stopped)))["setup"]
    assert "The plan was up to 10 minutes of rounds." in setup
    assert f"It stopped after 5 rounds, because {because} was settled or known to ±3%." in setup


def test_a_pools_post_says_which_machine_ran_which_round(post):
    hosts = {"one": {"cpu": "x"}, "two": {"cpu": "y"}}
    setup = sections(post(simulate(hosts=hosts, machines={1: "one", 2: "two", 3: "one"})))["setup"]
    assert row(setup, "Ran rounds") == ["1, 3", "2"]
    assert "Each round kept all its variants on one machine" in setup
