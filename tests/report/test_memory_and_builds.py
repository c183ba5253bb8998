"""What a post says of allocators and of builds."""

import json

import pytest
from tests.report.reading import row, sections
from tests.report.runs import simulate

from benchreport.analysis import analyse
from benchreport.report.charts import drawing
from benchreport.report.charts.drawing import Layout
from benchreport.report.post import compose
from benchreport.report.topics import tldr
from benchreport.results.model import Failure, Run, Sample, VariantRecord

RSS = {"glibc": 700.5, "jemalloc": 250.5, "tcmalloc": 690.5}


def allocators(effect=lambda variant, test, threads: 1, factor="malloc", sizes=RSS, **fields):
    def memory(variant, test, qps):
        return {"peak_rss_mib": sizes[variant] - 0.3 - (test == "insert") * 100, "peak_vsz_mib": 2000}

    variants = [VariantRecord(name=name, factors={factor: name}, cache_mib=100) for name in sizes]
    tests = {"point-query": "point", "insert": "write"}
    return simulate(variants, tests, effect=effect, extra=memory, noise=0.0005, **fields)


def faster(variant, test, threads):
    return 1.1 if variant == "jemalloc" else 1


def said(run):
    return [each.text for each in tldr(analyse(run)) if each.kind == "memory"]


def test_between_allocators_the_first_bullet_gives_memory_and_throughput_together():
    first, *rest = (each.text for each in tldr(analyse(allocators(faster))))
    assert first == "jemalloc needs 64% less memory than glibc (64–65%), and loses no throughput."
    assert rest[0].startswith("jemalloc is faster than glibc on both tests, most of all on ")
    assert rest[-1] == "Peak RSS is 250 MiB with jemalloc, 690 MiB with tcmalloc and 700 MiB with glibc."


def test_elsewhere_memory_is_told_only_if_it_differs():
    assert said(allocators(faster, "version")) == [
        "jemalloc needs 64% less memory than glibc (64–65%), and loses no throughput."
    ]
    assert said(allocators(faster, "version", sizes={"glibc": 700, "jemalloc": 690})) == []
    assert said(allocators(faster, "version", sizes={"glibc": 104, "jemalloc": 118})) == []


def test_the_table_has_rss_its_ratios_and_throughput(post):
    found = sections(post(allocators(faster)))
    assert list(found)[1] == "memory"
    rss, to_base, to_cache, speed, vsz = row(found["memory"], "jemalloc")
    assert (rss, to_base[:6], to_cache, speed[:6], vsz) == (
        "250",
        "0.36 ▲",
        "2.50 *100 MiB*",
        "1.10 ▲",
        "2,000",
    )


@pytest.mark.parametrize(
    ("rounds", "outcome"), [((1, 2, 3), "so it has no results"), ((3,), "in 1 of 3 rounds")]
)
def test_a_variant_killed_for_memory_is_the_first_finding_and_its_peak_is_not_compared(rounds, outcome):
    failures = [
        Failure(variant="tcmalloc", round=n, test="insert", kind="memory", cause="Gone.") for n in rounds
    ]
    run = allocators(status="partial", failures=failures)
    run = Run(run.info, [r for r in run.measurements if r.variant != "tcmalloc" or r.round not in rounds])
    killed, saving, peaks = said(run)
    assert killed == f"The kernel killed tcmalloc for lack of memory during insert, {outcome}."
    assert saving == "jemalloc needs 64% less memory than glibc (64–65%), and loses no throughput."
    assert peaks == "Peak RSS is 250 MiB with jemalloc and 700 MiB with glibc."


def test_rss_over_time_is_charted_where_it_was_highest(monkeypatch):
    monkeypatch.setattr(
        drawing, "render", lambda draw: {".json": json.dumps(draw(Layout(750, False)).datasets)}
    )
    run = allocators()
    timeline = [
        Sample(variant, "insert", 1, round_, second, "rss_mib", RSS[variant] * second / (4 + abs(round_ - 2)))
        for variant in RSS
        for round_ in (1, 2, 3)
        for second in (1, 2, 3, 4)
    ]
    points = json.loads(compose(Run(run.info, run.measurements, timeline))["charts/memory-chart.json"])[
        "points"
    ]
    assert {point["variant"]: point["value"] for point in points if point["x"] == 4} == RSS


def test_builds_show_their_source_training_flags_and_hash(post):
    shared = {"compiler": "gcc 12", "source": "lua-5.4.tar.gz"}
    variants = [
        VariantRecord(name="plain", facts=shared | {"flags": "-O2", "sha256 of lua": "aa11"}),
        VariantRecord(
            name="pgo", facts=shared | {"flags": "-O3", "sha256 of lua": "bb22", "trained on": "sorting"}
        ),
    ]
    found = sections(post(simulate(variants)))
    builds = found["setup"].split("### Builds")[1].split("###")[0]
    assert builds.count("lua-5.4.tar.gz") == 1
    assert "Trained on sorting: pgo." in builds
    assert row(builds, "pgo") == ["-O3", "lua: bb22"]
    assert found["setup"].count("bb22") == 1
    assert "PGO was [trained on](#builds) sorting." in found["tldr"]
    assert "### Builds {#builds}" in found["setup"]
