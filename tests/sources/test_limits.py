"""Small files that ask for much, and names that are not UTF-8: a result, or a refusal."""

import os
import resource

import openpyxl
import pytest
from tests.running import command, only_run

from benchreport import limits
from benchreport.errors import InputError
from benchreport.sources import load

TABLE = "variant,test,qps\na,t,100\nb,t,90\n"
LATIN = os.fsdecode(b"caf\xe9")


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30,) * 2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([f"v{n},t,1,{n + 1}" for n in range(10_000)], "10,000 variants, and the limit"),
        ([f"v{n},t{n},{n + 1},5" for n in range(1000)], "1,000,000 variants × tests"),
        ([f"v{n % 2},t{n},{n + 1},5" for n in range(4000)], "variants × tests × rounds"),
    ],
    ids=["variants", "cells", "rounds"],
)
@pytest.mark.parametrize("verb", [["compare"], ["import", "--title=T"]], ids=lambda verb: verb[0])
def test_a_table_of_too_many_combinations_is_refused(benchreport, tmp_path, rows, message, verb):
    (tmp_path / "r.csv").write_text("variant,test,round,qps\n" + "\n".join(rows))
    done = benchreport(*verb, "r.csv", preexec_fn=capped)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "\n" * limits.MOST_LINES, "more lines than the limit"),
        (TABLE + "".join(f"c,t{n},1\n" for n in range(200)) + "," * 300_000, "line 204: a table's line"),
    ],
    ids=["lines", "one line"],
)
def test_a_text_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "r.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        load([str(tmp_path / "r.csv")], print)


@pytest.mark.parametrize("stray", [None, "x"])
def test_a_workbook_with_a_cell_in_its_last_column(tmp_path, stray):
    book = openpyxl.Workbook()
    book.active.append(["variant", "test", "qps"])
    for line in range(2, 2002):
        for column, value in enumerate(["ab"[line % 2], f"t{line // 2}", line], 1):
            book.active.cell(line, column, value)
        book.active.cell(line, 16_384, stray).number_format = "0.00"
    book.save(tmp_path / "r.xlsx")
    if stray:
        with pytest.raises(InputError, match="reaches to the cell XFD2001"):
            load([str(tmp_path / "r.xlsx")], print)
    else:
        assert len(load([str(tmp_path / "r.xlsx")], print).measurements) == 2000


def test_a_file_name_that_is_not_utf8_is_spelt_out_and_such_a_title_is_refused(benchreport, tmp_path):
    for name, value in ((LATIN, 100), ("new", 90)):
        (tmp_path / f"{name}.csv").write_text(f"test,qps\nt,{value}\n")
    refused = benchreport("import", f"{LATIN}.csv", "new.csv", "--title", LATIN)
    assert (refused.returncode, "is not UTF-8" in refused.stderr) == (2, True)
    done = benchreport("import", f"{LATIN}.csv", "new.csv", "--title", "T")
    assert done.returncode == 0, done.stderr
    assert [variant.name for variant in only_run(tmp_path).info.variants] == ["caf\\xe9", "new"]


@pytest.mark.real
def test_a_run_in_a_folder_whose_name_is_not_utf8(benchreport, tmp_path, scratch):
    site = tmp_path / LATIN
    site.mkdir()
    (site / "input").touch()
    (site / f"{LATIN}.toml").write_text(command({"t": ["cat", "input"]}, workload='files = ["input"]'))
    for flags in (["--dry-run"], [], ["--resume"]):
        done = benchreport("run", f"{LATIN}.toml", *flags, cwd=site)
        assert done.returncode == 0, done.stderr
    assert "already complete" in done.stderr


def test_a_limit_on_addresses_costs_the_post_and_not_the_data(benchreport, tmp_path):
    (tmp_path / "r.csv").write_text(TABLE)
    done = benchreport("import", "r.csv", "--title=T", preexec_fn=capped)
    assert (done.returncode, "`ulimit -v` allows 4" in done.stderr) == (2, True)
    assert len(only_run(tmp_path).measurements) == 2


def test_what_is_too_large_for_a_post_can_still_be_compared(benchreport, tmp_path):
    rows = (f"{variant},t{n},5\n" for variant in "ab" for n in range(limits.POSTED_TESTS + 1))
    (tmp_path / "r.csv").write_text("variant,test,qps\n" + "".join(rows))
    done = benchreport("import", "r.csv", "--title=T")
    assert (done.returncode, "a post's limit is 5,000" in done.stderr) == (2, True)
    assert benchreport("compare", "r.csv").returncode == 0
