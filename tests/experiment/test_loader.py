import pytest
import tomlkit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchreport.errors import InputError
from benchreport.experiment.loader import load_experiment
from benchreport.experiment.resolved import exact_form, public_form
from benchreport.registry import load_registry

REGISTRY = load_registry()
GOOD = """\
title = "Café"
runner = "sysbench-oltp"
base = "17"

[workload]
tests = ["point-query", "update-index"]
rows = 1_000

[defaults]
server.engine = "postgres"
server.settings.shared_buffers = "256MB"

[[variant]]
name = "17"
server.version = "17"

[[variant]]
name = "18.1"
server.version = "18"
server.settings.work_mem = "8MB"
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content, *overrides):
        (tmp_path / "e.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_experiment("e.toml", REGISTRY, overrides)

    return load


def test_defaults_merge_into_each_variant(load):
    first, second = (variant.server.options for variant in load(GOOD).variants)
    assert first.settings == {"shared_buffers": "256MB"}
    assert second.settings == {"shared_buffers": "256MB", "work_mem": "8MB"}


@pytest.mark.parametrize(
    ("right", "wrong", "place", "fix"),
    [
        ("title =", "titel =", "line 1: titel", 'Did you mean "title"?'),
        ('"sysbench-oltp"', '"sysbench-otlp"', "line 2: runner", 'Did you mean "sysbench-oltp"?'),
        ('base = "17"', 'base = "18.2"', "line 3: base", 'Did you mean "18.1"?'),
        ('"point-query"', '"point-qeury"', "line 6: workload.tests", 'Did you mean "point-query"?'),
        ("rows =", "rowz =", "line 7: workload.rowz", 'Did you mean "rows"?'),
        ("rows = 1_000", "rows = 0", "line 7: workload.rows", "greater than 0"),
        ("rows = 1_000", "rows = true", "line 7: workload.rows", "whole number"),
        ("rows = 1_000", "tables = 0.5", "line 7: workload.tables", "integer"),
        ("rows = 1_000", "rounds = 5", "line 7: workload.rounds", "top of the file"),
        ("rows = 1_000", 'suite = "ful"', "line 7: workload.suite", 'Did you mean "full"?'),
        ("rows = 1_000", 'scripts = ["no.lua"]', "line 7: workload.scripts.path", "there is no file"),
        ('"postgres"', '"postgresql"', "line 10: defaults.server.engine", 'Did you mean "postgres"?'),
        ('"postgres"', '"mariadb"', "line 15, variant 1: server.version", "server.prefix"),
        ("settings.shared_buffers", "settings.port", "line 11: defaults.server.settings", "Remove it"),
        ('version = "18"', 'verison = "18"', "line 19, variant 2: server.verison", 'Did you mean "version"?'),
        ('version = "18"', 'version = "18; rm"', "line 19, variant 2: server.version", "release number"),
        ('version = "18"', 'password = "x"', "line 19, variant 2: server", "password_env"),
        ('settings.work_mem = "8MB"', 'prefix = "/opt"', "line 19, variant 2: server", "Keep one"),
        ('name = "18.1"', 'name = "17"', "line 18, variant 2: name", "Rename one"),
        ('name = "18.1"', 'name = "x"\nhost = "locl"', "line 19, variant 2: host", 'Did you mean "local"?'),
        ('base = "17"', 'within = ["lto"]', "line 3: within", "unknown factor"),
        ('"Café"', "\u201cCafé\u201d", "line 1", "curly quotes"),
        ('"Café"', "Café", "line 1", "text in quotes"),
    ],
)
def test_a_mistake_gets_its_place_and_its_fix(load, right, wrong, place, fix):
    with pytest.raises(InputError) as raised:
        load(GOOD.replace(right, wrong))
    first = str(raised.value).splitlines()[0]
    assert first.startswith(f"e.toml, {place}: ")
    assert fix in first


def test_all_mistakes_are_shown_at_once_and_a_default_only_once(load):
    with pytest.raises(InputError) as raised:
        load(GOOD.replace("rows", "rowz").replace('"postgres"', '"pg"'))
    assert len(str(raised.value).splitlines()) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_editors_file_is_the_same_experiment(load, encoding, newline):
    assert exact_form(load(GOOD.replace("\n", newline).encode(encoding))) == exact_form(load(GOOD))


@pytest.mark.parametrize(
    "pasted",
    [f"```toml\n{GOOD}```\n", GOOD.replace(" = ", "\xa0=\xa0"), GOOD.replace("é", "e\u0301")],
    ids=["fenced", "no-break spaces", "separate accents"],
)
def test_a_pasted_file_is_the_same_experiment(load, pasted):
    assert exact_form(load(pasted)) == exact_form(load(GOOD))


def test_pasting_moves_no_line_and_changes_no_value(load):
    with pytest.raises(InputError, match="line 8: workload"):
        load(f"```\n{GOOD.replace('rows', 'rowz')}```")
    text = GOOD + '# it\'s\nserver.settings.a\xa0= \'x\xa0y\'\nserver.settings.b = """\n"\xa0"""\n'
    settings = load(text).variants[1].server.options.settings
    assert (settings["a"], settings["b"]) == ("x\xa0y", '"\xa0')


def test_bare_numbers_keep_their_spelling(load):
    variant = load(GOOD.replace('"18.1"', "8.10").replace('"18"', "17.10")).variants[1]
    assert (variant.name, variant.server.options.version) == ("8.10", "17.10")


def test_set_reaches_every_kind_of_key(load):
    experiment = load(
        GOOD,
        "rounds=5",
        "title=Run #2, on 2026-01-02",
        "workload.threads=[4, 1]",
        "workload.tests=[scan,insert]",
        "variant.18.1.server.version=18.10",
        "defaults.server.settings.jit=false",
    )
    assert (experiment.keys.rounds, experiment.keys.title) == (5, "Run #2, on 2026-01-02")
    assert [(test.name, test.threads) for test in experiment.runner.tests()][1:3] == [
        ("scan", 4),
        ("insert", 1),
    ]
    assert [variant.server.options.version for variant in experiment.variants] == ["17", "18.10"]
    assert experiment.variants[0].server.options.settings["jit"] == "off"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("rounds", "write KEY=VALUE"),
        ("workload.row=5", '--set workload.row: unknown key. Did you mean "rows"?'),
        ("variant.19.name=x", "with a variant's name"),
        ("title.x=1", "has no keys"),
    ],
)
def test_a_bad_set_is_named(load, override, message):
    with pytest.raises(InputError) as raised:
        load(GOOD, override)
    assert message in str(raised.value)


def test_hosts_that_differ_are_a_factor(load):
    experiment = load(GOOD + 'host = "b"\n[hosts.b]\nscratch = "disk"\n')
    assert [variant.factors for variant in experiment.variants] == [{"host": "local"}, {"host": "b"}]


def test_the_public_form_withholds_paths_and_addresses(load, tmp_path):
    text = GOOD.replace('version = "17"', 'prefix = "builds/pg"')
    text = text.replace('server.version = "18"', 'server.address = "db.test:5"\nserver.user = "ann"')
    public, private = public_form(load(text))
    assert [public["variant"][0]["server"]["prefix"], public["variant"][1]["server"]["address"]] == [
        "<path>/pg",
        "<private>",
    ]
    assert set(private) == {str(tmp_path / "builds/pg"), "db.test:5", "ann"}


@pytest.mark.parametrize("recipe", REGISTRY.recipes)
def test_every_recipe_loads_and_so_does_its_published_form(load, recipe):
    public, _ = public_form(load_experiment(recipe, REGISTRY))
    assert public_form(load(tomlkit.dumps(public)))[0] == public


def test_only_a_guests_disks_are_published(load):
    # Off the guest, a reader who ran the copy would format disks of their own.
    public, _ = public_form(load_experiment("filesystems", REGISTRY, ["host=local"]))
    assert public["variant"][0]["mount"]["device"] == ["<private>"] * 4
    with pytest.raises(InputError, match="<private> stands for something that the post withheld"):
        load(tomlkit.dumps(public))


KEYS = ["title", "runner", "base", "rounds", "within", "hosts", "hosts.local", "hosts.local.kind", "host"]
KEYS += ["workload", "workload.tests", "workload.scripts", "workload.threads", "defaults", "variant"]
KEYS += ["defaults.server", "defaults.server.engine", "defaults.server.settings", "defaults.factors"]
KEYS += ["variant.17.name", "variant.17.server", "variant.17.server.prefix", "variant.17.server.address"]
VALUES = ["1", "-1", "1.5", "nan", "true", '""', '"x"', '"\\u0000"', "[]", "[1]", "[[]]", "[{}]", "{}"]
VALUES += ["{a = 1}", "{a = {b = []}}", "2026-01-02", "[2026-01-02]", "9" * 30]


@settings(derandomize=True, max_examples=400, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.sampled_from(KEYS), st.sampled_from(VALUES)), min_size=1, max_size=2))
def test_no_value_anywhere_gives_a_traceback(load, changes):
    try:
        experiment = load(GOOD, *(f"{key}={value}" for key, value in changes))
    except InputError as error:
        message = str(error)
    else:
        message = tomlkit.dumps(public_form(experiment)[0])
    assert message.startswith(("e.toml", "--set", "title"))


@settings(derandomize=True, max_examples=200, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, len(GOOD)), st.integers(0, 20), st.binary(max_size=4))
def test_no_damage_to_the_file_gives_a_traceback(load, start, length, inserted):
    raw = GOOD.encode()
    try:
        message = load(raw[:start] + inserted + raw[start + length :]).source
    except InputError as error:
        message = str(error)
    assert message.startswith("e.toml")
