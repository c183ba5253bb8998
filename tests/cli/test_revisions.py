"""`bisect`, `check` and `watch` on real repositories, compilers and servers."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest
from tests.histories import QUICK, git, make_history
from tests.reproducing import built_posts, download, obey
from tests.running import POSTGRES, leftovers, oltp, only_run, published_text, wait_for

from benchreport.results.store import read_info, run_folders

pytestmark = pytest.mark.real

INTERVAL = r"\([\d.–]+[%×]\)"
COSTS_MORE = rf"makes count have (1[89]|2[0-2])% higher cost {INTERVAL}\."


@pytest.fixture(autouse=True)
def _own_cache(request, tmp_path, scratch, monkeypatch):
    if "server" not in request.node.name:
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def bisect(benchreport, good, bad, *more):
    done = benchreport("bisect", "--good", good, "--bad", bad, "--format", "json", *more)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def build_from_public_url(site):
    toml = site / "benchreport.toml"
    toml.write_text(toml.read_text().replace('"repo"', f'{{ public = "file://{site}/repo" }}'))


def first_finding(benchreport, run):
    return json.loads(benchreport("compare", run, "--format", "json").stdout)["findings"][0]


@pytest.mark.quiet
def test_a_culprit_in_a_merge_leads_the_post_and_is_profiled(tmp_path, scratch, benchreport):
    commits, side = make_history(
        tmp_path,
        6,
        lambda n: 1,
        merge=(1, 4, [1, 1, 2, 2]),
        workload='metric = "cpu_seconds"',
        top="tolerance = 10",
    )
    before = snapshot(tmp_path / "repo")
    result = bisect(benchreport, commits[0], "main")
    (culprit,) = result["culprits"]
    assert (result["outcome"], culprit["at"], culprit["subject"]) == ("found", [side[2]], "Side 3")
    assert (culprit["test"], culprit["layout"]) == ("count", "holds")
    assert 1 < culprit["low"] < culprit["ratio"] < culprit["high"]
    first = first_finding(benchreport, result["run"])
    assert first["kind"] == "culprit"
    # The work doubles, which is where a percentage gives way to a factor.
    effect = r"makes count use (\d+% more|[\d.]+× the) CPU time"
    assert re.fullmatch(rf"Commit {side[2][:7]}, “Side 3”, {effect} {INTERVAL}\.", first["text"])
    post = next(tmp_path.glob("content/posts/*/index.md")).read_text()
    assert f"- {side[2]}, 2023-11-15: Side 3. Files: side.h.\n" in post
    assert f"It came in with the merge {commits[4][:10]}" in post
    assert re.search(r"(all of it|\d ms) in count", re.sub(r"\[|\]\(#[\w-]+\)", "", post))
    assert "The search of 9 commits" in post
    assert "charts/history-chart.svg" in post
    assert "example.invalid" not in published_text(tmp_path)
    assert snapshot(tmp_path / "repo") == before
    assert leftovers(tmp_path, scratch) == []


def test_a_killed_search_goes_on_and_gives_the_range_that_does_not_build(tmp_path, scratch, benchreport):
    commits, _ = make_history(tmp_path, 9, lambda n: 1.2 ** (n >= 4), broken=(4, 5), **QUICK)
    argv = [sys.executable, "-m", "benchreport", "bisect", "--good", commits[0], "--bad", commits[-1]]
    with subprocess.Popen(argv, cwd=tmp_path, stderr=subprocess.DEVNULL) as first:
        wait_for(lambda: list(tmp_path.glob("data/*/search/raw/3-*")), 200)
        first.send_signal(signal.SIGKILL)
    measured = only_run(tmp_path).measurements
    result = bisect(benchreport, commits[0], commits[-1])
    assert [culprit["at"] for culprit in result["culprits"]] == [commits[4:7]]
    assert only_run(tmp_path).measurements == measured
    assert re.fullmatch(
        rf"One of the commits from {commits[4][:7]} to {commits[6][:7]} {COSTS_MORE}"
        r" All but the last fail to build or run\.",
        first_finding(benchreport, result["run"])["text"],
    )
    assert "example.invalid" not in published_text(tmp_path)
    assert leftovers(tmp_path, scratch) == []


def test_a_terminal_gets_the_culprits_full_hash_date_and_files(tmp_path, benchreport):
    commits, _ = make_history(tmp_path, 3, lambda n: 1.2 ** (n >= 2), **QUICK)
    build_from_public_url(tmp_path)
    # A post that can't be written costs no answer, and no second search.
    (tmp_path / "content").write_text("in the way")
    unposted = benchreport("bisect", "--good", commits[0], "--bad", "main")
    assert (unposted.returncode, unposted.stdout.startswith(f"- Commit {commits[2][:7]}, ")) == (2, True)
    (tmp_path / "content").unlink()
    searched = benchreport("bisect", "--good", commits[0], "--bad", "main")
    assert searched.returncode == 0, searched.stderr
    detail = re.compile(
        rf"^- {commits[2]}, 2023-11-15: Change 2, as asked by <address>\. Files: main\.h\.$", re.MULTILINE
    )
    assert searched.stdout.startswith(f"- Commit {commits[2][:7]}, ")
    assert detail.search(searched.stdout)
    assert detail.search(benchreport("compare", only_run(tmp_path).info.name).stdout)

    (post,) = built_posts(tmp_path)
    commands = download(post, reader := tmp_path / "reader")
    assert commands == [
        f"benchreport bisect experiment.toml --good {commits[0]} --bad {commits[2]} --test count"
    ]
    assert detail.search(obey(commands, reader))
    assert only_run(reader).info.title == f"A counter: count between {commits[0][:10]} and {commits[2][:10]}"


def test_ends_that_are_alike_are_not_searched_and_a_budget_is_kept(tmp_path, benchreport):
    commits, _ = make_history(tmp_path, 6, lambda n: 1.2 ** (n >= 3), **QUICK)
    alike = bisect(benchreport, commits[0], commits[2])
    assert (alike["outcome"], alike["builds"], alike["culprits"]) == ("no-change", 2, [])
    hurried = bisect(benchreport, commits[0], commits[-1], "--set", "budget=1")
    assert (hurried["outcome"], hurried["builds"], hurried["finished"]) == ("unsettled", 2, False)
    assert read_info(tmp_path / "data" / hurried["run"]).status == "interrupted"
    resumed = bisect(benchreport, commits[0], commits[-1])
    assert (resumed["run"], resumed["culprits"][0]["at"]) == (hurried["run"], [commits[3]])


def test_mistakes_are_told_before_anything_is_measured(tmp_path, benchreport):
    commits, side = make_history(tmp_path, 5, lambda n: 1, broken=(4,), merge=(1, 4, [1]), **QUICK)
    git(tmp_path, "clone", "-q", "--depth=2", f"file://{tmp_path}/repo", "shallow")
    for arguments, status, message in [
        (["--good", "nothing", "--bad", "main"], 2, 'repo has no revision "nothing"'),
        (["--good=--all", "--bad", "main"], 2, 'repo has no revision "--all"'),
        (["--good", "main", "--bad", commits[0]], 2, "Swap them"),
        (["--good", side[0], "--bad", commits[3]], 2, "is not an ancestor"),
        (
            ["--good", "HEAD~1", "--bad", "HEAD", "--set", "defaults.build.source=shallow"],
            2,
            "git fetch --unshallow",
        ),
        (["--good", commits[0], "--bad", commits[3], "--test", "cont"], 2, 'Did you mean "count"?'),
        (["--good", commits[0], "--bad", "main"], 3, "since main fails. The build exited"),
    ]:
        done = benchreport("bisect", *arguments)
        assert (done.returncode, message in done.stderr, run_folders(tmp_path)) == (status, True, []), (
            done.stderr
        )


@pytest.mark.long
def test_a_server_setting_is_found_among_others(tmp_path, benchreport):
    settings = "work_mem = '9MB', enable_indexscan = false, enable_bitmapscan = false"
    old = POSTGRES.replace("}", ", settings.enable_bitmapscan = false}")
    new = POSTGRES.replace("}", f", settings = {{{settings}}}}}")
    toml = oltp({"old": old, "new": new}, rounds=3, top='tolerance = 30\nprofile = "off"', rows=5000)
    (tmp_path / "benchreport.toml").write_text(toml)
    result = bisect(benchreport, "old", "new")
    assert [culprit["at"] for culprit in result["culprits"]] == [["enable_indexscan"]]
    assert first_finding(benchreport, result["run"])["text"].startswith(
        "Changing enable_indexscan from on to off makes "
    )


def test_a_killed_check_leaves_no_folder(tmp_path, scratch):
    make_history(tmp_path, 2, lambda n: 1, **QUICK)
    check = subprocess.Popen([sys.executable, "-m", "benchreport", "check", "--base", "main~1"], cwd=tmp_path)
    wait_for(lambda: [*scratch.glob("*/data/*/raw")])
    check.kill()
    check.wait()
    wait_for(lambda: not [*scratch.iterdir()], 20)


def test_check_compares_the_working_tree_and_leaves_nothing(tmp_path, benchreport):
    make_history(tmp_path, 2, lambda n: 1, **QUICK)
    header = tmp_path / "repo/main.h"
    header.write_text(header.read_text().replace("MAIN_WORK 1", "MAIN_WORK 1.3"))
    (tmp_path / "repo/count").write_text("a stale build, which git ignores")
    before = {path: content for path, content in snapshot(tmp_path).items() if "cache" not in path.parts}
    done = benchreport("check", "--base", "main", "--format", "markdown", "--fail-on-regression", "5")
    assert done.returncode == 1, done.stderr
    assert "working tree" in done.stdout
    assert "| count " in done.stdout
    assert (
        benchreport("check", "--base", "main~1", "--head", "main", "--fail-on-regression", "5").returncode
        == 0
    )
    assert {
        path: content for path, content in snapshot(tmp_path).items() if "cache" not in path.parts
    } == before


def test_watch_writes_one_post_for_a_new_tag_and_then_nothing(tmp_path, benchreport):
    commits, _ = make_history(tmp_path, 9, lambda n: 1.2 ** (n >= 6), **QUICK)
    build_from_public_url(tmp_path)
    for tag, number in (("v1.9", 0), ("v1.10", 3), ("v2.0-rc1", 7)):
        git(tmp_path / "repo", "tag", tag, commits[number])
    assert benchreport("watch", "--fail-on-regression", "5").returncode == 0
    git(tmp_path / "repo", "tag", "-a", "-m", "Two", "v2.0", commits[8])
    assert benchreport("watch", "--dry-run").stdout == "v2.0, beside v1.10 and v1.9\n"

    done = benchreport("watch", "--fail-on-regression", "5")
    assert done.returncode == 1, done.stderr
    (post,) = done.stdout.split()
    assert re.fullmatch(
        rf"Commit {commits[6][:7]}, “Change 6, as asked by <address>”, {COSTS_MORE}",
        first_finding(benchreport, post)["text"],
    )
    (series,) = tmp_path.glob("content/series/*/index.md")
    assert "v2.0" in series.read_text()
    before = snapshot(tmp_path / "data") | snapshot(tmp_path / "content")
    again = benchreport("watch", "--fail-on-regression", "5")
    assert (again.returncode, again.stdout) == (0, "")
    assert snapshot(tmp_path / "data") | snapshot(tmp_path / "content") == before

    (built,) = (each for each in built_posts(tmp_path) if each.name in post.split("/"))
    run, search = download(built, reader := tmp_path / "reader")
    assert re.findall(r"(?m)^  (v[\d.]+)\b", obey([run], reader, "--dry-run")) == ["v1.9", "v1.10", "v2.0"]
    assert search == f"benchreport bisect experiment.toml --good {commits[3]} --bad {commits[8]} --test count"
    # Only its first round, since another test repeats a whole search.
    assert json.loads(obey([search], reader, "--set=budget=1", "--format=json"))["builds"] == 2


def test_revisions_share_objects_and_old_builds_leave_the_cache(tmp_path, benchreport, monkeypatch):
    make_history(tmp_path, 3, lambda n: 1, **QUICK)
    toml = tmp_path / "benchreport.toml"
    toml.write_text(
        toml.read_text().replace("commands = [", "commands = ['echo \"int x;\" >x.c && $CC -c x.c', ")
    )
    assert benchreport("check", "--base", "main~2", "--head", "main~1").returncode == 0
    cache = tmp_path / "cache/benchreport"
    statistics = subprocess.check_output(["ccache", "--dir", cache / "ccache", "--print-stats"], text=True)
    assert "direct_cache_hit\t1\n" in statistics or "preprocessed_cache_hit\t1\n" in statistics

    old = set(cache.glob("builds/*/complete"))
    for note in old:
        os.utime(note, (0, 0))
    monkeypatch.setenv("BENCHREPORT_CACHE_GIB", "0")
    assert benchreport("check", "--base", "main~1", "--head", "main").returncode == 0
    kept = set(cache.glob("builds/*/complete"))
    assert (len(old), len(kept), len(old & kept)) == (2, 2, 1)


def test_a_servers_releases_are_listed_for_watch_and_checked_for_bisect(benchreport):
    listed = benchreport("watch", "releases", "--dry-run", "--set", 'matrix.server.version=["17.2"]').stdout
    assert listed.startswith("17.3, beside 17.2\n17.4, beside 17.3 and 17.2\n")
    assert "\n18.0, beside 17." in listed
    for good, bad, message in (("17.2", "17.99", "Choose from: 17.2, 17.3"), ("18.0", "17.2", "Swap them")):
        done = benchreport("bisect", "releases", "--good", good, "--bad", bad)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
