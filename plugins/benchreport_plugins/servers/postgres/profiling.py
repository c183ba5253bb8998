"""What PostgreSQL can tell a profile: its processes and their waits, its counters, and plans."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from benchreport_plugins.servers.database import SqlDatabase
from benchreport_plugins.servers.session import session

# A wait of the type Activity is a background process with nothing to do.
_ACTIVITY = """
PREPARE activity AS SELECT pid, CASE WHEN pid = pg_backend_pid() THEN '' ELSE backend_type END,
    CASE WHEN wait_event_type <> 'Activity' THEN wait_event_type || ': ' || wait_event ELSE '' END
FROM pg_stat_get_activity(NULL)
"""
_UNTIL_CLIENTS_HAVE_GONE = """
DO $$ BEGIN FOR try IN 1..200 LOOP
    EXIT WHEN NOT EXISTS (SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid());
    PERFORM pg_sleep(0.01), pg_stat_clear_snapshot();
END LOOP; END $$
"""
# Release 18 counts merged requests where the others count blocks, so all are given in bytes.
_IO_BYTES = {f"pg_stat_io.{kind}s": f"pg_stat_io.{kind}_bytes" for kind in ("read", "write", "extend")}
_VIEWS = {
    "pg_stat_database": "WHERE datname = current_database()",
    # Release 18 counts the log here too.
    "pg_stat_io": "WHERE object <> 'wal'",
    **dict.fromkeys(
        (
            "pg_stat_user_tables",
            "pg_statio_user_tables",
            "pg_stat_wal",
            "pg_stat_bgwriter",
            "pg_stat_checkpointer",
        ),
        "",
    ),
}
# Levels and ids, and counts that our own reading of the catalogue moves.
_NOT_WORK = re.compile(
    r".*(id|_since_.*|n_live_tup|n_dead_tup|op_bytes|io\.hits|buffers_alloc)"
    r"|pg_stat_database\.(?!xact_rollback|deadlocks|temp_).*"
)


@contextmanager
def watch_threads(database: SqlDatabase) -> Iterator[Callable[[], Mapping[int, tuple[str, str | None]]]]:
    with session(database, inside=False) as client:

        def look() -> Mapping[int, tuple[str, str | None]]:
            return {int(pid): (kind, wait) for pid, kind, wait in client.query("EXECUTE activity")}

        client.query(_ACTIVITY)
        look()
        yield look
    # A backend reports the last of its work as it ends, which is a moment after its client has.
    database.rows_if_any(_UNTIL_CLIENTS_HAVE_GONE)


def read_counters(database: SqlDatabase) -> dict[str, float]:
    present = {name for (name,) in database.query("SELECT relname FROM pg_class WHERE relname ~ '^pg_stat'")}
    rows = " UNION ALL ".join(
        f"SELECT '{view}', to_jsonb(v) FROM {view} v {where}"
        for view, where in _VIEWS.items()
        if view in present
    )
    summed = database.query(
        f"SELECT name || '.' || key, sum(value::text::numeric) FROM ({rows}) r (name, fields), "
        "jsonb_each(fields) WHERE jsonb_typeof(value) = 'number' GROUP BY 1"
    )
    counters = {name: float(value) for name, value in summed if not _NOT_WORK.fullmatch(name)}
    block = int(database.query("SHOW block_size")[0][0])
    for requests in _IO_BYTES.keys() & counters:
        counters.setdefault(_IO_BYTES[requests], counters.pop(requests) * block)
    return counters


def query_plan(database: SqlDatabase, statement: str) -> str:
    lines = [line for (line,) in database.rows_if_any(f"EXPLAIN (COSTS OFF) {statement}")]
    return "\n".join([*lines[:1], *(line.replace("->  ", "") for line in lines[1:] if "->  " in line)])
