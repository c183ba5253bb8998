"""Figures that can't be true are neither stored nor told."""

import shutil
import sys
from pathlib import Path

import pytest
from tests.running import causes, values

from benchreport import api
from benchreport.analysis import analyse
from benchreport.errors import InputError
from benchreport.report.topics.why.causes import find_causes
from benchreport.results.csv_format import format_measurements
from benchreport.results.grouping import grouped
from benchreport.results.identities import impossible_values
from benchreport.results.store import read_run, run_folders
from benchreport.testing import run_experiment
from benchreport_plugins.sysbench.latencies import latencies_of
from benchreport_plugins.sysbench.output import Report

PUBLISHED = run_folders(Path(__file__).parents[2])


@pytest.mark.parametrize("folder", PUBLISHED, ids=lambda folder: folder.name[5:40])
def test_a_published_run_keeps_every_identity_or_leaves_the_figure_out(folder):
    run = read_run(folder)
    told = (
        "latency_avg_ms (ms)" in (folder.parents[1] / "content/posts" / folder.name / "index.md").read_text()
    )
    for each in filter(None, (run, run.search)):
        for (_, test, _, threads, _), rows in grouped(each.measurements, lambda row: row[:5]).items():
            own = {row.metric: row.value for row in rows}
            if test == "scan":
                assert own["qps"] == pytest.approx(own["tps"])
            if told and "tps" in own:
                assert own["latency_avg_ms"] <= own["latency_max_ms"]
                assert (
                    each.info.declared.test(test).rate or own["latency_avg_ms"] * own["tps"] <= 1020 * threads
                )
    for cause in find_causes(analyse(run)):
        found = cause.found
        for side in ("base", "variant"):
            cpu, elapsed = getattr(found.total, side), getattr(found.elapsed, side)
            assert sum(getattr(row, side) for row in found.tasks) <= 1.001 * cpu
            assert sum(getattr(row, side) for row in found.functions) <= 1.001 * cpu
            assert getattr(found.off_cpu, side) + cpu / found.cores == pytest.approx(elapsed)
            if found.is_waiting:
                assert sum(getattr(row, side) for row in found.waits.each) <= elapsed


def test_a_stored_figure_that_cannot_be_true_gets_no_verdict():
    with pytest.raises(InputError, match="latency_avg_ms can't all be true"):
        analyse(read_run(Path(__file__).parent / "format-2"), metric="latency_avg_ms")


def test_format_2_counted_an_explain_among_its_scans(tmp_path):
    (source,) = (folder for folder in PUBLISHED if "scan-between" in folder.name)
    run, folder = read_run(source), Path(shutil.copytree(source, tmp_path / "run"))
    factors = {"qps": 13 / 12, "rows_s": 13 / 12} | {
        m: 12 / 13 for m in run.info.metrics if m.endswith("_per_op")
    }
    rows = [row._replace(value=row.value * factors.get(row.metric, 1)) for row in run.measurements]
    (folder / "measurements.csv").write_text(format_measurements(rows, run.info.variants))
    assert [row.value for row in read_run(folder).measurements] == pytest.approx(
        [row.value for row in run.measurements]
    )


def test_sysbenchs_longest_latency_is_not_raised_to_meet_an_impossible_mean():
    report = Report(fields={"max": 32, "sum": 350, "total number of events": 10})
    assert [*impossible_values(latencies_of(report, [95]), None, 0)] == ["latency_avg_ms"]


class Headline(api.Options):
    metric: str


class Contradicting(api.Runner[Headline]):
    def metrics(self):
        names = (self.options.metric, "tps", "latency_avg_ms", "latency_max_ms")
        return {name: api.known_metric(name) for name in names}

    def tests(self):
        return [api.Test("t", "", 1, 1)]

    def measure(self, bench, test):
        return api.Result({"tps": 10, "latency_avg_ms": 35, "latency_max_ms": 32})


@api.hookimpl
def benchreport_runners(register):
    register("contradicting", Contradicting)


def test_a_result_that_breaks_one_loses_the_figure_or_fails(tmp_path, scratch):
    toml = (
        'title = "T"\nrunner = "contradicting"\nrounds = 1\nworkload.metric = "%s"\n[[variant]]\nname = "a"'
    )
    kept, failed = (
        run_experiment(tmp_path, toml % metric, sys.modules[__name__]) for metric in ("tps", "latency_avg_ms")
    )
    assert (len(values(kept, "tps")), values(kept, "latency_avg_ms")) == (1, {})
    assert "latency_avg_ms is 35, which is above the longest latency, 32" in causes(failed)["a"]
