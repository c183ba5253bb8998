"""What MySQL and MariaDB can tell a profile: the names of their threads, their counters, and plans."""

import re

from benchreport_plugins.servers.database import SqlDatabase

# SHOW STATUS doesn't say which of its numbers are levels and not counts.
_LEVELS = re.compile(
    r"(?i)uptime.*|threads_(?!created).*|open_.*|max_.*|memory_.*|last_.*|.*_(max|avg|min|pending|current.*)"
    r"|innodb_buffer_pool_(pages_(?!flushed|made|lru|split)|bytes_|resize).*|prepared_stmt_count"
    r"|innodb_(.*(lsn|_age|_size|_pending_|num_open|history_list|trx_id|mem_)).*|error_log_.*|key_blocks_.*"
    r"|rocksdb_(memtable_(total|unflushed)|num_|block_cache_.*usage).*"
)
_NOTABLE = ("Using index", "Using filesort", "Using temporary")


def thread_names(database: SqlDatabase) -> dict[int, tuple[str, str | None]]:
    """None where the performance schema is off. The kernel then has the names, and always the waits."""
    rows = database.rows_if_any(
        "SELECT thread_os_id, name FROM performance_schema.threads WHERE thread_os_id > 0"
    )
    return {
        int(tid): (name.rpartition("/")[2].removeprefix("one_").removesuffix("_thread"), None)
        for tid, name in rows
    }


def read_counters(database: SqlDatabase) -> dict[str, float]:
    # The other types are levels, or repeat the status.
    rows = database.query(
        "SHOW GLOBAL STATUS; SELECT CONCAT('innodb_metrics.', name), count "
        "FROM information_schema.innodb_metrics WHERE type = 'counter'"
    )
    return {name: float(value) for name, value in rows if value.isdecimal() and not _LEVELS.fullmatch(name)}


def query_plan(database: SqlDatabase, statement: str) -> str:
    steps = []
    for row in database.rows_if_any(f"EXPLAIN FORMAT=TRADITIONAL {statement}"):
        # MariaDB has no column for partitions.
        access, _, key = row[4:7] if len(row) > 10 else row[3:6]
        notes = [note.lower() for note in row[-1].split("; ") if note in _NOTABLE]
        how = {"ALL": "full scan", "index": "full index scan"}.get(access, f"{access} access")
        if row[2] != "NULL" and row[1] not in ("INSERT", "REPLACE"):
            steps.append(", ".join([f"{how} of {row[2]}{'' if key == 'NULL' else f' by {key}'}", *notes]))
    return "\n".join(steps)
