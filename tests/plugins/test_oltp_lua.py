"""Each of our Lua tests, against the server's own count of the index and the rows that it used."""

import os
import re
import time
from dataclasses import replace

import pytest
from tests.servers import runner_on, serving

from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.scripts import Scripts
from benchreport_plugins.runners.oltp.suite import BENCHMARKS, matching
from benchreport_plugins.sysbench.client import Client
from benchreport_plugins.sysbench.validity import require_summary

ROWS, EVENTS = 100_000, 100
WORKLOAD = {"rows": ROWS, "tables": 2, "sysbench": os.environ.get("SYSBENCH")}
# The index, the rows for each statement, and whether the index alone answers it.
EXPECTED = {
    "random-points_range=10": ("primary", 10, False),
    "random-points_range=100": ("primary", 100, False),
    "random-points_range=1000": ("primary", 1000, False),
    "hot-points_range=100": ("primary", 100, False),
    "points-covered-pk_range=100": ("primary", 100, True),
    "points-notcovered-pk_range=100": ("primary", 100, False),
    "points-covered-si_range=100": ("k", 100, True),
    "points-notcovered-si_range=100": ("k", 100, False),
    "range-covered-pk_range=100": ("primary", 101, True),
    "range-notcovered-pk_range=100": ("primary", 101, False),
    "range-covered-si_range=100": ("k", 101, True),
    "range-notcovered-si_range=100": ("k", 101, False),
    "read-only-count_range=1000": ("primary", 1000, False),
    "scan": (None, ROWS, False),
    "scan-in-turns": (None, ROWS, False),
    "update-inlist": ("primary", 10, False),
    "update-zipf": ("primary", 1, False),
}


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(name, marks=pytest.mark.real(shares=f"lua-{name}")) for name in ("mariadb", "postgres")
    ],
)
def bench(request):
    if request.param == "mariadb":
        # By default it rewrites a list of 1,000 as a join, whose rows would be counted too.
        settings = {
            "userstat": True,
            "in_predicate_conversion_threshold": 0,
            "innodb_flush_log_at_trx_commit": 0,
        }
        options = {"settings": settings}
    else:
        options = {"version": "18", "settings": {"autovacuum": False, "fsync": False}}
    with serving(request.param, **options) as bench:
        runner_on(bench, **WORKLOAD).prepare(bench)
        assert bench.database.settle(60).finished
        yield bench


def run(bench, name, events=EVENTS, threads=1):
    (benchmark,) = matching(name)
    flags = [f"--events={events}", "--time=0", f"--threads={threads}", "--rand-seed=1", "--explain=on"]
    client = Client(bench.workspace, WORKLOAD["sysbench"])
    script = Scripts(bench.workspace, client, OltpOptions(**WORKLOAD)).of(benchmark, bench.connection)
    outcome = bench.workspace.shell.run(client.command(script, bench.database.connection, "run", flags, 120))
    assert require_summary(outcome).fields["queries"] == pytest.approx(events, abs=1)
    return outcome.stdout


def counters(database):
    """Rows read so far, by table and by index; None stands for no index."""
    if database.connection.dialect == "mysql":
        by_index = database.query(
            "SELECT table_name, index_name, rows_read FROM information_schema.index_statistics "
            "WHERE table_schema = 'sbtest'"
        )
        by_table = database.query(
            "SELECT table_name, rows_read FROM information_schema.table_statistics "
            "WHERE table_schema = 'sbtest'"
        )
        scanned = [(t, int(n) - sum(int(row[2]) for row in by_index if row[0] == t)) for t, n in by_table]
    else:
        # A backend reports as it exits.
        while database.query(
            "SELECT 1 FROM pg_stat_activity WHERE datname = 'sbtest' AND pid <> pg_backend_pid()"
        ):
            time.sleep(0.02)
        by_index = database.query("SELECT relname, indexrelname, idx_tup_read FROM pg_stat_user_indexes")
        scanned = database.query("SELECT relname, seq_tup_read FROM pg_stat_user_tables")
    found = {(table, "k" if index.startswith("k_") else "primary"): int(n) for table, index, n in by_index}
    return found | {(table, None): int(n) for table, n in scanned}


def rows_read(bench, name, **options):
    before = counters(bench.database)
    printed = run(bench, name, **options)
    after = counters(bench.database)
    return {key: n - before.get(key, 0) for key, n in after.items() if n != before.get(key, 0)}, printed


def test_every_script_of_ours_is_covered():
    assert set(EXPECTED) == {b.name for b in BENCHMARKS if b.script.endswith(".lua") and not b.pre}


@pytest.mark.parametrize("name", EXPECTED)
def test_it_reads_the_intended_rows_through_the_intended_index(bench, name):
    index, rows, covered = EXPECTED[name]
    events = 4 if index is None else EVENTS
    read, printed = rows_read(bench, name, events=events)
    # A planner may peek at the end of an index.
    used = {key: count for key, count in read.items() if count > 0.02 * rows * events}
    assert set(used) == {
        (table, index) for table in (["sbtest1"] if index is None else ["sbtest1", "sbtest2"])
    }
    assert sum(used.values()) / events == pytest.approx(rows, rel=0.04)
    plan = "\n".join(line for line in printed.splitlines() if line.startswith("plan: "))
    assert bool(re.search(r"Index Only Scan|Using index(?! condition)", plan)) == covered, plan


def test_each_scan_thread_keeps_to_its_own_table(bench):
    read, _ = rows_read(bench, "scan", events=20, threads=2)
    assert set(read) == {("sbtest1", None), ("sbtest2", None)}
    assert sum(read.values()) == 20 * ROWS


def test_update_zipf_favours_low_ids_as_the_distribution_says(bench):
    database, events = bench.database, 4000
    database.query("UPDATE sbtest1 SET c = 'old'; UPDATE sbtest2 SET c = 'old'")
    run(bench, "update-zipf", events)
    total = sum(rank**-0.8 for rank in range(1, ROWS + 1))
    for low, high in ((1, 100), (101, 3000), (3001, ROWS)):
        expected = 2 * sum(1 - (1 - rank**-0.8 / total / 2) ** events for rank in range(low, high + 1))
        count = "SELECT COUNT(*) FROM sbtest{} WHERE c <> 'old' AND id BETWEEN {} AND {}"
        changed = sum(int(database.query(count.format(table, low, high))[0][0]) for table in (1, 2))
        assert changed == pytest.approx(expected, rel=0.1)


@pytest.mark.real
def test_one_seed_loads_the_same_values():
    with serving("postgres", version="18") as bench:
        sums = []
        for seed in (1, 1, 2):
            runner_on(bench, rows=50, sysbench=WORKLOAD["sysbench"]).prepare(replace(bench, seed=seed))
            sums += bench.database.query("SELECT sum(k), min(c) FROM sbtest1; DROP TABLE sbtest1")
    assert sums[0] == sums[1] != sums[2]
