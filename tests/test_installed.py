"""The product as a user gets it: a wheel, outside the checkout, without root, with a stranger's plugin."""

import getpass
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from tests.running import only_run, published_text, values

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/benchreport-sql"
SHORTER = "--set rounds=1 --set workload.seconds=0.2 --set workload.warmup=0"
ACCOUNT = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True, timeout=600)


def python_for_everyone():
    for python in (os.path.realpath(sys.executable), "/usr/bin/python3"):
        probe = ["sh", "-c", '"$0" -c "import tomllib"', python]
        if subprocess.run(probe, cwd="/", **ACCOUNT).returncode == 0:
            return python
    pytest.fail("An unprivileged user has no Python 3.11 to run here.")


@pytest.fixture
def as_user(scratch):
    uv("build", ROOT, "--out-dir", scratch / "dist")
    uv("venv", "--python", python_for_everyone(), scratch / "venv")
    (wheel,) = scratch.glob("dist/*.whl")
    install = ["pip", "install", "--python", scratch / "venv", "--constraints", ROOT / "constraints.txt"]
    uv(*install, wheel, EXAMPLE)
    home = scratch / "annabel"
    home.mkdir()
    if ACCOUNT:
        shutil.chown(home, "nobody")
        shutil.chown(scratch / "venv/bin", "nobody")
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    # The user can't write into the installation, and would compile its libraries for every command.
    env |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{home}/.compiled"}
    env |= {"HOME": str(home), "TMPDIR": str(home), "PATH": f"{scratch}/venv/bin:/usr/bin:/bin"}

    def run(command):
        done = subprocess.run(
            command, shell=True, cwd=home, env=env, capture_output=True, text=True, timeout=600, **ACCOUNT
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run, home


@pytest.mark.real
@pytest.mark.long
def test_the_main_job_and_the_example_plugin_work_from_a_wheel(as_user):
    run, home = as_user
    run("benchreport init site && cd site && benchreport doctor --fix")
    run(f"cd site && benchreport run {SHORTER} && hugo build")
    site = home / "site"
    stored = only_run(site)
    assert len(values(stored)) == 18
    assert [variant.facts["version"][:2] for variant in stored.info.variants] == ["16", "17", "18"]
    page = (site / "public/posts" / stored.info.name / "index.html").read_text()
    assert "<svg" in page
    assert "tl;dr" in page

    published = published_text(site)
    assert "annabel" not in published
    assert "/var/tmp" not in published
    assert not re.search(rf"\b{re.escape(socket.gethostname())}\b", published)
    # Posts use the word "nobody" themselves.
    account = ACCOUNT.get("user") or getpass.getuser()
    assert not [path for path in site.glob("data/**/*.log") if re.search(rf"\b{account}\b", path.read_text())]

    post = site / "content/posts" / stored.info.name
    written = {path: path.read_bytes() for path in post.rglob("*") if path.is_file()}
    shutil.rmtree(post)
    run("cd site && TZ=Asia/Tokyo benchreport post")
    assert {path: path.read_bytes() for path in post.rglob("*") if path.is_file()} == written

    shutil.copy(EXAMPLE / "sorting.toml", site)
    run("cd site && benchreport run sorting.toml --set rounds=1 && hugo build")
    (page,) = site.glob("public/posts/*sorting*/index.html")
    assert "distinct" in page.read_text()


def test_the_plugin_guide_holds_the_example_which_is_short():
    source = (EXAMPLE / "benchreport_sql.py").read_text()
    assert len(source.splitlines()) < 60
    assert source in (ROOT / "docs/plugins.md").read_text()
