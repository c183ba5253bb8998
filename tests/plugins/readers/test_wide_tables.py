import io

import openpyxl
import pytest
from tests.running import values

from benchreport.errors import InputError

CLEAN = "test,8.0.10,8.10\npoint-query,22031.5,20000\ninsert,1250,900.25\n"


def workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (
        ["Results"],
        [],
        ["Test", "8.0.10", 8.1],
        ["point-query", 22031.5, 20000],
        ["insert", 1250, 900.25],
    ):
        book.active.append(row)
    book.active["C3"].number_format = "0.00"
    book.save(saved)
    return saved.getvalue()


FORMS = {
    "clean": CLEAN,
    "Markdown": "| Test | 8.0.10 | 8.10 |\n|:--|--:|--:|\n"
    "| point-query | 22,031.5 | 20,000 |\n| insert | 1,250 | 900.25 |\n",
    "German": "Ergebnis;;;\n\nTEST;8.0.10;8.10;\npoint-query;22.031,5;20.000;\n;;;\ninsert;1.250;900,25;\n",
    "UTF-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "legend": "col-1 : 8.0.10\ncol-2 : 8.10\n\ncol-1\tcol-2\n"
    "22031.5\t20000\tpoint-query\n1250\t900.25\tinsert\n",
    "xlsx": workbook(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_column_for_each_variant(read_files, form):
    run, warnings = read_files({"results": FORMS[form]})
    assert {(row.variant, row.test, row.group): row.value for row in run.measurements} == {
        ("8.0.10", "point-query", "point"): 22031.5,
        ("8.10", "point-query", "point"): 20000,
        ("8.0.10", "insert", "write"): 1250,
        ("8.10", "insert", "write"): 900.25,
    }
    assert "read as throughput" in warnings


def test_a_metric_gives_the_direction(read_files):
    run, warnings = read_files({"a.csv": CLEAN}, metric="latency_p95_ms")
    assert {(row.metric, row.better) for row in run.measurements} == {("latency_p95_ms", "lower")}
    assert not warnings


@pytest.mark.parametrize(
    ("content", "message", "hints", "value"),
    [
        ("test;a;b\nx;1,250;7\n", "--decimal", {"decimal": "comma"}, 1.25),
        ("test,a,b\nx,3,4\nx,5,6\n", "--repeats", {"repeats": True}, 3),
        ("test,a,b\nx,3,-4\ny,5,6\n", "--skip-bad", {"skip_bad": True}, 3),
        ("test,a,b\nx,3,inf\ny,5,6\n", "--skip-bad", {"skip_bad": True}, 3),
        ("variant,test,qps (furlongs)\na,x,3\n", "--unit", {"unit": "furlongs"}, 3),
    ],
    ids=["two readings", "duplicate", "negative", "infinite", "unknown unit"],
)
def test_a_doubt_names_the_flag_that_settles_it(read_files, content, message, hints, value):
    with pytest.raises(InputError, match=f"a.csv, line .*{message}"):
        read_files({"a.csv": content})
    assert values(read_files({"a.csv": content}, **hints)[0])["a", "x", None, 1] == value


def test_a_scan_score_joins_no_other_run(read_files):
    files = {"a.csv": "test,a\nscan,3\ninsert,5\n"}
    files["b.csv"] = "variant,test,round,metric,value,unit,better\nb,scan,1,qps,4,queries/s,higher\n"
    files["b.csv"] += "b,insert,1,qps,6,queries/s,higher\n"
    run, warnings = read_files(files)
    scans = {row.test for row in run.measurements if row.test.startswith("scan")}
    assert len(scans) == 2
    assert "scan" in warnings
