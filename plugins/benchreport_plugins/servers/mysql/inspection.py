"""What a running MySQL or MariaDB says of its version and settings."""

import re
from collections.abc import Mapping

from benchreport.api import Caution, Check, Inspection
from benchreport_plugins.servers.checks import as_switch, check_setting, check_version, is_instance_setting
from benchreport_plugins.servers.database import SqlDatabase

# Each trait with the settings that decide it. The first one that the server has gives its value.
_TRAITS = {
    "binlog": ["log_bin"],
    "binlog sync": ["sync_binlog", "log_bin"],
    "charset": ["character_set_server", "collation_server"],
    "collation": ["collation_server", "character_set_server"],
    "isolation": ["transaction_isolation", "tx_isolation"],
    "performance schema": ["performance_schema"],
}
_ENGINE_TRAITS = {
    "InnoDB": {
        "cache size": ["innodb_buffer_pool_size"],
        "durability": ["innodb_flush_log_at_trx_commit"],
        "redo log size": ["innodb_redo_log_capacity", "innodb_log_file_size", "innodb_log_files_in_group"],
        "flush method": ["innodb_flush_method"],
        "checksums": ["innodb_checksum_algorithm"],
        "doublewrite": ["innodb_doublewrite"],
        "adaptive hash index": ["innodb_adaptive_hash_index"],
        "change buffering": ["innodb_change_buffering"],
    },
    "ROCKSDB": {
        "cache size": ["rocksdb_block_cache_size"],
        "durability": ["rocksdb_flush_log_at_trx_commit"],
        "direct reads": ["rocksdb_use_direct_reads"],
    },
}
# Threads go by the performance schema's names, or without it by the kernel's.
_WRITERS = ["io_wr", "page_cleaner", "page_flush", "pg_flush", "storage"]
_GOVERNS = {
    "innodb_purge_threads": ["srv_purge", "srv_worker", "srv_wkr"],
    "innodb_io_capacity": _WRITERS,
    "flush method": _WRITERS,
    "innodb_log_writer_threads": ["log_wr", "log_fl"],
}
_DEFAULT_CACHES = {"InnoDB": "128M", "ROCKSDB": "512M"}
# The runner tells whether its client encrypts, and these are the ways to ask for that.
_FOR_TLS = re.compile(r"ssl|tls|secure_transport")
_NO_NATIVE_AIO = Caution(
    "no-native-aio",
    "conda-forge builds MySQL without the native asynchronous IO that upstream uses, which matters where a "
    "test waits for the disk.",
    summary="This build of MySQL lacks upstream’s native asynchronous IO",
)


def variables(database: SqlDatabase) -> dict[str, str]:
    return {name.lower(): _respelt(value) for name, value in database.query("SHOW GLOBAL VARIABLES")}


def asked_cache_mib(table_engine: str, settings: Mapping[str, str]) -> float | None:
    (name,) = _ENGINE_TRAITS[table_engine]["cache size"]
    size = _number(settings.get(name) or settings.get(f"loose_{name}") or _DEFAULT_CACHES[table_engine])
    return size and size / 2**20


def inspect(database: SqlDatabase, product: str | None, compiler: str | None) -> Inspection:
    options, live = database.options, variables(database)
    version = re.split(r"[^\d.]", live["version"])[0]
    actual = "MariaDB" if "MariaDB" in live["version"] else "MySQL"
    facts = {"version": version if product else f"{version} ({actual})"} | (
        {"compiler": compiler} if compiler else {}
    )

    checks = [check_version(options.version, version)] if options.version else []
    if product and not database.daemon:
        checks.append(
            Check.that("engine", actual == product, f"Asked for {product}; the server is {actual}.")
        )
    cautions = []
    for name, value in options.settings.items():
        if check := _check(database, name, value, live):
            checks.append(check)
        else:
            text = f"The server accepted {name}, but has no variable to prove it by."
            cautions.append(Caution("unverified", text, told="setup"))

    if options.version and live.get("innodb_use_native_aio") != "ON":
        cautions.append(_NO_NATIVE_AIO)

    asked = [_variable_name(name, live) for name in options.settings]
    decided_by = _TRAITS | _ENGINE_TRAITS[database.connection.table_engine or "InnoDB"]
    traits = _traits(decided_by, live)
    if "redo log size" in traits:
        traits["redo log size"] = _size(redo_log_bytes(database, live))
    asked += ["TLS"] if any(map(_FOR_TLS.search, asked)) else []
    cache = live.get(decided_by["cache size"][0])
    return Inspection(
        facts=facts,
        checks=checks,
        cautions=cautions,
        settings={name: value for name, value in live.items() if not is_instance_setting(name, value)},
        asked=[*asked, *(trait for trait, names in decided_by.items() if set(asked) & set(names))],
        traits=traits,
        cache_mib=int(cache) / 2**20 if cache else None,
        governs=_GOVERNS if database.connection.table_engine != "ROCKSDB" else {},
        max_clients=int(live["max_connections"]),
    )


def _traits(decided_by: Mapping[str, list[str]], live: Mapping[str, str]) -> dict[str, str]:
    traits = {}
    for trait, names in decided_by.items():
        if present := [live[name] for name in names if name in live]:
            traits[trait] = present[0].lower() if present[0] in ("ON", "OFF") else present[0]
    if traits["binlog"] == "off":
        del traits["binlog sync"]
    if "durability" in traits:
        traits["durability"] = "sync at commit" if traits["durability"] in ("1", "3") else "no sync at commit"
    if "cache size" in traits:
        traits["cache size"] = _size(int(traits["cache size"]))
    if traits.get("flush method") == "":  # 5.7 shows its default as empty
        traits["flush method"] = "fsync"
    traits["isolation"] = traits["isolation"].lower().replace("-", " ")
    return traits


def redo_log_bytes(database: SqlDatabase, live: Mapping[str, str]) -> int:
    """Since 8.0.30, either of two sets of settings may decide it, and only the status knows which."""
    status = database.query("SHOW GLOBAL STATUS LIKE 'Innodb_redo_log_capacity_resized'")
    if status:
        return int(status[0][1])
    return int(live["innodb_log_file_size"]) * int(live.get("innodb_log_files_in_group", 1))


def _size(size: int) -> str:
    mib = size // 2**20
    return f"{mib}MB" if mib % 1024 else f"{mib // 1024}GB"


def _respelt(value: str) -> str:
    """Older releases call utf8mb3 utf8."""
    return re.sub(r"^utf8(?=_|$)", "utf8mb3", value)


def _variable_name(option: str, live: Mapping[str, str]) -> str:
    name = option.removeprefix("loose_")
    if name == "transaction_isolation" and name not in live:
        return "tx_isolation"
    return name if name in live else re.sub("^(skip|disable)_", "", name)


def _check(database: SqlDatabase, option: str, asked: str, live: Mapping[str, str]) -> Check | None:
    name = _variable_name(option, live)
    if name.startswith(("performance_schema_instrument", "performance_schema_consumer_")):
        return _check_instrumentation(database, name, asked, live)
    if name not in live:
        # Only these let a name that the server doesn't know get this far.
        if option.startswith("loose_") or not database.daemon:
            return Check(option, "failed", "The server has no such setting.")
        return None
    if name not in (option.removeprefix("loose_"), "tx_isolation"):
        asked = "off" if as_switch(asked) else "on"
    elif name == "log_bin" and as_switch(asked) is None:
        asked = "on"
    wanted, actual = _number(asked), _number(live[name])
    if wanted is not None and actual is not None:
        # It shows real numbers to six places.
        return check_setting(name, asked, live[name], (round(wanted, 6), actual))
    if live[name].lower() == _respelt(asked.lower()):
        asked = live[name]
    if "=" in asked and "=" in live[name]:  # optimizer_switch and its kind change only the flags they name
        kept = [flag for flag in live[name].split(",") if flag.partition("=")[0] + "=" in asked]
        return check_setting(name, asked, ",".join(kept))
    return check_setting(name, asked, live[name])


def _check_instrumentation(database: SqlDatabase, name: str, asked: str, live: Mapping[str, str]) -> Check:
    if live.get("performance_schema") != "ON":
        return Check(name, "failed", "It has no effect while performance_schema is off.")
    if name == "performance_schema_instrument":
        table, (pattern, _, state) = "setup_instruments", asked.rpartition("=")
    else:
        table, pattern, state = "setup_consumers", name.removeprefix("performance_schema_consumer_"), asked
    matches = re.compile(".*".join(map(re.escape, pattern.split("%"))), re.IGNORECASE).fullmatch
    rows = database.query(f"SELECT name, enabled FROM performance_schema.{table}")
    states = [enabled == "YES" for item, enabled in rows if matches(item)]
    agreeing = states.count(as_switch(state) is not False)
    # A few instruments can't be switched.
    holds = bool(states) and agreeing >= 0.9 * len(states)
    return Check.that(name, holds, f"Asked for {asked}; {agreeing} of {len(states)} in {table} agree.")


def _number(text: str) -> float | None:
    found = re.fullmatch(r"(-?\d+(?:\.\d+)?)([KMGTPE]?)B?", text.upper())
    return float(found[1]) * 1024.0 ** " KMGTPE".index(found[2] or " ") if found else None
