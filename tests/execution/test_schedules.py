"""Turns and duets of real servers."""

import json
import os
import signal
import time
from pathlib import Path

import pytest
from tests.running import MARIADB, POSTGRES, leftovers, oltp, only_run, values, wait_for

from benchreport.testing import run_experiment

pytestmark = pytest.mark.real

# It borrows a setting that reads never use.
SLEEPER = """
function thread_init() con = sysbench.sql.driver():connect() end
function event() con:query("SELECT pg_sleep(current_setting('commit_delay')::float / 1e6)") end
"""


def is_paused(pid):
    """On a busy machine, one that was told to stop may wait for a core, but runs no more of its code."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return status["State"].split()[0] == "T" or bool(int(status["ShdPnd"], 16) & 1 << signal.SIGSTOP - 1)


def napping(seconds):
    return f'{{engine = "postgres", version = "18", settings.commit_delay = {seconds * 1e6:.0f}}}'


def test_turns_give_each_variant_its_own_rate_latency_and_costs(tmp_path, scratch):
    (tmp_path / "nap.lua").write_text(SLEEPER)
    scripts = '[[workload.scripts]]\npath = "nap.lua"\n'
    experiment = oltp({"short": napping(0.01), "long": napping(0.04)}, tests=[], threads=[1, 3], seconds=2)
    run = run_experiment(tmp_path, f'schedule = "turns"\n{experiment}{scripts}')
    assert (run.info.schedule, run.info.failures) == ("turns", [])
    assert "follows-clock" in [notice.kind for notice in run.info.notices]
    rates, latencies, switches = values(run), values(run, "latency_avg_ms"), values(run, "cs_per_op")
    for (variant, _, threads, _), rate in rates.items():
        key, nap = (variant, "nap", threads, 1), {"short": 0.01, "long": 0.04}[variant]
        # Had the other's turns counted as its own time, it would get at most half of this.
        assert 0.55 * threads / nap < rate <= threads / nap
        assert nap <= latencies[key] / 1000 < 1.8 * nap
        assert 2 <= switches[key] < 30
    assert len(rates) == 4


def test_only_one_server_runs_at_a_time_and_its_client_stays_connected(tmp_path, scratch, background):
    (tmp_path / "benchreport.toml").write_text(oltp({"a": POSTGRES, "b": POSTGRES}, seconds=60))
    run = background()
    run.wait_until_measuring("round 1, point-query")
    wait_for(lambda: sum("--histogram" in line for line in run.own_processes().values()) == 2)
    wait_for(lambda: is_paused(run.server_pids(2)[0]))
    servers, seen = [run.server_pids(position) for position in (1, 2)], []
    for _ in range(100):
        # Read twice, since a turn may end between two readings.
        states = [tuple(is_paused(pids[-1]) for pids in servers) for _ in range(2)]
        seen += states[:1] if states[0] == states[1] else []
        time.sleep(0.013)
    assert {(True, False), (False, True)} <= set(seen)
    assert (False, False) not in seen
    assert [run.server_pids(position) for position in (1, 2)] == servers

    run.process.kill()
    wait_for(lambda: not leftovers(tmp_path, scratch), 30)


def test_a_server_killed_between_turns_costs_only_its_own_numbers(tmp_path, scratch, background, benchreport):
    tests = ["point-query", "insert"]
    experiment = oltp({"victim": MARIADB, "other": POSTGRES}, tests=tests, read_seconds=3)
    (tmp_path / "benchreport.toml").write_text(experiment)
    run = background()
    run.wait_until_measuring("round 1, point-query")
    os.kill(run.server_pids(1)[0], signal.SIGKILL)
    assert run.process.wait(120) == 3
    assert "error: victim, round 1, point-query, 1 thread: The server was killed by SIGKILL." in run.output
    before = values(only_run(tmp_path))
    assert {key[:2] for key in before} == {("other", test) for test in tests}
    assert leftovers(tmp_path, scratch) == []

    # Turns are comparable only with the turns beside them, so the survivor is measured again.
    assert benchreport("run", "--resume").returncode == 0
    after = values(only_run(tmp_path))
    assert len(after) == 4
    assert not before.items() & after.items()


def test_a_duet_judges_a_read_and_withholds_its_verdict_on_a_write_that_waits(tmp_path, scratch, benchreport):
    # Every commit waits, however fast the disk is.
    waits = '{engine = "postgres", version = "18", settings = {commit_delay = 2000, commit_siblings = 0}}'
    tests = ["point-query", "update-index"]
    run = run_experiment(
        tmp_path, oltp({"a": waits, "b": waits}, rounds=2, top='schedule = "duet"', tests=tests, seconds=1)
    )
    result = json.loads(benchreport("compare", run.info.name, "--format", "json").stdout)
    cells = {cell["test"]: cell for cell in result["cells"]}
    assert 0.85 < cells["point-query"]["ratio"] < 1.15
    assert (cells["update-index"]["verdict"], cells["update-index"]["ratio"]) == ("unavailable", None)
    assert "duet" in cells["update-index"]["reason"]
    assert all("the test waits" in failure.cause for failure in run.info.failures)
    assert {row.schedule for row in run.measurements} == {"duet"}
    assert not [row for row in run.measurements if row.metric.startswith("latency")]
