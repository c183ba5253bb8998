"""The steps of examples/scheduled/benchmark.yml, run for real against a repository of our own."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from tests.site.built import hugo

pytestmark = pytest.mark.real

EXAMPLE = Path(__file__).parents[1] / "examples/scheduled"
PLANTED = """
require("oltp_common")
function prepare_statements() end
function event()
   con:query([[SELECT pg_sleep(0.3) WHERE current_setting('server_version') LIKE '18%']])
end
"""


def git(folder, *arguments):
    done = subprocess.run(["git", *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.long
def test_the_job_commits_each_post_and_fails_on_a_regression(tmp_path, scratch, benchreport):
    origin, site = tmp_path / "origin.git", tmp_path / "site"
    git(tmp_path, "init", "--bare", origin)
    git(tmp_path, "clone", origin, site)
    assert benchreport("init", site).returncode == 0
    shutil.copy(EXAMPLE / "measure-release.sh", site)
    assert benchreport("new", "releases", cwd=site).returncode == 0
    shorten(site / "releases.toml")
    git(site, "add", ".")
    git(site, "-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "-m", "Start")
    git(site, "push", "--set-upstream", "origin", "HEAD")
    steps = re.findall(r"^ +- run: (.*)", (EXAMPLE / "benchmark.yml").read_text(), re.MULTILINE)

    def job(base, release):
        """In a fresh checkout, as a CI service would."""
        checkout = tmp_path / f"job-{base}-{release}"
        git(tmp_path, "clone", origin, checkout)
        env = os.environ | {"BASE": base, "RELEASE": release, "LIMIT": "90", "EXPERIMENT": "releases.toml"}
        script = "\n".join(steps)
        return subprocess.run(["sh", "-ec", script], cwd=checkout, env=env, capture_output=True, text=True)

    passed = job("16", "17")
    assert passed.returncode == 0, passed.stderr
    tripped = job("17", "18")
    assert tripped.returncode == 1, tripped.stderr
    assert job("18", "nineteen").returncode == 2

    netlify = tmp_path / "netlify"
    git(tmp_path, "clone", origin, netlify)
    assert git(netlify, "log", "--format=%s") == "Measure 18 against 17\nMeasure 17 against 16\nStart\n"
    hugo(netlify)
    (series,) = netlify.glob("public/series/*/index.html")
    assert "PostgreSQL 17 and 18" in series.read_text()
    assert "Break" not in series.read_text()
    assert list(netlify.glob("public/vendor/vega-embed.*.js"))
    # Times mean nothing in a clone, yet nothing is stale.
    again = benchreport("post", cwd=netlify)
    assert (again.stdout, again.stderr) == ("", "Every post is up to date.\n")
    assert git(netlify, "status", "--porcelain") == ""


def shorten(experiment):
    """One short round, with a test of our own that is planted to be far slower on release 18."""
    (experiment.parent / "planted.lua").write_text(PLANTED)
    text = re.sub(r"tests = \[.*?\]", 'scripts = ["planted.lua"]', experiment.read_text(), flags=re.DOTALL)
    text = re.sub(r"^rounds = .*\nbudget = .*", "rounds = 1", text, flags=re.MULTILINE)
    text = re.sub(r"^rows = \S+", "rows = 100\nseconds = 0.4\nwarmup = 0", text, flags=re.MULTILINE)
    experiment.write_text(text)
