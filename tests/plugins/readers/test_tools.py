"""In tools/, the files of hyperfine, Google Benchmark, Go and redis-benchmark are real output.

The others have invented numbers, laid out as each program's source prints them.
"""

import csv
import io
import json
import math
import os
import random
import re
from pathlib import Path

import pytest
from tests.running import values

from benchreport.errors import InputError

FILES = {path.name: path.read_text() for path in sorted((Path(__file__).parent / "tools").iterdir())}
GOOGLE = json.loads(FILES["google.json"])


def kinds(run):
    return {notice.kind for notice in run.info.notices}


def hyperfine(*commands, times=(1.0, 1.1), **more):
    results = [{"command": command, "mean": 1.05, "times": times, **more} for command in commands]
    return json.dumps({"results": results}, indent=2)


@pytest.mark.parametrize(
    ("name", "key", "expected"),
    [
        ("hyperfine.json", ("sleep 0.02", "command", None, 2), {"seconds": 0.024499059}),
        (
            "hyperfine.csv",
            ("sleep 0.03", "command", None, 1),
            {"seconds": 0.036394949, "cpu_seconds": 0.00233625},
        ),
        ("google.json", ("a", "BM_Copy/64", 1, 2), {"us_per_op": 0.04284497, "mib_s": 2702980092 / 2**20}),
        ("google.json", ("a", "BM_Shared/real_time", 2, 1), {"us_per_op": 0.02851965, "items_s": 35063541}),
        (
            "go.txt",
            ("a", "Join pkg=example.com/demo/a", 2, 3),
            {"us_per_op": 1.252, "mib_s": 239.58e6 / 2**20},
        ),
        ("go.txt", ("a", "Join pkg=example.com/demo/b", 2, 1), {"us_per_op": 0.1384, "bytes_per_op": 15}),
        ("go.txt", ("a", "Repeat/size-16", 2, 1), {"us_per_op": 0.07708, "allocs_per_op": 1}),
        ("go-failed.txt", ("a", "Noisy", 1, 1), {"us_per_op": 0.1145}),
        ("redis.csv", ("a", "GET", None, 1), {"ops_s": 40816.33, "latency_p99_ms": 5.319}),
        ("report.tsv", ("8.10.0", "overwrite.s0", 8, 1), {"ops_s": 132440, "latency_p99.9_ms": 0.88}),
        ("report.tsv", ("8.9.1", "fwdrange", 8, 1), {"ops_s": 310500, "us_per_op": 25.8}),
        ("mimalloc.txt", ("sys", "espresso", None, 1), {"seconds": 64.5, "peak_rss_mib": 2.5}),
        ("mimalloc.txt", ("sys", "larsonN", None, 1), {"seconds": 0.812}),
        ("o.met", ("17.10", "read-only range=100", 8, 1), {"qps": 52500, "read_kib_per_op": 2}),
        ("leveldb.txt", ("a", "readrandom after=compact", None, 1), {"us_per_op": 1.42}),
    ],
)
def test_a_file_is_known_by_its_content_and_compared_by_its_own_metric(read_files, name, key, expected):
    run, _ = read_files({"a.dat": FILES[name]})
    assert {metric: values(run, metric)[key] for metric in expected} == pytest.approx(expected, rel=1e-6)
    assert run.info.metric == next(iter(expected))


@pytest.mark.parametrize(
    ("name", "failed"),
    [
        ("google.json", {("a", "BM_Broken")}),
        ("go-failed.txt", {("a", "Broken"), ("a", "Late")}),
        ("report.tsv", {("8.10.0", "fwdrange")}),
        ("mimalloc.txt", {("mi", "larsonN")}),
    ],
)
def test_a_failed_benchmark_gives_no_numbers(read_files, name, failed):
    run, _ = read_files({"a.dat": FILES[name]})
    assert {(failure.variant, failure.test) for failure in run.info.failures} == failed
    assert not failed & {(row.variant, row.test) for row in run.measurements}


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_windows_saves_it_reads_the_same(read_files, name):
    text = FILES[name]
    clean = read_files({"a.dat": text})[0].measurements
    for saved in (text.replace("\n", "\r\n"), text.encode("utf-8-sig"), text.encode("utf-16")):
        assert read_files({"a.dat": saved})[0].measurements == clean


@pytest.mark.parametrize("name", ["hyperfine.csv", "redis.csv", "report.tsv"])
def test_a_table_saved_with_semicolons_and_decimal_commas_reads_the_same(read_files, name):
    rows = csv.reader(io.StringIO(FILES[name]), delimiter="\t" if name.endswith("tsv") else ",")
    saved = "".join(
        ";".join(re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row) + "\n" for row in rows
    )
    assert read_files({"a.csv": saved})[0].measurements == read_files({"a.csv": FILES[name]})[0].measurements


def test_a_spreadsheets_row_of_totals_is_no_test(read_files):
    run, warnings = read_files({"a.csv": "test,rps\nSET,10\nGET,20\nTotal,30\n"})
    assert list(values(run, "ops_s").values()) == [10, 20]
    assert "line 4: the row of totals" in warnings


def test_an_ambiguous_comma_is_settled_by_the_user(read_files):
    files = {"a.csv": "test;rps\nSET;80,125\n"}
    with pytest.raises(InputError, match=r"line 2.*--decimal"):
        read_files(files)
    for decimal, rate in (("comma", 80.125), ("point", 80125)):
        assert list(values(read_files(files, decimal=decimal)[0], "ops_s").values()) == [rate]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILES["hyperfine.json"][:400], r"line \d+: the JSON is truncated"),
        (hyperfine("false", exit_codes=[1, None]), "line 4: The command exited with code 1"),
        (hyperfine("true", times=[-1]), "line 4: the result is not as hyperfine writes it"),
        (FILES["hyperfine.csv"][:-70], "line 3: the row has"),
        (FILES["google.json"].replace('"ms"', '"weeks"'), r"line \d+: .*weeks"),
        ("Benchmark      Time      CPU   Iterations\nBM_A   1 ns   1 ns   9\n", "line 1: .*--benchmark_out"),
        ('{"Action":"output","Output":"BenchmarkA-2 \\t 9\\t 5 ns/op\\n"}\n', "line 1: .*without -json"),
        ("goarch: amd64\nBenchmarkA-2 \t 100\t 13", "line 2: .*missing or damaged"),
        ('"SET","inf"\n', "line 1: .*raise -n"),
        (FILES["o.met"].partition("\n")[2], "line 2: nothing names"),
    ],
    ids=range(10),
)
def test_what_is_uncertain_is_refused_with_its_line(read_files, content, message):
    with pytest.raises(InputError, match=f"a.dat, {message}"):
        read_files({"a.dat": content})


def test_hyperfines_commands_are_tests_when_files_are_the_variants(read_files):
    run, _ = read_files({"a.json": hyperfine("x", "y", "x"), "b.json": hyperfine("x", "y", times=[2, 9])})
    assert {test for _, test, *_ in values(run, "seconds")} == {"x", "y", "x #2"}
    assert values(run, "seconds")["b", "y", None, 2] == 9


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD=hunter2 psql",
        "psql postgres://ann:hunter2@db/x",
        "mysql -u ann -phunter2 x",
        "redis-cli -a hunter2 ping",
        "curl -u ann:hunter2 x",
        "curl -H 'Authorization: Bearer hunter2' x",
        "deploy --api-key hunter2",
    ],
)
def test_a_command_loses_its_password(read_files, command):
    run, warnings = read_files({"a.json": hyperfine(command)})
    assert "<password>" in run.measurements[0].test
    assert "hunter2" not in f"{run.measurements} {run.info} {warnings}"


def test_googles_statistics_are_no_repetitions_but_a_mean_alone_is_a_run(read_files):
    run, _ = read_files({"a.json": FILES["google.json"]})
    assert len(values(run, "us_per_op")) == 3 * 2
    assert kinds(run) >= {"same-process", "debug-build"}

    aggregates = [entry for entry in GOOGLE["benchmarks"] if entry["run_type"] == "aggregate"]
    early = [{k: v for k, v in e.items() if not k.startswith(("run_", "aggregate_"))} for e in aggregates]
    for entries in (aggregates, early):
        document = {"context": {"cpu_scaling_enabled": True}, "benchmarks": entries}
        run, _ = read_files({"a.json": json.dumps(document)})
        assert len(values(run, "us_per_op")) == 3
        assert values(run, "us_per_op")["a", "BM_Copy/64", 1, 1] == pytest.approx(0.04613114)
        assert kinds(run) == {"cpu-scaling"}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("A A/n-16", [("A", 1), ("A/n-16", 1)]),
        ("A/n-16 A/n-16-4", [("A/n-16", 1), ("A/n-16", 4)]),
        ("A/n-16-4 A/n-32-4", [("A/n-16", 4), ("A/n-32", 4)]),
        ("A/n-16 A/n-32", [("A/n-16", None), ("A/n-32", None)]),
    ],
)
def test_gos_suffix_is_told_from_a_benchmarks_own_number(read_files, names, expected):
    run, _ = read_files({"a.txt": "".join(f"Benchmark{name}\t9\t5 ns/op\n" for name in names.split())})
    assert [key[1:3] for key in values(run, "us_per_op")] == expected


def test_gos_own_units_need_a_direction(read_files):
    run, warnings = read_files({"a.txt": FILES["go.txt"]})
    assert "Unit widgets better=higher" in warnings
    assert "go_widgets" not in run.info.metrics
    assert "same-process" in kinds(run)
    run, _ = read_files({"a.txt": "Unit widgets better=higher\n" + FILES["go.txt"]})
    assert run.info.metrics["go_widgets"].better == "higher"


def test_redis_benchmark_needs_no_header(read_files):
    run, _ = read_files({"a.csv": '"PING_INLINE","90909.09"\n"MSET (10 keys)","500.25"\n'})
    assert {key[1]: rate for key, rate in values(run, "ops_s").items()} == {
        "PING_INLINE": 90909.09,
        "MSET (10 keys)": 500.25,
    }


def test_mimalloc_benchs_rows_count_once_with_or_without_its_other_output(read_files):
    header, _, rows = FILES["mimalloc.txt"].partition("\n")
    clean = read_files({"a.txt": FILES["mimalloc.txt"]})[0].measurements
    running = "benchmarking on 2 cores.\n---- 1: espresso\nused up 12 pages\n" + rows
    for text in (rows, running, f"{running}{header}\n{rows}"):
        assert read_files({"a.txt": text})[0].measurements == clean


def test_two_builds_of_one_rocksdb_version_are_not_pooled(read_files):
    run, _ = read_files({"a.tsv": FILES["report.tsv"].replace("8.10.0", "8.9.1")})
    assert {row.variant for row in run.measurements} == {"8.9.1 11aa22bb33", "8.9.1 44cc55dd66"}


@pytest.mark.parametrize(
    ("name", "ending", "told"),
    [
        ("readrandom", "39.4 MB/s (1254 of 2000 found)", True),
        ("readrandomwriterandom", "( reads:2000 writes:200 total:2200 found:1254)", True),
        ("readrandom", "39.4 MB/s (1990 of 2000 found)", False),
        ("readmissing", "(0 of 2000 found)", False),
    ],
)
def test_db_bench_tells_of_keys_that_were_not_found(read_files, name, ending, told):
    run, warnings = read_files({"a.log": f"{name} : 1.750 micros/op 567375 ops/sec; {ending}\n"})
    assert run.info.metric == "ops_s"
    assert ("not-found" in kinds(run)) == ("found 1254 of 2000 keys" in warnings) == told


PIECES = [
    "",
    "\n",
    "\t",
    *["-", "0", "nan", "inf", "1e999", ",", ".", ":", '"', "{", "}", "[]", "null", "true", "\x00", "²", "-1"],
    "9" * 5000,
]


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused(read_files, name):
    generator = random.Random(name)
    for attempt in range(int(os.environ.get("FUZZ", "60"))):
        words = re.split(r'(\s+|\d[\d.]*|"[^"\n]*")', FILES[name])
        for _ in range(generator.randint(1, 3)):
            start, length = generator.randrange(len(words)), generator.choice([1, 1, 1, 5, 50])
            words[start : start + length] = [generator.choice([*PIECES, generator.choice(words)])]
        text = "".join(words)
        try:
            run, _ = read_files(
                {"a.dat": text if attempt % 5 else text[: generator.randrange(len(text) + 1)]}
            )
        except InputError:
            continue
        assert all(0 <= row.value < math.inf for row in run.measurements)
