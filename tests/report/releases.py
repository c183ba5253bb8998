"""Simulated runs of one experiment across releases. None of these numbers was measured."""

from datetime import UTC, datetime, timedelta

from tests.report.runs import TESTS, simulate

from benchreport.results.model import VariantRecord
from benchreport.results.writer import RunWriter

HARDWARE = {"cpu": "A simulated CPU", "cores": "8", "memory": "64.0 GiB", "kernel": "Linux 6.1"}
# Writes lose at 14 for good, point queries dip at 15 alone, and range queries gain at 18.
SPEEDS = {
    "write": lambda release: 0.85 if release >= 14 else 1,
    "point": lambda release: 0.8 if release == 15 else 1,
    "range": lambda release: 1.1 if release >= 18 else 1,
}


def release_run(*releases, day=None, hardware=HARDWARE, rows=1000, minor=0, **fields):
    """The first release is the base."""
    names = list(map(str, releases))
    defaults = {
        "name": "-".join(["pg", *names]),
        "title": f"PostgreSQL {' and '.join(names)} on cached sysbench",
        "date": datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=releases[-1] if day is None else day),
        "runner": "sysbench-oltp",
        "hosts": {"local": hardware},
        "experiment": {
            "workload": {"rows": rows},
            "variant": [{"name": name, "server": {"version": name}} for name in names],
        },
        "effect": lambda variant, test, threads: SPEEDS[TESTS[test]](int(variant)),
        "noise": 0.002,
    }
    variants = [
        VariantRecord(name=name, host="local", facts={"engine": "postgres", "version": f"{name}.{minor}"})
        for name in names
    ]
    return simulate(variants, **defaults | fields)


def store(site, run, name=None):
    folder = site / "data" / (name or run.info.name)
    folder.mkdir(parents=True, exist_ok=True)
    RunWriter(folder).replace(run)
    return folder
