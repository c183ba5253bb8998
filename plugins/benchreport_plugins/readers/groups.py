"""The OLTP suite's tests, under the names that people's files give them."""

import re

from benchreport_plugins.runners.oltp.suite import BENCHMARKS

_GROUPS = {benchmark.stem: benchmark.group for benchmark in BENCHMARKS}
_SCRIPTS = {
    "point-select": "point-query",
    "select": "point-query",
    "update-non-index": "update-nonindex",
    "select-random-points": "random-points",
    "full-scan": "scan",
}
_OTHER_GROUPS = {"select-random-ranges": "range", "bulk-insert": "write"}
_SUFFIXES = re.compile(r"(\.(pre|warm|warmpre|lua|pk[01])|[-.]range=?\d+)+$")


def suite_name(test: str) -> str | None:
    """read-only for read-only.pre_range=100, or for oltp_read_only."""
    name = _SUFFIXES.sub("", re.sub(r"[_ ]", "-", test[:100].casefold())).removeprefix("oltp-")
    name = _SCRIPTS.get(name, name)
    return name if name in _GROUPS or name in _OTHER_GROUPS else None


def suite_group(test: str) -> str:
    name = suite_name(test) or ""
    return _GROUPS.get(name) or _OTHER_GROUPS.get(name, "")
