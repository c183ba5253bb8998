import re
from collections import Counter

import pytest
from tests.running import MARIADB, MYROCKS, MYSQL, POSTGRES, oltp, values

from benchreport.testing import run_experiment
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.runner import OltpRunner


def planned(**workload):
    return OltpRunner(OltpOptions.model_validate(workload)).tests()


def names(**workload):
    return [test.name for test in planned(**workload)]


def test_the_full_suite_has_its_42_tests_in_order():
    tests = planned(suite="full")
    assert Counter(test.group for test in tests) == {"point": 17, "range": 15, "write": 10}
    landmarks = {
        1: "point-query.pre",
        4: "random-points.pre_range=1000",
        15: "range-notcovered-si.pre_range=100",
    }
    landmarks |= {
        16: "update-inlist",
        23: "read-write_range=100",
        24: "read-only_range=10",
        27: "point-query",
    }
    landmarks |= {31: "hot-points_range=100", 40: "scan", 41: "delete", 42: "insert"}
    assert {number: tests[number - 1].name for number in landmarks} == landmarks
    assert [test.name for test in tests if test.settle_first] == ["read-only_range=10"]
    twins = [name.replace(".pre", "") for name in names(suite="full") if ".pre" in name]
    assert len(twins) == 15
    assert set(twins) <= set(names(suite="full"))


def test_tests_are_chosen_by_name_family_pattern_or_size_and_run_in_the_suites_order():
    assert names(
        tests=["insert", "hot-points", "update-i*", "random-points_range=50"], skip="update-inlist"
    ) == [
        "update-index",
        "random-points_range=50",
        "hot-points_range=100",
        "insert",
    ]
    assert len(names(tests="read-only-*")) == 5
    assert names() == names(suite="quick")


def test_reads_and_writes_have_their_own_durations_and_a_warm_up_that_grows():
    tests = planned(
        tests=["update-one", "write-only", "scan"], read_seconds=5, write_seconds=600, threads=[1, 8]
    )
    assert [(test.threads, test.seconds) for test in tests] == [
        (1, 630),
        (8, 630),
        (1, 6),
        (8, 6),
        (1, 6),
        (8, 6),
    ]


@pytest.mark.real
@pytest.mark.parametrize("server", [MARIADB, MYROCKS, POSTGRES], ids=["innodb", "myrocks", "postgres"])
def test_the_full_suite_runs(tmp_path, scratch, server):
    experiment = oltp({"a": server}, suite="full", tests=[], rows=10_000, tables=2, seconds=0.35)
    run = run_experiment(tmp_path, experiment)
    assert (run.info.status, run.info.failures) == ("complete", [])
    for metric in ("qps", "latency_avg_ms", "cpu_us_per_op", "cs_per_op", "peak_rss_mib", "disk_mib"):
        found = values(run, metric)
        assert [key[1] for key in found] == names(suite="full"), metric
        assert min(found.values()) > 0, metric
    scan = ("a", "scan", 1, 1)
    assert values(run, "rows_s")[scan] == pytest.approx(values(run)[scan] * 10_000)
    written = values(run, "write_kib_per_op")
    assert written["a", "insert", 1, 1] > 10 * written["a", "point-query.pre", 1, 1]

    assert [(settling.before, settling.finished) for settling in run.info.settlings] == [
        (None, True),
        ("read-only_range=10", True),
    ]
    state, checks = run.info.settlings[1].state, {check.name: check.detail for check in run.info.checks}
    if server == MYROCKS:
        assert state.pop("L0") == "0 files, 0.0 MiB"
        assert any(re.fullmatch(r"[1-9]\d* files?, [\d.]+ MiB", shape) for shape in state.values())
        assert checks["table engine"].endswith("the tables use ROCKSDB.")
    elif server == MARIADB:
        assert state["dirty pages"] == "0"
    else:
        assert re.fullmatch(r"([1-9]\d*) of \1", state["all-visible pages"])
    assert run.info.variants[0].load.rows == 20_000


@pytest.mark.real
def test_innodb_is_flushed_past_its_own_rate_and_gets_its_settings_back(tmp_path, scratch):
    # At this rate the load's 1,400 dirty pages would outlast the wait.
    server = '{engine = "mariadb", settings = {innodb_io_capacity = 100, innodb_io_capacity_max = 150}}'
    (tmp_path / "limits.lua").write_text(
        "function thread_init() con = sysbench.sql.driver():connect() end\n"
        'function event() assert(con:query_row("SELECT @@innodb_io_capacity = 100 AND '
        '@@innodb_io_capacity_max = 150 AND @@innodb_max_dirty_pages_pct = 90") == "1") end\n'
    )
    experiment = oltp({"a": server}, tests=[], rows=100_000, settle_seconds=12, scripts=["limits.lua"])
    run = run_experiment(tmp_path, experiment)
    assert run.info.failures == []
    assert [(each.finished, each.state["dirty pages"]) for each in run.info.settlings] == [(True, "0")]


@pytest.mark.real
def test_mysql_runs_the_newer_aggregates_unprepared_in_an_awkward_folder(tmp_path, scratch):
    top = f"""hosts.local.scratch = "{scratch}/a b'c $(d)" """
    experiment = oltp(
        {"mysql": MYSQL, "mariadb": MARIADB}, top=top, tests="read-only-[cd]*", prepared=False, warmup=1
    )
    run = run_experiment(tmp_path, experiment)
    assert run.info.failures == []
    per_event = {key[:2]: round(qps / values(run, "tps")[key]) for key, qps in values(run).items()}
    assert per_event["mysql", "read-only-distinct_range=1000"] == 13
    assert per_event["mariadb", "read-only-count_range=1000"] == 1
    assert run.info.variants[0].facts["version"].startswith("8.4.")
    assert run.info.variants[0].facts["compiler"].startswith("gcc ")
    log = next(tmp_path.glob("data/*/raw/1-mysql/round-1.log")).read_text()
    assert re.search(r"plan: .*PRIMARY", log)
    assert "--db-ps-mode=disable" in log
    assert "--rand-type=uniform" in log


@pytest.mark.real
def test_the_users_own_scripts_run(tmp_path, scratch):
    (tmp_path / "helper.lua").write_text('return "SELECT k FROM sbtest1 WHERE id = 1"')
    (tmp_path / "my test.lua").write_text(
        'require("oltp_common")\nlocal sql = require("helper")\n'
        "function prepare_statements() assert(sysbench.opt.table_size == 1000) end\n"
        "function event() con:query(sql) end\n"
    )
    (tmp_path / "bare.lua").write_text(
        'sysbench.cmdline.options = {times = {"Queries an event", 1}}\n'
        'function prepare() sysbench.sql.driver():connect():query("CREATE TABLE mine (n int)") end\n'
        "function thread_init() con = sysbench.sql.driver():connect() end\n"
        'function event() for _ = 1, sysbench.opt.times do con:query("SELECT n FROM mine") end end\n'
    )
    scripts = 'scripts = ["my test.lua", {path = "bare.lua", prepare = true, flags = "--times=3"}]\nrows ='
    run = run_experiment(tmp_path, oltp({"a": POSTGRES}, tests=[]).replace("rows =", scripts))
    assert run.info.failures == []
    assert {key[1]: round(qps / values(run, "tps")[key]) for key, qps in values(run).items()} == {
        "my test": 1,
        "bare": 3,
    }
