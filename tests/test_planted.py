"""Real differences, planted in real servers, must come out of the whole pipeline."""

import pytest
from tests.running import findings, oltp

from benchreport.testing import run_experiment

pytestmark = pytest.mark.real


def test_a_binlog_that_only_one_release_writes_by_default_is_caught(tmp_path, scratch, benchreport):
    servers = {version: f'{{engine = "mysql", version = "{version}"}}' for version in ("5.7", "8.4")}
    run = run_experiment(tmp_path, oltp(servers, tests="update-index"))
    assert [variant.traits["binlog"] for variant in run.info.variants] == ["off", "on"]
    caveats = " ".join(
        finding["text"] for finding in findings(benchreport, run) if finding["kind"] == "caveat"
    )
    assert "binlog" in caveats
    assert "compiler" in caveats
