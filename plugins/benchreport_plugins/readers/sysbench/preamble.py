"""The settings that sysbench prints before a run, under the names of their flags."""

import re
from collections.abc import Callable

from benchreport_plugins.runners.fileio.cases import format_size

_SIZE = r"(\d{1,20}(?:\.\d{1,9})?[KMGT]?)(?:i?[bB])?"
_MODES = {
    "sequential write (creation)": "seqwr",
    "sequential rewrite": "seqrewr",
    "sequential read": "seqrd",
    "random read": "rndrd",
    "random write": "rndwr",
    "random r/w": "rndrw",
}
# 0.4 prints the bits of open(2), in decimal or in hex, and 0.5 numbers of its own.
_OPEN_FLAGS = {"0": "none", "(none)": "none", "1": "sync", "2": "dsync"}
_OPEN_FLAGS |= dict.fromkeys(("3", "4000", "16384", "directio"), "direct")


def _size(text: str) -> str:
    number = float(text.rstrip("KMGT")) * 1024 ** ("KMGT".find(text[-1]) + 1)
    return format_size(int(number)) if number >= 1 and "." not in text else text


def _open_flags(text: str) -> str:
    return ",".join(_OPEN_FLAGS.get(flag, flag) for flag in text.split())


def _as_word(text: str) -> str:
    return text.casefold().replace(" ", "-")


_LINES: dict[str, tuple[str, Callable[[str], str]]] = {
    "threads": (r"Number of threads: +([1-9]\d{0,8})", str),
    "warmup-time": (r"Warmup time: (\d+)s", str),
    "rate": (r"Target transaction rate: (\d+)/sec.*", str),
    "file-extra-flags": (r"Extra file open flags: ([\w() ]{1,30})", _open_flags),
    "file-num": (r"(\d+) files, \S+ each", str),
    "file-total-size": (rf"{_SIZE} total file size", _size),
    "file-block-size": (rf"Block size {_SIZE}", _size),
    "file-merged-requests": (rf"Merging requests +up to {_SIZE} for.*", _size),
    "file-rw-ratio": (r"Read/Write ratio for combined random IO test: ([\d.]+)", str),
    "file-fsync-freq": (r"Periodic FSYNC enabled, calling fsync\(\) each (\d+) requests\.", str),
    "file-fsync-end": (r"Calling fsync\(\) at the end of test, (Enabled)\.", lambda _: "on"),
    "file-fsync-all": (r"Calling fsync\(\) after (each) write operation\.", lambda _: "on"),
    "file-io-mode": (r"Using ([\w -]{1,20}) I/O mode", lambda text: _as_word(text).removesuffix("hronous")),
    "file-test-mode": (rf"Doing ({'|'.join(map(re.escape, _MODES))}) test", _MODES.__getitem__),
    "cpu-max-prime": (r"(?:Primer? numbers limit|Maximum prime number checked in CPU test): (\d+)", str),
    "memory-block-size": (rf"(?:Memory )?block size: {_SIZE}", _size),
    "memory-total-size": (rf"(?:Memory transfer|total) size: {_SIZE}", _size),
    "memory-oper": (r"(?:Memory operations type|operation): (read|write|none)", str),
    "memory-scope": (r"(?:Memory scope type|scope): (global|local)", str),
    "validate": (r"(Validation checks: on|Additional request validation enabled)\.", lambda _: "on"),
    "kind": (r"Doing (CPU|memory|mutex|thread) (?:\w+ ){0,2}(?:test|benchmark)", str.casefold),
    "oltp-test-mode": (r"Running (simple|mixed|non-transactional|stored procedure)(?: OLTP)? test", _as_word),
    "oltp-only": (r"Doing (read|write)-only test", str),
    "oltp-dist-type": (r"Using (Uniform|Normal|Special) distribution.*", str.casefold),
    "oltp-skip-trx": (r"(Skipping) BEGIN/COMMIT", lambda _: "on"),
    "thread-yields": (r"Thread yields per test: (\d+) Locks used: \d+", str),
}
# One group for each, in order. People add comments to what they paste.
_ANY = re.compile(f"(?:{'|'.join(pattern for pattern, _ in _LINES.values())})(?: +(?:#|//|<-).*)?", re.ASCII)
_NAMES = list(_LINES)


def read_setting(line: str) -> tuple[str, str] | None:
    found = _ANY.fullmatch(line)
    if not found or not found.lastindex:
        return None
    name = _NAMES[found.lastindex - 1]
    return name, _LINES[name][1](found[found.lastindex])[:40]
