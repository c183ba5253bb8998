"""Declarations for what has none: runs in format 1, tables and logs.

Format 1 knew a few tests, groups, factors, facts and caveats by name. This is the only place that still does.
The names are those of stored data, so they never change, and a new plugin adds none.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from operator import attrgetter

from benchreport.results.model import (
    FORMAT,
    ONE_CORE,
    BuildFacts,
    Caveat,
    Declarations,
    Factor,
    Measurement,
    Run,
    RunInfo,
    TestGroup,
    TestRole,
    Told,
    VariantRecord,
)

_BEFORE_WRITES = re.compile(r"\.pre(?=_|$)")
_HASH, _TRAINED = "sha256 of ", "trained on"
# They gave turns and histograms for every trial of a test, once they gave any.
OWN_RUNNERS = ("sysbench-oltp", "sysbench-fileio", "pgbench")
GROUPS = {
    "point": TestGroup("point queries", rank=0),
    "range": TestGroup("range queries", rank=1),
    "read": TestGroup("reads", rank=2),
    "write": TestGroup("writes", rank=3),
    "mixed": TestGroup("mixed tests"),
    "cached": TestGroup("cached tests"),
}
_FACTORS = {
    "malloc": Factor(levels="names", memory=True, subject="allocator"),
    "compiler": Factor(levels="names", picks_compiler=True, subject="compiler"),
    "build": Factor(picks_compiler=True),
    "opt": Factor(levels="optimisation", subject="compiler"),
    **{name: Factor(name.upper(), subject="compiler") for name in ("lto", "pgo")},
    "pti": Factor("PTI", subject="kernel"),
    "kernel": Factor(subject="kernel"),
    **dict.fromkeys(("filesystem", "mount"), Factor(levels="names", subject="filesystem")),
}
_PRODUCTS = {"postgres": "PostgreSQL", "mysql": "MySQL", "mariadb": "MariaDB", "myrocks": "MyRocks"}
_TOLD: dict[str, Told] = {
    "emulated": "first",
    **dict.fromkeys(("author", "meltdown", "measuring-ram", "identical", "unlike-hardware"), "early"),
    **dict.fromkeys(("redone", "lost-machine", "unverified"), "setup"),
}
_SUMMARIES = {
    "emulated": "The CPU was emulated, which can exaggerate a kernel's costs many times over",
    "errors": "Deadlocks or other errors were counted as work",
    "unchanged": "Many statements changed no row",
    "overrun": "Measuring ran over its time",
    "busy-host": "The host was busy with other work",
    "steal": "The hypervisor took CPU time away",
    "foreign-load": "Other programs or kernel threads used the CPU",
    "metric-missing": "A metric was missing from the output",
    "unsettled": "Post-write work had not finished",
}
_INNODB_GOVERNS = {
    "innodb_purge_threads": ["srv_purge", "srv_worker"],
    **{name: ["io_write", "page_cleaner", "page_flush"] for name in ("innodb_io_capacity", "flush method")},
    "innodb_log_writer_threads": ["log_write", "log_flush"],
}
_SLOW_JEMALLOC = "conda-forge's jemalloc is built without initial-exec TLS, so it is slower than upstream's."


def migrate(run: Run) -> Run:
    """In the present format."""
    if run.info.format == 1:
        run = _from_format_1(run)
    if run.info.format < FORMAT:
        notices = [*run.info.notices, *_on_one_core(run.info)]
        variants = [*map(_with_governing_settings, run.info.variants)]
        info = run.info.model_copy(update={"format": FORMAT, "notices": notices, "variants": variants})
        run = replace(run, info=info, measurements=_without_explain(run))
    return run


def _with_governing_settings(variant: VariantRecord) -> VariantRecord:
    is_innodb = "innodb_io_capacity" in variant.settings
    return variant.model_copy(update={"governs": _INNODB_GOVERNS}) if is_innodb else variant


def _without_explain(run: Run) -> list[Measurement]:
    """Format 2 counted the EXPLAIN before a test as one of its queries, which shows among a few scans."""
    scans = {(*row[:5], row.metric): row.value for row in run.measurements if row.test == "scan"}
    if not scans or run.info.runner != "sysbench-oltp":
        return run.measurements

    def corrected(row: Measurement) -> Measurement:
        queries, events = (scans.get((*row[:5], metric)) for metric in ("qps", "tps"))
        power = -1 if row.metric in ("qps", "rows_s") else int(row.metric.endswith("_per_op"))
        if not (queries and events) or math.isclose(queries, events):
            return row
        return row._replace(value=row.value * (queries / events) ** power)

    return [*map(corrected, run.measurements)]


def _on_one_core(info: RunInfo) -> list[Caveat]:
    """Before format 3 nothing showed whether a server's other threads worked, so writes are taken to."""
    shared = any(facts.get("pinning") == "server and clients share 1 core" for facts in info.hosts.values())
    if not (shared and any("engine" in variant.facts for variant in info.variants)):
        return []
    return [
        ONE_CORE.model_copy(update={"test": test.name, "threads": test.threads})
        for test in info.tests
        if (test.threads or 1) > 1 or info.declared.test(test.name).changes_data
    ]


def _from_format_1(run: Run) -> Run:
    caveats = [
        each.model_copy(
            update={"told": _TOLD.get(each.kind, "last"), "summary": _SUMMARIES.get(each.kind, "")}
        )
        for each in run.info.notices
    ]
    caveats += [
        Caveat(kind="fetched-jemalloc", text=_SLOW_JEMALLOC, told="early", variant=each.name)
        for each in run.info.variants
        if "conda-forge's libjemalloc" in each.facts.get("allocator", "")
    ]
    variants = [
        each.model_copy(update={"traits": _respelt(each.traits), "settings": _respelt(each.settings)})
        for each in run.info.variants
    ]
    info = run.info.model_copy(update={"notices": caveats, "variants": variants})
    return with_implied_declarations(replace(run, info=info))


def _respelt(values: Mapping[str, str]) -> dict[str, str]:
    """Format 1 kept both of MySQL's names for one character set, which then passed for a difference."""
    return {name: re.sub(r"^utf8(?=_|$)", "utf8mb3", value) for name, value in values.items()}


def with_implied_declarations(run: Run) -> Run:
    """What the run declares already stays."""
    info = run.info
    tests = {test.name: test.group for test in info.tests}
    tests |= dict(map(attrgetter("test", "group"), run.measurements))
    declared = _implied_declarations(tests, (name for each in info.variants for name in each.factors))
    variants = [
        each.model_copy(update={"build": each.build or _implied_build(each.facts)}) for each in info.variants
    ]
    update = {"declared": declared | info.declared, "variants": variants}
    return replace(run, info=info.model_copy(update=update))


def _implied_declarations(groups_by_test: Mapping[str, str], factors: Iterable[str]) -> Declarations:
    return Declarations(
        tests={name: _role(name, group) for name, group in groups_by_test.items()},
        groups={name: GROUPS[name] for name in groups_by_test.values() if name in GROUPS},
        factors={name: _FACTORS[name] for name in factors if name in _FACTORS},
    )


def _role(test: str, group: str) -> TestRole:
    twin, found = _BEFORE_WRITES.subn("", test, count=1)
    return TestRole(changes_data=group == "write", twin=twin if found else "")


def _implied_build(facts: Mapping[str, str]) -> BuildFacts | None:
    hashes = {name.removeprefix(_HASH): name for name in facts if name.startswith(_HASH)}
    return BuildFacts(hashes, "source", "flags", _TRAINED) if hashes or _TRAINED in facts else None


def implied_product(engine: str) -> str:
    return _PRODUCTS.get(engine, engine)
