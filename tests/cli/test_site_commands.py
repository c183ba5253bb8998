import os
import pty
import re
import subprocess
import sys
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest
from tests.report.releases import release_run, store
from tests.running import POSTGRES, oltp

from benchreport import __version__
from benchreport.provision import hugo
from benchreport.report.publishing import write_post
from benchreport.results.model import Retraction
from benchreport.results.store import read_info

ROOT = Path(__file__).parents[2]


def test_version_and_help_import_nothing_heavy(benchreport):
    assert benchreport("--version").stdout == f"benchreport {__version__}\n"
    imported = benchreport("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "typer" in imported
    assert not re.search(r"\| +(numpy|altair|pydantic|rattler)$", imported, re.MULTILINE)


@pytest.mark.real
def test_init_makes_a_site_that_builds_and_overwrites_nothing(tmp_path, benchreport):
    site = tmp_path / "my site"
    assert benchreport("init", site).returncode == 0
    argv = ["hugo", "build", "--panicOnWarning", "--baseURL", "https://example.org/"]
    built = subprocess.run(argv, cwd=site, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    assert (site / "public/index.html").exists()

    (site / "benchreport.toml").write_text("mine")
    (site / ".gitignore").write_text("mine")
    again = benchreport("init", cwd=site)
    assert "benchreport.toml was already there" in again.stderr
    assert (site / "benchreport.toml").read_text() == "mine"
    assert (site / ".gitignore").read_text().splitlines()[:2] == ["mine", "/.benchreport/"]


def test_the_hugo_we_fetch_is_the_one_the_site_asks_for():
    assert (
        tomllib.loads((ROOT / "netlify.toml").read_text())["build"]["environment"]["HUGO_VERSION"]
        == hugo.PINNED
    )
    oldest = tomllib.loads((ROOT / "hugo.toml").read_text())["module"]["hugoVersion"]["min"]
    assert tuple(map(int, oldest.split(".")[:2])) == hugo.OLDEST


def test_new_copies_a_recipe_once(tmp_path, benchreport):
    assert benchreport("new", "mysql").stdout == "mysql.toml\n"
    assert (tmp_path / "mysql.toml").read_text().startswith("# MySQL")
    again, misspelt = benchreport("new", "mysql"), benchreport("new", "otlp")
    assert (again.returncode, "already exists" in again.stderr) == (2, True)
    assert (misspelt.returncode, 'Did you mean "oltp"?' in misspelt.stderr) == (2, True)


def test_dry_run_prints_the_plan_and_writes_nothing(tmp_path, benchreport):
    plan = benchreport(
        "run", "oltp", "--dry-run", "--set", "workload.seconds=599", "--set", "rounds=3"
    ).stdout
    assert len(re.findall(r"round \d: 1\d, 1\d, 1\d", plan)) == 3
    assert "Expected duration: about 9 h" in plan
    assert list(tmp_path.iterdir()) == []


def test_bad_input_exits_2_before_anything_starts(tmp_path, benchreport):
    for arguments in (["run"], ["run", "oltpp"], ["run", "oltp", "--set", "base=19"], ["run", "--bogus"]):
        done = benchreport(*arguments)
        assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)
    assert list(tmp_path.iterdir()) == []


def test_plugins_lists_every_kind(benchreport):
    rows = {tuple(line.split()[:2]) for line in benchreport("plugins").stdout.splitlines()}
    assert {("runner", "sysbench-oltp"), ("server", "myrocks"), ("host", "local"), ("recipe", "oltp")} <= rows


def without(tmp_path, *programs):
    """An environment whose PATH lacks these programs."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for path in Path("/usr/bin").iterdir():
        if path.name not in programs:
            (folder / path.name).symlink_to(path)
    return os.environ | {"PATH": str(folder)}


@pytest.mark.real
def test_doctor_names_what_is_missing_and_its_cure(tmp_path, benchreport):
    (tmp_path / "benchreport.toml").write_text(oltp({"a": POSTGRES}))
    healthy = benchreport("doctor")
    assert (healthy.returncode, healthy.stdout.splitlines()[-1]) == (0, "Nothing is missing.")

    env = without(tmp_path, "sysbench", "hugo")
    ill = benchreport("doctor", env=env)
    assert ill.returncode == 3
    assert re.search(
        r"missing: sysbench is not installed\..* (install|-S) .*sysbench$", ill.stdout, re.MULTILINE
    )
    assert "missing: Hugo is not installed." in ill.stdout
    refused = benchreport("run", env=env)
    assert (refused.returncode, "doctor --fix" in refused.stderr) == (2, True)


@pytest.mark.real
def test_doctor_says_what_to_install_where_it_cannot(tmp_path, benchreport):
    (tmp_path / "benchreport.toml").write_text(oltp({"a": POSTGRES}))
    env = without(tmp_path, "sysbench", "apt-get", "dnf", "zypper", "pacman")
    done = benchreport("doctor", "--fix", env=env | {"PATH": f"{env['PATH']}:{Path(sys.executable).parent}"})
    assert (done.returncode, "Do it yourself: install sysbench" in done.stderr) == (3, True)


@pytest.mark.real
def test_a_terminal_gets_a_bar_with_the_time_left_and_a_log_gets_lines(tmp_path, scratch, benchreport):
    (tmp_path / "benchreport.toml").write_text(oltp({"[bold]a": POSTGRES}, seconds=2))
    logged = benchreport("run")
    assert re.search(
        r"^\[ *\d+%, \d+ s left\] \[bold\]a, round 1, point-query, 1 thread$", logged.stderr, re.MULTILINE
    )
    assert "\x1b" not in logged.stderr
    assert re.search(r"-test +complete", benchreport("list").stdout)

    screen, terminal = pty.openpty()
    argv = [sys.executable, "-m", "benchreport", "run"]
    process = subprocess.Popen(argv, cwd=tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as output:
        try:
            while chunk := output.read(4096):
                shown += chunk
        except OSError:  # how a pty says that it has closed
            pass
    assert process.wait() == 0
    assert re.search(r"━.* \d+ s left \[bold\]a, round 1, point-query", shown.decode())


def test_a_retraction_names_a_replacement_that_readers_can_reach(tmp_path, benchreport):
    gone = Retraction(date=datetime(2025, 6, 1, tzinfo=UTC), reason="No.")
    runs = {"old": {}, "new": {}, "unposted": {}, "draft": {"draft": True}, "gone": {"retraction": gone}}
    for name, fields in runs.items():
        store(tmp_path, release_run(13, 14, tests={"insert": "write"}, series=False, **fields), name)
    write_post(tmp_path, tmp_path / "data/new")
    for other, said in {
        "nwe": 'There is no run "nwe"',
        "data/old": "old is the run that is being retracted",
        "gone": "gone was retracted too",
        "draft": "`benchreport publish draft`",
        "unposted": "`benchreport post unposted`",
    }.items():
        done = benchreport("retract", "old", "--reason", "Wrong.", "--replaced-by", other)
        assert (done.returncode, "--replaced-by: " in done.stderr, said in done.stderr) == (2, True, True)
    assert "--reason is missing" in benchreport("retract", "old", "--replaced-by", "new").stderr
    assert read_info(tmp_path / "data/old").retraction is None

    def retracted(*options):
        assert benchreport("retract", "gone", *options).returncode == 0
        return read_info(tmp_path / "data/gone").retraction

    assert retracted("--replaced-by", "data/new") == gone.model_copy(update={"replaced_by": "new"})
    assert retracted("--reason", "In other words.").replaced_by == "new"
    assert retracted("--replaced-by", "").replaced_by == ""
