"""Profiles of real programs and servers, with the real perf."""

import json
import re
import shutil
import subprocess

import pytest
from tests.programs import LOCKED, LOCKING, WORK
from tests.running import MYSQL, POSTGRES, command, leftovers, oltp, only_run, pgbench, published_text
from tests.site.built import hugo, new_site

from benchreport.execution.measure import perf
from benchreport.report.post import compose
from benchreport.results.store import run_folders
from benchreport.testing import run_experiment

pytestmark = pytest.mark.real

# What a variant does follows from a setting that has no effect of its own here.
SCRIPT = """
require("oltp_common")
local function marked(con) return con:query_row("%(ask)s") == "7" end
sysbench.cmdline.commands.prepare = {function()
   local con = sysbench.sql.driver():connect()
   create_table(sysbench.sql.driver(), con, 1)
   if marked(con) then con:query("%(drop)s") end
end}
function prepare_statements()
   own = con:prepare("SELECT c FROM sbtest1 WHERE k = ?")
   key = own:bind_create(sysbench.sql.type.INT)
   own:bind_param(key)
end
function event()
   key:set(sysbench.rand.uniform(1, sysbench.opt.table_size))
   own:execute()
end
"""


@pytest.fixture
def two_rounds_without_perf(monkeypatch):
    monkeypatch.setattr(perf, "PROGRAM", "no-such-perf")
    monkeypatch.setattr("benchreport.execution.strategy.profile._MOST_ROUNDS", 2)


def compiled(site, source, *flags):
    (site / "app.c").write_text(source)
    subprocess.run(
        ["gcc", "-O2", "-fomit-frame-pointer", "-pthread", *flags, "app.c", "-o", "app"], cwd=site, check=True
    )


def programs(site, argv, levels, top="", rounds=3):
    variants = {name: f"factors.level = {level}" for name, level in zip("ab", levels, strict=True)}
    toml = top + "\n" + command({"t": ["./app", *argv, "{level}"]}, variants, rounds=rounds)
    (site / "benchreport.toml").write_text(toml)
    return toml


def compared(benchreport, site):
    return json.loads(benchreport("compare", only_run(site).info.name, "--format", "json").stdout)


def why(result):
    found = result["findings"] + result["more_findings"]
    return " ".join(finding["text"] for finding in found if finding["kind"] == "profile")


def folded_after(site):
    hugo(new_site(site))
    (stacks,) = site.glob("public/posts/*/profiles/*.after.folded")
    return stacks


def cut_short(stacks, leaf):
    """The share of a function's samples whose stack doesn't get through libc to the start of its thread."""
    lines = [line.rpartition(" ") for line in stacks.read_text().splitlines()]
    times = {stack: int(time) for stack, _, time in lines if stack.endswith(leaf)}
    whole = sum(time for stack, time in times.items() if re.match(r"app;(_start|\w*clone3?);", stack))
    return 1 - whole / sum(times.values())


def post(site):
    return next(site.glob("content/posts/*/index.md")).read_text()


@pytest.mark.quiet
def test_a_run_names_the_function_and_keeps_whole_stacks(tmp_path, scratch, benchreport):
    compiled(tmp_path, WORK)
    programs(tmp_path, ["8000"], [0, 400], rounds=5)
    done = benchreport("run")
    assert done.returncode == 0, done.stderr
    run, result = only_run(tmp_path), compared(benchreport, tmp_path)
    assert {row.round for row in run.measurements} == {1, 2, 3, 4, 5}
    assert (run.info.rounds, len(run.info.order), len(run.info.finished)) == (5, 5, 10)

    (profile,) = result["profiles"]
    assert list(profile) == ["variant", "base", "test", "threads", "unit", "total", "tasks", "functions"]
    first = profile["functions"][0]
    assert (first["name"], first["settled"]) == ("parse", True)
    assert first["low"] < first["change"] == pytest.approx(first["variant"] - first["base"], rel=1e-4)
    assert first["change"] / profile["total"]["change"] > 0.8
    assert [task["name"] for task in profile["tasks"]][:1] == ["app"]
    assert "more CPU per run" in why(result)
    assert "in parse" in why(result)

    stacks = folded_after(tmp_path)
    heaviest = max(stacks.read_text().splitlines(), key=lambda line: int(line.rpartition(" ")[2]))
    assert heaviest.startswith("app;_start;")
    assert cut_short(stacks, ";parse") < 0.01
    assert heaviest.rpartition(" ")[0].endswith(";main;serve;parse")
    assert str(scratch) not in published_text(tmp_path)
    assert leftovers(tmp_path, scratch) == []


def test_profile_adds_to_a_stored_run_and_changes_nothing_else(tmp_path, scratch, benchreport):
    compiled(tmp_path, WORK, "-s")
    programs(tmp_path, ["8000"], [0, 400], 'profile = "off"', rounds=2)
    assert benchreport("run").returncode == 0
    (folder,) = run_folders(tmp_path)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert "## Why {" not in post(tmp_path)

    wrong = benchreport("profile", folder.name, "--test", "tt")
    assert (wrong.returncode, wrong.stderr) == (
        2,
        f'error: data/{folder.name} has no test "tt". Did you mean "t"?\n',
    )
    done = benchreport("profile", f"content/posts/{folder.name}/index.md", "--variant", "b")
    assert (done.returncode, done.stdout) == (0, f"content/posts/{folder.name}/index.md\n"), done.stderr
    (added,) = {path for path in folder.rglob("*") if path.is_file()} - before.keys()
    assert added.parent.name == "profiles"
    assert {path: path.read_bytes() for path in before} == before
    assert "app has no symbols" in post(tmp_path)
    assert leftovers(tmp_path, scratch) == []

    written = post(tmp_path)
    shutil.rmtree(tmp_path / "content")
    assert benchreport("post", env={"PATH": "/nowhere"}).returncode == 0
    assert post(tmp_path) == written


@pytest.mark.quiet
def test_a_collapse_on_a_mutex_is_told_as_waiting(tmp_path, scratch, benchreport):
    compiled(tmp_path, LOCKED)
    programs(tmp_path, [], [0, 2000], rounds=5)
    assert benchreport("run").returncode == 0
    said = why(compared(benchreport, tmp_path))
    assert "more waiting per run, and not CPU" in said
    assert "for a lock or a condition. It waits in update_ledger" in said
    assert cut_short(folded_after(tmp_path), ";worker") < 0.01
    # The thread that only starts the four is not among them.
    assert "Waits of app, for each of 4 threads" in post(tmp_path)


def test_a_wait_on_a_database_lock_is_seen(tmp_path, scratch, two_rounds_without_perf):
    (tmp_path / "locking.lua").write_text(LOCKING)
    servers = {"a": POSTGRES, "b": POSTGRES.replace("}", ", settings.commit_siblings = 7}")}
    top = 'profile = "all"\nschedule = "turns"'
    toml = oltp(servers, top=top, tests=None, scripts=["locking.lua"], threads=[4])
    (profile,) = run_experiment(tmp_path, toml).profiles
    assert sum(profile.after.waits["client backend"]["Lock: advisory"]) > 0
    assert "Lock: advisory" not in profile.before.waits.get("client backend", {})


@pytest.mark.long
@pytest.mark.parametrize(
    ("server", "setting", "ask", "drop", "scan", "counter", "task"),
    [
        (
            POSTGRES,
            "commit_siblings",
            "SHOW {}",
            "DROP INDEX k_1",
            "Seq Scan on sbtest1",
            "seq_tup_read",
            "client backend",
        ),
        (
            MYSQL,
            "net_retry_count",
            "SELECT @@{}",
            "DROP INDEX k_1 ON sbtest1",
            "full scan of sbtest1",
            "Handler_read_rnd_next",
            "connection",
        ),
    ],
    ids=["postgres", "mysql"],
)
def test_a_dropped_index_is_a_changed_plan(
    server, setting, ask, drop, scan, counter, task, tmp_path, scratch, benchreport
):
    (tmp_path / "by_k.lua").write_text(SCRIPT % {"ask": ask.format(setting), "drop": drop})
    # Without its performance schema, MySQL gives its threads no names.
    unnamed = ", settings.performance_schema = false" * (server == MYSQL)
    servers = {"a": server, "b": server.replace("}", f", settings.{setting} = 7{unnamed}}}")}
    toml = oltp(servers, rounds=3, tests=None, rows=30_000, top='schedule = "turns"')
    toml = toml.replace(
        "[workload]", '[workload]\nscripts = [{path = {public = "by_k.lua"}, prepare = true}]'
    )
    (tmp_path / "benchreport.toml").write_text(toml)
    done = benchreport("run")
    assert done.returncode == 0, done.stderr
    result = compared(benchreport, tmp_path)
    assert f"has another query plan: {scan}, where a has " in why(result)
    assert result["profiles"][0]["tasks"][0]["name"] == task
    assert counter in post(tmp_path)
    (stored,) = tmp_path.glob("data/*/profiles/*.json")
    assert stored.stat().st_size <= 200_000
    assert all(task in json.loads(stored.read_text())[side]["tasks"] for side in ("before", "after"))


def test_without_perf_a_profile_has_threads_and_counters(tmp_path, scratch, two_rounds_without_perf):
    run = run_experiment(
        tmp_path, oltp({"a": POSTGRES, "b": POSTGRES}, top='profile = "all"', tests=["update-index"])
    )
    (profile,) = run.profiles
    assert (run.info.status, profile.frames, profile.after.functions) == ("complete", [], {})
    assert "`benchreport doctor --fix`" in compose(run)["index.md"]
    assert min(profile.after.tasks["client backend"]) > 0
    updates = zip(profile.after.counters["pg_stat_user_tables.n_tup_upd"], profile.after.ops, strict=True)
    assert all(counted == pytest.approx(ops, rel=0.02) for counted, ops in updates)


def test_counters_under_pgbench_are_of_the_counted_work_and_in_one_unit(
    tmp_path, scratch, two_rounds_without_perf
):
    small = POSTGRES.replace("}", ', settings.shared_buffers = "1MB"}')
    servers = {"17": small.replace("18", "17"), "18": small}
    toml = pgbench(servers, top='profile = "all"\nschedule = "turns"', seconds=0.2)
    (profile,) = run_experiment(tmp_path, toml).profiles
    for side in (profile.before, profile.after):
        assert side.counters["pg_stat_user_tables.idx_scan"] == pytest.approx(side.ops, rel=0.02)
        blocks = [sum(side.counters[f"pg_statio_user_tables.{kind}_blks_read"]) for kind in ("heap", "idx")]
        assert sum(side.counters["pg_stat_io.read_bytes"]) == pytest.approx(8192 * sum(blocks), rel=0.5)
        assert "pg_stat_io.reads" not in side.counters


def test_file_io_in_turns_has_the_waits_of_its_one_worker(tmp_path, scratch, two_rounds_without_perf):
    toml = """
        title = "Test"
        runner = "sysbench-fileio"
        rounds = 1
        profile = "all"
        schedule = "turns"
        workload = { tests = ["rndrd-16K"], size = "16M", seconds = 1, warmup = 0 }
        variant = [{ name = "a" }, { name = "b" }]
    """
    (profile,) = run_experiment(tmp_path, toml).profiles
    for side in (profile.before, profile.after):
        # Its main thread waits for the worker all the while.
        assert "a lock or a condition" not in side.waits.get("sysbench", {})


def test_where_perf_is_forbidden_the_run_succeeds_and_names_the_setting(tmp_path, scratch, monkeypatch):
    # This machine's own setting must stay as it is, so this stands in for Debian's refusal.
    refusing = tmp_path / "refusing"
    refusing.write_text(
        '#!/bin/sh\n[ "$1" != version ] || exec perf version\n'
        "echo 'Consider adjusting /proc/sys/kernel/perf_event_paranoid' >&2; exit 255\n"
    )
    refusing.chmod(0o755)
    monkeypatch.setattr(perf, "PROGRAM", str(refusing))
    compiled(tmp_path, WORK)
    # So brief that it ends before it can be sampled.
    run = run_experiment(tmp_path, programs(tmp_path, ["100"], [0, 0], 'profile = "all"', rounds=1))
    assert (run.info.status, run.profiles[0].frames) == ("complete", [])
    assert "kernel.perf_event_paranoid set to 0" in compose(run)["index.md"]


def test_a_sleep_at_the_very_start_is_seen_whole(tmp_path, scratch, monkeypatch):
    monkeypatch.setattr("benchreport.execution.strategy.profile._MOST_ROUNDS", 3)
    variants = {"a": "factors.nap = 0.1", "b": "factors.nap = 0.4"}
    run = run_experiment(tmp_path, 'profile = "all"\n' + command({"t": ["sleep", "{nap}"]}, variants))
    (profile,) = run.profiles
    assert min(profile.after.seconds) > 0.35
    assert sum(profile.after.waits["sleep"]["a timer"]) > 0
