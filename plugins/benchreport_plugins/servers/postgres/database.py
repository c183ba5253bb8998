"""Talks to a running PostgreSQL."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager

from benchreport.api import Command, Inspection, LogCycle, Settled, Vitals
from benchreport_plugins.servers.database import SqlDatabase
from benchreport_plugins.servers.environment import client_environment
from benchreport_plugins.servers.postgres import profiling, vitals
from benchreport_plugins.servers.postgres.inspection import inspect
from benchreport_plugins.servers.postgres.vitals import OUR_TABLES

_FIELD, _RECORD = "\x1f", "\x1e"
# Pages that were added in bulk and are still empty are never marked, so the last few may stay.
_VISIBLE_ENOUGH = 0.99
_LOG_ENTRY = re.compile(r"(?m)^(?!\t).*?\b([A-Z]{3,9}):  (.*)")
_LOG_SECONDS = 2


class PostgresDatabase(SqlDatabase):
    def client_command(self, *, inside: bool) -> Command:
        env = client_environment(self.connection) | {"PGCLIENTENCODING": "UTF8"}
        env |= {} if inside else {"PGDATABASE": "postgres"}
        # Read as a file, its input gets line numbers in errors.
        flags = ["-XwqAt", "-F", _FIELD, "-R", _RECORD, "-v", "ON_ERROR_STOP=1", "-f", "-"]
        return Command([self.client, *flags], env=env)

    def echo(self, words: str) -> str:
        return f"\\echo {words}"

    def parse_rows(self, printed: str) -> list[list[str]]:
        return [record.split(_FIELD) for record in printed.removesuffix("\n").split(_RECORD) if record]

    def drop(self) -> None:
        name = self.connection.database
        self._end_sessions()
        self.execute(f"DROP DATABASE IF EXISTS {name}", 600, inside=False).check()

    def inspect(self) -> Inspection:
        return inspect(self)

    def new_errors(self) -> Sequence[str]:
        if not self.daemon:
            return ()
        mark = f"benchreport mark {time.monotonic_ns()}"
        self.query(f"DO $$ BEGIN RAISE LOG '{mark}'; END $$")
        entries = _LOG_ENTRY.findall(self.daemon.log_until(mark, _LOG_SECONDS))
        return [text for level, text in entries if level == "ERROR" and "autovacuum" not in text]

    def watch_threads(self) -> AbstractContextManager[Callable[[], Mapping[int, tuple[str, str | None]]]]:
        return profiling.watch_threads(self)

    def read_counters(self) -> Mapping[str, float]:
        return profiling.read_counters(self)

    def query_plan(self, statement: str) -> str:
        return profiling.query_plan(self, statement)

    def watch_vitals(self) -> AbstractContextManager[Callable[[], Vitals | None]]:
        return vitals.watch_vitals(self)

    def log_cycle(self) -> LogCycle | None:
        return vitals.log_cycle(self)

    def cacheable_mib(self) -> float:
        return self.host_memory_mib()

    def survives_kill(self) -> bool:
        """Recovery empties an unlogged table."""
        return not self.query("SELECT 1 FROM pg_class WHERE relpersistence = 'u' LIMIT 1")

    def size_mib(self) -> float:
        return (
            float(self.query(f"SELECT coalesce(sum(pg_total_relation_size(oid)), 0) {OUR_TABLES}")[0][0])
            / 2**20
        )

    def settle(self, timeout: float) -> Settled:
        deadline = time.monotonic() + timeout
        options = "ANALYZE, INDEX_CLEANUP ON" if self._version_number() >= 120000 else "ANALYZE"
        tables = [name for (name,) in self.query(f"SELECT oid::regclass {OUR_TABLES}")]
        history: list[int] = []
        # A commit that waits for the log puts all earlier ones on disk, which saves a second pass.
        self.execute("SET synchronous_commit = local; CREATE TEMP TABLE flushed ()")
        while True:
            done = self.execute_side_by_side([f"VACUUM ({options}) {table}" for table in tables], deadline)
            counts = f"SELECT coalesce(sum(relallvisible), 0), coalesce(sum(relpages), 0) {OUR_TABLES}"
            visible, pages = map(int, self.query(counts)[0])
            history.append(visible)
            as_good_as_it_gets = history[-3:] == [visible] * 3 and visible >= _VISIBLE_ENOUGH * pages
            if not done or visible == pages or as_good_as_it_gets:
                break
            # Rows become all-visible only once their commits are on disk and older snapshots have gone.
            time.sleep(0.3)
        state = {"all-visible pages": f"{visible} of {pages}"}
        if not self.daemon:
            state["checkpoint"] = "left to the server, which is not benchreport's"
        elif done:
            done = self.execute_side_by_side(["CHECKPOINT"], deadline)
            state["checkpoint"] = "done" if done else "unfinished"
        if not done:
            self._end_sessions()
        return Settled(done, state)

    def _version_number(self) -> int:
        return int(self.query("SHOW server_version_num")[0][0])

    def _end_sessions(self) -> None:
        """A statement goes on after its client is killed."""
        ours = f"datname = '{self.connection.database}' AND usename = current_user"
        self.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {ours}", inside=False)
