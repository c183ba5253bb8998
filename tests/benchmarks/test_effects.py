"""Whether real effects come out at their size: `pytest tests/benchmarks`, on a quiet machine."""

import json
import os
import re
import signal
import time
from contextlib import suppress

import pytest
from tests.programs import LOCKING
from tests.running import (
    INSTRUMENTED,
    MARIADB,
    POSTGRES,
    findings,
    oltp,
    only_run,
    values,
    write_shorter_builds,
)

from benchreport.testing import run_experiment

pytestmark = pytest.mark.real


def test_the_allocator_recipe_shows_the_block_cache_effect(tmp_path, scratch, benchreport):
    done = benchreport("run", "malloc", "--set=rounds=1")
    assert done.returncode == 0, done.stderr
    run = only_run(tmp_path)
    peaks = {key[0]: value for key, value in values(run, "peak_rss_mib").items()}
    assert peaks["glibc"] >= 3 * peaks["jemalloc"]
    memory = next(finding["text"] for finding in findings(benchreport, run) if finding["kind"] == "memory")
    assert "jemalloc" in memory
    assert "less memory than glibc" in memory


def test_the_builds_recipe_names_the_o0_loss(tmp_path, scratch, benchreport):
    write_shorter_builds(tmp_path, benchreport)
    # In blocks even CPU time moves by a fifth with the host's speed. Turns cancel that.
    steady = ("--set", "schedule=turns", "--set", "workload.metric=cpu_seconds")
    done = benchreport("run", "--set", "rounds=3", "--set", "profile=off", *steady)
    assert done.returncode == 0, done.stderr
    run = only_run(tmp_path)
    facts = {variant.name: variant.facts for variant in run.info.variants}
    assert {name: own["compiler"].split()[0] for name, own in facts.items()} == {
        f"{compiler}-{kind}": compiler for compiler in ("gcc", "clang") for kind in ("O2", "O2-pgo", "O0")
    }
    assert len({own["sha256 of lua"] for own in facts.values()}) == 6
    assert {check.variant for check in run.info.checks if check.name == "profile"} == {
        "gcc-O2-pgo",
        "clang-O2-pgo",
    }
    result = json.loads(benchreport("compare", run.info.name, "--format", "json").stdout)
    (effect,) = (factor for factor in result["factors"] if factor["factor"] == "opt")
    assert (effect["level"], effect["versus"], effect["pairs"]) == ("O0", "O2", 2)
    assert effect["min"] > 1.5
    assert [f for f in result["findings"] if f["kind"] in ("factor", "regression") and "O0" in f["text"]]
    assert "the measured workload" in next(tmp_path.glob("content/posts/*/index.md")).read_text()


def test_the_performance_schema_comes_out_worse_with_cpu_as_its_evidence(tmp_path, scratch, benchreport):
    servers = {"off": MARIADB, "on": INSTRUMENTED}
    tests = ["point-query", "hot-points", "random-points_range=10"]
    # A profile that names a function would take the place of this evidence.
    top = 'profile = "off"\nbudget = "2 min"\nprecision = 8\nhosts.local.cores = 1'
    experiment = oltp(servers, top=top, tests=tests, rows=20_000, seconds=None, warmup=None)
    run = run_experiment(tmp_path, experiment)
    result = json.loads(benchreport("compare", run.info.name, "--format", "json").stdout)
    assert [group["verdict"] for group in result["groups"] if group["group"] == "point"] == ["worse"], result
    evidence = [finding["text"] for finding in findings(benchreport, run) if finding["kind"] == "evidence"]
    # Other costs may be listed after CPU, and more than double is told as a factor.
    more_cpu = re.compile(r"The loss.* goes with [\d.]+(% more|× the) CPU\b.* per query\.")
    assert any(map(more_cpu.fullmatch, evidence)), result


def stop_now_and_then(run, position):
    """For 200 ms in every 2 s, until the run ends."""
    due = time.monotonic()
    while run.process.poll() is None:
        pids = []
        with suppress(OSError, ValueError, IndexError):
            pids = run.server_pids(position)
        for number, pause in ((signal.SIGSTOP, 0.2), (signal.SIGCONT, 1.8)):
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
            due += pause
            time.sleep(max(due - time.monotonic(), 0))


def test_a_stall_shows_in_p99_as_the_arithmetic_says(tmp_path, background, benchreport):
    servers = {"steady": POSTGRES, "stalling": POSTGRES}
    experiment = oltp(servers, rounds=3, top='profile = "off"', rate=700, seconds=2)
    (tmp_path / "benchreport.toml").write_text(experiment)
    started = background()
    stop_now_and_then(started, 2)
    assert started.process.poll() == 0, started.output
    run = only_run(tmp_path)
    assert (run.info.metric, run.info.schedule) == ("latency_p99_ms", "blocks")
    # A tenth of the events arrive in a stall, and wait from 0 to 200 ms.
    stalled = sorted(ms for key, ms in values(run, "latency_p99_ms").items() if key[0] == "stalling")
    assert stalled[1] == pytest.approx(180, rel=0.2)
    assert all(rate == pytest.approx(700, rel=0.2) for rate in values(run, "tps").values())
    assert set(values(run, "behind_pct").values()) == {0}
    first = findings(benchreport, run)[0]["text"]
    assert "stalling" in first
    assert "p99 latency" in first
    assert json.loads(benchreport("compare", run.info.name, "--format=json").stdout)["cells"][0]["low"] > 2


def test_a_wait_on_a_database_lock_is_named(tmp_path, scratch, benchreport):
    (tmp_path / "locking.lua").write_text(LOCKING)
    servers = {"a": POSTGRES, "b": POSTGRES.replace("}", ", settings.commit_siblings = 7}")}
    run = run_experiment(tmp_path, oltp(servers, rounds=4, tests=None, scripts=["locking.lua"], threads=[4]))
    said = " ".join(each["text"] for each in findings(benchreport, run) if each["kind"] == "profile")
    assert "more waiting per query, and not CPU" in said
    assert "client backend waits longer for Lock: advisory" in said


def test_the_queries_recipe_finds_and_explains_the_hashed_list(tmp_path, scratch, benchreport):
    done = benchreport("run", "queries")
    verdict, why = done.stdout.splitlines()[:2]
    assert re.match(r"- PostgreSQL 15\.\d+ gets [3-9]\.\d+× the throughput of 14", verdict), done.stdout
    assert "ExecEvalScalarArrayOp" in why
