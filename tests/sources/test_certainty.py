"""The other forms of each case's fault: a result that is dropped, pooled, or given to the wrong reader."""

import json
import re
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("cases")
GATE = ("--fail-on-regression", "5")
PGBENCH = (CASES / "pgbench-rate-passes-gate/old.log").read_text()
SYSBENCH = (CASES / "two-folders/old/rw.log").read_text()


@pytest.fixture
def compare(cli, tmp_path):
    def run(files, *flags):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        status, printed, said = cli("compare", *files, "--format=json", *flags)
        cells = json.loads(printed)["cells"] if printed else []
        return status, {(c["variant"], c["test"]): c["ratio"] and round(c["ratio"], 2) for c in cells}, said

    return run


def hyperfine(*results):
    entries = [
        {"command": command, "mean": mean, "times": [mean * 0.99, mean, mean * 1.01], **more}
        for command, mean, more in results
    ]
    return json.dumps({"results": entries})


def test_gos_output_before_the_count_costs_no_result(compare):
    log = "BenchmarkLoad-4   \tloaded: 7 rows    2000\t {} ns/op\nBenchmarkGet-4 \tkey: 9\n 100\t 5 ns/op\n"
    status, ratios, _ = compare({"old": log.format(10), "new": log.format(20)}, *GATE)
    assert (status, ratios) == (1, {("new", "Load"): 2, ("new", "Get"): 1})


def test_a_go_result_that_cannot_be_placed_stops_the_gate(compare):
    log = "BenchmarkGet-4 \t 100\t 5 ns/op\nloading...BenchmarkLoad-4 \t 100\t {} ns/op\n"
    status, _, said = compare({"old": log.format(10), "new": log.format(20)}, *GATE)
    assert (status, "line 2: Other text has run into" in said) == (3, True)


def test_what_a_go_benchmark_allocates_stands_in_for_no_result(compare):
    log = "BenchmarkServe-4 \t 100\t {} {} \t 512 B/op\n"
    rates, scores = (
        {name: log.format(n, unit) for name, n in (("old", 10), ("new", 5))} for unit in ("req/s", "pts")
    )
    assert compare(rates, *GATE)[:2] == (1, {("new", "Serve"): 0.5})
    status, _, said = compare(scores, *GATE)
    assert (status, "Unit pts better=higher" in said) == (2, True)


def test_a_go_setting_that_may_be_private_tells_runs_apart_unseen(compare):
    log = "".join(f"dir: /srv/acme/{name}\nBenchmarkGet-4 \t 100\t 5 ns/op\n" for name in "ab")
    _, ratios, said = compare({"old": log, "new": log})
    assert (len(ratios), "acme" in f"{ratios}{said}") == (2, False)


def test_two_releases_in_one_log_are_its_variants_and_the_older_is_the_base(compare):
    later = PGBENCH.replace("(17.2)", "(18.1)").replace("average = 2.", "average = 5.")
    assert [*compare({"both.log": PGBENCH + later})[1]] == [("18.1", "select-only")]


def test_a_parameter_that_chooses_the_program_makes_the_variants(compare):
    results = [
        (f"./{program} {size}", mean, {"parameters": {"program": program, "size": size}})
        for program, size, mean in (("old", "1", 1), ("old", "8", 8), ("new", "1", 2), ("new", "8", 8))
    ]
    status, ratios, _ = compare({"scan.json": hyperfine(*results)}, *GATE)
    assert (status, ratios) == (1, {("./new", "command size=1"): 2, ("./new", "command size=8"): 1})


def test_a_command_that_fails_on_one_side_only_is_no_gain(compare):
    files = {
        "old.json": hyperfine(("lint", 2, {})),
        "new.json": hyperfine(("lint", 0.1, {"exit_codes": [1] * 3})),
    }
    status, ratios, said = compare(files, *GATE)
    assert (status, ratios, "exited with code 1" in said) == (2, {}, True)


def test_sysbench_at_a_rate_is_compared_by_latency(compare):
    old = f"sysbench oltp_read_write --threads=8 --rate=100 run\n{SYSBENCH}"
    new = re.sub(r"(sum: +)([\d.]+)", lambda found: f"{found[1]}{3 * float(found[2])}", old)
    assert compare({"old.log": old, "new.log": new}, *GATE)[:2] == (1, {("new", "read-write"): 3})


def test_a_test_at_a_rate_beside_others_does_not_pass_by_its_throughput(compare):
    files = {
        f"{side}.log": SYSBENCH + (CASES / f"pgbench-rate-passes-gate/{side}.log").read_text()
        for side in ("old", "new")
    }
    status, _, said = compare(files, *GATE)
    assert (status, "--metric latency_avg_ms" in said) == (2, True)


def test_transactions_that_were_skipped_are_not_served(compare):
    skipping = PGBENCH.replace("skipped: 0 (0.000%)", "skipped: 30000 (50.000%)")
    status, _, said = compare({"old.log": PGBENCH, "new.log": skipping}, *GATE)
    assert (status, "new fails 50.0% of its transactions" in said) == (1, True)


def test_a_log_of_more_clients_than_branches_says_what_it_measured(compare):
    log = PGBENCH.replace("select only", "TPC-B (sort of)")
    assert "Use a scale of at least 16." in compare({"old.log": log})[2]


def test_another_machine_is_told_without_its_name(compare):
    old = (CASES / "gbench-library-changed/new.json").read_text()
    new = (
        old.replace('"runner"', '"acme-7"').replace('"num_cpus": 16', '"num_cpus": 4').replace("3000", "3100")
    )
    said = compare({"old.json": old, "new.json": new})[2]
    assert ("differ in num_cpus (16, 4), host_name," in said, "acme" in said) == (True, False)


def test_means_that_differ_by_more_than_their_deviations_trip_the_gate(compare):
    old, new = (
        (CASES / f"gbench-aggregates-called-single/{side}.json").read_text() for side in ("old", "new")
    )
    assert compare({"old.json": old, "new.json": new.replace("1070.0", "1500.0")}, *GATE)[0] == 1


def test_tables_under_headings_that_name_no_variant_are_the_variants(compare):
    table = "## {}\n\n| test | qps |\n|---|---|\n| read | {} |\n\n"
    assert compare({"r.md": table.format("Before", 100) + table.format("After", 80)})[1] == {
        ("After", "read"): 0.8
    }


def test_a_box_drawing_letter_in_a_csv_file_is_a_part_of_its_name(compare):
    assert compare({"r.csv": "test,old,new\n└─ read,100,110\n"})[1] == {("new", "└─ read"): 1.1}


def test_a_second_table_with_no_heading_is_not_called_a_repetition(compare):
    status, _, said = compare({"r.csv": "test,old,new\nread,100,110\ntest,old,new\nread,10,9\n"})
    assert (status, "line 3: a second table" in said, "--repeats" in said) == (2, True, False)


@pytest.mark.parametrize("odd", ['"GET","-nan"', '"GET","1","2"'])
def test_one_odd_row_costs_only_itself_and_the_gate(compare, odd):
    rows = f'"test","rps"\n"SET","100"\n{odd}\n"INCR","100"\n'
    status, ratios, said = compare({"old.csv": rows, "new.csv": rows.replace("100", "101")}, *GATE)
    assert (status, ratios["new", "SET"], "old.csv, line 3: The row" in said) == (3, 1.01, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "Benchmark  Mode  Cnt  Score  Units\nA.run  avgt  2  12.5  ns/op\nB.run  avgt  2  22.5  ns/op\n",
            "JMH",
        ),
        ("benchmark  old ns/op  new ns/op  delta\nBenchmarkGet-4  1000  1400  +40.00%\n", "unknown"),
        ('{"results": [{"command": "make", "timing": {"mean": 1.2}}]}', "unknown"),
        ('{"benchmarks": [{"id": "a", "real_time": "3s"}]}', "unknown"),
        (
            "Method|Mean|Error|Allocated\n--|--|--|--\nA|5.5|0.3|112\nB|2.5|0.1|80",
            "no variant",
        ),
    ],
    ids=["JMH", "benchcmp", "like hyperfine", "like Google Benchmark", "BenchmarkDotNet"],
)
def test_another_tools_file_is_claimed_by_no_reader(compare, text, words):
    status, _, said = compare({"a.txt": text})
    assert (status, words in said) == (2, True), said


@pytest.mark.parametrize(
    "text",
    [
        '{"results": [{"command": 7, "mean": 1, "times": [1]}]}',
        '{"benchmarks": [{"real_time": 1, "cpu_time": 1}]}',
        '{"fio version": "fio-3.33", "jobs": [7]}',
        '"test","rps"\n"SET"x,"1"\n',
    ],
)
def test_a_damaged_file_is_told_of_in_our_own_words(compare, text):
    status, _, said = compare({"a.txt": text})
    assert (status, re.findall(r"\(.*'.*\)", said)) == (2, [])
