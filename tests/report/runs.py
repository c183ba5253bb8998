"""Simulated runs for the tests of posts. None of these numbers was measured."""

import random
from datetime import UTC, datetime

from benchreport.results.metrics import known_metric
from benchreport.results.migration import migrate
from benchreport.results.model import (
    SERVER_EVENT,
    Caveat,
    CheckRecord,
    Gauge,
    Load,
    Measurement,
    MetricRecord,
    Run,
    RunInfo,
    Sample,
    Settling,
    TestRecord,
    VariantRecord,
)

TESTS = {
    "point-query": "point",
    "random-points_range=100": "point",
    "range-covered-si": "range",
    "read-only_range=100": "range",
    "update-index": "write",
    "insert": "write",
}


def simulate(
    variants=("16", "17", "18"),
    tests=TESTS,
    threads=(1,),
    rounds=3,
    effect=lambda variant, test, threads: 1.0,
    extra=lambda variant, test, qps: {},
    noise=0.004,
    **fields,
):
    """`effect` scales a variant's throughput, or gives None for no result. `extra` adds other metrics."""
    generator = random.Random(1)
    records = [VariantRecord(name=each) if isinstance(each, str) else each for each in variants]
    schedule = fields.setdefault("schedule", "blocks")
    rows = []
    twins = list(dict.fromkeys(test.replace(".pre", "") for test in tests))
    for test, group in tests.items():
        number = twins.index(test.replace(".pre", ""))
        for count in threads:
            for record in records:
                if (scale := effect(record.name, test, count)) is None:
                    continue
                for round_ in range(1, rounds + 1):
                    qps = 20_000 / (number + 1) * count**0.8 * scale * generator.lognormvariate(0, noise)
                    for metric, value in {"qps": qps, **extra(record.name, test, qps)}.items():
                        key = (record.name, test, group, count, round_, metric)
                        rows.append(Measurement(*key, round(value, 4), *known_metric(metric), schedule))
    metrics = dict.fromkeys(["qps", *(row.metric for row in rows)])
    defaults = {
        "format": 1,
        "name": "simulated",
        "title": "A simulated run",
        "date": datetime(2025, 3, 1, 23, 30, tzinfo=UTC),
        "metric": "qps",
        "metrics": {name: MetricRecord(**known_metric(name)._asdict()) for name in metrics},
        "rounds": rounds,
        "tests": [TestRecord(name=t, group=g, threads=count) for t, g in tests.items() for count in threads],
        "variants": records,
    }
    return migrate(Run(RunInfo(**defaults | fields), rows))


def study():
    """Three releases, with something for every section to say."""
    names = ["5.7", "8.0", "8.4"]
    tests = {"point-query.pre": "point", "range-covered-si.pre": "range", **TESTS}

    def effect(variant, test, threads):
        loss = {"5.7": 1, "8.0": 0.8, "8.4": 0.78}[variant] if tests[test] != "range" else 1
        aged = 0.85 if (variant, test) == ("8.4", "range-covered-si") else 1
        gain = 1.4 if test == "insert" and variant != "5.7" else 1
        return loss * aged * gain * (0.1 if (test, threads) == ("update-index", 64) else 1)

    def extra(variant, test, qps):
        cpu = 1e6 / qps
        return {
            "latency_p95_ms": 1300 / qps,
            "cpu_us_per_op": cpu,
            "user_us_per_op": cpu * 0.8,
            "system_us_per_op": cpu * 0.2,
            "cs_per_op": 2.0,
            "read_kib_per_op": 0.0,
            "write_kib_per_op": 4.5 if tests[test] == "write" else 0.0,
            "peak_rss_mib": 400 + 100 * names.index(variant),
            "disk_mib": 250,
        }

    variants = [
        VariantRecord(
            name=name,
            host="local",
            facts={"engine": "mysql", "version": f"{name}.20", "compiler": f"gcc {7 + index * 3}"},
            settings={"innodb_buffer_pool_size": "268435456"}
            | {f"setting_{n}": f"value,{index * n}" for n in range(100)},
            asked=["innodb_buffer_pool_size"],
            traits={"binlog": "on" if index else "off", "charset": "latin1"},
            cache_mib=256,
            load=Load(rows=100_000, seconds=2 + index, disk_mib=220),
        )
        for index, name in enumerate(names)
    ]
    run = simulate(
        variants,
        tests,
        threads=(1, 8, 64),
        effect=effect,
        extra=extra,
        title="MySQL 5.7 to 8.4, simulated",
        runner="sysbench-oltp",
        seconds=1260,
        bases=["5.7", "8.0"],
        order=[names, names[::-1], names],
        experiment={
            "title": "MySQL 5.7 to 8.4, simulated",
            "workload": {"rows": 100_000, "threads": [1, 8, 64], "tests": list(tests)},
            "variant": [{"name": name, "server": {"version": name}} for name in names],
        },
        hosts={"local": {"cpu": "A simulated CPU", "cores": "8", "governor": "performance"}},
        checks=[
            *(CheckRecord(variant=n, name="table engine", status="passed", detail="InnoDB") for n in names),
            CheckRecord(
                variant="8.4", name="innodb_buffer_pool_size", status="adjusted", detail="200M became 256M"
            ),
        ],
        notices=[
            Caveat(kind="errors", text="Some transactions deadlocked.", variant="8.0", round=n, test="insert")
            for n in (1, 2, 3)
        ],
        settlings=[
            Settling(
                variant=name, round=n, before="point-query", seconds=3, finished=True, state={"L0": "0 files"}
            )
            for name in names
            for n in (1, 2, 3)
        ],
    )
    timeline = [
        Sample(
            name,
            "insert",
            8,
            round_,
            second,
            "qps",
            900 if stalled else 13_000 + 170 * (second * 7 % 5) + 2000 * index,
        )
        for index, name in enumerate(names)
        for round_ in (1, 2, 3)
        for second in range(1, 61)
        for stalled in [name == "8.4" and second % 20 > 15]
    ]
    run.info.declared.gauges = {"dead rows": Gauge("dead rows", "rows", "backlog", 1000)}
    for each in [*timeline]:
        timeline.append(each._replace(metric="dead rows", value=each.second % 20 * 400))
        timeline += [each._replace(metric=f"{SERVER_EVENT}vacuum", value=4)] * (each.second % 20 == 15)
    return Run(run.info, run.measurements, timeline)


def builds(tests=42, threads=(1, 8, 32), rounds=3):
    """Twenty variants that differ in factors."""
    levels = [
        {"compiler": compiler, "opt": opt, "lto": lto, "pgo": pgo}
        for compiler in ("gcc", "clang")
        for opt, lto, pgo in [
            ("Os", "off", "off"),
            ("Os", "on", "off"),
            *((opt, lto, pgo) for opt in ("O2", "O3") for lto in ("off", "on") for pgo in ("off", "on")),
        ]
    ]
    by_name = {
        "_".join(
            [each["compiler"], each["opt"], *(name for name in ("lto", "pgo") if each[name] == "on")]
        ): each
        for each in levels
    }
    groups = {
        f"points-notcovered-{n}.pre_range=1000": ("point", "range", "write")[n % 3] for n in range(tests)
    }

    def effect(variant, test, threads):
        level = by_name[variant]
        gain = (1.07 if level["lto"] == "on" else 1) * (1.4 if level["pgo"] == "on" else 1)
        return (gain * (0.75 if level["opt"] == "Os" else 1)) ** random.Random(test).uniform(0.2, 1.3)

    variants = [VariantRecord(name=name, factors=factors) for name, factors in by_name.items()]
    return simulate(
        variants, groups, threads, rounds, effect=effect, noise=0.01, title="Twenty builds", bases=["gcc_O2"]
    )
