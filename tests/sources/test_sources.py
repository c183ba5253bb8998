import random
from pathlib import Path

import numpy as np
import pytest
from tests.analysis.simulation import RESTARTS, as_run, draw

from benchreport.analysis import analyse
from benchreport.errors import InputError
from benchreport.report.topics.setup.variants import find_differences
from benchreport.results.model import Run, VariantRecord
from benchreport.results.writer import store_run
from benchreport.sources import load
from benchreport.sources.export import export


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(seed=1, count=2, **options):
    return store_run(Path(), as_run(draw(np.random.default_rng(seed), RESTARTS, count, 6), **options))


def table(name, text):
    Path(name).write_text(text)
    return name


def variants(*sources):
    return [each.name for each in load(sources, pytest.fail).info.variants]


def test_a_run_is_found_by_name_folder_or_run_json():
    folder = stored()
    assert variants(folder.name) == variants(str(folder)) == variants(f"{folder}/run.json") == ["A", "B"]
    with pytest.raises(InputError, match=f'Did you mean "{folder.name}"'):
        variants(folder.name[:-1])


def test_a_file_without_variants_is_named_by_its_prefix_or_its_stem():
    table("pti=on.csv", "test,qps\nt,1\n")
    table("b.csv", "test,qps\nt,2\n")
    assert variants("pti=on.csv", "pti=off=b.csv") == ["pti=on", "pti=off"]


def test_two_runs_can_be_compared_but_their_rounds_are_not_paired():
    run = load([f"old={stored(1)}", f"new={stored(2)}"], pytest.fail)
    assert [each.name for each in run.info.variants] == ["old/A", "old/B", "new/A", "new/B"]
    assert {row.schedule for row in run.measurements} == {"unpaired"}


def test_runs_from_unlike_machines_keep_their_hosts_apart():
    one, other = (
        str(stored(count=1, variants=[VariantRecord(name=cpu, host="local")], hosts={"local": {"cpu": cpu}}))
        for cpu in ("x", "y")
    )
    assert [each.kind for each in find_differences(analyse(load([one, other], pytest.fail)))] == ["host"]


def test_files_that_measure_the_same_again_are_repetitions():
    warnings = []
    files = [table(f"{n}.csv", f"variant,test,qps\nA,t,{100 + n}\nB,t,{90 + n}\n") for n in range(3)]
    assert analyse(load(files, warnings.append)).cells[0].rounds == 3
    assert "further rounds" in warnings[0]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("test,qps\nt,1\n", "test,qps\nt,1\n", "A duplicate is no repetition"),
        ("test,round,qps\nt,1,1\n", "test,round,qps\nt,1,2\n", "Number the rounds apart"),
        ("test,qps\nt,1\n", "test,qps,unit,better\nu,1,rows,higher\n", "Make them agree"),
        ("test,qps,factor:x\nt,1,a\n", "test,qps,factor:x\nu,1,b\n", 'has x "b"'),
    ],
)
def test_sources_that_clash_are_refused(first, second, message):
    with pytest.raises(InputError, match=f"b.csv: .*{message}"):
        variants(f"A={table('a.csv', first)}", f"A={table('b.csv', second)}")


def test_runs_with_unlike_workloads_are_not_pooled():
    runs = [str(stored(rows, experiment={"workload": {"rows": rows}})) for rows in (1, 2)]
    with pytest.raises(InputError, match="another workload"):
        variants(*runs)


def test_a_duet_is_not_compared_with_anything_else():
    with pytest.raises(InputError, match="duet"):
        variants(f"old={stored(schedule='duet')}", f"new={stored(2)}")


@pytest.mark.parametrize("schedule", ["blocks", "turns", "unpaired"])
def test_an_export_gives_the_ratios_and_verdicts_of_its_run(schedule):
    values = draw(np.random.default_rng(1), RESTARTS, 4, 12) * np.array([1, 0.85, 1.2, np.nan])[:, None, None]
    values[0, 3, 1] = np.nan
    records = [
        VariantRecord(name=name, factors={"flag": name}) for name in ("=1+1", "-O2", 'a, "b"', "failed")
    ]
    run = as_run(values, variants=records, threads=(1, 4), schedule=schedule, bases=["-O2"])
    run = Run(run.info, random.Random(1).sample(run.measurements, len(run.measurements)))
    text = export(run, pytest.fail)
    assert "\n=1+1" not in text

    def results(run):
        return {cell[:5]: cell[5:9] for cell in analyse(run).cells if cell.ratio}

    again = results(load([table("export.csv", text)], pytest.fail))
    assert again == {key: pytest.approx(result) for key, result in results(run).items()}
    assert "better" in {verdict for *_, verdict in again.values()}


def test_an_export_names_the_flags_that_a_table_cannot_carry():
    warnings = []
    export(as_run(np.ones((3, 1, 1)), bases=["A", "B"]), warnings.append)
    assert "--base A --base B" in warnings[0]


def test_the_table_of_a_real_run_reads_as_the_run_does():
    folder = Path(__file__).parents[1] / "results/format-1"
    table, run = (load([str(each)], pytest.fail) for each in (folder / "measurements.csv", folder))
    assert table.measurements == run.measurements
