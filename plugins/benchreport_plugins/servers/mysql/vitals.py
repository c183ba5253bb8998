"""What InnoDB or MyRocks is doing during a long test, from the server's own status."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from benchreport.api import Gauge, LogCycle, Vitals
from benchreport_plugins.servers import gauges
from benchreport_plugins.servers.database import SqlDatabase
from benchreport_plugins.servers.gauges import MIB
from benchreport_plugins.servers.mysql.inspection import redo_log_bytes, variables
from benchreport_plugins.servers.session import session

_HISTORY = Gauge("history length", "transactions", "backlog", notable=1000)
_LOG_IN_USE = Gauge("redo log in use", "%")
_DEBT = Gauge("compaction debt", "MiB", "backlog", notable=64)
_MEMTABLES = Gauge("unflushed memtables", "MiB")
_FULL_LOG, _STALL = "full redo log", "compaction stall"
_STOPS, _STALLED = "rocksdb_stall_total_stops", "rocksdb_stall_micros"
# The share of the log from which InnoDB makes its clients wait for pages to be flushed.
_FULL, _FULL_BEFORE_8_0_30 = 0.8, 0.74

# MySQL 8 would give the same sizes for a day. MariaDB has no such setting, and skips the comment.
_FRESH_SIZES = "/*!80003 SET SESSION information_schema_stats_expiry = 0 */; DO 0"
_SIZES = (
    "SELECT 'tables', SUM(data_length), 'indexes', SUM(index_length) FROM information_schema.tables "
    "WHERE table_schema = DATABASE()"
)
# Every release has these lines, though few have the same status variables.
_INNODB = "SHOW ENGINE INNODB STATUS"
_INNODB_LINE = re.compile(
    r"(?m)^(Log sequence number|Last checkpoint at|History list length|Modified db pages) +(\d+)"
)
_ROCKSDB = """
SHOW GLOBAL STATUS WHERE variable_name IN ('rocksdb_wal_bytes', 'rocksdb_stall_micros',
    'rocksdb_stall_total_stops', 'rocksdb_memtable_unflushed',
    'rocksdb_flush_write_bytes', 'rocksdb_compact_write_bytes');
SELECT 'level 0', SUM(value * (level = 'L0' AND type = 'SizeBytes')),
    'compacting', SUM(value * (level = 'Sum' AND type = 'CompactedFiles'))
FROM information_schema.rocksdb_compaction_stats
"""


@contextmanager
def watch_vitals(database: SqlDatabase) -> Iterator[Callable[[], Vitals | None]]:
    read: Callable[[Mapping[str, float]], Vitals]
    question, read = _ROCKSDB, _Rocksdb().read
    if database.connection.table_engine != "ROCKSDB":
        live = variables(database)
        is_recent = "MariaDB" in live["version"] or "innodb_redo_log_capacity" in live
        question, full = _INNODB, _FULL if is_recent else _FULL_BEFORE_8_0_30
        read = partial(
            _of_innodb, page=int(live["innodb_page_size"]), log=redo_log_bytes(database, live), full=full
        )
    with session(database) as client:

        def look() -> Vitals | None:
            rows = client.ask(f"{question}; {_SIZES}", gauges.PATIENCE)
            return read(_numbers(rows)) if rows else None

        client.ask(_FRESH_SIZES, 10)
        yield look


def log_cycle(database: SqlDatabase, capacity: Callable[[], int]) -> LogCycle | None:
    """InnoDB writes checkpoints all the time, but flushes in earnest only once its log has filled."""
    if database.connection.table_engine == "ROCKSDB" or not (rows := database.rows_if_any(_INNODB)):
        return None
    return LogCycle(_numbers(rows)["log sequence number"] / MIB, capacity() / MIB)


def _numbers(rows: list[list[str]]) -> dict[str, float]:
    """Builds of RocksDB differ in what they count, and what one lacks stays at 0."""
    numbers: dict[str, float] = defaultdict(float)
    for row in rows:
        is_report = row[0] == "InnoDB"
        # The first of each, since the totals come before those of each buffer pool.
        for name, value in (
            _INNODB_LINE.findall(row[-1]) if is_report else zip(row[::2], row[1::2], strict=True)
        ):
            numbers.setdefault(name.lower(), 0 if value == "NULL" else float(value))
    return numbers


def _sizes(said: Mapping[str, float]) -> dict[Gauge, float]:
    return {gauges.TABLE_SIZE: said["tables"] / MIB, gauges.INDEX_SIZE: said["indexes"] / MIB}


def _of_innodb(said: Mapping[str, float], page: int, log: int, full: float) -> Vitals:
    written, checkpoint = said["log sequence number"], said["last checkpoint at"]
    in_use = (written - checkpoint) / log
    read = {
        gauges.LOG_WRITTEN: written / MIB,
        _LOG_IN_USE: 100 * in_use,
        gauges.DIRTY_PAGES: said["modified db pages"] * page / MIB,
        _HISTORY: said["history list length"],
    }
    ended = {gauges.CHECKPOINT: checkpoint, gauges.LOG_SWITCH: written // log}
    return Vitals(read | _sizes(said), ended, [_FULL_LOG] if in_use >= full else [])


class _Rocksdb:
    """It counts a stop of its writes as that begins, and the time of any stall as that ends."""

    def __init__(self) -> None:
        self._before: Mapping[str, float] = {}
        self._is_stopped = False

    def read(self, said: Mapping[str, float]) -> Vitals:
        began, ended = (said[name] > self._before.get(name, said[name]) for name in (_STOPS, _STALLED))
        self._before, self._is_stopped = said, (began or self._is_stopped) and not ended
        read = {
            gauges.LOG_WRITTEN: said["rocksdb_wal_bytes"] / MIB,
            _MEMTABLES: said["rocksdb_memtable_unflushed"] / MIB,
            _DEBT: said["level 0"] / MIB,
        }
        marks = {
            "flush": said["rocksdb_flush_write_bytes"],
            "compaction": said["rocksdb_compact_write_bytes"],
            _STALL: said[_STALLED],
        }
        going_on = {"compaction": said["compacting"], _STALL: self._is_stopped}
        return Vitals(read | _sizes(said), marks, [kind for kind, holds in going_on.items() if holds])
