"""What a running PostgreSQL says of its version and settings."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from benchreport.api import Caution, Check, Inspection
from benchreport_plugins.servers.checks import as_switch, check_setting, check_version, is_instance_setting
from benchreport_plugins.servers.database import SqlDatabase

_UNITS = {"": 1, "B": 1, "kB": 2**10, "MB": 2**20, "GB": 2**30, "TB": 2**40}
_UNITS |= {"us": 1, "ms": 10**3, "s": 10**6, "min": 60 * 10**6, "h": 3600 * 10**6, "d": 86400 * 10**6}
_QUANTITY = re.compile(r"\s*([-+]?[\d.]*(?:e[-+]?\d+)?)\s*([A-Za-z]*)\s*")

# Words that a setting accepts, with what it then shows.
_ALIASES = {"on": ("pglz", "md5"), "archive": ("replica",), "hot_standby": ("replica",), "debug": ("debug2",)}

# Each trait with the settings that decide it.
_TRAITS = {
    "cache size": ["shared_buffers"],
    "charset": ["server_encoding"],
    "checksums": ["data_checksums"],
    "flush method": ["wal_sync_method"],
    "full-page writes": ["full_page_writes"],
    "IO method": ["io_method"],
    "isolation": ["default_transaction_isolation"],
    "redo log size": ["max_wal_size"],
    "WAL level": ["wal_level"],
    "assertions": ["debug_assertions"],
    "durability": ["fsync", "synchronous_commit"],
    "TLS": ["ssl"],
}
_GOVERNS = {
    "wal_writer_delay": ["walwriter"],
    "wal_writer_flush_after": ["walwriter"],
    "flush method": ["walwriter", "IO: Wal"],
    "checkpoint_completion_target": ["checkpointer"],
    "redo log size": ["checkpointer"],
    "bgwriter_delay": ["background writer"],
    "autovacuum_vacuum_cost_delay": ["autovacuum"],
    "IO method": ["io worker", "IO: Aio", "IO: DataFileRead"],
}
_NO_JIT = Caution("no-jit", "This build has no JIT library, so its settings for JIT have no effect.")


class _Setting(NamedTuple):
    shown: str
    number: str
    unit: str
    kind: str


def inspect(database: SqlDatabase) -> Inspection:
    options = database.options
    rows = database.query(
        "SELECT lower(name), current_setting(name), setting, unit, vartype FROM pg_settings"
    )
    live = {name: _Setting(*rest) for name, *rest in rows}
    version = live["server_version"].shown.split()[0]
    facts = {"version": version}
    if compiler := _compiler(database.query("SELECT version()")[0][0]):
        facts["compiler"] = compiler

    checks = [check_version(options.version, version)] if options.version else []
    checks += [_check(name, value, live.get(name)) for name, value in options.settings.items()]

    traits = {trait: live[names[0]].shown for trait, names in _TRAITS.items() if names[0] in live}
    durable = live["fsync"].shown == "on" and live["synchronous_commit"].shown != "off"
    traits["durability"] = "sync at commit" if durable else "no sync at commit"
    encrypted = database.query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
    traits["TLS"] = "on" if encrypted == [["t"]] else "off"
    # As in conda-forge's builds. No stock test has a query that is costly enough to be compiled.
    wants_jit = "jit" in live and live["jit"].shown == "on"
    lacks_jit = wants_jit and database.query("SELECT pg_jit_available()") == [["f"]]
    cache = live["shared_buffers"]
    return Inspection(
        facts=facts,
        checks=checks,
        governs=_GOVERNS,
        cautions=[_NO_JIT] if lacks_jit and any(name.startswith("jit") for name in options.settings) else [],
        settings={name: s.shown for name, s in live.items() if not is_instance_setting(name, s.shown)},
        asked=[
            *options.settings,
            *(trait for trait, names in _TRAITS.items() if options.settings.keys() & names),
        ],
        traits=traits,
        cache_mib=float(cache.number) * (_quantity(cache.unit) or 0) / 2**20,
        max_clients=int(live["max_connections"].number),
    )


def asked_cache_mib(settings: Mapping[str, str]) -> float | None:
    asked = settings.get("shared_buffers", "128MB").strip()
    size = _quantity(asked) if asked else None
    # A bare number counts pages.
    return size and size * (1 if asked[-1].isalpha() else 8192) / 2**20


def _check(name: str, asked: str, live: _Setting | None) -> Check:
    if not live:
        # PostgreSQL accepts any name with a dot in it.
        return Check(
            name, "failed", "The server has no such setting. Is its library in shared_preload_libraries?"
        )
    if live.kind not in ("integer", "real"):
        word = "on" if as_switch(asked) else asked.lower()
        if live.kind == "enum" and live.shown in _ALIASES.get(word, ()):
            return Check(name, "passed", f"Asked for {asked}; the server calls that {live.shown}.")
        return check_setting(name, asked, live.shown)
    unit = _quantity(live.unit) or 1
    wanted = _quantity(asked)
    if wanted is None:
        return check_setting(name, asked, live.shown)
    in_units = wanted / unit if asked.strip()[-1].isalpha() else wanted
    step = 1 if live.kind == "integer" else abs(in_units) * 1e-5
    return check_setting(name, asked, live.shown, (in_units, float(live.number)), step=step)


def _quantity(text: str) -> float | None:
    """In bytes or microseconds. A bare unit is one of it."""
    found = _QUANTITY.fullmatch(text)
    try:
        return float(found[1] or 1) * _UNITS[found[2]] if found else None
    except (KeyError, ValueError):
        return None


def _compiler(banner: str) -> str | None:
    found = re.search(r"compiled by (.*?)(\d+\.\d+[.\d]*)", re.sub(r"\([^)]*\)", "", banner))
    if not found:
        return None
    return f"{'clang' if 'clang' in found[1] else 'gcc' if 'cc' in found[1] else found[1].strip()} {found[2]}"
