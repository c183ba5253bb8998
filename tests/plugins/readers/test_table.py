import csv
import io
import random
import re

import pytest

from benchreport.errors import InputError
from benchreport.sources import load

CLEAN = """\
variant,test,threads,qps,factor:lto
8.10,café,1,22031.5,off
8.10,scan,1,3.25,off
8.4,café,1,1250,on
8.4,scan,1,0.75,on
"""


def delimited(delimiter, numbers=None):
    rows = list(csv.reader(io.StringIO(CLEAN)))
    for row, number in zip(rows[1:], numbers or (), strict=False):
        row[3] = number
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "results.csv"

    def read(content, warn=pytest.fail):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load([str(path)], warn)

    return read


def test_metrics_as_columns(read):
    run = read(CLEAN)
    assert run.measurements[0] == (
        "8.10",
        "café",
        "",
        1,
        1,
        "qps",
        22031.5,
        "queries/s",
        "higher",
        "unpaired",
    )
    assert [(each.name, each.factors) for each in run.info.variants] == [
        ("8.10", {"lto": "off"}),
        ("8.4", {"lto": "on"}),
    ]


SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": delimited("\t").encode("utf-16"),
    "UTF-16, the other way round": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "Windows": delimited(",").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "decimal commas": delimited(";", ["22031,5", "3,25", "1250", "0,75"]),
    "thousands dots": delimited(";", ["22.031,5", "3,25", "1.250", "0,75"]),
    "thousands commas": delimited(",", ["22,031.5", "3.25", "1,250", "0.75"]),
    "thousands spaces": delimited(";", ["22\u00a0031,5", "3,25", "1 250", ",75"]),
    "exponents": delimited(",", ["2.20315E+04", "3.25", "1.25e3", "+.75"]),
    "title rows": "A test, in March\nsep=,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("variant,test,threads,qps,factor", "Variant,TEST,Threads,QPS,Factor"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "joined with cat": CLEAN.replace("8.4,café", CLEAN.splitlines()[0] + "\n8.4,café"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    saved, clean = read(SAVED[form]), read(CLEAN)
    assert (saved.measurements, saved.info.variants) == (clean.measurements, clean.info.variants)


def test_the_stored_form_needs_no_unit_or_direction_for_a_known_metric(read):
    (row,) = read("variant,test,group,threads,round,metric,value\nA,t,g,,2,latency_p99_ms,1.5\n").measurements
    assert row == ("A", "t", "g", None, 2, "latency_p99_ms", 1.5, "ms", "lower", "blocks")


def test_an_unknown_metric_takes_its_direction_from_the_file(read):
    assert read("variant,test,joules,better\nA,t,5,Lower\n").info.metrics["joules"].better == "lower"


def test_the_default_metric_is_throughput_or_else_the_first(read):
    assert read("variant,test,seconds,tps\nA,t,1,2\n").info.metric == "tps"
    assert read("variant,test,seconds,peak_rss_mib\nA,t,1,2\n").info.metric == "seconds"


def test_a_variant_with_only_blanks_is_kept(read):
    run = read("variant,test,qps\nA,t,1\nB,t,\nC,t,n/a\n")
    assert ([each.name for each in run.info.variants], len(run.measurements)) == (["A", "B", "C"], 1)


@pytest.mark.parametrize(
    ("content", "warning"),
    [("test,qps,notes\nt,1,fine\n", 'left out "notes"'), ("test;qps\nt;22.031\nu;995\n", "a decimal point")],
)
def test_what_might_be_misread_gets_a_warning(read, content, warning):
    warnings = []
    read(content, warnings.append)
    assert warning in warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('test,qps\nt,"22,031"\n', 'line 2: "22,031" is ambiguous'),
        ("test;qps\nt;1,5\nu;2.5\n", 'line 2: "1,5" has a decimal comma, but "2.5" on line 3'),
        ("test,qps\nt,1\nt,2\n", "line 3: .* duplicate of line 2"),
        ("test,qps\nt,-1\n", "line 2: .* negative"),
        ("test,qps\nt,NaN\n", "line 2: .* not a finite number"),
        ("test,qps\nt,1e999\n", "line 2: .* out of range"),
        ("test,qps\nt,12 ms\n", "line 2: .* unknown unit .* --unit"),
        ("test,qps\nt,22,031\n", "line 2: the header has 2 columns, this row 3"),
        ("test,threads,qps\nt,1.5,1\n", "line 2: .* threads"),
        ("test,round,qps\nt,0,1\n", "line 2: .* counting from 1"),
        ("test,threds,qps\nt,1,1\n", 'Did you mean "threads"'),
        ("variant,qps\nA,1\n", 'line 1: there is no "test" column'),
        ("variant,test,score\nA,t,1\n", 'line 1: .*"score".*"better" column'),
        ("test,qps,QPS\nt,1,2\n", "line 1: .* twice"),
        ("test,metric,value\nt,score,1\n", "line 2: .* not a known metric"),
        ("test,metric,value,unit,better\nt,qps,1,a,higher\nu,qps,1,b,higher\n", "line 3: .* Make them agree"),
        ("test,qps,factor:x\nt,1,a\nu,1,b\n", 'line 3: .* x "b" here and "a" above'),
        ("test,qps\n", "no measurements"),
        ("", "empty"),
        ("Dear all,\n", "no reader recognises"),
        (b"PK\x03\x04\x00\x00\x08", "not a text file"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(read, content, message):
    with pytest.raises(InputError, match=f"results.csv.*{message}"):
        read(content)


PIECES = [
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    '"',
    "1",
    "0",
    ".",
    "-",
    "e9",
    "é",
    "\0",
    " ",
    "qps",
    "round",
    "factor:",
    "٣",
]


def test_what_is_read_from_a_damaged_table_is_in_it(read):
    generator, accepted = random.Random(1), 0
    for _ in range(300):
        start, pieces = generator.randrange(len(CLEAN)), generator.choices(PIECES, k=generator.randint(0, 3))
        text = CLEAN[:start] + "".join(pieces) + CLEAN[start + generator.choice([0, 1, 2, 20]) :]
        try:
            run = read(text, lambda _: None)
        except InputError:
            continue
        accepted += 1
        numbers = {float(each) for each in re.findall(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[0-9]+)?", text)}
        assert all(row.value in numbers and row.variant and row.test for row in run.measurements), text
    assert accepted > 60
