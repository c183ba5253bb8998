"""Loads a user's schema and measures their statements."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from benchreport.api import (
    Bench,
    Caution,
    Input,
    Inspection,
    Loaded,
    MeasurementError,
    Metric,
    Result,
    Test,
)
from benchreport_plugins.runners.naming import GROUPS, twin_of
from benchreport_plugins.runners.queries.description import describe
from benchreport_plugins.runners.queries.options import QueriesOptions, Query
from benchreport_plugins.runners.queries.statements import is_volatile
from benchreport_plugins.runners.tables import load, read_tables
from benchreport_plugins.sysbench.client import Script
from benchreport_plugins.sysbench.output import Report
from benchreport_plugins.sysbench.results import database_result
from benchreport_plugins.sysbench.runner import DatabaseRunner, database_of, measured_seconds

_ROWS_PER_MIB = 4000
_UNCHECKED = Caution(
    "unchecked-answers",
    "The load draws random values or reads the clock, so the variants’ answers were not compared.",
    told="setup",
)


class QueriesRunner(DatabaseRunner[QueriesOptions]):
    """Your own schema and SQL, with random parameters."""

    declared_groups = GROUPS
    per_variant = ("prepared", "open_snapshot")

    _rows = 0
    _described: frozenset[str] = frozenset()

    def metrics(self) -> Mapping[str, Metric]:
        return self.options.definitions("errors_s", "behind_pct")

    def untimed_tests(self) -> Iterator[tuple[Test, float | None]]:
        for query in self.options.tests:
            test = Test(
                query.name,
                query.group or ("write" if query.writes else "read"),
                changes_data=query.writes,
                twin=twin_of(query.name),
                follows_clock=query.sleeps,
                description=query.description,
            )
            yield test, query.seconds or self.options.given_seconds

    def timed_tests(self, chosen: float | None) -> list[Test]:
        tests, holder = super().timed_tests(chosen), self.options.open_snapshot
        return [replace(test, connections=(test.threads or 1) + holder) for test in tests]

    def inputs(self) -> Sequence[Input]:
        own = [file for query in self.options.tests for file in query.sql.inputs(query.name)]
        return [*(self.options.load.inputs() if self.options.load else ()), *own]

    def data_mib(self) -> float | None:
        return None if self.options.load else 0

    def data_identity(self) -> str:
        sources = self.options.load.sources() if self.options.load else {}
        return json.dumps({dialect: source.text for dialect, source in sources.items()})

    def loaded_rows(self) -> int:
        return self._rows

    def inspect(self, bench: Bench) -> Inspection:
        """Only now is the dialect known."""
        for query in self.options.tests:
            self._describe(bench, query)
        # Kept data is not loaded again, so its rows are not counted.
        self._rows = round(database_of(bench).size_mib() * _ROWS_PER_MIB)
        unchecked = self._has_random_data(bench) and not all(query.writes for query in self.options.tests)
        return replace(super().inspect(bench), cautions=[_UNCHECKED] if unchecked else [])

    def prepare(self, bench: Bench) -> Loaded | None:
        if not self.options.load:
            return None
        source = self.options.load.source(bench.connection.dialect, "workload.load")
        loaded = load(database_of(bench), source.text, source.label, bench.seed)
        self._rows = loaded.rows
        return loaded

    def answers(self, bench: Bench) -> Mapping[str, Sequence[str]]:
        """A statement that fails here has no answer, and will fail its test."""
        answers = {}
        for query in [] if self._has_random_data(bench) else self.options.tests:
            if not (query.writes or is_volatile(query.sql.source(bench.connection.dialect, "").text)):
                answers[query.name] = re.findall(r"(?m)^answer (\w+)$", self._ask(bench, query, "answers"))
        return answers

    def warm_up(self, bench: Bench) -> None:
        """With fresh data, each sequence starts again."""
        bench.client.shell.script('rm -f -- "$1"/query-*.counted', bench.client.scratch)
        if self.options.warmup != 0:
            read_tables(database_of(bench))

    def script(self, bench: Bench, test: Test) -> Script:
        return self._script(bench, self._query(test))

    def conclude(self, test: Test, report: Report, log: str) -> Result:
        return database_result(report, measured_seconds(test), test.rate, self.options.percentiles, log)

    def example_statements(self, bench: Bench, test: Test) -> Sequence[str]:
        printed = self._ask(bench, self._query(test), "examples")
        return [bytes.fromhex(each).decode() for each in re.findall(r"(?m)^example (\w+)$", printed)]

    def _ask(self, bench: Bench, query: Query, verb: str) -> str:
        script, timeout = (
            self._script(bench, query),
            self.options.grace + (query.seconds or self.options.seconds),
        )
        command = self.client.command(script, bench.connection, verb, ["--rand-seed=1"], timeout)
        return bench.client.shell.run(self.client.wrapped(command, "seeded")).stdout

    def _script(self, bench: Bench, query: Query) -> Script:
        self._describe(bench, query)
        options = self.options
        snapshot = f"--open-snapshot={'on' if options.open_snapshot else 'off'}"
        return Script("queries.lua", [f"--query={self._stem(bench, query)}", options.prepared_flag, snapshot])

    def _describe(self, bench: Bench, query: Query) -> None:
        """For queries.lua, once."""
        dialect, path = bench.connection.dialect, f"{self._stem(bench, query)}.lua"
        if path not in self._described:
            query.sql.source(dialect, f"The test {query.name}")
            if isinstance(statements := query.readings[dialect], str):
                raise MeasurementError(f"The test {query.name} can't run here: {statements}")
            bench.client.shell.write(path, describe(query, statements, dialect))
            self._described |= {path}

    def _stem(self, bench: Bench, query: Query) -> str:
        """Of its files on the client's host."""
        return f"{bench.client.scratch}/query-{[each.name for each in self.options.tests].index(query.name)}"

    def _query(self, test: Test) -> Query:
        return next(each for each in self.options.tests if each.name == (test.curve or test.name))

    def _has_random_data(self, bench: Bench) -> bool:
        schema = self.options.load
        return bool(schema and is_volatile(schema.source(bench.connection.dialect, "workload.load").text))
