import math
import random
from datetime import UTC, datetime, timedelta

import pytest
from tests.report.releases import HARDWARE, release_run
from tests.report.runs import simulate

from benchreport.analysis import analyse
from benchreport.analysis.series.entry import Member, Ratio, SeriesEntry, entry_of
from benchreport.analysis.series.linking import find_changes, link
from benchreport.results.releases import series_name, without_release

NOISE = 0.01
# A post's intervals are widened for its many comparisons.
MARGIN = 2.8 * NOISE


def linked(*runs):
    return link(entry_of(run.info, analyse(run)) for run in runs)


def names(segments):
    return [[point.member.name for point in segment.points] for segment in segments]


@pytest.mark.parametrize(
    ("title", "variants", "series"),
    [
        ("PostgreSQL 16, 17 and 18", ["16", "17", "18"], "PostgreSQL"),
        ("MySQL 5.7 to 9: cached, on 8 cores", ["5.7", "9.1"], "MySQL: cached, on 8 cores"),
        ("Redis v7.2 vs v8.0rc1 (2025-03-01)", ["v7.2", "v8.0rc1"], "Redis"),
        ("Nightly 3fa85f6", ["stable", "3fa85f6"], "Nightly"),
        ("ext4 and -O2 at 256MB", ["ext4", "-O2", "256MB"], "ext4 and -O2 at 256MB"),
        ("17→18", ["17", "18"], "Releases"),
    ],
)
def test_a_series_is_named_by_its_title_without_the_releases(title, variants, series):
    assert series_name(simulate(variants, title=title).info) == series


def test_an_author_may_name_the_series_or_have_none():
    assert series_name(simulate(series="Mine 17").info) == "Mine 17"
    for run in (release_run(1, 2, series=False), release_run(1, 2, draft=True)):
        assert entry_of(run.info, analyse(run)) is None


def test_a_line_is_a_name_without_its_release():
    lines = {
        "17-jemalloc": "jemalloc",
        "pg17": "pg",
        "mysql8.4": "mysql",
        "gcc-O2": "gcc-O2",
        "arenas=16": "arenas=16",
    }
    assert {name: without_release(name) for name in lines} == lines


def test_ratios_multiply_through_shared_bases_in_any_order_of_arrival():
    (segment,) = linked(release_run(14, 18), release_run(12, 13), release_run(13, 14))
    assert names([segment]) == [["12", "13", "14", "18"]]
    point, range_, write = segment.points[-1].level.totals
    assert (point.ratio, range_.ratio, write.ratio) == pytest.approx((1, 1.1, 0.85), abs=0.01)
    margins = [each.level.totals[0].margin for each in segment.points]
    assert margins == sorted(set(margins))


def test_releases_measured_again_add_no_second_point_but_a_plain_repeat_does():
    runs = release_run(12, 13, 14), release_run(12, 13, 14, 15), release_run(12, 13, 14, 15, day=20)
    assert names(linked(*runs)) == [["12", "13", "14", "15", "15"]]


@pytest.mark.parametrize(
    ("base", "change", "why"),
    [
        (13, {"hardware": HARDWARE | {"cpu": "Another"}}, ("hardware", ("cpu",))),
        (13, {"hardware": HARDWARE | {"memory": "32.0 GiB"}}, ("hardware", ("memory",))),
        (13, {"hardware": {}}, ("unknown-hardware", ())),
        (13, {"rows": 2000}, ("workload", ("rows",))),
        (13, {"threads": (1, 2)}, ("workload", ("tests",))),
        (13, {"schedule": "duet"}, ("workload", ("schedule",))),
        (13, {"minor": 1}, ("changed-base", ("version",))),
        (11, {}, ("new-base", ())),
    ],
)
def test_unlike_runs_are_not_linked(base, change, why):
    _, second = linked(release_run(12, 13), release_run(base, 14, **change))
    assert second.opening[1:] == why


def test_a_base_with_other_settings_is_another_base():
    run = release_run(13, 14)
    run.info.experiment["variant"][0]["server"]["settings"] = {"fsync": "off"}
    assert linked(release_run(12, 13), run)[1].opening[1:] == ("changed-base", ("configuration",))


def test_a_new_kernel_or_more_rounds_break_nothing():
    later = release_run(13, 14, hardware=HARDWARE | {"kernel": "Linux 7", "memory": "63.8 GiB"}, rounds=5)
    assert len(linked(release_run(12, 13), later)) == 1


def test_one_run_elsewhere_does_not_end_a_segment():
    elsewhere = release_run(13, 14, hardware={"cpu": "A laptop's"})
    assert names(linked(release_run(12, 13), elsewhere, release_run(13, 15))) == [
        ["12", "13", "15"],
        ["13", "14"],
    ]


def test_a_variant_that_lacks_a_test_is_no_point_and_no_base():
    gap = release_run(
        13, 14, effect=lambda variant, test, _: None if (variant, test) == ("14", "insert") else 1
    )
    assert names(linked(release_run(12, 13), gap, release_run(14, 15))) == [["12", "13"], ["14", "15"]]


def test_rivals_keep_a_line_each():
    runs = [
        simulate(["glibc", "jemalloc", "tcmalloc"], name=name, hosts={"local": HARDWARE}) for name in "abc"
    ]
    (segment,) = linked(*runs)
    steps = {line: [point.step for point in points] for line, points in segment.lines.items()}
    assert steps == {"jemalloc": [0, 1, 2], "tcmalloc": [0, 1, 2]}


def changes_in(truth, generator, *, chained, margin=MARGIN, past_peak=()):
    """`truth` holds each release's log throughput. The base is the one before it, or always the first."""
    entries = []
    for release in range(1, len(truth)):
        base = release - 1 if chained else 0
        log = truth[release] - truth[base] + generator.gauss(0, NOISE)
        members = [
            Member(name=str(base), identity={"version": str(base)}),
            Member(
                name=str(release),
                identity={"version": str(release)},
                ratios=[Ratio(log, margin, release in past_peak)],
            ),
        ]
        date = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=release)
        entries.append(
            SeriesEntry(
                **dict.fromkeys(("address", "series", "title", "metric"), "x"),
                run=str(release),
                date=date,
                better="higher",
                tolerance=0.02,
                hardware={"cpu": ["one"]},
                workload={},
                groups=[("", 1)],
                slices=[members],
            )
        )
    (segment,) = link(entries)
    return [(c.point.step, c.ratio, bool(c.confirmed_by)) for c in find_changes(segment.points, 0)]


def shift(generator):
    return generator.choice([-1, 1]) * generator.uniform(0.12, 0.7)


@pytest.mark.parametrize("chained", [True, False])
class TestChanges:
    def test_a_lasting_change_is_marked_where_it_began(self, chained):
        generator = random.Random(1)
        for _ in range(150):
            length = generator.randint(3, 14)
            start, size = generator.randint(1, length - 2), shift(generator)
            found = changes_in([size * (n >= start) for n in range(length)], generator, chained=chained)
            assert (start, pytest.approx(math.exp(size), rel=0.05), True) in found

    def test_one_spike_is_not_a_change(self, chained):
        generator, marked = random.Random(2), 0
        for _ in range(300):
            length = generator.randint(3, 14)
            spike, size = generator.randint(1, length - 2), shift(generator)
            found = changes_in([size * (n == spike) for n in range(length)], generator, chained=chained)
            lasting = [ratio for _, ratio, confirmed in found if confirmed]
            assert all(abs(math.log(ratio)) < 0.1 for ratio in lasting)
            marked += bool(lasting)
        assert marked <= 15

    def test_noise_alone_is_seldom_a_change(self, chained):
        generator = random.Random(3)
        series = [changes_in([0] * 20, generator, chained=chained) for _ in range(200)]
        assert sum(any(confirmed for *_, confirmed in found) for found in series) <= 10

    def test_a_spike_does_not_hide_or_move_a_change(self, chained):
        truth = [0, 0, 0.5, 0, -0.2, -0.2, -0.6, -0.2, 0.3]
        found = changes_in(truth, random.Random(4), chained=chained)
        assert [(step, confirmed) for step, _, confirmed in found] == [(4, True), (8, False)]

    def test_single_runs_and_results_past_the_peak_claim_nothing(self, chained):
        truth = [0, 0, -0.3, -0.3, -0.3]
        assert changes_in(truth, random.Random(5), chained=chained, margin=None) == []
        assert changes_in(truth, random.Random(5), chained=chained, past_peak={2, 3, 4}) == []
