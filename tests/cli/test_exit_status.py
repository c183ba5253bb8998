"""Exit 0 means that every test was compared and none lost, and exit 1 is only ever a regression."""

import os
import re
import subprocess
import sys

import pytest
from tests.running import command

from benchreport.cli import main

HEAD = "variant,test,metric,value\na,t1,qps,100\nb,t1,qps,100\n"


@pytest.mark.parametrize(
    ("rows", "status", "words"),
    [
        ("", 0, ""),
        ("a,t2,seconds,1\nb,t2,seconds,9\n", 2, "t2 can't be compared by qps"),
        ("a,t2,qps,\nb,t2,qps,\n", 2, "results missing for t2"),
        ("a,t2,qps,100\nb,t2,qps,n/a\n", 2, "results missing for t2"),
    ],
)
def test_a_test_that_was_left_out_is_no_pass(benchreport, tmp_path, rows, status, words):
    (tmp_path / "r.csv").write_text(HEAD + rows)
    done = benchreport("compare", "r.csv", "--fail-on-regression", "5")
    assert (done.returncode, words in done.stderr) == (status, True)


@pytest.mark.parametrize(("value", "status"), [(100, 0), (50, 1)])
def test_a_reader_that_leaves_early_does_not_change_the_status(tmp_path, value, status):
    (tmp_path / "r.csv").write_text(f"{HEAD}a,t2,qps,100\nb,t2,qps,{value}\n")
    reading, writing = os.pipe()
    os.close(reading)
    argv = [sys.executable, "-m", "benchreport", "compare", "r.csv", "--fail-on-regression=5"]
    assert subprocess.run(argv, cwd=tmp_path, stdout=writing, stderr=writing).returncode == status
    os.close(writing)


def test_a_fault_of_ours_is_no_regression(monkeypatch, capfd):
    monkeypatch.setattr("benchreport.cli.app.make_app", lambda *words: 1 / 0)
    monkeypatch.setattr("gc.freeze", lambda: None)
    for name in ("stdout", "stderr", "argv"):
        monkeypatch.setattr(sys, name, [] if name == "argv" else getattr(sys, name))
    with pytest.raises(SystemExit) as ended:
        main()
    said = capfd.readouterr().err
    assert (ended.value.code, "ZeroDivisionError" in said, "Traceback" in said) == (3, True, False)


@pytest.mark.real
def test_a_run_prints_its_tldr_into_a_pipe_and_gates_as_compare_does_on_the_path_that_follows(
    benchreport, tmp_path, scratch
):
    variants = {"old": "factors.nap = 0.02", "new": "factors.nap = 0.6"}
    (tmp_path / "benchreport.toml").write_text(command({"t": ["sleep", "{nap}"]}, variants))
    done = benchreport("run", "--fail-on-regression", "5")
    assert (done.returncode, "regression: new measures" in done.stderr) == (1, True)
    *bullets, post = done.stdout.splitlines()
    assert re.fullmatch(r"- new takes [\d.]+× the time of old on t\b.*", bullets[0])
    assert bullets == benchreport("compare", post).stdout.partition("\n\n")[0].splitlines()
    assert benchreport("compare", post, "--fail-on-regression", "5").returncode == 1
    assert (
        benchreport("compare", tmp_path / post, "--base=new", "--fail-on-regression=5", cwd="/").returncode
        == 0
    )
    assert benchreport("post", post).returncode == 0
