"""The queries runner and the servers' vitals, against what each server itself has seen."""

from collections import Counter

import pytest
from tests.running import POSTGRES, causes, findings, only_run, published_text, values
from tests.servers import serving

from benchreport.api import MeasurementError
from benchreport_plugins.runners.queries.options import QueriesOptions
from benchreport_plugins.runners.queries.runner import QueriesRunner

SERVERS = {
    "postgres": {"version": "18", "settings": {"fsync": False}},
    "mariadb": {"settings": {"innodb_flush_log_at_trx_commit": 0}},
}
LOAD = """
CREATE TABLE drawn (n bigint PRIMARY KEY, u int, z int, word varchar(40), day date, share decimal(5, 2));
CREATE TABLE fixed (id int PRIMARY KEY, price decimal(6, 3), sold boolean);
INSERT INTO fixed VALUES (1, 1.5, true), (2, 20, false), (3, NULL, NULL);
"""
WORDS = ["it's", "a\\b?", "naïve :u;"]


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.real(shares=f"sql-{name}")) for name in SERVERS],
)
def bench(request):
    with serving(request.param, **SERVERS[request.param]) as bench:
        assert runner_for(bench, "SELECT 1", load=LOAD).prepare(bench).rows == 3
        yield bench


def runner_for(bench, sql, params=None, group=None, **workload):
    tests = [{"name": "q", "sql": sql, "params": params or {}, "group": group}]
    runner = QueriesRunner(
        QueriesOptions.model_validate({"seconds": 0.1, "warmup": 0, "tests": tests} | workload)
    )
    runner.install(bench.workspace)
    runner.inspect(bench)
    runner.warm_up(bench)
    return runner


def measure(bench, *test, **workload):
    runner = runner_for(bench, *test, **workload)
    return [runner.measure(bench, each) for each in runner.tests()]


@pytest.mark.parametrize("prepared", [True, False])
def test_the_server_gets_the_values_that_were_asked_for(bench, prepared):
    bench.database.query("DELETE FROM drawn")
    params = {
        "n": {"sequence": 2**40},
        "u": {"uniform": [-2, 2]},
        "z": {"zipfian": [11, 20], "exponent": 1},
        "word": {"choice": WORDS},
        "day": {"choice": ["2026-01-31"]},
        "share": {"choice": [0.25, 2]},
    }
    sql = "BEGIN; INSERT INTO drawn VALUES (:n, 0-:u, :z, :word, :day, :share); COMMIT"
    # Four clients follow one another, and a key that came twice would fail.
    results = measure(bench, sql, params, prepared=prepared, threads=[1, 3], warmup=0.05, seconds=0.3)
    assert results[0].values["qps"] == pytest.approx(3 * results[0].values["tps"], rel=0.1)

    keys, uniform, zipfian, words, days, shares = zip(
        *bench.database.query("SELECT * FROM drawn"), strict=True
    )
    assert min(map(int, keys)) == 2**40
    assert {*uniform} == {"-2", "-1", "0", "1", "2"}
    assert ({*words}, {*days}, {*shares}) == ({*WORDS}, {"2026-01-31"}, {"0.25", "2.00"})
    counts, first = Counter(map(int, zipfian)), 1 / sum(1 / n for n in range(1, 11))
    assert counts.keys() <= {*range(11, 21)}
    assert counts[11] / len(zipfian) == pytest.approx(first, abs=2.5 / len(zipfian) ** 0.5)


@pytest.mark.parametrize("prepared", [True, False])
@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT nothing FROM fixed WHERE id = :id", "nothing.*failed query was: SELECT nothing FROM fixed"),
        ("INSERT INTO fixed (id) VALUES (:id)", r"(?i)duplicate.*INSERT INTO fixed \(id\) VALUES \(2\)"),
    ],
)
def test_an_error_fails_the_test_with_its_statement(bench, sql, words, prepared):
    with pytest.raises(MeasurementError, match=words):
        measure(bench, sql, {"id": {"choice": [2]}}, prepared=prepared)


def test_a_read_that_writes_is_stopped(bench):
    body = "INSERT INTO fixed (id) VALUES (9); RETURN 1; END"
    if bench.connection.dialect == "postgres":
        bench.database.query(f"CREATE FUNCTION sly() RETURNS int LANGUAGE plpgsql AS $$ BEGIN {body} $$")
    else:
        bench.database.query(
            f"DELIMITER //\nCREATE FUNCTION sly() RETURNS int BEGIN {body}//\nDELIMITER ;\nDO 0"
        )
    with pytest.raises(MeasurementError, match='give its test group = "write"'):
        measure(bench, "SELECT sly()")


def test_a_load_that_fails_names_its_line(bench):
    with pytest.raises(MeasurementError, match=r"could not be loaded.* at line 2: .*absent"):
        runner_for(bench, "SELECT 1", load="SELECT 1;\nSELECT * FROM absent;").prepare(bench)


def test_answers_are_those_of_the_rows_on_any_engine(bench):
    def answers(sql):
        return runner_for(bench, sql).answers(bench)["q"]

    spelt_out = "SELECT 3, NULL, NULL UNION ALL SELECT 2, '20', '0' UNION ALL SELECT 1, '1.50', '1'"
    assert answers("SELECT * FROM fixed") == answers(spelt_out) != []
    assert answers(spelt_out.replace("SELECT 2", "SELECT 4")) != answers(spelt_out)
    assert answers("SELECT 1, 2 UNION SELECT 3, 4") != answers("SELECT 1, 4 UNION SELECT 3, 2")


def test_a_profile_gets_a_plan_for_a_list(bench):
    runner = runner_for(
        bench, "SELECT * FROM fixed\nWHERE id IN (:ids)", {"ids": {"sequence": [1, 2], "count": 3}}
    )
    (statement,) = runner.example_statements(bench, runner.tests()[0])
    assert statement == "SELECT * FROM fixed\nWHERE id IN (1, 2, 1)"
    assert "fixed" in bench.database.query_plan(statement)


def test_vitals_follow_the_servers_work(bench):
    with bench.database.watch_vitals() as look:
        before, cycle = look(), bench.database.log_cycle()
        (result,) = measure(bench, "UPDATE fixed SET sold = NOT sold WHERE id = 1", open_snapshot=True)
        bench.database.settle(30)
        after = look()
    assert result.ops
    gauges = [{gauge.name: value for gauge, value in each.gauges.items()} for each in (before, after)]
    assert {"log written", "dirty pages", "table size", "index size"} < gauges[1].keys()
    assert gauges[0]["log written"] == pytest.approx(cycle.written_mib, abs=0.5)
    assert gauges[1]["log written"] > gauges[0]["log written"]
    assert after.ended["checkpoint"] > before.ended["checkpoint"]


@pytest.mark.real
def test_myrocks_tells_its_flushes():
    with serving("myrocks") as bench, bench.database.watch_vitals() as look:
        loaded = runner_for(bench, "SELECT 1", load=LOAD).prepare(bench)
        before = look()
        bench.database.query("SET GLOBAL rocksdb_force_flush_memtable_now = 1")
        after = look()
    assert [(each.status, each.name) for each in loaded.checks] == [("passed", "table engine")]
    assert after.ended["flush"] > before.ended["flush"]
    assert next(value for gauge, value in after.gauges.items() if gauge.name == "compaction debt") > 0


def experiment(workload, *settings, runner="queries"):
    lines = [
        'title = "Own"',
        f'runner = "{runner}"',
        'rounds = 1\nprofile = "off"',
        f"defaults.server = {POSTGRES}",
    ]
    lines += ["[workload]", "seconds = 0.2\nwarmup = 0", workload]
    lines += [f'[[variant]]\nname = "v{n}"\nserver.settings = {{ {own} }}' for n, own in enumerate(settings)]
    return "\n".join(lines)


@pytest.mark.real
def test_a_schema_takes_turns_and_a_wrong_answer_is_told(tmp_path, scratch, benchreport):
    (tmp_path / "typo.sql").write_text("SELECT\n  n, margin + 1\nFROM t WHERE 1 / (n - n) = 0")
    workload = """
    load = "CREATE TABLE t AS SELECT n, NULLIF(n % 3, 0) margin FROM generate_series(1, 99) n"
    tests = [
        { name = "right", sql = "SELECT count(*) FROM t WHERE n < :n", params.n.uniform = [1, 99] },
        { name = "wrong", sql = "SELECT n FROM t WHERE margin = NULL" },
        { name = "typo", sql = "typo.sql" },
    ]"""
    (tmp_path / "benchreport.toml").write_text(experiment(workload, "", "transform_null_equals = true"))
    done, run = benchreport("run"), only_run(tmp_path)
    assert (run.info.schedule, run.info.variants[0].load.rows) == ("turns", 99)
    assert {key[1] for key in values(run)} == {"right", "wrong"}
    told = [each["text"] for each in findings(benchreport, run)]
    assert "On wrong, v1 returns other rows than v0 from the same data." in told, told
    assert "different answers" in told[0]

    assert done.returncode == 3
    assert "SQL error: division by zero. The failed query was: SELECT n, margin" in done.stderr
    assert causes(run)["v0"] == "SQL error: division by zero. The failed query was: <private>"
    assert "(n - n)" not in published_text(tmp_path)


@pytest.mark.real
def test_pgbench_loads_a_schema_and_its_size_decides_the_schedule(tmp_path, scratch, benchreport):
    (tmp_path / "bump.sql").write_text(
        "UPDATE own.t SET n = n + 1 WHERE ctid = (SELECT ctid FROM own.t LIMIT 1)"
    )
    schema = "CREATE SCHEMA own; CREATE TABLE own.t AS SELECT generate_series(1, 60000) n"
    workload = f'load = "{schema}"\ntests = "bump.sql"'
    text = experiment(workload, "", 'shared_buffers = "1MB"', runner="pgbench")
    (tmp_path / "benchreport.toml").write_text(text)
    assert benchreport("run").returncode == 0
    info = (run := only_run(tmp_path)).info
    assert (info.schedule, {row.schedule for row in run.measurements}) == ("blocks", {"blocks"})
    assert info.schedule_reason.startswith("the data (about 2 MiB) is larger than the cache (1 MiB)")
    assert [each.load.rows for each in info.variants] == [60_000] * 2
