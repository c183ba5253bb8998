import re
import subprocess
import sys
from pathlib import Path

UNMARKED = """
import subprocess
import pytest
from tests import daemons
from tests.running import MARIADB, oltp
from tests.servers import serving
from benchreport.testing import run_experiment

@pytest.fixture(scope="session")
def compiler():
    subprocess.run("gcc --version", shell=True)

def test_a_wide_fixture_that_ignores_the_outcome(compiler): pass
def test_a_run(tmp_path): run_experiment(tmp_path, oltp({"a": MARIADB}))
def test_a_release():
    with serving("postgres", version="18"): pass
def test_a_daemon():
    with daemons.sshd("box"): pass
def test_nothing_real(): subprocess.run("true", check=True)
"""


def test_an_unmarked_test_that_starts_a_real_component_fails(tmp_path):
    (tmp_path / "test_unmarked.py").write_text(UNMARKED)
    argv = [sys.executable, "-m", "pytest", "-c", "pyproject.toml", "--tb=line", tmp_path]
    argv += ["-p", "no:cacheprovider", f"--rootdir={tmp_path}", f"--basetemp={tmp_path}/temp"]
    said = subprocess.run(argv, cwd=Path(__file__).parents[1], capture_output=True, text=True).stdout
    assert set(re.findall(r"^(?:FAILED|ERROR) \S*::test_(\w+)", said, re.MULTILINE)) == {
        "a_wide_fixture_that_ignores_the_outcome",
        "a_run",
        "a_release",
        "a_daemon",
    }, said
    assert "This test starts gcc. Mark it `real`." in said
