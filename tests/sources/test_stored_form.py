"""The shortcut for exports gives what the table reader gives, or stands aside."""

import random
from contextlib import suppress
from pathlib import Path

from tests.report.runs import builds

from benchreport import sources
from benchreport.errors import InputError
from benchreport.results.csv_format import format_measurements
from benchreport.results.store import read_run
from benchreport.sources.stored_form import read_stored_form

CELLS = ["", " ", "0", "-1", "1", "2", "1e3", "1_0", "+1", "1.0", "nan", " a", "a", "on", "gcc_O2", "write"]
CELLS += ["lower", "duet", "seconds", "QPS", "unknown", "total", "variant", "factor:lto", "'=1", '"a"', "é"]


def test_it_takes_the_export_of_a_real_run():
    stored = Path(__file__).parents[1] / "results/format-1"
    assert read_stored_form(stored / "measurements.csv", "x").measurements == read_run(stored).measurements


def test_it_agrees_with_the_table_reader_however_an_export_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "read_stored_form", lambda path, name: None)
    run, path, generator = builds(2, (1,), 2), tmp_path / "table.csv", random.Random(1)
    lines = format_measurements(run.measurements[:6] + run.measurements[40:46], run.info.variants).split("\n")
    taken = 0
    for damages in [0, *[1] * 500, *[2] * 100]:
        table = [line.split(",") for line in lines]
        for _ in range(damages):
            row = generator.choice(table)
            row[generator.randrange(len(row))] = generator.choice(CELLS)
        path.write_text("\n".join(map(",".join, table)))
        if quick := read_stored_form(path, "table"):
            taken += 1
            warnings, read = [], None
            with suppress(InputError):
                read = sources.load([str(path)], warnings.append)
            assert read, path.read_text()
            assert (quick.measurements, warnings) == (read.measurements, [])
            assert quick.info.model_dump(exclude={"date"}) == read.info.model_dump(exclude={"date"})
        assert quick or damages
    assert 30 < taken < 300
