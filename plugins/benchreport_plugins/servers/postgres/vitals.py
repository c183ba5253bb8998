"""What PostgreSQL is doing during a long test, from its own views."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchreport.api import Gauge, LogCycle, Vitals
from benchreport_plugins.servers import gauges
from benchreport_plugins.servers.database import SqlDatabase
from benchreport_plugins.servers.gauges import MIB
from benchreport_plugins.servers.session import session

# An id below 16384 is the catalogue's.
OUR_TABLES = "FROM pg_class WHERE relkind IN ('r', 'm') AND oid >= 16384 AND relpersistence <> 't'"
_DEAD_ROWS = Gauge("dead rows", "rows", "backlog", notable=1000)
_VACUUM = "vacuum"
# Counting the dirty ones among more would take over a millisecond.
_MOST_BUFFERS = 500_000
_LOG_BYTES = "pg_current_wal_insert_lsn() - '0/0'"
# The extension's own function, for this session alone. From release 16.
_BUFFERS = """
CREATE FUNCTION pg_temp.buffers(OUT used int, OUT unused int, OUT dirty int, OUT pinned int, OUT usage float8)
AS 'pg_buffercache', 'pg_buffercache_summary' LANGUAGE C
"""
# A worker's text tells a vacuum from an analysis, and an idle checkpointer waits in its main loop.
_VITALS = f"""
PREPARE vitals AS SELECT {_LOG_BYTES}, {{dirty}}, (pg_control_checkpoint()).redo_lsn - '0/0', tables.*, work.*
FROM (
    SELECT sum(pg_stat_get_dead_tuples(oid)), sum(pg_table_size(oid)), sum(pg_indexes_size(oid)),
        sum(pg_stat_get_autovacuum_count(oid) + pg_stat_get_vacuum_count(oid)) {OUR_TABLES}
) tables, (
    SELECT bool_or(backend_type = 'checkpointer' AND wait_event IS DISTINCT FROM 'CheckpointerMain'),
        bool_or(state = 'active' AND query ~* '^(autovacuum: )?vacuum')
    FROM pg_stat_get_activity(NULL)
) work
"""
_SETTINGS = (
    "SELECT name, setting::float8 * CASE unit WHEN 'MB' THEN 1048576 WHEN '8kB' THEN 8192 ELSE 1 END "
    "FROM pg_settings WHERE name ~ '^(max_wal_size|checkpoint_(timeout|completion_target)|wal_segment_size"
    "|server_version_num|shared_buffers|block_size)$'"
)


@contextmanager
def watch_vitals(database: SqlDatabase) -> Iterator[Callable[[], Vitals | None]]:
    settings = {name: float(value) for name, value in database.query(_SETTINGS)}
    block = settings["block_size"]
    counts_buffers = (
        database.daemon
        and settings["shared_buffers"] / block <= _MOST_BUFFERS
        and database.execute(_BUFFERS).ok
    )
    with session(database) as client:

        def look() -> Vitals | None:
            if not (rows := client.ask("EXECUTE vitals", gauges.PATIENCE)):
                return None
            *numbers, is_checkpointing, is_vacuuming = rows[0]
            log, dirty, redo, dead, tables, indexes, vacuums = (float(each or 0) for each in numbers)
            read = {gauges.LOG_WRITTEN: log / MIB}
            read |= {gauges.DIRTY_PAGES: dirty * block / MIB} if counts_buffers else {}
            read |= {_DEAD_ROWS: dead, gauges.TABLE_SIZE: tables / MIB, gauges.INDEX_SIZE: indexes / MIB}
            segments = log // settings["wal_segment_size"]
            going_on = {gauges.CHECKPOINT: is_checkpointing, _VACUUM: is_vacuuming}
            return Vitals(
                read,
                {gauges.CHECKPOINT: redo, _VACUUM: vacuums, gauges.LOG_SWITCH: segments},
                [kind for kind, holds in going_on.items() if holds == "t"],
            )

        vitals = _VITALS.format(dirty="(pg_temp.buffers()).dirty" if counts_buffers else "0")
        # A release before 10 refuses it, which ends the client, and so has no vitals.
        client.ask(f"{_BUFFERS}; {vitals}" if counts_buffers else vitals, 10)
        yield look


def log_cycle(database: SqlDatabase) -> LogCycle | None:
    rows = database.rows_if_any(f"{_SETTINGS} UNION ALL SELECT 'written', {_LOG_BYTES}")
    if not (said := {name: float(value) for name, value in rows}):
        return None
    # The log must also hold what is written while a checkpoint runs. Before 11, it held one cycle more.
    cycles = 1 + said["checkpoint_completion_target"] + (said["server_version_num"] < 110000)
    segments = max(said["max_wal_size"] / cycles // said["wal_segment_size"], 1)
    return LogCycle(
        said["written"] / MIB, segments * said["wal_segment_size"] / MIB, said["checkpoint_timeout"]
    )
