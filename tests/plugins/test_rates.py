"""Tests at a fixed rate, against real servers."""

import json

import pytest
from tests.running import MARIADB, POSTGRES, oltp, pgbench, values

from benchreport.api import InputError
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry
from benchreport.testing import run_experiment

NAP = """
function thread_init() con = sysbench.sql.driver():connect() end
function event() con:query("SELECT pg_sleep(current_setting('commit_delay')::float / 1e6)") end
"""
NAPPERS = {
    name: f'{{engine = "postgres", version = "18", settings.commit_delay = {micros}}}'
    for name, micros in (("quick", 0), ("slow", 40_000))
}


@pytest.mark.real
@pytest.mark.parametrize("runner", ["sysbench", "pgbench"])
def test_a_rate_that_is_not_kept_is_a_finding_with_no_percentile(tmp_path, scratch, benchreport, runner):
    workload = {"rate": [10, 100], "seconds": 1, "metric": "latency_avg_ms"}
    if runner == "sysbench":
        (tmp_path / "nap.lua").write_text(NAP)
        experiment = oltp(NAPPERS, tests=[], scripts=["nap.lua"], **workload)
    else:
        (tmp_path / "nap.sql").write_text("SELECT pg_sleep(current_setting('commit_delay')::float / 1e6)")
        experiment = pgbench(NAPPERS, tests=["nap.sql"], **workload)
    run = run_experiment(tmp_path, experiment)
    assert (run.info.status, run.info.failures) == ("complete", [])
    result = json.loads(benchreport("compare", run.info.name, "--format=json").stdout)
    kept, lost = result["cells"]
    assert (kept["test"], lost["test"]) == ("nap_rate=10", "nap_rate=100")
    assert kept["ratio"] > 1
    assert (lost["ratio"], lost["reason"]) == (None, "behind the rate")
    assert "slow can't keep up with nap at 100 a second" in result["findings"][0]["text"]
    assert 74 < values(run, "behind_pct")["slow", "nap_rate=100", 1, 1] < 95
    gate = benchreport("compare", run.info.name, "--fail-on-regression", "1000000")
    assert (gate.returncode, "slow can't keep the rate" in gate.stderr) == (1, True)


@pytest.mark.real
@pytest.mark.parametrize("schedule", ["blocks", "turns"])
def test_every_measured_event_is_in_the_histogram(tmp_path, scratch, schedule):
    top, servers = f'schedule = "{schedule}"', {"a": MARIADB, "b": POSTGRES}
    run = run_experiment(tmp_path, oltp(servers, top=top, threads=[2], seconds=1, percentile=[50, 99.9999]))
    assert len(run.latencies) == 2
    for each in run.latencies:
        assert each.histogram.mean_ms == pytest.approx(values(run, "latency_avg_ms")[each[:4]], rel=0.2)
        assert each.histogram.percentiles([50]) == {"latency_p50_ms": values(run, "latency_p50_ms")[each[:4]]}
    for turns, each in zip(run.turns, run.latencies, strict=False):
        assert sum(turns.ops) == each.histogram.events
    assert values(run, "latency_p99.9999_ms") == {}


def loaded(tmp_path, text):
    (tmp_path / "e.toml").write_text(text)
    return load_experiment(str(tmp_path / "e.toml"), load_registry())


@pytest.mark.parametrize("experiment", [oltp, pgbench])
@pytest.mark.parametrize(
    ("workload", "metric"),
    [
        ({"rate": 1000, "seconds": 2}, "latency_p99_ms"),
        ({"rate": 200, "seconds": 2}, "latency_p95_ms"),
        ({"rate": 1, "seconds": 2}, "latency_avg_ms"),
        ({"rate": 9000, "seconds": 2, "percentile": [50, 99.9]}, "latency_p99.9_ms"),
        ({"rate": 1000, "metric": "tps"}, "tps"),
        ({"metric": "latency_p99.9_ms"}, "latency_p99.9_ms"),
    ],
)
def test_the_headline_is_the_one_asked_for_or_the_tail_that_a_rate_can_bear(
    tmp_path, experiment, workload, metric
):
    assert next(iter(loaded(tmp_path, experiment({"a": POSTGRES}, **workload)).runner.metrics())) == metric


@pytest.mark.parametrize(
    ("top", "workload", "message"),
    [
        ("", {"rate": 100, "metric": "latency_p99.9_ms"}, "needs 10,000 events a test. Set seconds = 120"),
        ("", {"metric": "latency"}, 'unknown metric "latency"'),
        ("", {"rate": 0}, "rate"),
        ("", {"percentile": [50, 101]}, "percentile"),
        ('schedule = "turns"', {"rate": 100}, "fixed arrival rate"),
        ('schedule = "duet"', {"metric": "latency_p99_ms"}, "a latency in a duet"),
    ],
)
def test_what_could_give_no_honest_latency_is_refused(tmp_path, top, workload, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, oltp({"a": POSTGRES, "b": POSTGRES}, top=top, **workload))
