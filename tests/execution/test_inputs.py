"""Which of a workload's files are published, and extending a run that has some."""

import json
import os
import shutil

import pytest
from tests.running import POSTGRES, SIZES, oltp, only_run, published_text, values

from benchreport.errors import InputError
from benchreport.execution.plan_text import describe
from benchreport.execution.record.privacy import scrubber_for
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry
from benchreport.results.store import read_info
from benchreport.testing import run_experiment

SIZE = SIZES + """tests = [{ name = "t", argv = ["sh", "-c", 'cat "$1"; echo', "sh", %s] }]\n"""
PUBLIC = SIZE % '{ public = "q.txt" }'


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "e.toml").write_text(text)
        return load_experiment(str(tmp_path / "e.toml"), load_registry())

    return loaded


def published(experiment, site):
    return {each.name: each.text for each in scrubber_for(experiment, site, {}, ())[1].inputs}


def test_only_a_mark_on_its_own_path_publishes_a_file(load, tmp_path):
    for name in ("q.txt", "pw.txt", "other/q.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    experiment = load(SIZE % '"q.txt", { secret = "pw.txt" }' + 'env.FILE = { public = "q.txt" }')
    assert published(experiment, tmp_path) == {"q.txt": None}
    assert 'To publish it, write it as { public = "q.txt" }.' in describe(experiment, tmp_path)
    experiment = load(SIZE % '"q.txt"' + 'folder = "other"\nfiles = [{ public = "q.txt" }]')
    assert published(experiment, tmp_path) == {"q.txt": None, "2/q.txt": "q.txt"}


def test_a_module_that_a_public_script_requires_is_private_until_it_is_listed(load, tmp_path):
    (tmp_path / "q.lua").write_text('require("common")')
    (tmp_path / "common.lua").write_text("")
    experiment = load(oltp({"a": POSTGRES}) + '[[workload.scripts]]\npath = { public = "q.lua" }')
    assert published(experiment, tmp_path) == {"q.lua": 'require("common")', "common.lua": None}
    assert 'add { public = "common.lua" } to its script\'s `requires`' in describe(experiment, tmp_path)
    # So only the first has its query plans in a profile.
    assert [experiment.is_private(test) for test in experiment.runner.tests()] == [False, True]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: (path.touch(), os.truncate(path, 2**36)), "limit of 256 KiB and 50 files"),
        (lambda path: (path.mkdir(), [(path / str(n)).touch() for n in range(51)]), "limit of 256 KiB"),
        (lambda path: path.write_bytes(b"caf\xe9"), "kit is not UTF-8 text"),
        (lambda path: path.mkdir(), "has no file"),
        (lambda path: (path.mkdir(), (path / "x").symlink_to("../e.toml")), "kit/x is a link"),
        (lambda path: (path.mkdir(), (path / "a\nb").touch()), "Rename it"),
    ],
)
def test_what_a_post_cannot_hold_is_refused_at_its_mark(load, tmp_path, make, message):
    make(tmp_path / "kit")
    with pytest.raises(InputError, match=f"line 9: workload.files: .*{message}"):
        load(SIZE % '"x"' + 'files = [{ public = "kit" }]')


@pytest.mark.parametrize("key", ['prepare = [["true", { secret = "k-4f9a" }]]', 'env.KEY = "k-4f9a"'])
def test_a_public_file_with_a_secret_stops_the_run(tmp_path, scratch, key):
    (tmp_path / "q.txt").write_text("size 1\nlog in with k-4f9a")
    with pytest.raises(InputError, match=r"line 2 of the public file q\.txt holds a secret"):
        run_experiment(tmp_path, PUBLIC + key)
    assert not (tmp_path / "data").exists()


def test_a_private_files_lines_and_statements_stay_out_of_the_logs(load, tmp_path):
    (tmp_path / "q.txt").write_text("  SELECT salary FROM staff;\nend\n")
    printed = (
        "SELECT salary FROM staff\nLINE 1: ...lary FROM st\nfailed query was: SELECT 1 FROM staff\nthe end"
    )
    private, public = (scrubber_for(load(text), tmp_path, {}, ())[0] for text in (SIZE % '"q.txt"', PUBLIC))
    assert (
        private.clean_output(printed) == "<private>\nLINE 1: <private>\nfailed query was: <private>\nthe end"
    )
    assert public.clean_output(printed) == printed


def test_a_private_run_is_extended_as_it_was_made_and_only_with_its_files(tmp_path, scratch, benchreport):
    (tmp_path / "own/sql").mkdir(parents=True)
    (query := tmp_path / "own/sql/q.txt").write_text("size 7001, of the merger")
    toml = (
        SIZE % '"q.txt", { secret = "k-4f9a" }'
        + 'folder = "sql"\nprepare = [["sh", "-c", "test $KEY = abcdefg"]]'
    )
    (tmp_path / "own/e.toml").write_text(toml)
    assert benchreport("run", "own/e.toml", "--set", "workload.env.KEY=abcdefg").returncode == 0
    (tmp_path / "own/e.toml").write_text("edited since")
    extension = ("run", "--extend", only_run(tmp_path).info.name, "--set")

    query.write_text("size 8")
    done = benchreport(*extension, "rounds=2")
    assert (done.returncode, "q.txt has changed since" in done.stderr) == (2, True), done.stderr
    query.write_text("size 7001, of the merger")
    done = benchreport(*extension, 'budget="30 s"')
    assert done.returncode == 0, done.stderr
    assert [*values(only_run(tmp_path), "size").values()] == [7001] * 6
    assert [word for word in ("merger", "k-4f9a", "abcdefg") if word in published_text(tmp_path)] == []


def test_a_public_file_serves_an_extension_anywhere_and_cannot_be_altered(tmp_path, scratch, benchreport):
    (tmp_path / "q.txt").write_text("size 7")
    name = run_experiment(tmp_path, PUBLIC + 'files = [{ public = "q.txt" }]').info.name
    shutil.copytree(tmp_path / "data", (clone := tmp_path / "clone") / "data")
    (clone / "q.txt").write_text("size 8")
    done = benchreport("run", "--extend", name, "--set", "rounds=2", cwd=clone)
    assert done.returncode == 0, done.stderr
    assert [*values(only_run(clone), "size").values()] == [7] * 4
    assert only_run(clone).info.inputs == only_run(tmp_path).info.inputs

    path = clone / "data" / name / "run.json"
    stored = json.loads(path.read_text())
    for change, message in (({"text": "size 8"}, "does not have its SHA-256"), ({"name": "../q"}, "no name")):
        path.write_text(json.dumps(stored | {"inputs": [stored["inputs"][0] | change]}))
        with pytest.raises(InputError, match=message):
            read_info(path.parent)
