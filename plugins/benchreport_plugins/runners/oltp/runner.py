"""Loads the sysbench tables and measures the suite's tests."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchreport.api import (
    Bench,
    Check,
    Command,
    Database,
    Input,
    Inspection,
    Loaded,
    Metric,
    Outcome,
    Paced,
    Problem,
    Result,
    Runner,
    Shell,
    Test,
    Workspace,
)
from benchreport_plugins.runners.naming import GROUPS, twin_of
from benchreport_plugins.runners.oltp.client import Client
from benchreport_plugins.runners.oltp.clock import follows_clock, has_rate
from benchreport_plugins.runners.oltp.modules import required_by
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.paced import PacedSysbench, orders
from benchreport_plugins.runners.oltp.results import to_result
from benchreport_plugins.runners.oltp.suite import POINT_QUERY, Benchmark
from benchreport_plugins.sysbench.options import default_warmup
from benchreport_plugins.sysbench.output import Report
from benchreport_plugins.sysbench.program import logged, missing_program
from benchreport_plugins.sysbench.validity import require_success, require_summary, without_histogram

# Rows a second: a usual load, for the estimate, and the slowest load and scan that a deadline allows for.
_USUAL_LOAD, _SLOWEST_LOAD, _SLOWEST_SCAN = 60_000, 500, 10_000
# With its share of both indexes, in InnoDB or PostgreSQL.
_ROW_BYTES = 270
# With this many deletes for each row, about an eighth of them miss.
_DELETED = 0.25


class OltpRunner(Runner[OltpOptions]):
    """sysbench OLTP: 42 microbenchmarks of point queries, range queries and writes, or your own Lua."""

    needs_server = works_apart = paces = True
    declared_groups = GROUPS

    def metrics(self) -> Mapping[str, Metric]:
        return self.options.definitions("rows_s", "errors_s", "unchanged_pct", "behind_pct")

    def tests(self) -> Sequence[Test]:
        return self._tests(None)

    def flexible_tests(self, seconds: float) -> Sequence[Test]:
        return self._tests(seconds)

    def _tests(self, chosen: float | None) -> list[Test]:
        options, tests, written = self.options, [], False
        for benchmark in options.benchmarks():
            asked = options.asked_seconds(benchmark)
            seconds, flexible = asked or chosen or options.seconds, bool(chosen and not asked)
            usual = 0 if flexible else default_warmup(seconds)
            warmup = usual if options.warmup is None else options.warmup
            is_write = benchmark.group == "write"
            # What a user's script does is not known.
            writes = is_write or (None if benchmark.users else False)
            test = Test(
                benchmark.name,
                benchmark.group,
                None,
                seconds + warmup,
                False,
                warmup,
                writes,
                description=benchmark.description,
            )
            test = replace(test, follows_clock=benchmark.users and follows_clock(Path(benchmark.script)))
            test = replace(test, twin=twin_of(benchmark.name), flexible=flexible)
            if benchmark.script == "oltp_delete":
                test = replace(
                    test, most_operations=round(_DELETED * self._total_rows / len(options.threads))
                )
            for each in options.at_each_rate(test):
                for threads in options.threads:
                    tests.append(replace(each, threads=threads, settle_first=written and not is_write))
                    written = is_write
        return tests

    def refuses_turns(self) -> str | None:
        if self.options.rate:
            return "the tests have a fixed arrival rate, which would go on between turns"
        for script in self.options.scripts:
            if has_rate(script.flags):
                return f"{script.test_name} has a fixed arrival rate, which would go on between its turns"
        return None

    def examine(self, shell: Shell) -> Sequence[Problem]:
        return missing_program(shell, self.options.sysbench)

    def inputs(self) -> Sequence[Input]:
        inputs = []
        for script in self.options.scripts:
            listed = [Path(each) for each in (script.path, *(script.requires or ()))]
            inputs += [Input(path, test=script.test_name) for path in listed]
            others = [path for path in required_by(listed[0]) if path not in listed]
            inputs += [
                Input(path, test=script.test_name, listed_in="its script's `requires`") for path in others
            ]
        return inputs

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

    def inspect(self, bench: Bench) -> Inspection:
        # For PostgreSQL, the server's own client has the same library, and has told already.
        if (connection := bench.connection).dialect == "postgres":
            return Inspection()
        return Inspection(traits={"TLS": "on" if self._client.encrypts(connection) else "off"})

    def prepare(self, bench: Bench) -> Loaded | None:
        options, database = self.options, _database(bench)
        flags = [f"--threads={min(options.load_threads, options.tables)}", f"--rand-seed={bench.seed + 1}"]
        timeout = 300 + self._total_rows / _SLOWEST_LOAD

        def load(benchmark: Benchmark) -> Outcome:
            command = self._client.command(benchmark, bench.connection, "prepare", flags, timeout)
            outcome = logged(bench.workspace, bench.client.shell.run(command))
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
        benchmark, seconds = self._benchmark(test), _measured_seconds(test)
        # Each spell of a warm-up would need a new client here, and so would start cold again.
        usual = default_warmup(seconds) if test.flexible and self.options.warmup is None else 0
        self._warm_for(test.warmup or usual, bench, test)
        command = self._run_command(
            bench, test, benchmark, seconds, ["--report-interval=1", "--histogram=on"]
        )
        outcome = logged(bench.workspace, bench.watch(command, begins_at="Threads started!"))
        return self._result(test, require_summary(outcome), outcome)

    @contextmanager
    def pace(self, bench: Bench, test: Test) -> Iterator[Paced]:
        benchmark = self._benchmark(test)
        self._warm_for(test.warmup, bench, test)
        flags = ["--histogram=on", *(_explain(benchmark) if test.flexible else [])]
        command = self._run_command(bench, test, benchmark, 0, flags)
        process = bench.client.shell.spawn(command)
        try:
            yield PacedSysbench(
                process,
                test.threads or 1,
                _measured_seconds(test),
                command.timeout,
                lambda report, outcome: self._result(test, report, logged(bench.workspace, outcome)),
                leads_in=test.flexible,
                warms=self.options.warmup is None and _warmer(benchmark) is benchmark,
            )
        finally:
            process.kill()

    def example_statements(self, bench: Bench, test: Test) -> Sequence[str]:
        flags = ["--time=0", "--events=3", "--rand-seed=1"]
        benchmark, timeout = self._benchmark(test), self._scan_timeout
        command = self._client.command(benchmark, bench.connection, "run", flags, timeout)
        printed = bench.client.shell.run(self._client.wrapped(command, "statements")).stdout
        return re.findall(r"(?im)^statement: *((?:select|insert|update|delete|replace|with) .*)", printed)

    def _benchmark(self, test: Test) -> Benchmark:
        return next(each for each in self.options.benchmarks() if each.name == (test.curve or test.name))

    def _warm_for(self, seconds: float, bench: Bench, test: Test) -> None:
        if seconds:
            warmer = _warmer(self._benchmark(test))
            command = self._run_command(bench, test, warmer, seconds, _explain(warmer))
            outcome = bench.client.shell.run(command)
            plan = [line for line in outcome.stdout.splitlines() if line.startswith("plan: ")]
            bench.workspace.log("\n".join([f"# Warm-up of {seconds:g} s", *plan]))
            # At a low rate, it may have no event.
            require_success(outcome)

    def _result(self, test: Test, report: Report, outcome: Outcome) -> Result:
        log = without_histogram(outcome.output)
        return to_result(report, self._benchmark(test), _measured_seconds(test), test.rate, self.options, log)

    def _run_command(
        self, bench: Bench, test: Test, benchmark: Benchmark, seconds: float, flags: list[str]
    ) -> Command:
        """With no `seconds`, it works in the turns that it is given."""
        # Variants draw the same keys, but no test replays another's, or its own warm-up's.
        seed = zlib.crc32(f"{bench.seed} {test.name} {test.threads} {flags}".encode()) % 2**30 + 1
        whole = 0 if seconds % 1 or test.rate else int(seconds)
        limits = [f"--threads={test.threads}", f"--time={whole}", "--events=0", f"--rand-seed={seed}"]
        # At a rate, the queue gets a tenth more time to empty.
        timeout = seconds * (1.1 if test.rate else 1) + self.options.grace
        if benchmark.script == "scan.lua":
            timeout += self.options.rows * (test.threads or 1) / _SLOWEST_SCAN
        command = self._client.command(benchmark, bench.connection, "run", [*limits, *flags], timeout)
        if test.rate:
            pace = {"BENCHREPORT_RATE": str(test.rate), "BENCHREPORT_SECONDS": str(seconds)}
            return self._client.wrapped(replace(command, env={**command.env, **pace}), "timed")
        if whole:
            return self._client.wrapped(command, "timed")
        # sysbench's own --time takes no fraction, so such a test is given as one turn.
        turn = orders(test.threads or 1, 0, 0, seconds) if seconds else ""
        return replace(self._client.wrapped(command, "paced"), stdin=turn)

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


def _measured_seconds(test: Test) -> float:
    return round(test.seconds - test.warmup, 6)


def _warmer(benchmark: Benchmark) -> Benchmark:
    """Deleting to warm up would use up the rows that the test needs."""
    return POINT_QUERY if benchmark.script == "oltp_delete" else benchmark


def _explain(benchmark: Benchmark) -> list[str]:
    return ["--explain=on"] if benchmark.script.endswith(".lua") and not benchmark.users else []


def _database(bench: Bench) -> Database:
    assert bench.database, "the core gives a database to a runner that needs a server"
    return bench.database
