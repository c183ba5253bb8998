"""What a column's name means."""

import re
import unicodedata
from functools import lru_cache

from benchreport.api import Measurement, known_metric, unguard_text
from benchreport_plugins.command_lines import without_passwords

# These stand in only where the column is not there under its own name.
_ALIASES = {
    "test": ("test_name", "tests", "benchmark", "benchmarks", "microbenchmark", "workload"),
    "variant": ("variant_name", "variants", "version", "release", "build", "config", "configuration"),
    "threads": ("thread", "thds", "clients", "concurrency", "connections"),
    "round": ("run", "repetition", "rep", "iteration", "trial"),
    "unit": ("units",),
}
_KEYS = {alias: key for key, aliases in _ALIASES.items() for alias in aliases}
_KEYS |= {key: key for key in Measurement._fields}
_METRICS = {
    "queries_s": "qps",
    "transactions_s": "tps",
    "txn_s": "tps",
    "operations_s": "ops_s",
    "events_s": "ops_s",
    "requests_s": "ops_s",
    "req_s": "ops_s",
    "rps": "ops_s",
}
_IN_BRACKETS = re.compile(r"(.*?) ?[(\[]([^()\[\]]{1,20})[)\]]")
_LATENCY = re.compile(r"(?:lat(?:ency)?_)?(p\d+(?:\.\d+)?|avg|min|max)(?:_lat(?:ency)?)?(?:_(ms|us|ns|s))?")


def identifier(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip("\ufeff# ").casefold())


def as_name(cell: str) -> str:
    cell = without_passwords(cell)
    if cell.isascii():
        return unguard_text(cell)
    return unicodedata.normalize("NFC", unguard_text(cell)).replace("\u00a0", " ").strip("\ufeff\u200b")


@lru_cache(4096)
def key_column(cell: str) -> str | None:
    """The stored form's name for it."""
    name = identifier(cell)
    counted = re.sub(r"^(number|num|no\.?|n)_(of_)?|_count$", "", name)
    return _KEYS.get(name) or ("threads" if _KEYS.get(counted) == "threads" else None)


def split_unit(cell: str) -> tuple[str, str]:
    """ "Latency (ms)" is ("Latency", "ms")."""
    found = _IN_BRACKETS.fullmatch(cell[:200])
    return (found[1], found[2].strip()) if found else (cell, "")


@lru_cache(4096)
def metric_column(cell: str) -> tuple[str, str] | None:
    """A known metric, and the unit that the name gives if any."""
    text, unit = split_unit(cell)
    name = _as_metric(text)
    if known_metric(name):
        return name, unit
    if (latency := _LATENCY.fullmatch(name)) and (unit or latency[2]):
        return f"latency_{latency[1]}_ms", unit or latency[2]
    if name in ("throughput", "rate", "bandwidth", "") and known_metric(_as_metric(unit)):
        return _as_metric(unit), ""
    if name in ("time", "elapsed", "duration") and unit:
        return "seconds", unit
    return None


def _as_metric(text: str) -> str:
    name = re.sub(r"(/|_per_|_(?=sec$))s(ec(ond)?)?$", "_s", identifier(text))
    return _METRICS.get(name, name)
