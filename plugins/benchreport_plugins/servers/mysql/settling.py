"""Post-write work for InnoDB and MyRocks, polled until the engine says that it is done."""

import re
import time
from collections import defaultdict
from collections.abc import Mapping

from benchreport.api import Settled
from benchreport_plugins.servers.database import SqlDatabase
from benchreport_plugins.servers.mysql.inspection import variables

_POLL_SECONDS = 0.1
# In the order to set them: a rate may not exceed its maximum, nor the low-water mark the limit.
_FLUSH_EVERYTHING = {
    # Pages a second. At the usual 200, MariaDB takes a quarter of an hour for each GiB.
    "innodb_io_capacity_max": "1000000",
    "innodb_io_capacity": "1000000",
    "innodb_max_dirty_pages_pct_lwm": "0",
    "innodb_max_dirty_pages_pct": "0",
    "innodb_idle_flush_pct": "100",
    "innodb_purge_rseg_truncate_frequency": "1",
}
# Some releases never trim the last of the history. This little, standing still this long, is done.
_RESIDUAL_HISTORY, _STILL_SECONDS = 1000, 2.0
_ROCKSDB_BACKLOG = ("NUM_IMMUTABLE_MEM_TABLE", "MEM_TABLE_FLUSH_PENDING", "COMPACTION_PENDING")


def settle(database: SqlDatabase, timeout: float) -> Settled:
    deadline = time.monotonic() + timeout
    analyse = [f"ANALYZE TABLE `{name.replace('`', '``')}`" for (name,) in database.query("SHOW TABLES")]
    if not database.daemon:
        done = database.execute_side_by_side(analyse, deadline)
        return Settled(done, {"flush": "left to the server, which is not benchreport's"})

    live = variables(database)
    if database.connection.table_engine == "ROCKSDB":
        # Its statistics come from the files, so they are taken once those have stopped changing.
        settled = _settle_rocksdb(database, live, deadline)
        analysed = database.execute_side_by_side(analyse, deadline)
    else:
        analysed = database.execute_side_by_side(analyse, deadline)
        settled = _settle_innodb(database, live, deadline)
    if live["log_bin"] == "ON" and not database.execute("RESET BINARY LOGS AND GTIDS", 600).ok:
        database.execute("RESET MASTER", 600)
    return Settled(settled.finished and analysed, settled.state)


def _settle_innodb(database: SqlDatabase, live: Mapping[str, str], deadline: float) -> Settled:
    names = [name for name in _FLUSH_EVERYTHING if name in live]
    database.query(";".join(f"SET GLOBAL {name} = {_FLUSH_EVERYTHING[name]}" for name in names))
    history, changed = -1, time.monotonic()
    while True:
        status = database.query("SHOW ENGINE INNODB STATUS")[0][-1]
        dirty = int(database.query("SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_pages_dirty'")[0][1])
        found = re.search(r"History list length (\d+)", status)
        if (length := int(found[1]) if found else 0) != history:
            history, changed = length, time.monotonic()
        still = time.monotonic() - changed >= _STILL_SECONDS
        # 5.7's purge goes to sleep on more than that, until the next write.
        residual = history <= _RESIDUAL_HISTORY or "running but idle" in status
        finished = not dirty and (not history or (residual and still))
        if finished or time.monotonic() > deadline:
            break
        time.sleep(_POLL_SECONDS)
    database.query(";".join(f"SET GLOBAL {name} = {live[name]}" for name in reversed(names)))
    return Settled(finished, {"dirty pages": str(dirty), "history length": str(history)})


def _settle_rocksdb(database: SqlDatabase, live: Mapping[str, str], deadline: float) -> Settled:
    # MariaDB lacks the separate level-0 switch.
    compact = "rocksdb_compact_lzero_now"
    if compact not in live:
        compact = "rocksdb_force_flush_memtable_and_lzero_now"
    finished = True
    for switch in ("rocksdb_force_flush_memtable_now", compact):
        finished = (
            finished
            and database.execute_side_by_side([f"SET GLOBAL {switch} = 1"], deadline)
            and _wait_for_rocksdb(database, deadline)
        )
    levels = _levels(database)
    shape = {
        level: f"{files:.0f} file{'s' * (files != 1)}, {stats['SizeBytes'] / 2**20:.1f} MiB"
        for level, stats in levels.items()
        if (files := stats["NumFiles"]) or level == "L0"
    }
    return Settled(finished and not levels["L0"]["NumFiles"], shape)


def _wait_for_rocksdb(database: SqlDatabase, deadline: float) -> bool:
    while True:
        rows = database.query("SELECT stat_type, value FROM information_schema.rocksdb_cfstats")
        backlog = any(int(value) for name, value in rows if name in _ROCKSDB_BACKLOG)
        if not backlog and not any(stats["CompactedFiles"] for stats in _levels(database).values()):
            return True
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)


def _levels(database: SqlDatabase) -> dict[str, dict[str, float]]:
    """The LSM tree of the user's column families. "CompactedFiles" counts those being compacted now."""
    levels: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for level, name, value in database.query(
        "SELECT level, type, value FROM information_schema.rocksdb_compaction_stats "
        "WHERE cf_name <> '__system__' AND level LIKE 'L%' ORDER BY level"
    ):
        levels[level][name] += float(value)
    return levels
