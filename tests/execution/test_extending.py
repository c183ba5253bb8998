"""Strategies and instruments that the core has never heard of."""

import getpass
from dataclasses import replace

import pytest
from tests.running import POSTGRES, leftovers, oltp, values

from benchreport.api import Result
from benchreport.execution.executor import Executor
from benchreport.execution.measure.batch import Batch
from benchreport.execution.measure.participant import Instrument
from benchreport.execution.progress import Progress
from benchreport.execution.strategy import Choice, Then
from benchreport.execution.strategy.fixed import Fixed
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry
from benchreport.results.store import read_run

SIZES = """
title = "Sizes"
runner = "command"
rounds = 1
[workload]
metric = "size"
metrics.size = { pattern = '(\\d+)', unit = "bytes", better = "lower" }
tests = [{ name = "echo", argv = ["echo", "{size}"] }]
[matrix]
factors.size = [10, 50]
"""


def run_with(strategy, site, toml, *, resume=False):
    (site / "experiment.toml").write_text(toml)
    experiment = load_experiment(str(site / "experiment.toml"), load_registry())
    folder, _ = Executor(site, experiment, Progress(), strategy).run(resume=resume)
    return folder, read_run(folder)


class Halfway(Fixed):
    """After the planned round, it measures a variant between the two, by what they gave."""

    def next(self, known):
        if len(known.taken) != 1:
            return Choice() if known.taken else super().next(known)
        base = self._plan.experiment.variants[0]
        size = str(round(sum(values(known.run, "size").values()) / 2))
        halfway = replace(base, name="halfway", factors={"size": size, "found": "later"})
        return Choice(Batch(2, [halfway, base], self._plan.tests, "blocks"))


def test_a_strategy_can_bring_a_variant_that_the_plan_did_not_list(tmp_path, scratch, benchreport):
    _, run = run_with(Halfway, tmp_path, SIZES)
    small, large, halfway = run.info.variants
    assert (run.info.status, halfway.factors) == ("complete", {"size": "30", "found": "later"})
    assert values(run, "size") == {
        (small.name, "echo", None, 1): 10,
        (large.name, "echo", None, 1): 50,
        ("halfway", "echo", None, 2): 30,
        (small.name, "echo", None, 2): 10,
    }
    assert "3.00" in benchreport("compare", run.info.name).stdout
    assert leftovers(tmp_path, scratch) == []


class OneLongRound(Fixed):
    """After the planned rounds in turns, each variant has the machine to itself for a longer test."""

    def next(self, known):
        plan, number = self._plan, self._plan.experiment.keys.rounds + 1
        tests = [replace(test, seconds=1) for test in plan.tests]
        done = number in known.rounds("verdict")
        return Choice(None if done else Batch(number, plan.order_in(number), tests, "blocks"))


@pytest.mark.real
def test_a_strategy_can_follow_another_and_measure_with_another_schedule(tmp_path, scratch, benchreport):
    toml = oltp({"a": POSTGRES, "b": POSTGRES}, top='schedule = "turns"')
    _, run = run_with(lambda plan: Then(Fixed(plan), OneLongRound(plan)), tmp_path, toml)
    assert (run.info.status, len(values(run))) == ("complete", 4)
    assert {(row.round, row.schedule) for row in run.measurements} == {(1, "turns"), (2, "blocks")}
    assert {each.round for each in run.turns} == {1}
    assert benchreport("post").returncode == 0


class Diary(Instrument):
    """Notes what it is called for, and what it sees."""

    due = 0.2

    def start(self):
        self.lines = [self.subject.shell.output("cat", f"/proc/{self.subject.pid}/comm")]

    def sample(self):
        self.lines.append("sample")
        self.due = float("inf")

    def stop(self):
        self.lines.append("stop")

    def report(self, result, trial):
        return Result({}, files={"diary.txt": " ".join([*self.lines, f"in /home/{getpass.getuser()}/x"])})


class WithDiary(Fixed):
    def next(self, known):
        batch = super().next(known).batch
        return Choice(batch and replace(batch, instruments={test: [Diary] for test in batch.tests}))


@pytest.mark.real
@pytest.mark.parametrize("schedule", ["blocks", "turns", "duet"])
def test_an_instrument_stores_a_scrubbed_file_under_every_schedule(schedule, tmp_path, scratch):
    toml = oltp({"a": POSTGRES, "b": POSTGRES}, top=f'schedule = "{schedule}"', seconds=0.8)
    folder, run = run_with(WithDiary, tmp_path, toml)
    assert run.info.failures == []
    # A duet is a single turn, with no pause in which to sample.
    calls = "stop" if schedule == "duet" else "sample stop"
    assert {(file.variant, file.test, (folder / file.path).read_text()) for file in run.info.files} == {
        (variant, "point-query", f"postgres {calls} in <home>/x") for variant in "ab"
    }
    assert len(values(run, "cpu_us_per_op")) == len(values(run, "peak_rss_mib")) == 2

    rates = {(t.variant, t.test, t.threads, t.round): sum(t.ops) / sum(t.seconds) for t in run.turns}
    assert rates == (pytest.approx(values(run), rel=1e-3) if schedule == "turns" else {})


class Noting(Instrument):
    def report(self, result, trial):
        return Result({}, files={self.name: "text"})


def noting(name):
    class Once(Fixed):
        def next(self, known):
            plan, named = self._plan, type("Named", (Noting,), {"name": name})
            batch = Batch(
                1, plan.order_in(1), plan.tests, "blocks", instruments={t: [named] for t in plan.tests}
            )
            return Choice(None if known.taken else batch)

    return Once


def test_a_file_cannot_leave_its_folder(tmp_path, scratch):
    _, run = run_with(noting("../../run.json"), tmp_path, SIZES)
    assert (run.measurements, run.info.files) == ([], [])
    assert ["Name it with letters" in failure.cause for failure in run.info.failures] == [True, True]


def test_a_round_that_is_redone_loses_its_earlier_files(tmp_path, scratch):
    toml = SIZES.replace('["echo", "{size}"] }', '["echo", "1"] }, { name = "fails", argv = ["false"] }')
    run_with(noting("first.txt"), tmp_path, toml)
    folder, run = run_with(noting("second.txt"), tmp_path, toml, resume=True)
    stored = sorted(str(path.relative_to(folder)) for path in folder.glob("files/**/*.txt"))
    assert stored == sorted(file.path for file in run.info.files)
    assert [path.rpartition("/")[2] for path in stored] == ["second.txt"] * 2


def test_an_instruments_value_can_be_the_primary_metric(tmp_path, scratch):
    toml = SIZES.replace('metric = "size"', 'metric = "peak_rss_mib"')
    _, run = run_with(
        Fixed, tmp_path, toml.replace('["echo", "{size}"]', '["sh", "-c", "echo 1; sleep 0.5"]')
    )
    assert (run.info.failures, len(values(run, "peak_rss_mib"))) == ([], 2)
