"""Loads the sysbench tables and measures the suite's tests."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from benchreport.api import (
    Bench,
    Check,
    Command,
    Database,
    Loaded,
    Metric,
    Outcome,
    Paced,
    Problem,
    Result,
    Runner,
    Shell,
    Test,
    TestGroup,
    Workspace,
    known_metric,
)
from benchreport_plugins.hashing import content_hash
from benchreport_plugins.runners.oltp.client import Client
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.paced import PacedSysbench
from benchreport_plugins.runners.oltp.results import to_result
from benchreport_plugins.runners.oltp.suite import POINT_QUERY, Benchmark
from benchreport_plugins.sysbench.output import Report
from benchreport_plugins.sysbench.program import logged, missing_program
from benchreport_plugins.sysbench.validity import require_success, require_summary, without_histogram

# Rows a second: a usual load, for the estimate, and the slowest load and scan that a deadline allows for.
_USUAL_LOAD, _SLOWEST_LOAD, _SLOWEST_SCAN = 60_000, 500, 10_000
# With its share of both indexes, in InnoDB or PostgreSQL.
_ROW_BYTES = 270


class OltpRunner(Runner[OltpOptions]):
    """sysbench OLTP: 42 microbenchmarks of point queries, range queries and writes, or your own Lua."""

    needs_server = True
    paces = True
    # The writes run first, but the reads are told first.
    declared_groups = {
        "point": TestGroup("point queries", rank=0),
        "range": TestGroup("range queries", rank=1),
        "write": TestGroup("writes", rank=3),
    }

    def metrics(self) -> Mapping[str, Metric]:
        latencies = [f"latency_{kind}_ms" for kind in ("avg", f"p{self.options.percentile}", "max")]
        names = ["qps", "tps", "rows_s", *latencies, "errors_s", "unchanged_pct"]
        return {name: metric for name in names if (metric := known_metric(name))}

    def tests(self) -> Sequence[Test]:
        options, tests, written = self.options, [], False
        for benchmark in options.benchmarks():
            warmup = options.warmup_seconds(benchmark)
            seconds = options.measured_seconds(benchmark) + warmup
            for threads in options.threads:
                is_write = benchmark.group == "write"
                settle = written and not is_write
                name, group = benchmark.name, benchmark.group
                tests.append(Test(name, group, threads, seconds, settle, warmup, is_write, benchmark.twin))
                written = is_write
        return tests

    def examine(self, shell: Shell) -> Sequence[Problem]:
        return missing_program(shell, self.options.sysbench)

    def identity(self) -> str:
        return " ".join(content_hash(script.path) for script in self.options.scripts)

    def prepare_seconds(self) -> float:
        return self._total_rows / _USUAL_LOAD

    def data_mib(self) -> float | None:
        if any(script.prepare for script in self.options.scripts):
            return None
        return self._total_rows * _ROW_BYTES / 2**20

    def settle_seconds(self) -> float:
        return self.options.settle_seconds or min(60 + 20 * self._total_rows / 1e6, 3600)

    def install(self, workspace: Workspace) -> Mapping[str, str]:
        self._client = Client(workspace, self.options)
        return {"sysbench": self._client.version()}

    def prepare(self, bench: Bench) -> Loaded | None:
        options, database = self.options, _database(bench)
        flags = [f"--threads={min(options.load_threads, options.tables)}", f"--rand-seed={bench.seed + 1}"]
        timeout = 300 + self._total_rows / _SLOWEST_LOAD

        def load(benchmark: Benchmark) -> Outcome:
            command = self._client.command(benchmark, database.connection, "prepare", flags, timeout)
            outcome = logged(bench.workspace, bench.workspace.shell.run(command))
            require_success(outcome)
            return outcome

        loaded = None
        if self._uses_stock_tables:
            loaded = Loaded(self._total_rows, load(POINT_QUERY).seconds, self._check_tables(database))
        for benchmark in options.benchmarks():
            if benchmark.users and any(s.prepare and s.test_name == benchmark.name for s in options.scripts):
                load(benchmark)
        return loaded

    def warm_up(self, bench: Bench) -> None:
        """A restarted server has an empty cache, which a few seconds of random reads would not fill."""
        if self.options.warmup != 0 and self._uses_stock_tables:
            for table in self._tables:
                read_all = f"SELECT MAX(LENGTH(c)) FROM {table}; SELECT COUNT(k) FROM {table} WHERE k > 0"
                _database(bench).query(read_all, self._scan_timeout)

    def measure(self, bench: Bench, test: Test) -> Result:
        benchmark = self._warmed_up(bench, test)
        seconds = self.options.measured_seconds(benchmark)
        command = self._run_command(
            bench, test, benchmark, seconds, ["--report-interval=1", *self._latency_flags]
        )
        outcome = logged(bench.workspace, bench.watch(command, begins_at="Threads started!"))
        return self._result(benchmark, require_summary(outcome), outcome)

    @contextmanager
    def pace(self, bench: Bench, test: Test) -> Iterator[Paced]:
        benchmark = self._warmed_up(bench, test)
        command = self._client.paced(self._run_command(bench, test, benchmark, 0, self._latency_flags))
        process = bench.workspace.shell.spawn(command)
        try:
            yield PacedSysbench(
                process,
                test.threads or 1,
                self.options.measured_seconds(benchmark),
                command.timeout,
                lambda report, outcome: self._result(benchmark, report, logged(bench.workspace, outcome)),
            )
        finally:
            process.kill()

    def _warmed_up(self, bench: Bench, test: Test) -> Benchmark:
        options = self.options
        benchmark = next(benchmark for benchmark in options.benchmarks() if benchmark.name == test.name)
        if warmup := options.warmup_seconds(benchmark):
            # Deleting to warm up would use up the rows that the test needs.
            warmer = POINT_QUERY if benchmark.script == "oltp_delete" else benchmark
            flags = ["--explain=on"] if warmer.script.endswith(".lua") and not warmer.users else []
            outcome = bench.workspace.shell.run(self._run_command(bench, test, warmer, warmup, flags))
            plan = [line for line in outcome.stdout.splitlines() if line.startswith("plan: ")]
            bench.workspace.log("\n".join([f"# Warm-up of {warmup} s", *plan]))
            require_summary(outcome)
        return benchmark

    def _result(self, benchmark: Benchmark, report: Report, outcome: Outcome) -> Result:
        seconds = self.options.measured_seconds(benchmark)
        return to_result(report, benchmark, seconds, self.options.rows, without_histogram(outcome.output))

    def _run_command(
        self, bench: Bench, test: Test, benchmark: Benchmark, seconds: int, flags: list[str]
    ) -> Command:
        # Variants draw the same keys, but no test replays another's, or its own warm-up's.
        seed = zlib.crc32(f"{bench.seed} {test.name} {test.threads} {flags}".encode()) % 2**30 + 1
        limits = [f"--threads={test.threads}", f"--time={seconds}", "--events=0", f"--rand-seed={seed}"]
        timeout: float = seconds + self.options.grace
        if benchmark.script == "scan.lua":
            timeout += self.options.rows * (test.threads or 1) / _SLOWEST_SCAN
        return self._client.command(benchmark, _database(bench).connection, "run", [*limits, *flags], timeout)

    def _check_tables(self, database: Database) -> list[Check]:
        rows, wrong = self.options.rows, []
        for table in self._tables:
            count, last_id = database.query(f"SELECT COUNT(*), MAX(id) FROM {table}", self._scan_timeout)[0]
            if (count, last_id) != (str(rows), str(rows)):
                wrong.append(f"{table} has {count} rows, with ids up to {last_id}, and not {rows}.")
        checks = [Check.that("rows", not wrong, " ".join(wrong[:3]) or f"Every table has its {rows:,} rows.")]
        if wanted := database.connection.table_engine:
            listing = "SELECT DISTINCT engine FROM information_schema.tables WHERE table_schema = DATABASE()"
            engines = " and ".join(sorted(engine for (engine,) in database.query(listing)))
            detail = f"Asked for {wanted}; the tables use {engines}."
            checks.append(Check.that("table engine", engines.lower() == wanted.lower(), detail))
        return checks

    @property
    def _latency_flags(self) -> list[str]:
        return [f"--percentile={self.options.percentile}", "--histogram=on"]

    @property
    def _uses_stock_tables(self) -> bool:
        return len(self.options.benchmarks()) > sum(script.prepare for script in self.options.scripts)

    @property
    def _tables(self) -> list[str]:
        return [f"sbtest{number}" for number in range(1, self.options.tables + 1)]

    @property
    def _total_rows(self) -> int:
        return self.options.tables * self.options.rows

    @property
    def _scan_timeout(self) -> float:
        return 60 + 2 * self.options.rows / _SLOWEST_SCAN


def _database(bench: Bench) -> Database:
    assert bench.database, "the core gives a database to a runner that needs a server"
    return bench.database
