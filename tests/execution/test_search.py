"""The search itself, on simulated rounds."""

import math
import random
from statistics import fmean

import pytest
from tests.report.runs import simulate

from benchreport.execution.strategy.line import History, Point
from benchreport.execution.strategy.pairs import Unmeasured
from benchreport.execution.strategy.search import Search
from benchreport.jobs.settings import Settings
from benchreport.results import model


class Numbers(History):
    kind = "commit"

    def __init__(self, count):
        self.line = [Point(str(number), str(number), {}) for number in range(count)]
        self.good, self.bad = self.line[0], self.line[-1]

    def points(self, info):
        return self.line

    def in_another_layout(self, point):
        return Point(f"{point.name}'", point.at, {})


class EndsInAMerge(Numbers):
    """The last commit merges all but the first."""

    def points(self, info):
        return [self.good, self.bad]

    def changes(self, before, after, info):
        return [each.at for each in self.line[int(before.at) + 1 : int(after.at) + 1]]

    def branches(self, before, after):
        return [self.line[:-1]] if after == self.bad else []


def search(
    cost,
    *,
    seed=0,
    count=200,
    noise=0.01,
    broken=(),
    files=str,
    lies=lambda name, tries: 1,
    realigned=None,
    kind=Numbers,
    midway=lambda attempt: None,
):
    """Gives the outcome, the steps, and the numbers of builds and of rounds."""
    generator, history = random.Random(seed), kind(count)
    run = simulate(variants=(), tests={"t": ""}, threads=(), rounds=0, budget_seconds=1, schedule="turns")
    info = run.info
    info.tests = [model.TestRecord(name="t")]
    info.bisection = model.Bisection(kind="commit", good="0", bad=history.bad.name, test=info.tests[0])
    while info.rounds < 1500:
        attempt = Search(run, history)
        try:
            return attempt.outcome(), attempt.steps, len(info.variants), info.rounds
        except Unmeasured as lack:
            midway(attempt)
            info.rounds += 1
            info.order.append([point.name for point in lack.points])
            host = generator.lognormvariate(0, 0.2)
            for point in lack.points:
                name, number = point.name, int(point.at)
                if name not in {each.name for each in info.variants}:
                    build = model.BuildFacts(
                        {}, installed=files(number) + name[len(point.at) :], alignable=True
                    )
                    info.variants.append(model.VariantRecord(name=name, build=build))
                if number in broken:
                    info.failures.append(model.Failure(variant=name, cause="It does not build."))
                    continue
                own = realigned(number) if realigned and name != point.at else cost(number)
                if own == math.inf:
                    info.failures.append(model.Failure(variant=name, kind="timeout", cause="Too slow."))
                    continue
                own *= lies(name, sum(name in order for order in info.order))
                qps = 1e4 * host / own * generator.lognormvariate(0, noise)
                run.measurements.append(
                    model.Measurement(
                        name, "t", "", None, info.rounds, "qps", qps, "queries/s", "higher", "turns"
                    )
                )
                info.finished.append(model.Block(variant=name, round=info.rounds))
    pytest.fail("The search did not end.")


def places(steps):
    return sorted([int(change.at) for change in step.changes] for step in steps)


def test_a_small_step_is_found_through_noise_in_few_builds():
    steps = {seed: random.Random(seed).randrange(1, 200) for seed in range(12)}
    found = {seed: search(lambda n, at=at: 1.05 ** (n >= at), seed=seed) for seed, at in steps.items()}
    assert {seed: places(each[1]) for seed, each in found.items()} == {
        seed: [[at]] for seed, at in steps.items()
    }
    assert fmean(each[2] for each in found.values()) <= 13


@pytest.mark.parametrize(
    ("cost", "outcome", "expected"),
    [
        (lambda n: 0.9 ** (n >= 1), "found", [[1]]),
        (lambda n: 1.1 ** (n >= 199), "found", [[199]]),
        (lambda n: 1.06 ** ((n >= 67) + (n >= 133)), "found", [[67], [133]]),
        (lambda n: 1.4 ** (n >= 20) * 1.06 ** (n >= 150), "found", [[20], [150]]),
        (lambda n: 1.25 ** (n >= 60) * 0.9 ** (n >= 140), "found", [[60], [140]]),
        (lambda n: 1 + n / 1000, "gradual", []),
        (lambda n: 1, "no-change", []),
    ],
    ids=["first and a gain", "last", "two", "large and small", "partly mended", "drift", "none"],
)
def test_each_shape_gets_its_outcome(cost, outcome, expected):
    found, steps, *_ = search(cost)
    assert (found, places(steps)) == (outcome, expected)


def test_it_recovers_from_a_round_that_points_the_wrong_way():
    _, steps, *_ = search(
        lambda n: 1.1 ** (n >= 170), lies=lambda name, tries: 1.1 if (name, tries) == ("100", 1) else 1
    )
    assert places(steps) == [[170]]


def test_it_goes_around_what_does_not_build():
    _, steps, builds, _ = search(lambda n: 1.1 ** (n >= 100), broken=range(80, 121))
    assert places(steps) == [[*range(80, 122)]]
    assert builds < 2 * math.log2(200) + 10
    assert places(search(lambda n: 1.1 ** (n >= 75), broken=(50, 100))[1]) == [[75]]


@pytest.mark.parametrize(
    ("cost", "expected"),
    [
        (lambda n: math.inf if n >= 70 else 1, {70: "begins"}),
        (lambda n: math.inf if n < 70 else 1, {70: "ends"}),
        (lambda n: math.inf if n >= 150 else 1.5 ** (n >= 30), {150: "begins", 30: None}),
        (lambda n: math.inf if 90 <= n < 120 else 2 ** (n >= 90), {90: "begins", 120: "ends"}),
    ],
    ids=["to the end", "mended", "after another loss", "for a while"],
)
def test_a_commit_that_times_out_is_a_slow_one(cost, expected):
    outcome, steps, *_ = search(cost)
    assert (outcome, {int(step.after): step.timeouts for step in steps}) == ("found", expected)


def test_ends_far_apart_take_few_rounds_however_noisy():
    _, steps, _, rounds = search(lambda n: 2**n, count=2, noise=0.15)
    # Those of the layout check are among them.
    assert (places(steps), rounds < 30) == ([[1]], True)


def test_no_count_of_rounds_ends_a_noisy_search():
    outcome, steps, _, rounds = search(lambda n: 1.04**n, count=2, noise=0.1, seed=1)
    assert (outcome, places(steps), rounds > 80) == ("found", [[1]], True)


def test_a_search_that_stops_inside_a_merge_has_a_range_and_does_not_blame_the_merge():
    attempts = []
    _, steps, *_ = search(lambda n: 1.2 ** (n >= 70), kind=EndsInAMerge, midway=attempts.append)
    assert (places(steps), steps[0].merged_by) == ([[70]], "199")
    assert {step.after for attempt in attempts for step in attempt.steps} == {"70"}
    ranges = [[int(point.at) for point in each.suspects] for each in attempts if each.suspects]
    assert all(first < 70 <= last for first, last in ranges)
    assert (ranges[0], ranges[-1]) == ([0, 199], [69, 70])


def test_identical_files_are_never_a_culprit():
    outcome, steps, *_ = search(lambda n: 1.1 ** (n >= 5), count=9, files=lambda n: "the same")
    assert (outcome, steps) == ("no-change", [])
    assert search(lambda n: 1.1 ** (n >= 5), count=9, files=lambda n: str(n // 2))[1] == []


@pytest.mark.parametrize(("realigned", "layout"), [(None, "holds"), (lambda n: 1, "vanishes")])
def test_a_step_that_another_alignment_removes_is_marked(realigned, layout):
    (step,) = search(lambda n: 1.1 ** (n >= 5), count=9, realigned=realigned)[1]
    assert step.layout == layout


def test_changed_defaults_are_held_until_their_turn_but_for_those_that_cannot_be_set():
    old = {"name": "old", "server": {"version": "16", "settings": {"work_mem": "8MB"}}}
    history = Settings(old, {"name": "new", "server": {"version": "17"}})
    live = {
        "old": {"work_mem": "8MB", "server_version": "16.4", "io_depth": "1", "jit": "on"},
        "new": {"work_mem": "4MB", "server_version": "17.2", "io_depth": "16", "jit": "on"},
    }
    info = simulate(
        variants=[model.VariantRecord(name=name, settings=own) for name, own in live.items()]
    ).info
    trial = history.first_try(info)
    assert trial.keys == {
        "server": {"version": "17", "settings": {"server_version": "16.4", "io_depth": "1"}}
    }
    info.failures.append(
        model.Failure(variant=trial.name, cause='parameter "server_version" cannot be changed')
    )
    _, version, asked, default = history.points(info)
    assert [point.at for point in (version, asked, default)] == ["server.version", "work_mem", "io_depth"]
    assert version.keys == {"server": {"version": "17", "settings": {"work_mem": "8MB", "io_depth": "1"}}}
    assert asked.keys == {"server": {"version": "17", "settings": {"io_depth": "1"}}}
    assert history.describe(default, info).subject == "from 1 to 16"
