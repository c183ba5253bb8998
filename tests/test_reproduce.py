"""A reader repeats a run from its post's downloads alone. cli/test_revisions.py has searches of commits."""

import hashlib
import json
import shutil
from operator import attrgetter
from pathlib import Path

import pytest
from tests.reproducing import built_posts, download, instructions, obey
from tests.running import POSTGRES, SIZES, oltp, only_run, pgbench, published_text, values

from benchreport.experiment.resolved import public_form
from benchreport.experiment.template import Template
from benchreport.jobs.revisions import bisection
from benchreport.results.repeating import as_toml, repetition
from benchreport.results.store import read_run, run_folders

STANDING, NAME = run_folders(Path(__file__).parents[1]), attrgetter("name")
# Hugo would take these for pages, skip them or mix them up, and a shell would trip over the last.
AWKWARD = ["index.md", "notes.md", "ratios.csv", "experiment.toml", "a.html", ".env", "q.en.sql", "Q.sql"]
AWKWARD += ["q.sql", "sub/q.sql", "-it's {{< x >}} $(é).txt"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


@pytest.fixture
def site(tmp_path, scratch):
    (tmp_path / "site").mkdir()
    return tmp_path / "site"


@pytest.fixture
def measured(site, benchreport):
    def run(experiment, *more, status=0):
        (site / "benchreport.toml").write_text(experiment)
        done = benchreport("run", *more, cwd=site)
        assert done.returncode == status, done.stderr
        return only_run(site)

    return run


def repeated(site):
    (post,) = built_posts(site)
    obey(download(post, folder := site.with_name("reader")), folder)
    return only_run(folder)


def assert_alike(again, first):
    assert (again.info.experiment, again.info.inputs) == (first.info.experiment, first.info.inputs)
    assert values(again, first.info.metric).keys() == values(first, first.info.metric).keys()


@pytest.mark.real
def test_own_lua_of_one_name_with_what_each_requires(site, measured):
    script = 'require("common")\nfunction event() sysbench.sql.driver():connect():query(%s) end\n'
    write(site, {"a/q.lua": script % "ONE", "a/common.lua": 'ONE = "SELECT 1"', "a/unused.lua": "-- unsaid"})
    write(site.parent, {"b/q.lua": script % "TWO", "b/common.lua": 'TWO = "SELECT 2"'})
    scripts = "".join(
        f'[[workload.scripts]]\nname = "{name}"\nprepare = true\npath = {{ public = "{folder}/q.lua" }}\n'
        f'requires = [{{ public = "{folder}/common.lua" }}]\n'
        for name, folder in (("near", "a"), ("far", "../b"))
    )
    for path in (site / "a/q.lua", site.parent / "b/q.lua"):
        path.write_text(path.read_text() + "function prepare() end\n")
    first = measured(oltp({"a": POSTGRES}, tests=[], seconds=0.1) + scripts)
    assert [each.name for each in first.info.inputs] == ["q.lua", "common.lua", "2/q.lua", "2/common.lua"]
    assert "unsaid" not in published_text(site)
    assert_alike(repeated(site), first)


@pytest.mark.real
def test_pgbench_with_a_public_script_and_a_private_one(site, measured, benchreport):
    hidden = "SELECT abalance AS merger_plan FROM pgbench_accounts WHERE aid = 1;\n"
    write(site, {"sql/open.sql": "SELECT 1;\n", "clients/acme/own.sql": hidden})
    toml = pgbench(
        {"a": POSTGRES}, tests=["OPEN", "clients/acme/own.sql"], seconds=0.2, top='schedule = "turns"'
    )
    first = measured(toml.replace('"OPEN"', '{ public = "sql/open.sql" }'))
    (post,) = built_posts(site)
    assert (
        f"own.sql, with the SHA-256 <code>{hashlib.sha256(hidden.encode()).hexdigest()}"
        in instructions(post)[0]
    )
    everything = published_text(site) + (post / "index.html").read_text()
    assert ("merger_plan" in everything, "acme" in everything) == (False, False)

    commands = download(post, reader := site.with_name("reader"))
    lacking = benchreport("run", "experiment.toml", cwd=reader)
    assert (lacking.returncode, f"there is no {reader}/own.sql" in lacking.stderr) == (2, True)
    (reader / "own.sql").write_text(hidden)
    obey(commands, reader)
    assert_alike(only_run(reader), first)


@pytest.mark.real
def test_a_commands_files_arrive_byte_for_byte_whatever_their_names(site, measured, benchreport):
    files = {name: f"\ufeff+++\r\n<script>{{{{< notes >}}}} {name}" for name in AWKWARD}
    files |= {"kit/deep/x.txt": "x", "count.sh": "#!/bin/sh\nmore=$1; shift\n"}
    files["count.sh"] += 'echo size $((more + $(cat -- kit/deep/x.txt "$@" | wc -c)))\n'
    write(site, files)
    (site / "count.sh").chmod(0o755)
    marks = ", ".join(f"{{ public = {json.dumps(name)} }}" for name in AWKWARD)
    test = f'tests = [{{ name = "t", argv = [{{ public = "./count.sh" }}, "{{more}}", {marks}] }}]'
    first = measured(f'draft = true\n{SIZES}files = [{{ public = "kit" }}]\n{test}')
    assert built_posts(site) == []
    assert not [*site.glob("public/**/inputs")]
    for folder in ("layouts", "site"):
        shutil.rmtree(site / folder)
    assert benchreport("publish", first.info.name, cwd=site).returncode == 0

    again = repeated(site)
    assert_alike(again, first)
    assert values(again, "size") == values(first, "size")
    assert {name: (site.with_name("reader") / name).read_bytes().decode() for name in files} == files
    assert {path.suffix for path in site.glob("public/posts/*/inputs/*")} == {".txt", ".sql"}


@pytest.mark.real
def test_an_import_repeats_its_analysis_and_an_imported_run_its_experiment(site, measured, benchreport):
    write(site, {"size.txt": "size 7"})
    first = measured(SIZES + 'tests = [{ name = "t", argv = ["cat", { public = "size.txt" }] }]')
    rows = [
        f"{name},t,{n},{value + n}" for name, value in (("new", 80), ("it's old", 100)) for n in (1, 2, 3)
    ]
    write(other := site.with_name("other"), {"r.csv": "\n".join(["variant,test,round,qps", *rows])})
    stored = site / "data" / first.info.name
    for words in (["r.csv", "--title=A table", "--base=it's old"], [stored, "--title=B"]):
        assert benchreport("import", *words, cwd=other).returncode == 0
    table, copy = built_posts(other)

    commands = download(table, reader := site.with_name("reader"))
    theirs = json.loads(obey(commands, reader, "--format=json"))
    ours = json.loads(benchreport("compare", table.name, "--format=json", cwd=other).stdout)
    assert theirs["cells"] == ours["cells"] != []
    obey(download(copy, reader := site.with_name("second")), reader)
    assert_alike(only_run(reader), first)


@pytest.mark.real
def test_a_search_of_settings(site, benchreport):
    write(site, {"size.sh": "echo size $((1000 * $1 + $2))"})
    toml = SIZES.replace("matrix.factors.more = [0, 1]", "").replace("rounds = 1", "")
    toml += 'tests = [{ name = "a; b", argv = ["sh", { public = "size.sh" }, "{big}", "{small}"] }]\n'
    for name, level in (("-old", 1), ("it's new", 2)):
        toml += f'[[variant]]\nname = "{name}"\nfactors = {{ small = {level}, big = {level} }}\n'
    write(site, {"benchreport.toml": toml})
    done = benchreport("bisect", "--good=-old", "--bad=it's new", "--format=json", cwd=site)
    (culprit,) = json.loads(done.stdout)["culprits"]
    assert culprit["at"] == ["factors.big"]
    (post,) = built_posts(site)
    printed = obey(download(post, reader := site.with_name("reader")), reader, "--format=json")
    assert json.loads(printed)["culprits"] == [culprit]


def saved(run, folder):
    """The experiment of its post. Gives the words of its one command."""
    again = repetition(run)
    (folder / again.file).write_text(as_toml(again.experiment))
    ((_, *words),) = again.commands
    return words


@pytest.mark.parametrize("folder", [each for each in STANDING if not (each / "search").exists()], ids=NAME)
def test_a_standing_run_plans_in_an_empty_folder(folder, tmp_path, benchreport):
    run = read_run(folder, timeline=False)
    done = benchreport(*saved(run, tmp_path), "--dry-run")
    assert (done.returncode, done.stdout.partition("\n")[0]) == (0, run.info.title), done.stderr


@pytest.mark.real
@pytest.mark.parametrize("folder", [each for each in STANDING if (each / "search").exists()], ids=NAME)
def test_a_standing_search_plans_in_an_empty_folder(folder, tmp_path, monkeypatch):
    verb, file, *options = saved(run := read_run(folder), tmp_path)
    assert [verb, *options[::2]] == ["bisect", "--good", "--bad", "--test"]
    # bisect has no dry run, so this is the job that it would start.
    monkeypatch.chdir(tmp_path)
    job = bisection(Template.load(file), *options[1::2])
    assert [point.name for point in job.history.points(run.info)] == [*run.search.info.bisection.line]
    public = public_form(job.experiment())[0]
    assert (public["title"], public["variant"]) == (run.info.title, run.info.experiment["variant"])
