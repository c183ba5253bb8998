"""Each way that a search can end, told from a real search's rounds with its outcome replaced."""

from pathlib import Path

import pytest

from benchreport.analysis import analyse
from benchreport.report.topics import tldr
from benchreport.results.model import MetricRecord
from benchreport.results.store import read_run

SCAN = "data/2026-12-29-mysql-on-cached-sysbench-scan-between-8-0-28-and-8-0-33"


@pytest.fixture
def run():
    return read_run(Path(__file__).parents[3] / SCAN)


def said(run, step=None, **outcome):
    """`step` alters the step at 8.0.30, and leaves no other."""
    found = run.search.info.bisection
    if step is not None:
        outcome["steps"] = [each.model_copy(update=step) for each in found.steps if each.after == "8.0.30"]
    run.search.info.bisection = found.model_copy(update=outcome)
    return [each.text for each in tldr(analyse(run)) if each.kind == "culprit"]


def test_one_release_is_blamed_against_the_one_before(run):
    assert said(run, {})[0] == "MySQL 8.0.30 makes scan 6% slower than 8.0.29 (4–9%)."


def test_less_time_is_not_called_faster_by_that_share(run):
    for each in (run, run.search):
        factors = {name: 0.55 if name >= "8.0.30" else 1 for name in (v.name for v in each.info.variants)}
        rows = [row for row in each.measurements if row.metric == "qps"]
        each.measurements[:] = [
            row._replace(metric="seconds", value=factors[row.variant] * (1 + row.round / 1e4)) for row in rows
        ]
        each.info.metric, each.info.metrics = "seconds", {"seconds": MetricRecord(unit="s", better="lower")}
    assert said(run, {})[0].startswith("MySQL 8.0.30 makes scan take 45% less time than 8.0.29 (")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"timeouts": "begins"}, "MySQL 8.0.30 makes scan time out."),
        ({"timeouts": "ends"}, "MySQL 8.0.30 ends the timeouts of scan."),
        (
            {"layout": "vanishes"},
            "The change at 8.0.30 vanishes when both sides are built with another alignment, "
            "so it is only code layout.",
        ),
        ({}, "A part of the change from MySQL 8.0.28 to 8.0.33 comes with no single release."),
    ],
)
def test_what_a_step_does_and_leaves_unexplained(run, step, words):
    assert words in said(run, step)


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        ("no-change", "There is no change to search for: scan is alike in MySQL 8.0.28 and 8.0.33."),
        (
            "gradual",
            "The change in scan from MySQL 8.0.28 to 8.0.33 is gradual: "
            "no release accounts for a fifth of it.",
        ),
        (
            "unsettled",
            "The search of scan from MySQL 8.0.28 to 8.0.33 did not settle before it could tell them apart.",
        ),
    ],
)
def test_a_search_without_a_culprit_says_why(run, outcome, words):
    assert said(run, steps=[], suspects=[], finished=False, outcome=outcome) == [words]
