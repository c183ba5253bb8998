"""Talks to a running MySQL or MariaDB."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property

from benchreport.api import Command, Inspection, LogCycle, Settled, Vitals
from benchreport_plugins.servers.database import SqlDatabase
from benchreport_plugins.servers.mysql import profiling, vitals
from benchreport_plugins.servers.mysql.inspection import inspect, redo_log_bytes, variables
from benchreport_plugins.servers.mysql.settling import settle

_ESCAPES = {"n": "\n", "t": "\t", "0": "\0"}
_FAILED = (
    "SELECT digest_text, SUM(sum_errors) FROM performance_schema.events_statements_summary_by_digest "
    "WHERE sum_errors > 0 GROUP BY 1"
)


class MysqlDatabase(SqlDatabase):
    product: str | None = None
    compiler: str | None = None
    _errors: Mapping[str, str] = {}

    def client_command(self, *, inside: bool) -> Command:
        connection = self.connection
        argv = [self.client, "--no-defaults", "--batch", "--skip-column-names", "--unbuffered"]
        argv += ["--default-character-set=utf8mb4", f"--user={connection.user}"]
        if connection.socket:
            argv += ["--protocol=socket", f"--socket={connection.socket}"]
        else:
            argv += ["--protocol=tcp", f"--host={connection.host}", f"--port={connection.port}"]
        if inside:
            argv.append(f"--database={connection.database}")
        # Even with --no-defaults the client would read the user's stored login.
        env = {"MYSQL_TEST_LOGIN_FILE": "/nonexistent"}
        return Command(argv, env=env | ({"MYSQL_PWD": connection.password} if connection.password else {}))

    def parse_rows(self, printed: str) -> list[list[str]]:
        return [
            [
                re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), cell)
                for cell in line.split("\t")
            ]
            for line in printed.split("\n")[:-1]
        ]

    def echo(self, words: str) -> str:
        return f"SELECT '{words}';"

    def drop(self) -> None:
        self.execute(f"DROP DATABASE IF EXISTS {self.connection.database}", 600, inside=False).check()

    def inspect(self) -> Inspection:
        return inspect(self, self.product, self.compiler)

    def settle(self, timeout: float) -> Settled:
        return settle(self, timeout)

    def new_errors(self) -> Sequence[str]:
        """It logs none, but the performance schema counts them."""
        rows = self.rows_if_any(_FAILED) if self.daemon else []
        before, self._errors = self._errors, {row[0]: row[1] for row in rows}
        return [f"{sql} failed" for sql, count in self._errors.items() if count != before.get(sql)]

    def watch_threads(self) -> AbstractContextManager[Callable[[], Mapping[int, tuple[str, str | None]]]]:
        # Asked once, since each question would move the counters.
        return nullcontext(cache(lambda: profiling.thread_names(self)))

    def read_counters(self) -> Mapping[str, float]:
        return profiling.read_counters(self)

    def query_plan(self, statement: str) -> str:
        return profiling.query_plan(self, statement)

    def watch_vitals(self) -> AbstractContextManager[Callable[[], Vitals | None]]:
        return vitals.watch_vitals(self)

    def log_cycle(self) -> LogCycle | None:
        return vitals.log_cycle(self, lambda: self._redo_log_bytes)

    @cached_property
    def _redo_log_bytes(self) -> int:
        return redo_log_bytes(self, variables(self))

    def cacheable_mib(self) -> float:
        live = variables(self)
        if self.connection.table_engine == "ROCKSDB":
            is_direct, cache = live["rocksdb_use_direct_reads"] == "ON", live["rocksdb_block_cache_size"]
        else:
            is_direct, cache = (
                "O_DIRECT" in live.get("innodb_flush_method", ""),
                live["innodb_buffer_pool_size"],
            )
        return int(cache) / 2**20 if is_direct else self.host_memory_mib()

    def survives_kill(self) -> bool:
        return True

    def size_mib(self) -> float:
        # The server's own figures are estimates, so they serve only where the files are out of reach.
        estimate = self.query(
            "SELECT COALESCE(SUM(data_length + index_length), 0) FROM information_schema.tables "
            "WHERE table_schema = DATABASE()"
        )
        pattern = (
            "*.sst" if self.connection.table_engine == "ROCKSDB" else f"*/{self.connection.database}/*.ibd"
        )
        sizes = 'cd "$1" && find . -path "$2" -exec du -k {} + 2>/dev/null | cut -f 1'
        files = self.shell.script(sizes, self.data_folder, pattern).split() if self.daemon else []
        return sum(map(int, files)) / 1024 if files else float(estimate[0][0]) / 2**20
