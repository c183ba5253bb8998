"""A project builds in our checkout whenever it builds in the user's."""

import json
import os
import subprocess

import pytest
from tests.histories import git
from tests.running import causes, command, values

from benchreport.testing import run_experiment
from benchreport_plugins.treatments.build import commands as build_commands

pytestmark = pytest.mark.real

SIDES = {"commit": 'build.revision = "main"', "tree": ""}


@pytest.fixture(autouse=True)
def _own_cache_and_settings(tmp_path, scratch, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "gitconfig").write_text("[protocol.file]\nallow = always\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))


def commit(folder, files, *options):
    if not folder.exists():
        git(folder.parent, "init", "-q", *options, folder)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Change")


def measured(site, commands, argv, variants=SIDES, workload=""):
    """The number that each variant prints, or why it has none."""
    defaults = f'build = {{source = "app", commands = {json.dumps(commands)}}}'
    workload += "\nmetrics.ops_s.pattern = 'n=(\\d+)'"
    run = run_experiment(site, command({"t": argv}, variants, defaults=defaults, workload=workload))
    return {key[0]: value for key, value in values(run, "ops_s").items()} | causes(run)


def built_from(site, reading, **options):
    """What a shell command gives in each variant's checkout."""
    script = f'n=$({reading}); printf "#!/bin/sh\\nsleep 0.3; echo n=%s\\n" "$n" >app.sh'
    return measured(site, [script, 'install -D app.sh "$PREFIX/bin/app"'], ["app"], **options)


@pytest.mark.parametrize("initialised", [True, False])
def test_both_sides_have_a_submodule_with_a_relative_url(initialised, tmp_path):
    commit(tmp_path / "lib", {"n": "1"})
    commit(tmp_path / "upstream", {"README": ""})
    git(tmp_path / "upstream", "submodule", "-q", "add", "../lib")
    commit(tmp_path / "upstream", {})
    git(tmp_path, "clone", "-q", *["--recursive"] * initialised, "upstream", "app")
    if initialised:
        (tmp_path / "app/lib/n").write_text("2")
    assert built_from(tmp_path, "cat lib/n") == {"commit": 1, "tree": 1 + initialised}


def test_lfs_files_are_whole(tmp_path):
    git(tmp_path, "init", "-q", "app")
    git(tmp_path / "app", "lfs", "install", "--local")
    git(tmp_path / "app", "lfs", "track", "n")
    commit(tmp_path / "app", {"n": "1"})
    assert "git-lfs" in git(tmp_path / "app", "show", "main:n")
    (tmp_path / "app/n").write_text("2")
    assert built_from(tmp_path, "cat n") == {"commit": 1, "tree": 2}


def test_a_partial_clone_of_sha256_objects_gives_an_old_revision_and_is_left_alone(tmp_path):
    commit(tmp_path / "upstream", {"n": "1"}, "--object-format=sha256")
    commit(tmp_path / "upstream", {"n": "2"})
    git(tmp_path / "upstream", "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", f"file://{tmp_path}/upstream", "app")
    before = sorted((tmp_path / "app").rglob("*"))
    sides = SIDES | {"commit": 'build.revision = "main~1"'}
    assert built_from(tmp_path, "cat n", variants=sides) == {"commit": 1, "tree": 2}
    assert sorted((tmp_path / "app").rglob("*")) == before


def test_a_new_tag_makes_a_build_that_can_read_it_stale(tmp_path):
    commit(tmp_path / "app", {"README": ""})
    for tag in (1, 2):
        git(tmp_path / "app", "tag", f"v{tag}")
        assert built_from(tmp_path, "git tag | wc -l") == {"commit": tag, "tree": tag}


def test_where_git_refuses_a_repository_its_own_message_is_shown(tmp_path, benchreport, monkeypatch):
    commit(tmp_path / "app", {"README": ""})
    defaults = 'build = {source = "app", commands = ["true"]}'
    (tmp_path / "benchreport.toml").write_text(command({"t": ["app"]}, defaults=defaults))
    # git's own switch, since only root can give a folder away.
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    done = benchreport("check", "--base", "main")
    assert (done.returncode, "dubious ownership" in done.stderr) == (2, True), done.stderr
    assert "safe.directory" in done.stderr


def test_ccache_on_the_path_does_not_call_our_wrapper_back(tmp_path, monkeypatch):
    program = '#include <stdio.h>\n#include <unistd.h>\nint main(void) { usleep(300000); puts("n=1"); }'
    commit(tmp_path / "app", {"app.c": program})
    monkeypatch.setenv("PATH", f"/usr/lib/ccache:{os.environ['PATH']}")
    assert "ccache" in subprocess.check_output(["sh", "-c", "command -v gcc"], text=True)
    commands = ["$CC -c app.c && $CC app.o -o app", 'install -D app "$PREFIX/bin/app"']
    variants = {"a": 'build = {revision = "main", timeout = 30, align = 64}'}
    assert measured(tmp_path, commands, ["app"], variants) == {"a": 1}


def test_an_interpreter_must_read_the_builds_own_modules(tmp_path):
    module = "import time; time.sleep(0.3); print('n=%d')"
    commit(tmp_path / "app", {"work.py": module % 1})
    (tmp_path / "other").mkdir()
    (tmp_path / "other/work.py").write_text(module % 2)
    variants = {"own": 'factors.first = "/none"', "shadowed": f'factors.first = "{tmp_path}/other"'}
    commands, path = ['install -D work.py "$PREFIX/lib/work.py"'], 'env.PYTHONPATH = "{first}:{prefix}/lib"'
    found = measured(tmp_path, commands, ["python3", "-m", "work"], variants, path)
    assert (found["own"], "read no module of this build" in found["shadowed"]) == (1, True)


def test_a_long_build_shows_its_latest_line(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(build_commands, "_FIRST_NEWS", 0.3)
    commit(tmp_path / "app", {"README": ""})
    assert built_from(tmp_path, "echo compiling $((6 * 7)) >&2; sleep 1.5; echo 1", variants={"a": ""}) == {
        "a": 1
    }
    assert ": compiling 42" in capfd.readouterr().err
