"""Real differences, planted in real servers, must come out of the whole pipeline."""

import json
import re

import pytest
from tests.running import INSTRUMENTED, MARIADB, findings, oltp

from benchreport.testing import run_experiment

pytestmark = pytest.mark.real


@pytest.mark.quiet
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


def test_a_binlog_that_only_one_release_writes_by_default_is_caught(tmp_path, scratch, benchreport):
    servers = {version: f'{{engine = "mysql", version = "{version}"}}' for version in ("5.7", "8.4")}
    run = run_experiment(tmp_path, oltp(servers, tests="update-index"))
    assert [variant.traits["binlog"] for variant in run.info.variants] == ["off", "on"]
    caveats = " ".join(
        finding["text"] for finding in findings(benchreport, run) if finding["kind"] == "caveat"
    )
    assert "binlog" in caveats
    assert "compiler" in caveats
