"""Each kind of finding, from planted data to the words that a reviewer reads."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.analysis.simulation import LOUD, RESTARTS, Profile, as_run, draw
from tests.analysis.test_intervals import untidy_values

from benchreport.analysis import analyse
from benchreport.report.topics import tldr
from benchreport.report.topics.setup.variants import find_differences
from benchreport.results.migration import migrate
from benchreport.results.model import Caveat, CheckRecord, Failure, Run, Sample, VariantRecord

STEADY = Profile(0.0003, 0.0001, 0.01)


def steady(variants=2, tests=6, rounds=3, seed=1):
    return draw(np.random.default_rng(seed), STEADY, variants, tests, rounds)


def said(run, kind=None, **options):
    return " ".join(each.text for each in tldr(analyse(run, **options)) if kind in (None, each.kind))


def test_the_summary_gives_each_group_as_a_percentage_or_a_factor():
    values = steady()
    values[1] *= np.repeat([0.8, 1.25, 1.8], 2)[:, None]
    assert said(as_run(values), "summary") == (
        "B gets 20% less throughput than A for point queries, 25% more for range queries "
        "and 1.80× as much for writes."
    )


def test_more_latency_is_a_regression():
    values = steady()
    values[1, 0] *= 1.3
    run = as_run(values, metric="latency_p95_ms")
    assert "B has 14% higher p95 latency than A for point queries" in said(run, "summary")
    assert "test-1 (1.30×)" in said(run, "regression")


def test_no_change_has_its_resolution():
    run = as_run(steady(tests=42))
    worst = np.ceil(1000 * max(1 - cell.low for cell in analyse(run).cells)) / 10
    assert said(run) == f"B and A are within 2% on all 42 tests. No test loses more than {worst:g}%."


def test_a_loss_near_the_tolerance_is_told_with_its_bound():
    values = np.array([[[1000.1, 1000.2, 1000.3, 1000.4]] * 2] * 2)
    values[1, 0] *= [0.98, 0.982, 0.98, 0.982]
    assert said(as_run(values, schedule="turns"), "noise") == (
        "Real, but close to the 2% that counts as a change: B loses at most 2.1% on test-1."
    )


def test_a_settled_loss_leaves_no_room_for_reassurance():
    values = steady()
    values[1, 0] *= 0.96
    assert "No test loses" not in said(as_run(values))


def test_cannot_tell_gives_the_ratio_and_what_the_noise_allows():
    run = as_run(draw(np.random.default_rng(1), LOUD))
    assert said(run, "summary").startswith("This run can't tell B from A: over all 42 tests, it measures ")
    assert "the noise allows 0." in said(run, "summary")
    assert "All 42 tests were too noisy to call" in said(run, "noise")
    assert said(run, "noise").endswith("More repetitions may settle them.")


def test_the_advice_is_a_command_with_a_time():
    values, stored = draw(np.random.default_rng(1), RESTARTS), {"experiment": {"title": "Simulated"}}
    advice = '`benchreport run --extend simulated --set budget="10 min"`.'
    assert said(as_run(values, seconds=60, **stored), "noise").endswith(advice)
    assert "try a quieter host" in said(as_run(values, seconds=6000, **stored), "noise")


def test_single_runs_are_called_so_once():
    values = steady(3, rounds=1) * np.array([1, 0.7, 1.3])[:, None, None]
    assert said(as_run(values)).count("single run") == 1


def test_an_outlier_is_not_averaged_into_the_headline():
    run = as_run(np.array([[100] * 5, [104, 103, 104, 140, 104]])[..., None])
    ungrouped = Run(run.info, [row._replace(group="") for row in run.measurements])
    assert said(ungrouped, "summary") == (
        "B gets 3% to 4% more throughput than A on 4 of 5 tests. The outlier is test-4 (1.40×)."
    )


def test_the_release_where_a_change_arrived_is_named():
    values = steady(5) * np.array([1, 1, 0.99, 0.8, 0.79])[:, None, None]
    run = as_run(values, variants=["8.8", "8.9", "8.10", "8.11", "9.0"])
    assert said(run, "arrival") == "Most of the loss arrives in 8.11 (0.81× the throughput of 8.10)."
    assert said(as_run(values, variants=["glibc", "je2", "tc3", "mi4", "sn5"]), "arrival") == ""


def test_a_change_in_one_test_arrives_too():
    values = steady(4, tests=42)
    values[2:, 0] *= 0.88
    assert "loss on test-1 arrives in v3" in said(as_run(values, variants=["v1", "v2", "v3", "v4"]))


def test_many_releases_are_told_by_the_newest_its_steps_and_what_did_not_last():
    values = steady(6, tests=9) * np.array([1, 1, 0.8, 0.76, 0.72, 0.69])[:, None, None]
    values[3, 0] *= 0.4
    values[5, [8, 0, 1]] *= np.array([0.9, 0.95, 0.97])[:, None]
    assert [each.text for each in tldr(analyse(as_run(values, variants=[f"v{n}" for n in range(1, 7)])))][
        1:4
    ] == [
        "Most of the loss arrives in v3 (0.80× the throughput of v2). "
        "It keeps growing: v6 is at 0.84× of v3.",
        "In v6, all 9 tests are worse. "
        "The largest regressions are test-9 (0.62×), test-1 (0.66×) and test-2 (0.67×).",
        "The deepest loss that did not last is test-1 in v4 (0.30×): v5 is back at 0.72×.",
    ]


def test_a_loss_that_the_newest_release_still_has_is_no_recovery():
    values = steady(6)
    values[[2, 5], 0] *= 0.5
    assert "did not last" not in said(as_run(values, variants=[f"v{n}" for n in range(1, 7)]))


def test_variants_that_are_like_the_base_share_a_bullet_after_the_one_that_is_not():
    values = steady(4) * np.array([1, 1, 1, 0.9])[:, None, None]
    assert said(as_run(values), "summary") == (
        "D gets 10% less throughput than A for point queries, range queries and writes. "
        "B and C are within 2% of A on all 6 tests. No test of B or C loses more than 0.2%."
    )


def test_a_variant_alone_in_its_slice_is_not_passed_over():
    variants = [
        VariantRecord(name=name, factors={"disk": disk}) for name, disk in zip("ABC", "xxy", strict=True)
    ]
    assert "C has no like variant" in said(as_run(steady(3), variants=variants), within=["disk"])


def test_a_test_without_a_shared_round_is_named():
    values = steady()
    values[0, 0, 1:] = values[1, 0, 0] = np.nan
    assert "On test-1, the two sides share no round." in said(as_run(values))


def test_more_rounds_are_not_promised_to_cure_rounded_values():
    assert "would not settle" in said(as_run([[[10] * 3], [[9] * 3]]), "noise")


def builds(gain, **options):
    levels = list(itertools.product(("gcc", "clang"), ("off", "on"), ("off", "on")))
    variants = [
        VariantRecord(name="-".join(each), factors=dict(zip(("cc", "lto", "pgo"), each, strict=True)))
        for each in levels
    ]
    values = steady(8) * np.array([gain(*each) for each in levels])[:, None, None]
    return as_run(values, variants=variants, **options)


def test_many_variants_are_told_by_factor_and_by_the_best():
    run = builds(lambda cc, lto, pgo: (1.08 if lto == "on" else 1) * (1.4 if pgo == "on" else 1))
    assert "6 of 7 variants are better" in said(run, "summary")
    assert "PGO gives 40% more throughput (the median of 4 pairs) and LTO gives 8% more (4 pairs)" in said(
        run
    )
    assert "depends" not in said(run)


def test_an_effect_that_depends_on_another_factor_is_said_to():
    run = builds(lambda cc, lto, pgo: {"clang": 1.68, "gcc": 1.4}[cc] if pgo == "on" else 1)
    assert "cc clang (against gcc) depends on PGO: 1.00× without PGO; 1.20× with PGO." in said(run)


def test_a_median_effect_owns_up_to_a_pair_that_goes_the_other_way():
    run = builds(lambda cc, lto, pgo: 1 if lto == "off" else 0.97 if (cc, pgo) == ("gcc", "on") else 1.06)
    assert "LTO gives 6% more throughput (the median of 4 pairs, of which 1 goes the other way)" in said(run)


def test_the_reference_level_is_the_bases():
    run = builds(lambda cc, lto, pgo: 1.25 if pgo == "on" else 1, bases=["gcc-off-on"])
    assert "PGO off (against on) gives 20% less" in said(run)


def scaling(base, variant):
    return as_run(steady(tests=3) * np.array([base, variant])[..., None], threads=(1, 16, 256))


def test_ratios_past_the_peak_stay_out_of_the_headline():
    run = scaling([1, 8, 3], [1.1, 8.8, 1.5])
    assert [cell.past_peak for cell in analyse(run).cells] == [False, False, True]
    assert "past 16 threads for every variant" in said(run, "collapse")
    assert "10% more" in said(run, "summary")
    assert "0.50×" not in said(run)


def test_one_variant_collapsing_alone_comes_first():
    first = tldr(analyse(scaling([1, 8, 9], [1, 8, 1.8])))[0]
    assert first.kind == "collapse"
    assert "for B, but not for A" in first.text
    assert "0.20×" in first.text


def test_a_slight_fall_is_not_called_a_collapse():
    assert said(scaling([1, 8, 6.4], [1, 8, 6.4]), "collapse").startswith("Throughput drops on test-1")
    assert said(scaling([1, 8, 4], [1, 8, 4]), "collapse").startswith("Throughput collapses on test-1")


def test_a_dip_within_the_noise_is_no_collapse():
    values = [[[100, 130, 80], [60, 110, 75]]] * 2
    assert said(as_run(values, threads=(8, 16)), "collapse") == ""


def test_reads_after_writes_are_compared_with_their_twins():
    values = steady(tests=4)
    values[1, 2:] *= 0.7
    run = as_run(values, names=["scan.pre", "points.pre_range=10", "scan", "points_range=10"])
    assert [twin.test for twin in analyse(run).after_writes[1].twins] == ["scan", "points_range=10"]
    assert "30% less throughput in B. They stay within 2% on average in A" in said(run, "after-writes")


def with_costs(**costs):
    values = steady()
    values[1, :2] *= 0.8
    more = {"cpu_us_per_op": steady(seed=2) / 200, "cs_per_op": steady(seed=3) / 5000}
    more |= {"read_kib_per_op": 0 * values, "write_kib_per_op": 0 * values}
    for metric, change in costs.items():
        more[metric][1, :2] = change(more[metric][1, :2])
    return as_run(values, more=more)


def test_a_loss_is_paired_with_the_cost_that_moves():
    assert said(with_costs(cpu_us_per_op=lambda cost: cost * 1.29), "evidence") == (
        "The loss on point queries goes with more CPU per query (1.29×). "
        "Context switches and IO per query stay within 5%."
    )


def test_a_cost_that_the_base_does_not_have_is_given_in_its_unit():
    run = with_costs(read_kib_per_op=lambda cost: cost + 4.2)
    assert "more read IO per query (4.20 KiB against 0)" in said(run, "evidence")


def test_a_cost_that_falls_or_is_negligible_is_no_evidence_for_a_loss():
    run = with_costs(cpu_us_per_op=lambda cost: cost * 0.7, write_kib_per_op=lambda cost: cost + 0.002)
    assert "goes with no measured cost per query." in said(run, "evidence")
    assert "CPU" not in said(run, "evidence")


def test_a_noisy_cost_neither_moves_nor_stays():
    text = said(with_costs(cpu_us_per_op=lambda cost: cost * [0.7, 1.2, 2.0]), "evidence")
    assert "that stands out from the noise" in text
    assert "CPU" not in text


@pytest.mark.parametrize(
    ("kib", "words"),
    [((0, 0), "cached."), ((12, 9), "IO-bound."), ((0, 9), "cached on A, but IO-bound on B.")],
)
def test_cached_or_io_bound_comes_from_measured_reads(kib, words):
    reads = np.ones((2, 6, 3)) * np.array(kib)[:, None, None]
    assert f"The workload was {words}" in said(as_run(steady(), more={"read_kib_per_op": reads}))


def test_a_stall_is_told_and_a_hiccup_is_not():
    run = as_run(steady())
    rates = {"test-1": [900, 20, 30, 910, 880, 905], "test-2": [900, 400, 890, 910, 880, 905]}
    timeline = [
        Sample("B", test, 1, 2, n, "qps", rate) for test in rates for n, rate in enumerate(rates[test])
    ]
    assert (
        said(Run(run.info, run.measurements, timeline), "caveat")
        == "Throughput stalled during test-1, for B."
    )


def servers(one, other, **info):
    return as_run(
        steady(), variants=[VariantRecord(name="A", **one), VariantRecord(name="B", **other)], **info
    )


def test_differences_that_nobody_asked_for_are_listed_and_the_known_ones_are_a_caveat():
    run = servers(
        {"facts": {"compiler": "gcc 7"}, "traits": {"binlog": "off"}, "settings": {"a": "1", "b": "1"}},
        {"facts": {"compiler": "gcc 15"}, "traits": {"binlog": "on"}, "settings": {"a": "2", "b": "2"}}
        | {"asked": ["b"]},
    )
    assert [each.name for each in find_differences(analyse(run))] == ["binlog", "compiler", "a"]
    assert "compiler (gcc 7 in A, gcc 15 in B) and binlog (off in A, on in B)" in said(run, "caveat")


def test_what_was_asked_for_or_belongs_to_another_engine_is_no_caveat():
    run = servers(
        {"facts": {"engine": "mysql"}, "traits": {"binlog": "off"}, "settings": {"port": "1"}},
        {"facts": {"engine": "postgres"}, "traits": {"binlog": "on"}, "settings": {"port": "2"}}
        | {"asked": ["binlog"]},
    )
    assert find_differences(analyse(run)) == []


def test_a_ratio_across_unlike_hosts_gets_a_caveat():
    hosts = {"one": {"cpu": "x", "cores": "8"}, "twin": {"cpu": "x", "cores": "8"}, "big": {"cores": "64"}}
    assert "unlike hosts (cores)" in said(servers({"host": "one"}, {"host": "big"}, hosts=hosts))
    assert "hosts" not in said(servers({"host": "one"}, {"host": "twin"}, hosts=hosts))
    assert "different hosts" in said(servers({"factors": {"host": "a"}}, {"factors": {"host": "b"}}))


def test_notices_are_told_once_for_each_kind():
    notices = [Caveat(kind="steal", text="Stolen.", variant="B", round=n, test="test-2") for n in (1, 2, 3)]
    notices += [Caveat(kind="novel", text="The guest was emulated."), Caveat(kind="redone", text="Redone.")]
    checks = [CheckRecord(variant="A", name="cache", status="adjusted", detail="200M became 256M")]
    assert said(as_run(steady(), notices=notices, checks=checks), "caveat") == (
        "cache is not exactly as asked. "
        "The hypervisor took CPU time away during test-2, for B. The guest was emulated."
    )


def test_emulation_and_grave_notices_come_before_the_details():
    kinds = {"steal": "Stolen.", "measuring-ram": "This measured RAM.", "emulated": "It was emulated."}
    notices = [Caveat(kind=kind, text=text) for kind, text in kinds.items()]
    run = as_run(steady() * np.array([1, 0.8])[:, None, None], notices=notices)
    texts = [each.text for each in tldr(analyse(run))]
    assert texts[1:3] == ["It was emulated.", "This measured RAM."]
    assert texts[-1] == "The hypervisor took CPU time away."


def test_a_run_with_failures_says_what_is_missing():
    values = steady(3)
    values[2], values[1, 5, 2] = np.nan, np.nan
    failures = [
        Failure(variant="C", cause="The server did not start."),
        Failure(variant="B", cause="It hung."),
    ]
    text = said(as_run(values, status="partial", failures=failures), "caveat")
    assert "C has no results. The server did not start." in text
    assert "B has rounds missing for test-6" in text


def test_a_run_without_a_number_says_so():
    assert said(as_run(steady() * np.nan, status="interrupted", metrics={})) == (
        "The run was interrupted. A and B have no results. Nothing could be compared."
    )


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=200)
@given(untidy_values(), st.sampled_from(["qps", "seconds"]), st.booleans())
def test_any_data_gives_one_to_seven_whole_sentences(values, metric, two_bases):
    count = values.shape[1]
    threads = (1, 8) if count % 2 == 0 else (None,)
    names = ["scan.pre", "scan", "c", "d", "e"][: count // len(threads)]
    variants = [VariantRecord(name=f"1.{n}", factors={"v": str(n)}) for n in range(len(values))]
    more = {"cpu_us_per_op": values[::-1], "read_kib_per_op": values[:, ::-1]}
    run = as_run(values, variants=variants, names=names, threads=threads, metric=metric, more=more)
    analysis = analyse(run, bases=["1.0", "1.1"] if two_bases else [])
    sentences = tldr(analysis)
    assert 1 <= len(sentences) <= 7
    for each in sentences:
        assert each.text.endswith(".")
        assert not any(slip in each.text for slip in ("  ", " .", " ,", "None", "nan", "inf", "()"))
        assert all(0 <= index < len(analysis.cells) for index in each.cells)


@pytest.mark.parametrize(
    ("factors", "words"),
    [((17.7, 5.12), "17.7× to 5.12×"), ((5.12, 17.7), "5.12× to 17.7×"), ((0.7, 0.9), "30% to 10% less")],
)
def test_a_range_follows_the_thread_counts_that_it_names(factors, words):
    values = steady(tests=2)
    values[1] *= np.array(factors)[:, None]
    values[:, 1] *= 100
    assert re.search(f"{words} .* at 1 and 4 threads", said(as_run(values, threads=(1, 4)), "summary"))


def test_a_setting_that_one_side_lacks_is_a_difference_and_a_second_spelling_is_none():
    run = as_run(steady())
    old, new = run.info.variants
    old.traits, new.traits = {"charset": "utf8"}, {"charset": "utf8mb3"}
    old.settings, new.settings = {"shared": "1"}, {"shared": "1", "innodb_redo_log_capacity": "100"}
    found = find_differences(analyse(migrate(run)))
    assert [(each.name, each.values) for each in found] == [("innodb_redo_log_capacity", {"B": "100"})]
