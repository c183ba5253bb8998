"""The pgbench runner, against real servers."""

import math
import re

import pytest
from tests.running import MARIADB, POSTGRES, causes, pgbench, values

from benchreport.execution.machines import software
from benchreport.testing import run_experiment
from benchreport_plugins.runners.pgbench.options import PgbenchOptions

pytestmark = pytest.mark.real

# Keeps what pgbench printed and logged, which the runner removes.
KEEPER = """#!/bin/sh
for flag; do case $flag in --log-prefix=*) prefix=${{flag#*=}} ;; esac; done
[ -n "$prefix" ] || exec '{program}' "$@"
'{program}' "$@" >'{kept}/summary' || exit
cat '{kept}/summary' && cat "$prefix".* >'{kept}/log'
"""
CONFLICT = """BEGIN ISOLATION LEVEL REPEATABLE READ;
UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = :scale;
END;
"""


@pytest.mark.parametrize("rate", [None, 1000])
def test_percentiles_agree_with_its_own_log_and_tps_with_its_summary(tmp_path, scratch, rate):
    keeper = tmp_path / "keeper"
    keeper.write_text(KEEPER.format(program=software.fetch(["postgresql=18"]) / "bin/pgbench", kept=tmp_path))
    keeper.chmod(0o755)
    workload = {"pgbench": "keeper", "clients": 2, "seconds": 2, "rate": rate, "percentile": [50, 90, 99]}
    run = run_experiment(tmp_path, pgbench({"a": POSTGRES}, prepared=True, **workload))
    ours = {row.metric: row.value for row in run.measurements}
    logged = sorted(int(line.split()[2]) / 1000 for line in (tmp_path / "log").read_text().splitlines())
    for percentile in (50, 90, 99):
        exact = logged[math.ceil(len(logged) * percentile / 100) - 1]
        assert ours[f"latency_p{percentile}_ms"] == pytest.approx(exact, rel=0.01)
    summary = (tmp_path / "summary").read_text()
    assert ours["tps"] == float(re.search(r"tps = ([\d.]+)", summary)[1])
    assert "query mode: prepared" in summary
    assert run.latencies[0].histogram.events == len(logged)
    assert ours["cpu_us_per_op"] > 0
    assert run.timeline


def test_turns_give_each_variant_its_own_rate_and_latency(tmp_path, scratch):
    (tmp_path / "nap@1.sql").write_text("SELECT pg_sleep(current_setting('commit_delay')::float / 1e6)")
    naps = {"short": 0.001, "long": 0.004}
    servers = {
        name: f'{{engine = "postgres", version = "{version}", settings.commit_delay = {1e6 * nap:.0f}}}'
        for version, (name, nap) in zip((17, 18), naps.items(), strict=True)
    }
    run = run_experiment(
        tmp_path, pgbench(servers, top='schedule = "turns"', tests=["nap@1.sql"], percentile=50)
    )
    assert (run.info.schedule, run.info.failures) == ("turns", [])
    assert len({variant.facts["pgbench"] for variant in run.info.variants}) == 1
    for key, rate in values(run, "tps").items():
        # One client is always in a transaction. Had the other's turns counted, this would be far from 1.
        assert 0.7 < rate * values(run, "latency_avg_ms")[key] / 1000 < 1.3
        assert values(run, "latency_p50_ms")[key] >= 1000 * naps[key[0]]
        assert rate < 1.2 / naps[key[0]]
    assert len(run.turns) == 2


def test_tpcb_like_gets_a_branch_for_each_client_or_a_warning(tmp_path, scratch):
    toml = pgbench({"a": POSTGRES}, tests=["tpcb-like"], clients=[1, 2])
    assert PgbenchOptions.model_validate({"clients": [4, 8]}).scale == 8
    assert PgbenchOptions.model_validate({"clients": [4, 8], "tests": ["select-only"]}).scale == 1
    run = run_experiment(tmp_path, toml.replace("[workload]", "[workload]\nscale = 1"))
    assert [(each.threads, each.told) for each in run.info.notices if each.kind == "contention"] == [
        (2, "early")
    ]


def test_failures_and_retries_are_counted_and_a_broken_script_fails(tmp_path, scratch):
    (tmp_path / "conflict.sql").write_text(CONFLICT)
    (tmp_path / "broken.sql").write_text("SELECT * FROM nowhere")
    servers = {"a": POSTGRES, "wrong": MARIADB}
    run = run_experiment(
        tmp_path, pgbench(servers, tests=["conflict.sql", "broken.sql"], clients=8, max_tries=2)
    )
    assert min(values(run, metric)["a", "conflict", 8, 1] for metric in ("errors_s", "retries_s")) > 0
    assert "failed-transactions" in [notice.kind for notice in run.info.notices]
    assert 'relation "nowhere" does not exist' in causes(run)["a"]
    assert "pgbench drives only PostgreSQL" in causes(run)["wrong"]
