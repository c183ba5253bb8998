import json
import shutil
import subprocess
import sys

import pytest
from tests.running import command

_RATES = {"old": {"scan": 100, "insert": 50}, "new": {"scan": 70, "insert": 50}}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    rows = [
        f"{variant},{test},{round_},qps,{rate * (1 + round_ / 1000)}"
        for variant, tests in _RATES.items()
        for test, rate in tests.items()
        for round_ in range(1, 6)
    ]
    (site / "results.csv").write_text("\n".join(["variant,test,round,metric,value", *rows]) + "\n")
    words = ["import", "results.csv", "--title", "First title", "--base", "old"]
    subprocess.run([sys.executable, "-m", "benchreport", *words], cwd=site, check=True)
    return site


@pytest.fixture
def run(imported, tmp_path):
    shutil.copytree(imported, tmp_path, dirs_exist_ok=True)
    (folder,) = (tmp_path / "data").glob("*first-title")
    return folder


def post(run):
    return (run.parents[1] / "content/posts" / run.name / "index.md").read_text()


def test_the_telling_changes_and_the_measurements_do_not(benchreport, run):
    measured = (run / "measurements.csv").read_bytes()
    words = ["--title", "Second title", "--rename", "new=patched", "--headline", "Do not ship."]
    assert benchreport("amend", run.name, *words).returncode == 0
    assert 'title = "Second title"' in post(run)
    assert 'headline = "Do not ship."' in post(run)
    assert 'description = "patched gets 30% less throughput than old on scan' in post(run)
    assert (run / "measurements.csv").read_bytes() == measured


def test_a_hidden_loss_is_owned_up_to_and_can_be_brought_back(benchreport, run):
    before = post(run)
    assert benchreport("amend", run.name, "--hide", "scan").returncode == 0
    tldr, setup = post(run).split("{{< notes >}}")
    assert "The author hid a settled loss on scan" in tldr
    assert "The author hid scan." in setup
    assert "0.70" in before
    assert "0.70" not in setup
    assert benchreport("amend", run.name, "--show", "scan").returncode == 0
    assert post(run) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Say what to change"),
        (["--title", " "], "--title is empty"),
        (["--rename", "neu=x"], "starts with no variant"),
        (["--rename", "new=old"], "a name of its own"),
        (["--hide", "scna"], "scan"),
    ],
)
def test_a_bad_request_changes_nothing(benchreport, run, words, message):
    stored = json.loads((run / "run.json").read_text())
    result = benchreport("amend", run.name, *words)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert json.loads((run / "run.json").read_text()) == stored


def test_a_published_experiment_asks_for_what_was_withheld(benchreport, tmp_path):
    (tmp_path / "copied.toml").write_text(command({"list": ["ls", "<private>"]}))
    result = benchreport("run", "copied.toml")
    assert result.returncode == 2
    assert "copied.toml" in result.stderr
    assert "<private>" in result.stderr
    assert not list(tmp_path.glob("data/*"))
