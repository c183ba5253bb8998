"""Histograms, and verdicts on percentiles. The latencies here are simulated."""

import math
import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.report.runs import simulate

from benchreport.analysis import analyse
from benchreport.api import Histogram, InputError
from benchreport.report.post import compose
from benchreport.report.topics import tldr
from benchreport.results.histogram import COARSE_GROWTH
from benchreport.results.model import Latencies
from benchreport.results.store import read_run
from benchreport.results.writer import store_run


def histogram(milliseconds):
    return Histogram.of(Counter(math.floor(math.log(ms / 0.001, 1.005)) for ms in milliseconds), 0.001, 1.005)


def timed(run, stalls=lambda variant, test: 0, events=2000, seed=1):
    """`stalls` gives the share of events that take ten times as long."""
    generator, rows = random.Random(seed), []
    for row in run.measurements:
        times = [generator.lognormvariate(0, 0.2) for _ in range(events)]
        slow = round(events * stalls(row.variant, row.test))
        counted = histogram([10 * ms for ms in times[:slow]] + times[slow:])
        rows.append(Latencies(row.variant, row.test, row.threads, row.round, *counted))
    return replace(run, latencies=rows)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0.002, 1e6), min_size=1, max_size=300), st.sampled_from([1, 50, 75, 90, 95, 100]))
def test_a_percentile_is_within_a_bucket_of_the_exact_one_or_refused(times, percentile):
    found = list(histogram(times).percentiles([percentile]).values())
    if percentile < 100 and len(times) * (100 - percentile) < 1000:
        assert found == []
    else:
        exact = sorted(times)[-(-len(times) * percentile // 100) - 1]
        assert found == [pytest.approx(exact, rel=0.0051)]


def test_a_percentile_that_was_not_stored_is_compared_unless_it_has_too_few_events(tmp_path):
    run = read_run(store_run(tmp_path, timed(simulate(("a", "b"), rounds=4), lambda v, t: 0.04 * (v == "b"))))
    assert {cell.verdict for cell in analyse(run, metric="latency_p97.5_ms").cells} == {"worse"}
    with pytest.raises(InputError, match=r"needs 10,000 events in a test, and none had more than 2,000"):
        analyse(run, metric="latency_p99.9_ms")


def test_a_loss_in_the_tail_leads_a_post_whose_throughput_is_unchanged():
    run = timed(
        simulate(("a", "b"), rounds=5, schedule="turns"), lambda v, t: 0.03 * ((v, t) == ("b", "insert"))
    )
    analysis = analyse(run)
    assert {cell.verdict for cell in analysis.cells} == {"same"}
    first = tldr(analysis)[0].text
    assert all(word in first for word in ("insert", "p99 latency"))
    assert "charts/latency-chart.svg" in compose(run)


def test_identical_tails_are_rarely_called_a_loss():
    runs = (timed(simulate(("a", "b"), schedule="turns"), events=1000, seed=seed) for seed in range(40))
    assert (
        sum(cell.verdict == "worse" for run in runs for cell in analyse(run).percentiles["latency_p99_ms"])
        <= 1
    )


@pytest.mark.parametrize(("buckets", "verdict"), [(1, "inconclusive"), (3, "worse")])
def test_one_of_sysbenchs_buckets_makes_no_verdict(buckets, verdict):
    def percentile(variant, test, qps):
        return {"latency_p95_ms": 31.37 * COARSE_GROWTH ** (buckets * (variant == "b"))}

    run = simulate(("a", "b"), rounds=6, extra=percentile, tolerance=0.01)
    assert {cell.verdict for cell in analyse(run, metric="latency_p95_ms").cells} == {verdict}
