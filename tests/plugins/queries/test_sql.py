"""Reading a user's SQL, and what is said of SQL that can't be run."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchreport.errors import InputError
from benchreport.experiment.loader import load_experiment
from benchreport.experiment.resolved import public_form
from benchreport.registry import load_registry
from benchreport_plugins.runners.queries.statements import is_volatile, split

HEAD = 'title = "T"\nrunner = "queries"\nvariant = [{ name = "a", server.engine = "postgres" }]\n[workload]\n'


@pytest.fixture
def load(tmp_path):
    def loaded(workload):
        (tmp_path / "e.toml").write_text(HEAD + workload)
        return load_experiment(str(tmp_path / "e.toml"), load_registry())

    return loaded


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", "SELECT :a::text, x[1:n]; SELECT 2;", ["SELECT <a>::text, x[1:n]", "SELECT 2"]),
        ("postgres", r"SELECT 'a\', :b -- :c; no", [r"SELECT 'a\', <b>"]),
        ("postgres", r"SELECT E'a\':b;', 1 # 2", [r"SELECT E'a\':b;', 1 # 2"]),
        ("postgres", "DO $f$ BEGIN x := 1; $$; END $f$; ;", ["DO $f$ BEGIN x := 1; $$; END $f$"]),
        ("mysql", r"SELECT 'a\':b;', `:c` # :d;", [r"SELECT 'a\':b;', `:c`"]),
        ("mysql", "SELECT /*+ NO_ICP(t) */ 1--:a /* ; */", ["SELECT /*+ NO_ICP(t) */ 1--<a>"]),
    ],
)
def test_only_a_bare_semicolon_or_name_counts(dialect, sql, expected):
    def shown(statement):
        names = [*(f"<{name}>" for name in statement.names), ""]
        return "".join(part + name for part, name in zip(statement.parts, names, strict=True))

    assert [*map(shown, split(sql, dialect))] == expected


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.text("ab :;'-/*#$?\"`\n", max_size=12), min_size=1, max_size=4), st.booleans())
def test_any_text_in_quotes_stays_as_it_is(texts, is_postgres):
    statements = ["SELECT '{}'".format(text.replace("'", "''")) for text in texts]
    found = split(";\n".join(statements), "postgres" if is_postgres else "mysql")
    assert [each.parts for each in found] == [[each] for each in statements]


@pytest.mark.parametrize(
    ("sql", "group"),
    [
        ("BEGIN; SET LOCAL work_mem = 64; (SELECT 'update', deleted FROM t); COMMIT", "read"),
        ("WITH gone AS (DELETE FROM t RETURNING *) SELECT 1", "write"),
        ("SELECT 1 FROM t FOR SHARE", "write"),
        ("CALL tidy()", "write"),
    ],
)
def test_a_test_is_a_read_only_if_every_statement_is(load, sql, group):
    (test,) = load(f'tests = [{{ name = "q", sql = "{sql}" }}]').runner.tests()
    assert (test.group, test.changes_data) == (group, group == "write")


def test_random_values_and_clocks_are_noticed():
    assert all(map(is_volatile, ["SELECT RAND ()", "a DEFAULT current_timestamp", "gen_random_uuid()"]))
    assert not is_volatile("SELECT brand, known FROM operand (x)")


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ('sql = "SELECT :idd", params.id.uniform = [1, 2]', ':idd is not in params. Did you mean "id"?'),
        ('sql = "SELECT 1", params.id.uniform = [1, 2]', "no statement has :id."),
        ('sql = "SELECT :id", params.id.uniform = [9, 2]', "the lowest comes first. Write [2, 9]."),
        ('sql = "SELECT :id", params.id.uniform = [9]', "this takes the lowest and the highest"),
        ('sql = "SELECT :id", params.id.choice = [1, "a"]', "a list of numbers, or a list of texts"),
        ('sql = "SELECT :id", params.id = { sequence = 1, choice = [1] }', "give one of uniform"),
        ('sql = "SELECT :id", params.id.zipf = [1, 2]', 'Did you mean "zipfian"?'),
        ('sql = "BEGIN; SELECT 1"', "never ends it. Add COMMIT."),
        ('sql = "SELECT 1;\\nSELECT \'a"', "the ' in line 2 is never closed."),
        ('sql = "-- nothing"', "it has no statement."),
        ('sql = "q.sql"', "there is no file"),
        ("sql = 5", "this takes SQL, or the path of a file of it"),
        ('sql.postgresql = "SELECT 1"', 'Did you mean "postgres"?'),
    ],
)
def test_a_mistake_is_named_with_its_line(load, test, message):
    with pytest.raises(InputError, match=r"e\.toml, line 5") as raised:
        load(f'tests = [{{ name = "q", {test} }}]')
    assert message in str(raised.value)


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "packed"])
def test_a_file_reads_the_same_however_it_was_saved(load, tmp_path, saved):
    text = "SELECT 'café'\r\nFROM t;\r\n"
    (tmp_path / "q.sql").write_bytes(
        gzip.compress(text.encode()) if saved == "packed" else text.encode(saved)
    )
    (query,) = load('tests = [{ name = "q", sql = "q.sql" }]').runner.options.tests
    assert [each.parts for each in query.readings["mysql"]] == [["SELECT 'café'\nFROM t"]]


def test_sql_is_stored_as_it_was_written(load, tmp_path):
    (tmp_path / "my.sql").write_text("SELECT 2")
    workload = 'load = { postgres = "SELECT 1", mysql = "my.sql" }\ntests = [{ name = "q", sql = "COMMIT" }]'
    stored = public_form(load(workload))[0]["workload"]
    assert stored["load"] == {"postgres": "SELECT 1", "mysql": "<path>/my.sql"}
    assert stored["tests"][0]["sql"] == "COMMIT"
