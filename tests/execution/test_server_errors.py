"""Work that a server refused is not timed as a result."""

import pytest
from tests.hidden_losses import copy_case
from tests.running import MYSQL, POSTGRES, causes, command, only_run, values

from benchreport.analysis import analyse
from benchreport.report.topics import findings, tldr
from benchreport.testing import run_experiment

pytestmark = pytest.mark.real


def test_a_query_that_fails_on_one_release_fails_its_test(tmp_path, scratch, benchreport):
    (tmp_path / "report.sql").write_text("SELECT array_reverse(ARRAY[1, 2]);\n")
    variants = {name: f"server = {POSTGRES.replace('18', name)}" for name in ("17", "18")}
    # An error before the test is none of the test's.
    before = 'before = [["sh", "-c", "psql -c \'DROP TABLE nothing\'; :"]]'
    toml = command({"report": ["psql", "-f", "report.sql"]}, variants, workload=before)
    (tmp_path / "benchreport.toml").write_text(toml)
    done = benchreport("run")
    assert (done.returncode, "function array_reverse(integer[]) does not exist" in done.stderr) == (3, True)
    assert [key[0] for key in values(only_run(tmp_path), "seconds")] == ["18"]

    allowed = command(
        {"t": ["psql", "-f", "report.sql"]}, {"17": variants["17"]}, workload="allow_server_errors = true"
    )
    assert run_experiment(tmp_path, allowed).info.failures == []


def test_data_that_was_not_wholly_loaded_is_not_measured(tmp_path, scratch):
    (tmp_path / "load.sql").write_text("CREATE INDEX ON nowhere (id);\n")
    load = 'prepare = [["psql", "-f", "load.sql"]]'
    run = run_experiment(tmp_path, command({"t": ["true"]}, {"a": f"server = {POSTGRES}"}, workload=load))
    assert 'during workload.prepare: relation "nowhere" does not exist' in causes(run)["a"]


def test_mysql_tells_of_errors_that_its_client_kept_quiet(tmp_path, scratch):
    client = 'mariadb --no-defaults -S {socket} -u {user} {database} -e "$0"; :'
    tests = {"good": ["sh", "-c", client, "SELECT 1"], "bad": ["sh", "-c", client, "SELECT * FROM nowhere"]}
    run = run_experiment(tmp_path, command(tests, {"a": f"server = {MYSQL}"}))
    assert "SELECT * FROM `nowhere` failed" in causes(run)["a"]
    assert [key[1] for key in values(run, "seconds")] == ["good"]


def test_transactions_that_fail_at_a_fixed_rate_lead_the_post_and_trip_the_gate(
    tmp_path, scratch, benchreport
):
    copy_case("pgbench-mostly-failing", tmp_path)
    quick = (f"--set={each}" for each in ("rounds=1", "workload.seconds=2", "workload.warmup=0"))
    done = benchreport("run", "--fail-on-regression", "5", *quick)
    assert (done.returncode, "regression: new fails " in done.stderr) == (1, True), done.stderr
    run = only_run(tmp_path)
    served, (first, *rest) = values(run, "tps")["new", "q", 1, 1], tldr(analyse(run))
    assert 20 < served < 60
    assert "of its transactions on q at 200 a second, where old fails few or none." in first.text
    assert findings(analyse(run)).more[0].text.endswith(f"It serves {served:.1f} a second.")
    assert not any("No regression" in each.text for each in rest)
