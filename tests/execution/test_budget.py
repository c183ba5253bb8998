"""What a budget chooses to measure, and what extending a run adds to it."""

import json
import platform
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tests.analysis.simulation import Recorded, as_run, budgeted, claims, experiment_of
from tests.running import POSTGRES, leftovers, oltp, only_run, values

from benchreport.analysis import analyse
from benchreport.api import Test
from benchreport.execution.record import again
from benchreport.execution.strategy import Known
from benchreport.execution.strategy.budget import Budget
from benchreport.experiment.plan import Plan
from benchreport.results.model import Block, TrialRecord
from benchreport.results.store import read_info
from benchreport.testing import run_experiment

SIZES = """
title = "Sizes {variants}"
runner = "command"
rounds = 2
[workload]
metric = "size"
metrics.size = { pattern = '(\\d+)', unit = "bytes", better = "lower" }
tests = [{ name = "echo", argv = ["echo", "{variant}"] }]
[[variant]]
name = "1000"
[[variant]]
name = "2000"
"""


def lengths(run, test):
    return [trial.seconds for trial in run.info.trials if trial.test == test]


def test_a_settled_test_drops_out_and_the_noise_of_an_open_one_sets_its_length():
    generator = np.random.default_rng(3)

    def measure(number, seconds):
        by_turns = np.array([0.0005, 0.02, 0.001]) / seconds**0.5
        logs = generator.normal(0, np.nan_to_num(np.hypot(by_turns, [0, 0, 0.03])), (2, 3))
        # A gain would rule a loss out at once.
        logs[1, 1:] -= 0.015
        return 10_000 * np.exp(logs), np.tile(100 * by_turns, (2, 1)), 6 + 2 * np.nansum(seconds)

    run = budgeted(measure, (2, 3), 400, first_seconds=0.25, schedule="turns")
    assert len(lengths(run, "test-1")) <= len(lengths(run, "test-3")) / 2
    assert lengths(run, "test-2")[-1] >= 1
    assert lengths(run, "test-3")[-1] == 0.25
    assert run.info.seconds <= 400


def test_the_writes_before_an_open_test_still_run_and_keep_their_length():
    read = Test("", threads=1, seconds=0.25, changes_data=False, flexible=True)
    write = replace(read, changes_data=True)
    kinds = [read, write, replace(read, settle_first=True), read, write]
    tests = [replace(test, name=f"test-{number}") for number, test in enumerate(kinds, 1)]
    measured = np.tile([1000.1, 1000.2, 1000.3], (2, 5, 1))
    measured[1, 3] *= [0.9, 1, 1.1]
    run = as_run(measured, schedule="turns", budget_seconds=1000, seconds=60)
    run.info.finished = [Block(variant=name, round=number) for name in "AB" for number in (1, 2, 3)]
    run.info.order = [["A", "B"]] * 3
    run.info.trials = [TrialRecord(round=2, test=t.name, threads=1, seconds=30, long=True) for t in tests]
    known = Known(run, {("verdict", number): 20 for number in (1, 2, 3)})
    batch = Budget(Plan(experiment_of(2), tests, "turns", "", 1)).next(known).batch
    assert [(test.name, test.seconds > 0.25, test.settle_first) for test in batch.tests] == [
        ("test-2", False, False),
        ("test-4", True, True),
    ]


def test_an_answered_read_with_a_wide_interval_joins_a_round_that_runs_anyway():
    read = Test("", threads=1, seconds=0.25, changes_data=False, flexible=True)
    kinds = [read, read, replace(read, changes_data=True), read]
    tests = [replace(test, name=f"test-{number}") for number, test in enumerate(kinds, 1)]
    measured = np.tile(1000 + np.arange(6) / 10, (2, 4, 1))
    measured[1, 0] *= [0.9, 1, 1.1] * 2
    measured[1, 1:] *= [2.9, 3, 3.1] * 2
    run = as_run(measured, schedule="turns", budget_seconds=1000, seconds=60)
    run.info.finished = [Block(variant=name, round=number) for name in "AB" for number in range(1, 7)]
    run.info.order = [["A", "B"]] * 6
    run.info.trials = [TrialRecord(round=2, test=t.name, threads=1, seconds=30, long=True) for t in tests]
    budget = Budget(Plan(experiment_of(2), tests, "turns", "", 1))

    def chosen(round_seconds):
        known = Known(run, {("verdict", number): round_seconds for number in range(1, 7)})
        return [test.name for test in budget.next(known).batch.tests]

    # The fourth would need the write. With starts that cost nothing, there is no time to share.
    assert chosen(20) == ["test-1", "test-2"]
    assert chosen(2) == ["test-1"]


def test_with_recorded_noise_the_same_is_called_no_loss_and_a_loss_is_not():
    recorded, generator = Recorded(), np.random.default_rng(2)
    alike = [analyse(recorded.run(generator, budget=600)) for _ in range(5)]
    assert [{cell.no_loss for cell in each.cells} for each in alike] == [{True}] * 5
    assert not any(map(claims, alike))
    slower = [analyse(recorded.run(generator, [0.96, 1, 1, 1, 1, 1], budget=600)) for _ in range(5)]
    assert [each.cells[0].verdict for each in slower] == ["worse"] * 5


def test_a_loss_of_exactly_the_tolerance_does_not_eat_the_budget():
    run = Recorded().run(np.random.default_rng(3), [0.98, 1, 1, 1, 1, 1], budget=3600)
    long_round = 3600 / 3
    assert (run.info.stopped, run.info.seconds - long_round < 600) == ("settled", True)
    # Either answer is true of it, so its bound may lie on either side.
    assert analyse(run).comparisons[0].worst_loss == pytest.approx(0.025, abs=0.01)


@pytest.fixture
def stored(tmp_path, scratch):
    return run_experiment(tmp_path, SIZES).info.name


def test_extending_adds_rounds_and_a_variant_beside_the_base(tmp_path, stored, benchreport):
    before = only_run(tmp_path).measurements
    done = benchreport("run", "--extend", stored, "--set", "rounds=3", "--set", "variant+=4000")
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith(f"\ncontent/posts/{stored}/index.md\n")
    run = only_run(tmp_path)
    assert run.measurements[: len(before)] == before
    assert [sorted(order) for order in run.info.order[2:]] == [["1000", "2000", "4000"]] + [
        ["1000", "4000"]
    ] * 2
    assert (run.info.title, run.info.status, run.info.looked) == (
        "Sizes 1000, 2000 and 4000",
        "complete",
        True,
    )
    cells = json.loads(benchreport("compare", stored, "--format", "json").stdout)["cells"]
    assert [(round(cell["ratio"], 6), cell["verdict"]) for cell in cells] == [(2, "worse"), (4, "worse")]
    post = (tmp_path / done.stdout.splitlines()[-1]).read_text()
    assert "It was extended on" in post
    assert "What is missing" not in post


def test_a_new_variant_gets_what_the_stored_ones_share(tmp_path):
    info = read_info(Path(__file__).parents[1] / "results/format-2")
    added = 'variant+={name = "c", server.version = "18"}'
    first, _, new = again.experiment_of(tmp_path, info, [added], "").variants
    assert (new.engine, new.server.options.version) == ("postgres", "18")
    assert new.server.options.settings == first.server.options.settings != {}


def test_a_budget_extends_a_run_until_it_is_settled(tmp_path, stored, benchreport):
    assert benchreport("run", "--extend", stored, "--set", "budget=5 min").returncode == 0
    info = only_run(tmp_path).info
    assert (info.rounds, info.stopped) == (3, "settled")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("seed=2", "another seed"),
        ("variant-=2000", "another variant.2000"),
        ("tolerance=5", "another tolerance"),
    ],
)
def test_an_extension_that_would_measure_something_else_changes_nothing(
    tmp_path, stored, benchreport, change, message
):
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    done = benchreport("run", "--extend", stored, "--set", change)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == files


def test_an_extension_on_another_kernel_leaves_the_run_complete(tmp_path, stored, benchreport):
    path = tmp_path / "data" / stored / "run.json"
    path.write_text(path.read_text().replace(platform.release(), "2.6.32"))
    before = only_run(tmp_path)
    done = benchreport("run", "--extend", stored, "--set", "rounds=3", "--set", "variant+=4000")
    assert (done.returncode, "2.6.32, and the host now has" in done.stderr) == (2, True), done.stderr
    assert only_run(tmp_path) == before


def test_an_experiment_with_a_private_path_needs_its_file_in_another_checkout(tmp_path, scratch, benchreport):
    name = run_experiment(tmp_path, SIZES.replace('"{variant}"]', '"{variant}", "/srv/mine/x"]')).info.name
    shutil.rmtree(tmp_path / ".benchreport")
    done = benchreport("run", "--extend", name, "--set", "rounds=3")
    assert (done.returncode, f"run FILE --extend {name}" in done.stderr) == (2, True)
    assert benchreport("run", "experiment.toml", "--extend", name, "--set", "rounds=3").returncode == 0
    assert len(values(only_run(tmp_path), "size")) == 6


@pytest.mark.real
def test_chosen_lengths_count_only_measured_work(tmp_path, scratch):
    workload = {
        "tests": ["read-only_range=10", "scan", "update-index"],
        "rows": 3000,
        "seconds": None,
        "warmup": None,
    }
    run = run_experiment(tmp_path, oltp({"a": POSTGRES, "b": POSTGRES}, top="budget = 1", **workload))
    assert (run.info.stopped, [trial.seconds for trial in run.info.trials]) == ("budget", [0.25] * 3)
    assert not {"seconds", "warmup"} & run.info.experiment["workload"].keys()
    assert len(run.turns) == len(values(run, "turn_noise_pct")) == 6
    for turns in run.turns:
        key, statements = turns[:4], {"scan": 1, "update-index": 1, "read-only_range=10": 16}[turns.test]
        assert values(run)[key] == pytest.approx(statements * sum(turns.ops) / sum(turns.seconds), rel=1e-3)
        assert values(run, "tps")[key] == pytest.approx(values(run)[key] / statements)
        # One client is in one transaction at a time. On a busy host it may be held up between two.
        assert 0.5 < values(run, "latency_avg_ms")[key] * values(run, "tps")[key] / 1000 < 1.001
    assert set(values(run, "unchanged_pct").values()) == {0}
    log = next(tmp_path.glob("data/*/raw/1-a/round-1.log")).read_text()
    assert log.count("# Warmed up for") >= 4
    assert leftovers(tmp_path, scratch) == []
