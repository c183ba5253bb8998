"""Budgets and pools, with a runner whose numbers are known and machines that can be made to fail."""

import itertools
import threading
import time
from contextlib import contextmanager

import pytest
from tests.running import leftovers, only_run, values

from benchreport.api import (
    Command,
    Host,
    HostLost,
    HostOptions,
    Metric,
    Options,
    Result,
    Runner,
    Test,
    hookimpl,
)
from benchreport.testing import run_experiment
from benchreport_plugins.hosts.local import LocalHost


class Script(Options):
    # How far b's score swings from round to round.
    swing: float = 0
    seconds: float = 0
    lost: list[int] = []


class Scripted(Runner[Script]):
    """b scores twice what a does, on machines that differ a hundredfold."""

    def metrics(self):
        return {"score": Metric("points", "higher")}

    def tests(self):
        return [Test("first", seconds=self.options.seconds), Test("second", seconds=0)]

    def install(self, workspace):
        self.swings = itertools.cycle([1 + self.options.swing, 1 / (1 + self.options.swing), 1.001])
        return {}

    def measure(self, bench, test):
        machine = getattr(HERE, "machine", 1)
        if test.name == "second" and machine in self.options.lost:
            raise HostLost("The cable was cut.")
        if test.name == "first":
            bench.workspace.shell.run(Command(["sleep", str(self.options.seconds)], timeout=100))
        return Result(
            {"score": 100**machine * (2 * next(self.swings) if bench.workspace.variant == "b" else 1)}
        )


HERE = threading.local()


class PoolOptions(HostOptions):
    numbers: list[int]


class Pool(Host[PoolOptions]):
    def machines(self):
        return [
            Pool(self.options.model_copy(update={"numbers": [number]})) for number in self.options.numbers
        ]

    @contextmanager
    def open(self):
        (HERE.machine,) = self.options.numbers
        if HERE.machine == 0:
            time.sleep(3600)  # in a queue that never moves
        with LocalHost(HostOptions()).open() as shell:
            yield shell


class Plugin:
    @hookimpl
    def benchreport_runners(self, register):
        register("scripted", Scripted)

    @hookimpl
    def benchreport_hosts(self, register):
        register("pool", Pool)


def experiment(top, workload=""):
    variants = '[[variant]]\nname = "a"\n[[variant]]\nname = "b"\n'
    return f'title = "t"\nrunner = "scripted"\n{top}\n[workload]\n{workload}\n{variants}'


def pool(*numbers):
    return f'rounds = 4\nhost = "lab"\nhosts.lab = {{kind = "pool", numbers = {list(numbers)}}}'


def test_a_budget_stops_once_every_verdict_is_settled(tmp_path, scratch):
    info = run_experiment(tmp_path, experiment('budget = "5 min"'), Plugin()).info
    assert (info.stopped, info.rounds, len(info.order), len(info.finished)) == ("settled", 3, 3, 6)


def test_an_open_verdict_gets_more_rounds_until_the_budget_is_spent(tmp_path, scratch):
    run = run_experiment(tmp_path, experiment("budget = 8", "swing = 1000\nseconds = 0.2"), Plugin())
    assert (run.info.stopped, run.info.status) == ("budget", "complete")
    assert run.info.rounds > 3
    assert len(values(run, "score")) == 4 * run.info.rounds


def test_a_pool_keeps_each_round_on_one_machine_and_does_not_wait_for_a_queued_one(tmp_path, scratch):
    run = run_experiment(tmp_path, experiment(pool(1, 2, 0), "seconds = 0.3"), Plugin())
    assert set(run.info.machines.values()) == {"lab-1", "lab-2"}
    assert len(values(run, "score")) == 16
    for (variant, _, _, round_), score in values(run, "score").items():
        machine = int(run.info.machines[round_][-1])
        assert score == pytest.approx(100**machine * (2 if variant == "b" else 1), rel=0.01)
    assert not [notice for notice in run.info.notices if notice.kind == "unlike-hardware"]
    assert leftovers(tmp_path, scratch) == []


def test_a_lost_machines_round_is_redone_whole_on_another(tmp_path, scratch):
    run = run_experiment(tmp_path, experiment(pool(1, 2), "seconds = 0.3\nlost = [2]"), Plugin())
    assert (run.info.status, set(run.info.machines.values())) == ("complete", {"lab-1"})
    scores = [row.value for row in run.measurements if row.metric == "score"]
    assert len(scores) == 16
    assert max(scores) < 1000
    assert ["lab-2 was lost" in n.text for n in run.info.notices if n.kind == "lost-machine"] == [True]


def test_losing_every_machine_interrupts_the_run(tmp_path, scratch):
    with pytest.raises(HostLost, match="cable"):
        run_experiment(tmp_path, experiment(pool(1, 2), "lost = [1, 2]"), Plugin())
    assert only_run(tmp_path).info.status == "interrupted"
    assert leftovers(tmp_path, scratch) == []
