import pytest
from tests.running import MARIADB, POSTGRES, command, oltp

from benchreport.errors import InputError
from benchreport.experiment.loader import load_experiment
from benchreport.experiment.plan import make_plan
from benchreport.registry import load_registry

PAIR = {"a": POSTGRES, "b": MARIADB}
BIG_CACHE = '{engine = "postgres", settings.shared_buffers = "6GB"}'
USERS_OWN = '{engine = "postgres", socket = "/run/postgresql", user = "me"}'
BY_CPU = 'metric = "cpu_seconds"'
AT_A_RATE = '[[workload.scripts]]\npath = "paced.lua"\nflags = ["--rate=100"]'


def mounted(*devices):
    return oltp(PAIR, top=f"defaults.mount = {{device = {list(devices)}, disposable = true}}")


def programs(schedule=None, workload=""):
    top = f'schedule = "{schedule}"\n' if schedule else ""
    return top + command({"t": ["true"]}, {"a": "", "b": ""}, workload=workload)


@pytest.fixture
def plan(tmp_path):
    def make(text, *overrides):
        (tmp_path / "paced.lua").touch()
        (tmp_path / "e.toml").write_text(text)
        return make_plan(load_experiment(str(tmp_path / "e.toml"), load_registry(), overrides), 8192)

    return make


@pytest.mark.parametrize(
    ("text", "schedule", "reason"),
    [
        (oltp(PAIR), "turns", "fit in memory"),
        (oltp(PAIR, top='schedule = "blocks"'), "blocks", "asks for it"),
        (oltp({"a": POSTGRES}), "blocks", "only one variant"),
        (oltp(PAIR, rows=5_000_000), "turns", "the data is only read"),
        (
            oltp(PAIR, rows=5_000_000, tests="insert"),
            "blocks",
            "(about 1.3 GiB) is larger than the cache (128 MiB), so one variant's writes would spill",
        ),
        (oltp(PAIR, tests="insert", seconds=300), "blocks", "long enough for checkpoints"),
        (oltp(PAIR) + AT_A_RATE, "blocks", "paced has a fixed arrival rate"),
        (
            oltp({"a": BIG_CACHE, "b": BIG_CACHE}),
            "blocks",
            "need about 12.8 GiB of memory, and 8.0 GiB is free",
        ),
        (oltp({"a": POSTGRES, "b": USERS_OWN}), "blocks", "a server that you run"),
        (mounted("/dev/vdb"), "blocks", "the mount treatment has no room for all the variants"),
        (mounted("/dev/vdb", "/dev/vdc"), "turns", "fit in memory"),
        (programs(), "blocks", 'only with workload.metric = "cpu_seconds"'),
        (programs(workload=BY_CPU), "blocks", "not known whether the programs fit in memory"),
        (programs("turns", BY_CPU), "turns", "asks for it"),
    ],
)
def test_the_planner_takes_turns_only_where_they_are_valid_and_says_why(plan, text, schedule, reason):
    made = plan(text)
    assert made.schedule == schedule
    assert reason in made.schedule_reason


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (oltp({"a": POSTGRES, "b": USERS_OWN}, top='schedule = "turns"'), "line 4.*a server that you run"),
        (oltp(PAIR, top='schedule = "duet"', rows=5_000_000), "wait only for the CPU"),
        (oltp(PAIR, top='schedule = "turns"') + AT_A_RATE, "fixed arrival rate"),
        (oltp(PAIR, rounds='"auto"'), 'line 3: rounds: "auto" needs a limit on time'),
        (programs("turns"), 'workload.metric = "cpu_seconds"'),
        (programs("turns", f"{BY_CPU}\nmetrics.ops_s.pattern = '(.+)'"), "figure for ops_s could count"),
        (programs("duet", BY_CPU), "tests against a server"),
        (oltp(PAIR, top="precision = 2"), "needs a limit on time"),
        (oltp(PAIR, top='budget = "soon"'), 'write a time like "90 s"'),
    ],
)
def test_a_schedule_that_cannot_work_is_refused_at_planning(plan, text, message):
    with pytest.raises(InputError, match=message):
        plan(text)


@pytest.mark.parametrize(("typed", "seconds"), [("90", 90), ('"2 min"', 120), ('"1h 30 minutes"', 5400)])
def test_a_budget_is_the_longest_that_a_run_should_take(plan, typed, seconds):
    assert plan(oltp(PAIR, top=f"budget = {typed}")).seconds == seconds


def test_a_duet_shares_the_measured_time(plan):
    turns, duet = (plan(oltp(PAIR, top=f'schedule = "{name}"', seconds=10)) for name in ("turns", "duet"))
    assert turns.seconds - duet.seconds == 10


def test_a_budget_chooses_only_the_lengths_that_were_left_out(plan):
    def lengths(top, **workload):
        text = oltp(PAIR, top=top, tests=["point-query", "insert"], **{"warmup": None} | workload)
        return [(test.seconds, test.flexible) for test in plan(text).tests]

    assert lengths("budget = 60", seconds=None) == [(0.25, True), (0.25, True)]
    assert lengths("budget = 60", seconds=None, write_seconds=4) == [(0.25, True), (5, False)]
    assert lengths("budget = 60", seconds=0.5) == [(1.5, False), (1.5, False)]
    assert lengths('budget = 60\nschedule = "blocks"', seconds=None) == [(1, True), (1, True)]
    assert lengths("", seconds=None) == [(11, False), (11, False)]


def test_a_number_of_rounds_takes_the_place_of_auto_and_its_budget(plan):
    def asked(rounds, *overrides):
        keys = plan(oltp(PAIR, rounds=rounds, top="budget = 60"), *overrides).experiment.keys
        return keys.rounds, keys.budget

    assert asked('"auto"') == (3, 60)
    assert asked('"auto"', "rounds=1") == (1, None)
    assert asked('"auto"', "rounds=5", "budget=90") == (5, 90)
    assert asked(4, "rounds=5") == (5, 60)


@pytest.mark.parametrize(
    ("code", "schedule"),
    [
        ("function event() ffi.C.usleep(500) end", "blocks"),
        ("function event() con:query('SELECT pg_sleep(0.01)') end", "blocks"),
        ("function event() while os.time() < due do end end", "blocks"),
        ('require("think")', "blocks"),
        ("-- It never sleeps.\nfunction event() con:query('SELECT 1') end", "turns"),
    ],
)
def test_a_script_that_follows_the_clock_gets_turns_only_if_it_asks(plan, tmp_path, code, schedule):
    (tmp_path / "think.lua").write_text("os.execute('sleep 0.1')")
    (tmp_path / "own.lua").write_text(code)
    text = oltp(PAIR, scripts=["own.lua"])
    assert plan(text).schedule == schedule
    assert plan(text, "schedule=turns").schedule == "turns"


@pytest.mark.parametrize(
    ("change", "schedule", "reason"),
    [
        ("seed=1", "turns", "has room for all"),
        ("defaults.mount.device=/dev/vdb", "blocks", "has no room for all"),
        ("workload.sync_every=100", "blocks", "not synced at once"),
        ("workload.metric=latency_p95_ms", "blocks", "latencies would count"),
    ],
)
def test_file_io_takes_turns_on_a_device_each_unless_that_would_mislead(change, schedule, reason):
    plan = make_plan(load_experiment("filesystems", load_registry(), [change]), 8192)
    assert (plan.schedule, reason in plan.schedule_reason) == (schedule, True), plan.schedule_reason


def test_a_budget_starts_with_longer_tests_where_each_round_needs_boots():
    def first_lengths(recipe):
        plan = make_plan(load_experiment(recipe, load_registry(), []), 8192)
        return {test.seconds - test.warmup for test in plan.tests}

    assert first_lengths("filesystems") == {1}
    assert first_lengths("meltdown") == {2}
