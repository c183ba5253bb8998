"""Small inputs in the shapes of public reports, each of which invites a wrong reading."""

import json
import shutil
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("cases")
# By case: the exit status, each cell's ratio, and words that must be printed.
EXPECTED = {
    "after-becomes-base": (1, [0.6], "after measures 40.0% worse than before"),
    "box-drawn-table": (0, [1.5, 1], '"test": "Query 1"'),
    "db-bench-nothing-found": (0, [20], "found 0 of 1000000 keys"),
    "db-bench-rounded-mb": (0, [1350 / 1360], '"metric": "ops_s"'),
    "db-bench-tests-without-mb": (1, [0.5, 1, 0.5], '"metric": "ops_s"'),
    "fio-sync-latency": (0, [1], "leave out its syncs"),
    "folder-with-config": (0, [1.1], "left out r/ext4/my.cnf"),
    "gbench-aggregates-called-single": (
        0,
        [1.07],
        "Only the means and deviations of the repetitions were kept",
    ),
    "gbench-library-changed": (0, [1], "differ in library_version (v1.8.5, v1.9.0)"),
    "go-config-lines-pooled": (0, [1.4], '"variant": "after", "base": "before"'),
    "go-custom-metric-ignored": (1, [0.5], '"metric": "go_req_per_s"'),
    "go-glued-output-dropped": (1, [1, 2], "worse than old on Load"),
    "half-cached-called-io-bound": (0, [1.1, 1.1], "partly cached"),
    "hyperfine-csv": (1, [3.01 / 2.01], '"metric": "seconds"'),
    "hyperfine-expected-exit-code": (0, [1.5], "Every run exited with code 1"),
    "hyperfine-scan-sizes-as-variants": (1, [1, 2], "worse than ./old on command input=small.txt"),
    "jmh-csv": (2, None, "JMH's results are not read"),
    "latency-table-as-throughput": (2, None, "--metric"),
    "leveldb-db-bench": (0, None, "readseq,range,,1,us_per_op,0.2,"),
    "mimalloc-bench": (0, [0.9], '"base": "sys", "test": "cfrac"'),
    "o-met": (0, [1.1], '"test": "point-query'),
    "pgbench-harmless-vacuum-errors": (0, None, "lookup,,8,1,tps,2000.0"),
    "pgbench-html-breaks": (0, None, "tpcb-like,write,8,1,tps,1200.0"),
    "pgbench-rate-passes-gate": (1, [5], "100.0% of the transactions took longer than the latency limit"),
    "pgbench-sections-pooled": (0, [0.8], '"variant": "Through the pooler", "base": "Direct"'),
    "pre-pooled": (0, [0.9, 0.9], '"test": "point-query.pre"'),
    "redis-benchmark-rps": (0, [0.8], '"metric": "ops_s"'),
    "redis-quotes-in-command": (0, [0.8], json.dumps('set doc {"id":7,"tag":"x"}')),
    "relative-csv": (0, [0.9, 0.7, 0.8, 0.95, 0.8, 0.9], "ratios to a base that is left out"),
    "rocksdb-report-old-columns": (0, [0.9, 0.9], '"variant": "6.29", "base": "6.28"'),
    "rocksdb-report-tsv": (0, [0.9], '"variant": "9.0.0", "base": "8.5.0"'),
    "seconds-as-repetitions": (0, [0.96], '"verdict": "single-run"'),
    "skip-trx-flips-sign": (0, [0.9625], "queries-per-event (16, 14)"),
    "summary-twice-its-intervals": (0, None, "gives 20,000 qps, but its intervals average 10,000"),
    "table-under-each-heading": (0, [1.05, 1.05, 0.9, 0.9], '"metric": "tps"'),
    "thread-column-pooled": (2, None, "--column VM_type=variant"),
    "two-folders": (0, [0.9], '"variant": "new", "base": "old"'),
    "utf8-read-as-cp1252": (0, [0.8], json.dumps("Δ read")),
    "vmstat-longer-than-test": (0, None, "30 of 40 samples are idle"),
}
LOG = (CASES / "two-folders/old/rw.log").read_text()


def ratios(printed):
    return [cell["ratio"] for cell in json.loads(printed)["cells"]]


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_case(cli, case):
    (status, expected, words), argv = (
        EXPECTED[case],
        json.loads((CASES / case / "case.json").read_text())["argv"],
    )
    got, printed, said = cli(*argv, *["--format=json"] * (argv[0] == "compare"), cwd=CASES / case)
    assert got == status, said
    assert words in printed + said
    if expected:
        assert ratios(printed) == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(
    ("case", "argv", "expected"),
    [
        ("thread-column-pooled", "r.csv --test ro --column VM_type=variant", [1.2, 1.6]),
        ("latency-table-as-throughput", "r.md --metric latency_p50_ms", [31 / 30, 3]),
        ("fio-sync-latency", "old.json new.json --metric sync_latency_p99_ms", [4.125]),
        ("after-becomes-base", "results --base after", [1 / 0.6]),
    ],
)
def test_the_flag_that_a_message_names_settles_it(cli, case, argv, expected):
    printed = cli("compare", *argv.split(), "--format=json", cwd=CASES / case)[1]
    assert ratios(printed) == pytest.approx(expected, rel=0.001)


def test_each_test_of_a_mixed_log_is_compared_by_its_own_metric(cli, tmp_path):
    for name in ("old", "new"):
        parts = ("two-folders/{0}/rw.log", "db-bench-tests-without-mb/{0}.log")
        (tmp_path / f"{name}.log").write_text(
            "".join((CASES / part.format(name)).read_text() for part in parts)
        )
    status, printed, _ = cli("compare", "old.log", "new.log", "--format=json", "--fail-on-regression=20")
    cells = {
        cell["test"]: (round(cell["ratio"], 2), cell.get("metric")) for cell in json.loads(printed)["cells"]
    }
    assert (status, cells["read-write"], cells["seekrandom"]) == (1, (0.9, None), (0.5, "ops_s"))
    assert "200,000 ops/s" in cli("compare", "old.log", "new.log")[1]


@pytest.mark.parametrize(
    "margin",
    [
        "Jan 31 10:00:{n:02} db1 bench[41{n}]: ",
        "2025-01-31T10:00:{n:02}.1234567Z stdout F ",
        "bench\tRun the suite\t2025-01-31T10:00:{n:02}.1234567Z ",
        "#7 {n}.31 ",
        "[runner-a] ",
        "web|",
    ],
)
def test_a_margin_that_every_line_shares_is_dropped(cli, tmp_path, margin):
    (tmp_path / "a.log").write_text(LOG)
    plain = cli("export", "a.log")
    lines = (margin.format(n=n) + line for n, line in enumerate(LOG.splitlines()))
    (tmp_path / "a.log").write_text("\n".join(["-- The log begins --", *lines]))
    assert cli("export", "a.log") == plain


def test_a_test_that_overran_its_command_has_a_warning(cli, tmp_path):
    (tmp_path / "a.log").write_text(f"sysbench oltp_read_write --threads=8 --time=20 run\n{LOG}")
    assert "A 20 s test lasted 60.0 s" in cli("export", "a.log")[2]


@pytest.mark.parametrize(
    "names", [("run1", "run2"), ("1", "2"), ("a", "b"), ("rw-2025-01-30", "rw-2025-01-31")]
)
def test_files_whose_names_only_count_are_repetitions(cli, tmp_path, names):
    (tmp_path / "r/x").mkdir(parents=True)
    for name, side in zip(names, ("old", "new"), strict=True):
        shutil.copy(CASES / f"two-folders/{side}/rw.log", tmp_path / f"r/x/{name}.log")
    assert "x,read-write,write,8,2,qps" in cli("export", "r")[1]


def test_a_file_that_is_no_table_is_called_unknown(cli):
    status, _, said = cli("compare", CASES / "folder-with-config/r/ext4/my.cnf")
    assert (status, "its format is unknown" in said) == (2, True)


def test_a_dry_run_shows_how_each_file_is_read_and_stores_nothing(cli, tmp_path):
    status, printed, _ = cli("import", CASES / "after-becomes-base/results", "--dry-run")
    assert (status, list(tmp_path.iterdir())) == (0, [])
    assert printed.count("reader:   sysbench\n") == printed.count("read-write (8 threads)") == 2
    assert printed.endswith("base: before\nmetric: qps (higher is better)\n")
