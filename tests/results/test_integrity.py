import json
import shutil
from pathlib import Path

import pytest
from tests.running import command, only_run, values, wait_for

from benchreport.errors import InputError
from benchreport.results.store import read_run


def with_cell(line, column, text):
    cells = line.split(",")
    return ",".join([*cells[:column], text, *cells[column + 1 :]])


@pytest.fixture(params=["format-1", "format-2", "format-3"])
def folder(request, tmp_path):
    return Path(shutil.copytree(Path(__file__).parent / request.param, tmp_path / "run"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda line: [line, with_cell(line, 6, "1.5")], "has two values of qps"),
        (lambda line: [], "lists as finished"),
        (lambda line: [line, with_cell(line, 4, "99")], "round 99 is not in run.json"),
        (lambda line: [line, with_cell(line, 1, "other")], 'the test "other" is not in run.json'),
        (lambda line: [with_cell(line, 6, "-1")], "a negative qps"),
    ],
)
def test_rows_are_checked_against_the_runs_own_record(folder, edit, message):
    header, first, *rest = (folder / "measurements.csv").read_text().splitlines(keepends=True)
    (folder / "measurements.csv").write_text("".join([header, *edit(first), *rest]))
    with pytest.raises(InputError, match=f"measurements.csv: .*{message}"):
        read_run(folder)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('"tolerance": 5', "tolerance"),
        (f'"experiment": {{"a": {"[" * 100_000}{"]" * 100_000}}}', "nested too deeply"),
        (f'"experiment": {{"a": {"[" * 400}{"]" * 400}}}', "recursion limit"),
        (r'"title": "caf\udce9"', "Invalid JSON"),
        (f'"rounds": {"9" * 5000}', "limit"),
        (f'"variants": {json.dumps([{"name": "a"}] * 2)}', 'two variants are named "a"'),
    ],
    ids=["tolerance", "very deep", "deep", "half a letter", "long number", "twins"],
)
def test_a_record_that_makes_no_sense_is_refused(folder, more, message):
    path = folder / "run.json"
    path.write_text(f"{path.read_text().rstrip()[:-1]}, {more}}}")
    with pytest.raises(InputError, match=f"run.json: .*{message}"):
        read_run(folder)


@pytest.mark.real
def test_resuming_measures_a_round_that_lost_rows_again(benchreport, tmp_path, scratch):
    (tmp_path / "benchreport.toml").write_text(command({"t": ["true"]}, {"a": "", "b": ""}, rounds=2))
    assert benchreport("run").returncode == 0
    before = values(only_run(tmp_path), "seconds")
    (path,) = tmp_path.glob("data/*/measurements.csv")
    path.write_text("".join(line for line in path.open() if not line.startswith("b,t,,,2,")))
    assert benchreport("compare", path.parent).returncode == 2
    assert benchreport("run", "--resume").returncode == 0
    after = values(only_run(tmp_path), "seconds")
    assert [key for key in before if before[key] != after[key]] == [("b", "t", None, 2)]


@pytest.mark.real
def test_a_folder_that_is_removed_mid_run_is_written_again(tmp_path, background):
    wait = f"touch {tmp_path}/waiting; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    (tmp_path / "benchreport.toml").write_text(command({"one": ["true"], "two": ["sh", "-c", wait]}))
    run = background()
    wait_for((tmp_path / "waiting").exists)
    shutil.rmtree(tmp_path / "data")
    (tmp_path / "go").touch()
    assert (run.process.wait(60), "was removed" in run.output) == (0, True)
    assert len(values(only_run(tmp_path), "seconds")) == 2
