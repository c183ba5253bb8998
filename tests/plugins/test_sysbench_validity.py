"""The ways that sysbench fails or misleads. Real where a server can be made to cause them."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.servers import measure, runner_on, serving

from benchreport.api import Command, MeasurementError, Outcome
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.results import to_result
from benchreport_plugins.runners.oltp.suite import matching
from benchreport_plugins.sysbench.output import parse_report
from benchreport_plugins.sysbench.validity import require_summary

RECORDED = {path.stem: path.read_text() for path in (Path(__file__).parent / "sysbench").glob("*.txt")}


def result_of(text, status=0):
    report = require_summary(Outcome(Command(["sysbench"]), status, text, "", 3))
    return to_result(report, matching("read-write_range=10")[0], 3, None, OltpOptions(rows=1000), text)


def line_with(text, label):
    return next(line for line in text.splitlines() if label in line)


@pytest.fixture(scope="module")
def mariadb():
    settings = {"max_prepared_stmt_count": 60, "innodb_flush_log_at_trx_commit": 0}
    with serving("mariadb", settings=settings) as bench:
        yield bench


@pytest.fixture
def bench(mariadb):
    mariadb.database.query("DROP TABLE IF EXISTS sbtest1, sbtest2")
    return mariadb


@pytest.mark.real(shares="mariadb")
def test_a_load_that_fails_in_a_thread_fails(bench):
    bench.database.query("CREATE TABLE sbtest2 (n int)")
    with pytest.raises(MeasurementError, match="already exists"):
        runner_on(bench, rows=10, tables=2, load_threads=2).prepare(bench)


@pytest.mark.real(shares="mariadb")
def test_tables_of_another_engine_or_size_fail_the_checks(bench):
    # The server makes MyISAM tables whatever it is asked for, and numbers rows in twos.
    bench.database.query(
        "SET GLOBAL enforce_storage_engine = MyISAM, sql_mode = '', auto_increment_increment = 2"
    )
    try:
        checks = runner_on(bench, rows=10).prepare(bench).checks
    finally:
        bench.database.query("SET GLOBAL enforce_storage_engine = NULL, auto_increment_increment = 1")
    assert [(check.status, check.detail) for check in checks] == [
        ("failed", "sbtest1 has 10 rows, with ids up to 19, and not 10."),
        ("failed", "Asked for InnoDB; the tables use MyISAM."),
    ]


@pytest.mark.real(shares="mariadb")
def test_a_wrong_table_size_fails(bench):
    runner_on(bench, rows=1).prepare(bench)
    with pytest.raises(MeasurementError, match="No statement changed a row"):
        measure(bench, tests="update-index", rows=2_000_000_000)


@pytest.mark.real(shares="mariadb")
def test_too_many_prepared_statements_names_the_setting(bench):
    runner_on(bench, rows=100, tables=2).prepare(bench)
    with pytest.raises(MeasurementError, match=r"raise server\.settings\.max_prepared_stmt_count"):
        measure(bench, tests="read-write_range=10", rows=100, tables=2, threads=8)


@pytest.mark.real
def test_a_missing_table_fails():
    with serving("postgres", version="18") as bench, pytest.raises(MeasurementError, match="sbtest1"):
        measure(bench, tests="point-query")


@pytest.mark.real
def test_a_client_that_cannot_load_caching_sha2_password_is_told_so():
    def without_plugins(command, begins_at):
        return bench.workspace.shell.run(replace(command, env={**command.env, "MARIADB_PLUGIN_DIR": "/x"}))

    with (
        serving("mysql", version="8.4") as bench,
        pytest.raises(MeasurementError, match="caching_sha2_password plugin"),
    ):
        measure(replace(bench, watch=without_plugins), tests="point-query")


@pytest.mark.real(shares="mariadb")
def test_deletes_that_miss_are_kept_with_a_warning(bench):
    runner_on(bench, rows=100).prepare(bench)
    result = measure(bench, tests="delete", rows=100, warmup=1)
    # The warm-up deleted nothing, so the test found all 100 rows.
    assert result.ops * (1 - result.values["unchanged_pct"] / 100) == pytest.approx(100, abs=0.5)
    assert [caution.kind for caution in result.cautions] == ["unchanged"]


@pytest.mark.real(shares="mariadb")
def test_deadlocks_are_kept_with_their_rate_and_a_warning(bench):
    runner_on(bench, rows=5).prepare(bench)
    result = measure(bench, tests="write-only", rows=5, threads=8)
    assert result.values["errors_s"] > 0
    assert "errors" in [caution.kind for caution in result.cautions]


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_both_layouts_give_the_rates_that_sysbench_printed(version):
    text = RECORDED[version]
    result = result_of(text)
    for metric, label in (("qps", "queries: "), ("tps", "transactions:")):
        printed = float(line_with(text, label).split("(")[1].split()[0])
        assert result.values[metric] == pytest.approx(printed, rel=1e-3)
    p95, average = (float(line_with(text, label).split()[-1]) for label in ("95th percentile", "avg:"))
    assert result.values["latency_avg_ms"] == pytest.approx(average, abs=0.0051)
    # sysbench prints the middle of the bucket, and we give the place within it.
    assert abs(result.values["latency_p95_ms"] - p95) <= 0.009 * p95 + 0.0051
    assert [second for second, _, _ in result.timeline][:2] == [1, 2]
    assert result.cautions == []


def test_a_plausible_summary_after_a_forced_shutdown_fails_whatever_the_status():
    assert parse_report(RECORDED["forced-shutdown"].splitlines()).fields["queries"] > 0
    with pytest.raises(MeasurementError, match="forcing shutdown"):
        result_of(RECORDED["forced-shutdown"], status=0)


def test_a_silent_crash_fails():
    with pytest.raises(MeasurementError, match="SIGSEGV"):
        result_of(RECORDED["1.0"], status=-11)


@pytest.mark.parametrize("percentile", ["0.00", "100000.00"])
def test_an_unresolved_percentile_is_dropped(percentile):
    text = RECORDED["1.0"]
    spoilt = text.replace(line_with(text, "95th percentile"), f"   95th percentile: {percentile}")
    whole, rest = (parse_report(each.splitlines()).latencies() for each in (text, spoilt))
    assert set(whole) - set(rest) == {"latency_p95_ms"}


def test_an_interval_from_a_wrapped_counter_is_dropped():
    text = RECORDED["1.0"]
    wrapped = "[ 2s ] thds: 1 tps: 18446744073709551616.00 qps: 20.00 (r/w/o: 14.00/4.00/2.00)"
    assert 2 not in [
        second for second, _, _ in result_of(text.replace(line_with(text, "[ 2s ]"), wrapped)).timeline
    ]


def test_a_test_that_overran_is_flagged():
    text = RECORDED["1.0"]
    cautions = result_of(text.replace(line_with(text, "total time:"), "    total time: 8.0012s")).cautions
    assert [caution.kind for caution in cautions] == ["overrun"]


@settings(derandomize=True, deadline=None)
@given(st.data())
def test_a_report_cut_short_anywhere_gives_no_number(data):
    text = RECORDED["1.1"]
    with pytest.raises(MeasurementError):
        result_of(text[: data.draw(st.integers(0, text.index("execution time")))])
