"""The units that a known metric may be written in."""

import re

_TIME = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "usec": 1e-6, "ms": 1e-3, "msec": 1e-3, "min": 60}
_TIME |= dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1)
_SIZE = {"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_RATES = {
    "queries/s": ("qps", "q/s", "ops/s", "op/s", "req/s"),
    "transactions/s": ("tps", "txn/s", "tx/s", "trx/s"),
    "ops/s": ("op/s", "operations/s", "events/s", "eps"),
    "IO/s": ("iops", "ops/s"),
}
_KINDS: list[dict[str, float]] = [_TIME, _SIZE, {f"{name}/s": size for name, size in _SIZE.items()}]
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}


def factor(written: str, unit: str) -> float | None:
    """What to multiply by to get from one to the other, if that is known."""
    name = re.sub(r"( per |/)s(ec(ond)?)?$", "/s", written.strip().casefold())
    if name == unit.casefold():
        return 1
    # Mb/s may be bits.
    if re.match(r"[kKMG]b", written):
        return None
    for kind in _KINDS:
        if name in kind and unit.casefold() in kind:
            return kind[name] / kind[unit.casefold()]
    if unit in _RATES:
        spellings = (unit.casefold(), "/s", "1/s", *_RATES[unit])
        if name in spellings:
            return 1
        if name[1:].strip() in ("", *spellings):
            return _MULTIPLES.get(written[0])
    return None
